// Sources: https://resend.com/docs/dashboard/emails/idempotency-keys, https://resend.com/docs/api-reference/errors and
// `resend` 6.45.0.
import { z } from 'zod';
import { httpAction, type HttpAction } from '../http/action';
import { textAt } from '../http/reply';
import type { HttpReply } from '../http/transport';
import { idLike, linkTo } from '../link';
import { perTenant, type Overrides, type PerTenant } from '../settings';
import { formatMailbox, mailbox, type Mailbox } from './mailbox';
import { emailAction, type emailInput } from './message';

// The two 409s, `concurrent_idempotent_requests` and `invalid_idempotent_request`, mean that an earlier request arrived.
const REJECTIONS = [
  'daily_quota_exceeded',
  'invalid_access',
  'invalid_api_key',
  'invalid_attachment',
  'invalid_from_address',
  'invalid_idempotency_key',
  'invalid_parameter',
  'invalid_region',
  'method_not_allowed',
  'missing_api_key',
  'missing_required_field',
  'missing_required_parameter',
  'monthly_quota_exceeded',
  'not_found',
  'restricted_api_key',
  'security_error',
  'validation_error',
];

const output = z.object({ id: z.string() });

export interface ResendEmailOptions extends Overrides<typeof emailInput> {
  /** An API key that may send from the domain of `from`. */
  apiKey: PerTenant;
  /** An address, or `Name <address>`. The model cannot choose it. */
  from: PerTenant;
  /** The API's address. The default is `https://api.resend.com`. */
  baseUrl?: PerTenant;
}

function rejected({ status, body }: HttpReply): boolean {
  const name = textAt(body, 'name');
  // Resend has many names for a key that may not send, and keeps adding more.
  if (status === 401 || status === 403) return name !== '';
  return status >= 400 && status < 500 && REJECTIONS.includes(name);
}

function listed(mailboxes: Mailbox[]): string[] | undefined {
  return mailboxes.length > 0 ? mailboxes.map(formatMailbox) : undefined;
}

/**
 * Sends an email through Resend, which keeps a key for 24 hours.
 *
 * @example
 * const email = resendEmail({ apiKey: process.env.RESEND_KEY!, from: 'Shop <shop@example.com>' });
 */
export function resendEmail(options: ResendEmailOptions): HttpAction<typeof emailInput, z.output<typeof output>> {
  const { apiKey, from, baseUrl, ...overrides } = options;
  const senderOf = perTenant('from', from, mailbox);
  return httpAction({
    ...emailAction,
    name: 'resend_email',
    output,
    contract: { keyRetention: '24h' },
    keyHeader: 'Idempotency-Key',
    baseUrl: baseUrl ?? 'https://api.resend.com',
    credential: apiKey,
    rejected,
    retryable: ({ status, body }) => status === 429 && textAt(body, 'name') === 'rate_limit_exceeded',
    prepare: senderOf,
    request: ({ to, cc, bcc, replyTo, subject, text, html }, { operationId, prepared: sender }) => ({
      path: ['emails'],
      json: {
        from: formatMailbox(sender),
        to: listed(to),
        cc: listed(cc),
        bcc: listed(bcc),
        reply_to: listed(replyTo),
        subject,
        text,
        html: html ?? undefined,
        // Lists omit tags, so there is no lookup. Webhooks carry them, for `client.confirm`.
        tags: [{ name: 'onceward_operation', value: operationId }],
      },
    }),
    receipt(body) {
      const result = output.parse(body);
      return { objectId: result.id, result };
    },
    link(_input, { objectId }) {
      const id = idLike(/^[\da-f-]+$/i, objectId);
      return linkTo('Resend', 'https://resend.com', { path: id ? ['emails', id] : ['emails'] });
    },
    ...overrides,
  });
}
