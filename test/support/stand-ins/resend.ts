import { randomUUID } from 'node:crypto';
import { resendEmail } from 'onceward/providers';
import { serve, type Answer, type HttpStandIn } from './http';
import { keyStore } from './keys';
import { CREDENTIAL, type StandInOptions } from './stand-in';

function error(status: number, name: string, message: string): Answer {
  return { status, body: { statusCode: status, name, message } };
}

export async function startResend({ now = Date.now }: StandInOptions = {}): Promise<HttpStandIn> {
  let made = 0;
  const keyed = keyStore({
    now,
    retention: 24 * 3_600_000,
    inUse: error(409, 'concurrent_idempotent_requests', 'Another request holds this key'),
    mismatch: error(409, 'invalid_idempotent_request', 'This key was used with another payload'),
  });
  const server = await serve({
    errors: {
      'rate-limit': { ...error(429, 'rate_limit_exceeded', 'Slow down'), headers: { 'retry-after': '7' } },
      rejection: error(403, 'validation_error', 'The domain is not verified'),
      'unknown-error': error(400, 'novel_error', 'Something new'),
      'server-error': error(500, 'internal_server_error', 'Unexpected'),
    },
    handle(request, work) {
      const { method, path, headers, fields } = request;
      if (headers.authorization !== `Bearer ${CREDENTIAL}`) {
        return error(403, 'invalid_api_key', `Invalid API key: ${headers.authorization}`);
      }
      if (method !== 'POST' || path !== '/emails') return error(404, 'not_found', 'No such endpoint');
      if (!fields.from || !fields.to || !fields.subject) return error(422, 'missing_required_field', 'Missing field');
      if (Object.values(fields).includes(null)) return error(422, 'validation_error', 'A field is null');
      return keyed(request, work, () => {
        made++;
        return { status: 200, body: { id: randomUUID() } };
      });
    },
  });
  return {
    ...server,
    action: (baseUrl, { credential = CREDENTIAL, ...rest } = {}) =>
      resendEmail({ apiKey: credential, from: 'Shop <shop@example.com>', baseUrl, ...rest }),
    input: { to: 'ada@example.com', subject: 'Your order', text: 'It has shipped.' },
    changedInput: { to: 'ada@example.com', subject: 'Your order', text: 'It is late.' },
    countObjects: () => made,
  };
}
