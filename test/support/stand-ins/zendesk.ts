import { zendeskTicket } from 'onceward/providers';
import { serve, type Answer, type HttpStandIn } from './http';
import { keyStore } from './keys';
import { CREDENTIAL, type StandInOptions } from './stand-in';

const AGENT = 'agent@example.com';
const ACCEPTED = [`Bearer ${CREDENTIAL}`, `Basic ${btoa(`${AGENT}/token:${CREDENTIAL}`)}`];

function error(status: number, name: string, description: string): Answer {
  return { status, body: { error: name, description } };
}

export async function startZendesk({ now = Date.now }: StandInOptions = {}): Promise<HttpStandIn> {
  const tickets: { id: number; external_id: string | null }[] = [];
  let made = 0;
  const add = (external_id: string | null): object => {
    tickets.push({ id: tickets.length + 1, external_id });
    return tickets.at(-1)!;
  };
  const keyed = keyStore({
    now,
    retention: 2 * 3_600_000,
    mismatch: error(400, 'IdempotentRequestError', 'This key was used with other parameters'),
    replayHeaders: { 'x-idempotency-lookup': 'hit' },
  });
  const invalid = error(422, 'RecordInvalid', 'Record validation errors');
  const server = await serve({
    requestIdHeader: 'x-zendesk-request-id',
    errors: {
      'rate-limit': { status: 429, body: 'Too many requests', headers: { 'retry-after': '7' } },
      rejection: invalid,
      'unknown-error': error(400, 'NovelError', 'Something new'),
      'server-error': error(500, 'InternalError', 'Unexpected'),
    },
    handle(request, work) {
      const { method, path, headers, fields } = request;
      if (!ACCEPTED.includes(headers.authorization!)) return error(401, 'Unauthorized', `Not ${headers.authorization}`);
      if (path !== '/api/v2/tickets') return error(404, 'InvalidEndpoint', 'Not found');
      if (method === 'GET') {
        const all = tickets.filter(({ external_id }) => !fields.external_id || external_id === fields.external_id);
        const next_page = all.length > 100 ? `${server.url}${path}?page=2` : null;
        return { status: 200, body: { tickets: all.slice(0, 100), next_page, count: all.length } };
      }
      const { comment, requester, external_id } = fields.ticket ?? {};
      if (!comment?.body || (requester && !requester.name)) return invalid;
      return keyed(request, work, () => {
        made++;
        return { status: 201, body: { ticket: add(external_id ?? null) } };
      });
    },
  });
  return {
    ...server,
    action: (baseUrl, { credential = CREDENTIAL, ...rest } = {}) =>
      zendeskTicket({ token: credential, email: AGENT, baseUrl, ...rest }),
    input: { requester: 'ada@example.com', subject: 'Broken lamp', body: 'It arrived in pieces.' },
    changedInput: { requester: 'ada@example.com', subject: 'Broken lamp', body: 'It does not light.' },
    countObjects: () => made,
    seed: (count) => Array.from({ length: count }, () => add(null)),
  };
}
