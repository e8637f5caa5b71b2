import type { Duration } from '../../domain/duration';
import { textAt, type HttpRules } from './reply';
import type { HttpReply } from './transport';

// `idempotency_error` is absent on purpose, and so is 409: both mean that an earlier request arrived.
const V1_REJECTIONS = ['invalid_request_error', 'card_error'];
const V2_REJECTIONS = [
  'invalid_request_error',
  'blocked_by_stripe',
  'feature_not_enabled',
  'financial_account_not_open',
  'insufficient_funds',
  'invalid_payment_method',
  'invalid_payout_method',
  'quota_exceeded',
];

function stripeRejected({ status, body }: HttpReply, types: string[]): boolean {
  const code = textAt(body, 'error', 'code');
  const known = types.includes(textAt(body, 'error', 'type')) || code === 'invalid_fields';
  return [400, 401, 402, 403, 404].includes(status) && known && code !== 'idempotency_key_in_use';
}

function stripeRateLimited({ status, body }: HttpReply): boolean {
  if (status === 400) return textAt(body, 'error', 'code') === 'rate_limit';
  return status === 429 && textAt(body, 'error', 'message') !== '';
}

const stripe = { keyHeader: 'Idempotency-Key', requestIdHeader: 'Request-Id', retryable: stripeRateLimited };

/** Stripe's `/v1` endpoints. They store the first answer under the key, a 500 too. Spread it into `httpAction`. */
export const stripeV1: HttpRules = {
  ...stripe,
  contract: { keyRetention: '24h' },
  rejected: (reply) => stripeRejected(reply, V1_REJECTIONS),
  keySpent({ status, headers, body }) {
    if (status < 400) return false;
    if (headers['idempotent-replayed'] === 'true') return true;
    // A gateway's 500 has no such body, and may never have reached the key.
    return status === 500 && textAt(body, 'error', 'type') !== '' && headers['stripe-should-retry'] !== 'true';
  },
};

/** Stripe's `/v2` endpoints. A repeat finishes failed work, so no error spends the key. Spread it into `httpAction`. */
export const stripeV2: HttpRules = {
  ...stripe,
  contract: { keyRetention: '30d' },
  rejected: (reply) => stripeRejected(reply, V2_REJECTIONS),
};

/**
 * An API that follows the IETF `Idempotency-Key` draft, which leaves the window to each API. Spread it into
 * `httpAction`. 409 (still running) and 422 (another payload) stay uncertain: an earlier request arrived.
 */
export function ietfIdempotency(keyRetention: Duration): HttpRules {
  return {
    contract: { keyRetention },
    keyHeader: 'Idempotency-Key',
    quoteKey: true,
    rejected: [400, 401, 403],
    retryable: [429],
  };
}
