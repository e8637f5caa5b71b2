import { stripeRefund } from 'onceward/providers';
import { serve, type Answer, type HttpStandIn } from './http';
import { keyStore } from './keys';
import { CREDENTIAL, type StandInOptions } from './stand-in';

const PAID = 1_000_000;

function error(status: number, type: string, code: string | undefined, message: string): Answer {
  return { status, body: { error: { type, code, message } } };
}

const errors = {
  'rate-limit': { ...error(429, 'invalid_request_error', 'rate_limit', 'Slow down'), headers: { 'retry-after': '7' } },
  rejection: error(400, 'invalid_request_error', 'charge_disputed', 'This charge is disputed'),
  'unknown-error': error(400, 'novel_error', undefined, 'Something new'),
  'server-error': { ...error(500, 'api_error', undefined, 'Unknown'), headers: { 'stripe-should-retry': 'false' } },
};

interface Refund {
  id: string;
  amount: number;
  status: string | null;
  failure_reason?: string;
  payment_intent: string;
  metadata: Record<string, string>;
  account: unknown;
}

export interface StripeStandIn extends HttpStandIn {
  /** Newest first. */
  refunds: Refund[];
  /** The status in which the next refund is made, in place of `succeeded`. */
  nextStatus(status: Refund['status']): void;
  /** Changes a refund, as the customer's bank does days later. */
  settle(id: string, status: string): Refund;
}

function withStatus(refund: Refund, status: Refund['status']): Refund {
  return Object.assign(refund, {
    status,
    failure_reason: status === 'failed' ? 'expired_or_canceled_card' : undefined,
  });
}

export async function startStripe({ now = Date.now }: StandInOptions = {}): Promise<StripeStandIn> {
  const refunds: Refund[] = [];
  const statuses: Refund['status'][] = [];
  let made = 0;
  const keyed = keyStore({
    now,
    retention: 24 * 3_600_000,
    inUse: error(409, 'invalid_request_error', 'idempotency_key_in_use', 'Another request holds this key'),
    mismatch: error(400, 'idempotency_error', undefined, 'This key was used with other parameters'),
    replayHeaders: { 'idempotent-replayed': 'true' },
  });
  const add = (payment_intent: string, amount: number, metadata: Refund['metadata'], account?: unknown): Refund => {
    const id = `re_${refunds.length + 1}`;
    const refund = {
      id,
      object: 'refund',
      amount,
      currency: 'usd',
      status: 'succeeded',
      payment_intent,
      metadata,
      account,
    };
    refunds.unshift(refund);
    return refund;
  };

  const server = await serve({
    requestIdHeader: 'request-id',
    errors,
    handle(request, work) {
      const { method, path, headers, fields } = request;
      if (headers.authorization !== `Bearer ${CREDENTIAL}`) {
        return error(401, 'invalid_request_error', undefined, `Invalid API key: ${headers.authorization}`);
      }
      if (path !== '/v1/refunds') return error(404, 'invalid_request_error', undefined, 'Unrecognized URL');
      const account = headers['stripe-account'];
      const all = refunds.filter((each) => each.payment_intent === fields.payment_intent && each.account === account);
      if (method === 'GET') {
        const start = all.findIndex(({ id }) => id === fields.starting_after) + 1;
        const end = start + Math.min(Number(fields.limit ?? 10), 100);
        return { status: 200, body: { object: 'list', data: all.slice(start, end), has_more: end < all.length } };
      }
      return keyed(request, work, () => {
        const standing = all.filter(({ status }) => status !== 'failed' && status !== 'canceled');
        const left = standing.reduce((sum, { amount }) => sum - amount, PAID);
        const amount = Number(fields.amount ?? left);
        if (amount > left) return error(400, 'invalid_request_error', 'amount_too_large', 'More than is left');
        made++;
        const metadata = { onceward_operation: fields['metadata[onceward_operation]'] };
        const refund = add(fields.payment_intent, amount, metadata, account);
        if (statuses.length > 0) withStatus(refund, statuses.shift()!);
        // A replay gives the refund as it was, not as it is.
        const body = structuredClone(refund);
        return work.crashes ? errors['server-error'] : { status: 200, body };
      });
    },
  });
  return {
    ...server,
    action: (baseUrl, { credential = CREDENTIAL, ...rest } = {}) =>
      stripeRefund({ apiKey: credential, baseUrl, ...rest }),
    input: { paymentIntent: 'pi_123', amount: 500 },
    changedInput: { paymentIntent: 'pi_123', amount: 700 },
    refunds,
    nextStatus: (status) => void statuses.push(status),
    settle: (id, status) =>
      withStatus(
        refunds.find((each) => each.id === id)!,
        status,
      ),
    countObjects: () => made,
    seed: (count) => Array.from({ length: count }, () => add('pi_123', 1, {})),
  };
}
