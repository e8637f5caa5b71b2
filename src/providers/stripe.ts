import { z } from 'zod';
import type { Link, LookupAnswer } from '../domain/action/definition';
import { httpAction, type HttpAction, type HttpGet, type HttpLookupContext } from './http/action';
import { stripeV1 } from './http/presets';
import type { HttpReceipt } from './http/receipt';
import { linkTo } from './link';
import { headerValue, perTenant, type Overrides, type PerTenant } from './settings';

const input = z.strictObject({
  paymentIntent: z
    .string()
    .trim()
    .max(255)
    .regex(/^pi_\w+$/, 'expected the ID of a PaymentIntent, pi_...')
    .describe('The ID of the payment to refund: pi_...'),
  // Required, because Stripe reads a missing amount as "everything that is left".
  amount: z.int().positive().describe("In the currency's smallest unit: 1050 is 10.50 USD, or 1050 JPY"),
});

const output = z.object({ id: z.string(), amount: z.number(), currency: z.string(), status: z.string().nullable() });
const refund = output.extend({ failure_reason: z.string().nullish() });
const page = z.object({
  data: z.array(z.looseObject({ id: z.string(), metadata: z.record(z.string(), z.string()).nullable() })),
  has_more: z.boolean(),
});

type Refund = z.output<typeof output>;

export interface StripeRefundOptions extends Overrides<typeof input> {
  /** A secret key, or a restricted key that may write refunds. */
  apiKey: PerTenant;
  /** The API's address. The default is `https://api.stripe.com`. */
  baseUrl?: PerTenant;
  /** The connected account that owns the payment. */
  stripeAccount?: PerTenant<string | undefined>;
  /** For a destination charge: take the money back from the connected account. The default is not to. */
  reverseTransfer?: boolean;
  /** Whether the application fee is refunded too. The default is not to. */
  refundApplicationFee?: boolean;
}

function receipt(body: unknown): HttpReceipt<Refund> {
  const { failure_reason: reason, ...result } = refund.parse(body);
  const found = { objectId: result.id, result };
  if (result.status === 'succeeded') return found;
  if (result.status === 'failed' || result.status === 'canceled') {
    return { ...found, failed: `Stripe has the refund as ${result.status}${reason ? ` (${reason})` : ''}` };
  }
  // `pending`, `requires_action`, and any status that Stripe adds.
  return { ...found, processing: true };
}

async function* refundsOf(paymentIntent: string, get: HttpGet): AsyncGenerator<z.output<typeof page>['data'][number]> {
  for (let after: string | undefined; ;) {
    const query = { payment_intent: paymentIntent, limit: 100, starting_after: after };
    const { data, has_more } = page.parse((await get({ path: ['v1', 'refunds'], query })).body);
    yield* data;
    if (!has_more) return;
    after = data.at(-1)?.id;
    if (!after) throw new Error('Stripe has more refunds, but sent an empty page');
  }
}

async function lookup(
  { paymentIntent }: z.output<typeof input>,
  { get, operationId, objectId }: HttpLookupContext,
): Promise<LookupAnswer<Refund>> {
  let failed: LookupAnswer<Refund> | undefined;
  for await (const each of refundsOf(paymentIntent, get)) {
    if (each.id !== objectId && each.metadata?.onceward_operation !== operationId) continue;
    const answer = { found: true as const, ...receipt(each) };
    if (!answer.failed) return answer;
    // An operator's resend under a new key may have made another refund, which did not fail.
    failed ??= answer;
  }
  return failed ?? { found: false };
}

/** The payment's page lists its refunds. A setting that is a function is known only to a worker, and is left out. */
function paymentLink({ apiKey, stripeAccount }: StripeRefundOptions, paymentIntent: string): Link {
  const account = typeof stripeAccount === 'string' ? [stripeAccount.trim()] : [];
  const mode = typeof apiKey === 'string' && /^\s*[rs]k_test_/.test(apiKey) ? ['test'] : [];
  return linkTo('Stripe', 'https://dashboard.stripe.com', { path: [...account, ...mode, 'payments', paymentIntent] });
}

/**
 * Refunds a payment. It needs approval while another refund of that payment is `unknown`, whatever `needsApproval` says.
 *
 * @example
 * const refund = stripeRefund({ apiKey: process.env.STRIPE_KEY! });
 */
export function stripeRefund(options: StripeRefundOptions): HttpAction<typeof input, Refund> {
  const { apiKey, baseUrl, stripeAccount, reverseTransfer, refundApplicationFee, needsApproval, ...overrides } =
    options;
  const accountOf = perTenant('stripeAccount', stripeAccount, headerValue.optional());
  return httpAction({
    ...stripeV1,
    name: 'stripe_refund',
    description: 'Refund some or all of a Stripe payment',
    input,
    output,
    target: ({ paymentIntent }) => paymentIntent,
    needsApproval: (caller) => caller.unresolved > 0 || (needsApproval ? needsApproval(caller) : false),
    baseUrl: baseUrl ?? 'https://api.stripe.com',
    credential: apiKey,
    headers: async ({ credential, ...requester }) => ({
      authorization: `Bearer ${credential}`,
      'stripe-account': await accountOf(requester),
    }),
    request: ({ paymentIntent, amount }, { operationId }) => ({
      path: ['v1', 'refunds'],
      form: {
        payment_intent: paymentIntent,
        amount,
        reverse_transfer: reverseTransfer,
        refund_application_fee: refundApplicationFee,
        'metadata[onceward_operation]': operationId,
      },
    }),
    receipt,
    lookup,
    link: ({ paymentIntent }) => paymentLink(options, paymentIntent),
    ...overrides,
  });
}
