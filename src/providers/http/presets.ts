// Sources: https://docs.stripe.com/api/idempotent_requests, https://docs.stripe.com/error-low-level, `stripe` 23.4.0,
// and https://datatracker.ietf.org/doc/draft-ietf-httpapi-idempotency-key-header/.
import type { Duration } from '../../domain/duration';
import { textAt, type HttpRules } from './reply';
import type { HttpReply } from './transport';

// `idempotency_error` is absent on purpose, and so is 409: both mean that an earlier request arrived.
const V1_REJECTIONS = ['invalid_request_error', 'card_error'];
const V2_REJECTIONS = [
  'invalid_request_error',
  'already_canceled',
  'blocked_by_stripe',
  'cannot_proceed',
  'capability_not_enabled',
  'controlled_by_alternate_resource',
  'feature_not_enabled',
  'financial_account_not_open',
  'fx_quote_needs_refresh',
  'insufficient_funds',
  'invalid_payment_method',
  'invalid_payout_method',
  'invalid_vaulted_credential',
  'not_cancelable',
  'quota_exceeded',
  'recipient_not_notifiable',
  'temporary_session_expired',
  'verification_attempt_failed',
  'verification_expired',
  'verification_not_initiated',
];

function stripeRejected({ status, body }: HttpReply, types: string[]): boolean {
  const code = textAt(body, 'error', 'code');
  if (code === 'idempotency_key_in_use') return false;
  const known = types.includes(textAt(body, 'error', 'type')) || code === 'invalid_fields';
  // Like Stripe's SDK, this takes these two for a refused credential, whatever their type.
  if (status === 401 || status === 403) return known || textAt(body, 'error', 'message') !== '';
  return [400, 402, 404].includes(status) && known;
}

function stripeRateLimited({ status, body }: HttpReply): boolean {
  if (status === 400) return [textAt(body, 'error', 'code'), textAt(body, 'error', 'type')].includes('rate_limit');
  return status === 429 && textAt(body, 'error', 'message') !== '';
}

function stripeReplayed({ headers }: HttpReply): boolean {
  return headers['idempotent-replayed'] === 'true';
}

const stripe = { keyHeader: 'Idempotency-Key', requestIdHeader: 'Request-Id', retryable: stripeRateLimited };

/** Stripe's `/v1` endpoints. They store the first answer under the key, a 500 too. Spread it into `httpAction`. */
export const stripeV1: HttpRules = {
  ...stripe,
  contract: { keyRetention: '24h' },
  rejected: (reply) => stripeRejected(reply, V1_REJECTIONS),
  replayed: stripeReplayed,
  keySpent(reply) {
    const { status, headers, body } = reply;
    if (status < 400) return false;
    if (stripeReplayed(reply)) return true;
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
 * `httpAction`. 409 (still running) and 422 (another payload) stay uncertain: an earlier request arrived. The draft
 * leaves 401, 403 and 429 to each API too: where yours says that they do nothing, add `rejected` and `retryable`.
 */
export function ietfIdempotency(keyRetention: Duration): HttpRules {
  return {
    contract: { keyRetention },
    keyHeader: 'Idempotency-Key',
    quoteKey: true,
    rejected: [400],
  };
}
