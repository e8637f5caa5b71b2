// Source: https://developer.zendesk.com/api-reference/ticketing/introduction/. What is assumed of idempotency keys and
// of `error.title` comes from second-hand accounts.
import { z } from 'zod';
import { mailbox, recipientsTarget, subjectsOf } from './email/mailbox';
import { line, optional } from './fields';
import { httpAction, type HttpAction } from './http/action';
import { textAt } from './http/reply';
import type { HttpReply } from './http/transport';
import { idLike, linkTo } from './link';
import { base64 } from './redact';
import { headerValue, perTenant, type Overrides, type PerTenant } from './settings';

const input = z.strictObject({
  requester: mailbox.describe('The customer: an email address, or Name <address>'),
  subject: line(255).describe('The subject'),
  body: z.string().min(1).max(60_000).describe("The ticket's first comment, which the customer can read"),
  priority: optional(z.enum(['low', 'normal', 'high', 'urgent'])).describe('How urgent it is'),
  tags: optional(z.array(line(80)).max(50)).describe('Tags to add'),
});

const output = z.object({ id: z.number() });
const page = z.object({
  tickets: z.array(output.extend({ external_id: z.string().nullable() })),
  next_page: z.string().nullish(),
  meta: z.object({ has_more: z.boolean() }).optional(),
});

// `IdempotentRequestError` is absent on purpose: it means that an earlier request arrived.
const REJECTIONS = ['RecordInvalid', 'RecordNotFound', 'InvalidEndpoint', 'InvalidValue', 'ParameterMissing'];

export interface ZendeskTicketOptions extends Overrides<typeof input> {
  /** The help desk's address, such as `https://SUBDOMAIN.zendesk.com`. */
  baseUrl: PerTenant;
  /** An OAuth access token. They expire, so give a function that returns a current one. */
  token: PerTenant;
  /**
   * Makes `token` this agent's API token.
   *
   * @deprecated Zendesk turns all API tokens off on 30 April 2027. Leave this out, and give an OAuth token.
   */
  email?: PerTenant<string | undefined>;
}

function rejected({ status, body }: HttpReply): boolean {
  if (status === 401 || status === 403) return true;
  // The other form of error, as for a help desk that does not exist or an attribute of the wrong type.
  const title = textAt(body, 'error', 'title');
  const known = title ? !/idempoten/i.test(title) : REJECTIONS.includes(textAt(body, 'error'));
  return [400, 404, 422].includes(status) && known;
}

/** Zendesk fills in `{{placeholders}}` and runs `{% tags %}`, which could show the customer an agent's notes. */
function escapePlaceholders(text: string): string {
  return text.replace(/\{(?=[{%])/g, '{ ');
}

/**
 * Creates a ticket. Zendesk keeps a key for two hours; the operation's ID is also the ticket's `external_id`.
 *
 * @example
 * const ticket = zendeskTicket({ baseUrl: 'https://acme.zendesk.com', token: currentAccessToken });
 */
export function zendeskTicket(options: ZendeskTicketOptions): HttpAction<typeof input, z.output<typeof output>> {
  const { token, email, ...overrides } = options;
  const emailOf = perTenant('email', email, headerValue.optional());
  const path = ['api', 'v2', 'tickets'];
  return httpAction({
    name: 'zendesk_ticket',
    description: 'Create a Zendesk ticket for a customer',
    input,
    output,
    target: ({ requester }) => recipientsTarget([requester]),
    subjects: ({ requester }) => subjectsOf([requester]),
    contract: { keyRetention: '2h' },
    keyHeader: 'Idempotency-Key',
    requestIdHeader: 'X-Zendesk-Request-Id',
    credential: token,
    async headers({ credential, ...requester }) {
      const agent = await emailOf(requester);
      return { authorization: agent ? `Basic ${base64(`${agent}/token:${credential}`)}` : `Bearer ${credential}` };
    },
    rejected,
    retryable: [429],
    request: ({ requester, subject, body, priority, tags }, { operationId }) => ({
      path,
      json: {
        ticket: {
          external_id: operationId,
          // A requester who is new to Zendesk must have a name.
          requester: { email: requester.address, name: requester.name || requester.address },
          subject: escapePlaceholders(subject),
          comment: { body: escapePlaceholders(body) },
          priority: priority ?? undefined,
          tags: tags ?? undefined,
        },
      },
    }),
    receipt(body) {
      const { ticket } = z.object({ ticket: output }).parse(body);
      return { objectId: String(ticket.id), result: ticket };
    },
    async lookup(_input, { get, operationId }) {
      const { tickets, next_page, meta } = page.parse((await get({ path, query: { external_id: operationId } })).body);
      // `external_id` is not unique, and a copy of our ticket would be younger.
      const [ours] = tickets.filter(({ external_id }) => external_id === operationId).sort((a, b) => a.id - b.id);
      if (ours) return { found: true, objectId: String(ours.id), result: { id: ours.id } };
      if (next_page || meta?.has_more) throw new Error('Zendesk did not filter the tickets by external_id');
      return { found: false };
    },
    link({ requester }, { objectId }) {
      if (typeof options.baseUrl !== 'string') return undefined;
      const id = idLike(/^\d+$/, objectId);
      const search = { path: ['agent', 'search', 1], query: { type: 'ticket', q: `requester:${requester.address}` } };
      return linkTo('Zendesk', options.baseUrl, id ? { path: ['agent', 'tickets', id] } : search);
    },
    ...overrides,
  });
}
