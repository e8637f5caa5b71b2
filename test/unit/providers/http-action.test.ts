import { githubIssue, httpAction, ietfIdempotency, stripeV1, stripeV2 } from 'onceward/providers';
import type { HttpActionDefinition } from '../../../src/providers/http/action';
import type { HttpRules } from '../../../src/providers/http/reply';
import { z } from 'zod';
import { serve, type Answer } from '../../support/stand-ins/http';
import { closing, operation, verdict } from './calls';

const started = closing();
const input = z.object({ order: z.string() });
const ok = { status: 200, body: { id: 'a1' } };
const SECRET = 'tok_8Hq2/vN5xTz71LmPw';

type Definition = HttpActionDefinition<typeof input, unknown>;

function answering(answer: Answer) {
  return started(serve({ handle: () => answer, errors: {} as never }));
}

function define(baseUrl: string, fields: Partial<Definition> = {}) {
  return httpAction({
    name: 'ship',
    input,
    target: ({ order }) => order,
    contract: 'none',
    baseUrl,
    credential: SECRET,
    request: ({ order }) => ({ path: ['orders', order, 'ship'], query: { note: order }, json: { order } }),
    receipt: (body) => ({ objectId: (body as { id: string }).id }),
    ...fields,
  });
}

async function attempt(answer: Answer, fields?: Partial<Definition>) {
  return operation(define((await answering(answer)).url, fields), { order: '1' }).execute();
}

test.each(['../../admin', '//127.0.0.1:1/x', 'a?b=c#d', '%2e%2e', 'a\r\nb', 'a\\b', 'é &'])(
  '%j stays one segment and one value',
  async (order) => {
    const api = await answering(ok);
    await operation(define(`${api.url}/v1/`), { order }).execute();
    const { path, fields } = api.requests[0]!;
    expect(path.split('/').map(decodeURIComponent)).toEqual(['', 'v1', 'orders', order, 'ship']);
    expect(fields).toEqual({ note: order, order });
  },
);

test.each<[string, Partial<Definition>]>([
  ['..', {}],
  ['', {}],
  ['a\r\nx-admin: 1', { request: ({ order }) => ({ path: [], headers: { 'x-order': order } }) }],
  ['1', { request: () => ({ path: '/orders' as never }) }],
  ['1', { request: () => ({ path: [], body: 'misspelt' }) }],
  ['1', { request: () => ({ path: [], form: { metadata: {} as never } }) }],
])('a request that cannot be built is rejected unsent (%#)', async (order, fields) => {
  const api = await answering(ok);
  expect(await verdict(operation(define(api.url, fields), { order }).execute())).toBe('rejected');
  expect(api.requests).toEqual([]);
});

test.each<[Partial<Definition>, RegExp]>([
  [{ contract: { keyRetention: '1h' } }, /keyHeader/],
  [{ receipt: undefined }, /receipt/],
  [{ replayed: [400] }, /replayed: needs keyHeader/],
  [{ baseUrl: 'api.example' }, /baseUrl of ship: expected an http/],
  [{ baseUrl: 'http://user:hunter2@127.0.0.1' }, /baseUrl of ship: must hold no user(?!.*hunter2)/],
  [{ credential: 'a\nb' }, /credential of ship: holds a line break/],
])('refuses the definition %j', (fields, message) => {
  expect(() => define('http://127.0.0.1:1', fields)).toThrow(message);
});

test("the key and the credential win over the request's own headers", async () => {
  const api = await answering(ok);
  const request = () => ({ path: [], headers: { 'IDEMPOTENCY-KEY': 'x', Authorization: 'x' } });
  const { execute, operationId } = operation(define(api.url, { ...ietfIdempotency('1h'), request }), { order: '1' });
  await execute();
  expect(api.requests[0]!.headers).toMatchObject({
    'idempotency-key': `"${operationId}"`,
    authorization: `Bearer ${SECRET}`,
  });
});

const stripeError = (status: number, error: object, headers = {}) => ({ status, headers, body: { error } });
const problem = (status: number) => ({ status, body: { title: 'No' } });
const ietf = ietfIdempotency('1h');

test.each<[Partial<HttpRules>, Answer, string]>([
  [{}, problem(400), 'uncertain'],
  [{}, problem(429), 'uncertain'],
  [{}, { status: 200, body: {} }, 'uncertain'],
  [{}, { status: 204, body: '' }, 'succeeded'],
  [{}, { status: 202, body: '' }, 'uncertain'],
  [{ processing: [202] }, { status: 201, body: '' }, 'uncertain'],
  [{ contract: { keyRetention: 'none', completesWithin: '3d' } }, { status: 201, body: '' }, 'uncertain'],
  [{ processing: [202], provesEffect: [201] }, { status: 201, body: '' }, 'succeeded'],
  [{ provesEffect: [202] }, { status: 202, body: '' }, 'succeeded'],
  [{ processing: [202], provesEffect: [202] }, { status: 202, body: '' }, 'uncertain'],
  [{ processing: () => true }, { status: 500, body: { id: 'a1' } }, 'uncertain'],
  [ietf, problem(400), 'rejected'],
  [ietf, { status: 400, body: '<p>No</p>', headers: { 'content-type': 'text/html' } }, 'uncertain'],
  [ietf, problem(409), 'uncertain'],
  [ietf, problem(422), 'uncertain'],
  [ietf, problem(401), 'uncertain'],
  [ietf, problem(403), 'uncertain'],
  [ietf, problem(429), 'uncertain'],
  [{ ...ietf, retryable: [429] }, problem(429), 'retryable'],
  [stripeV1, stripeError(402, { type: 'card_error' }), 'rejected'],
  [stripeV1, stripeError(400, { type: 'invalid_request_error', code: 'rate_limit' }), 'retryable'],
  [stripeV1, stripeError(429, { code: 'lock_timeout', message: 'Locked' }), 'retryable'],
  [stripeV1, stripeError(424, { type: 'invalid_request_error' }), 'uncertain'],
  [stripeV2, stripeError(400, { code: 'invalid_fields' }), 'rejected'],
  [stripeV2, stripeError(400, { type: 'insufficient_funds' }), 'rejected'],
  [stripeV2, stripeError(400, { type: 'idempotency_error' }), 'uncertain'],
])('rules %#: %j and %j is %s', async (rules, answer, expected) => {
  expect(await verdict(attempt(answer, rules))).toBe(expected);
});

test.each([
  [stripeV1, {}, true],
  [stripeV1, { 'stripe-should-retry': 'true' }, false],
  [stripeV2, {}, false],
])('whether a 500 spends the key (%#)', async (rules, headers, keySpent) => {
  await expect(attempt(stripeError(500, { type: 'api_error' }, headers), rules)).rejects.toMatchObject({ keySpent });
});

const date = 'Tue, 01 Jun 2021 10:00:00 GMT';

test.each([
  ['120', 120_000],
  ['Tue, 01 Jun 2021 10:00:45 GMT', 45_000],
  ['Tue, 01 Jun 2021 09:00:00 GMT', 0],
  ['99999999999999', 86_400_000],
  ['soon', undefined],
])('Retry-After: %s', async (header, retryAfter) => {
  const answer = { ...problem(503), headers: { 'retry-after': header, date } };
  await expect(attempt(answer)).rejects.toMatchObject({ retryAfter });
});

test.each([
  ['Forbidden', { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Date.parse(date) / 1000 + 90) }, 90_000],
  ['You have exceeded a secondary rate limit', { 'x-ratelimit-remaining': '12' }, 60_000],
  ['Resource not accessible', { 'x-ratelimit-remaining': '12' }, undefined],
])("GitHub's 403 %s", async (message, headers, retryAfter) => {
  const api = await answering({ status: 403, body: { message }, headers: { ...headers, date } });
  const { execute } = operation(githubIssue({ token: SECRET, baseUrl: api.url }), {
    repository: 'a/b',
    title: 'T',
    body: '',
  });
  await expect(execute()).rejects.toMatchObject({ retryable: retryAfter !== undefined, retryAfter });
});

test.each([SECRET, SECRET.slice(0, 14), encodeURIComponent(SECRET), btoa(SECRET), `key="${SECRET}"`])(
  'an echo of the credential as %s is removed',
  async (echo) => {
    const answer = { status: 403, body: { message: `Key ${echo} may not ship`, client_secret: 'embedded' } };
    await expect(attempt(answer)).rejects.toThrow(/^The provider answered 403: Key \S*\[redacted\]\S* may not ship$/);
  },
);

test('a lookup may take a 404 for absence only if it says so', async () => {
  const api = await answering(problem(404));
  const lookUp = (also?: number[]) => {
    const lookup: Definition['lookup'] = async (_input, { get, operationId }) => {
      await get({ path: ['shipments', operationId] }, also);
      return { found: false };
    };
    return operation(define(api.url, { lookup, rejected: [404] }), { order: '1' }).lookup();
  };
  expect(await lookUp([404])).toEqual({ found: false });
  expect(await verdict(lookUp())).toBe('uncertain');
});

test('a 202 is processing only where the definition says so', async () => {
  const accepted = { ...ok, status: 202 };
  expect(await attempt(accepted, { processing: [202] })).toEqual({ objectId: 'a1', processing: true });
  expect(await attempt(ok, { processing: [202] })).toEqual({ objectId: 'a1' });
  expect(await attempt(accepted)).toEqual({ objectId: 'a1' });
});

test('a 202 with no body can name its object in a header', async () => {
  const receipt: Definition['receipt'] = (_body, _input, { headers }) => ({ objectId: headers.location! });
  const accepted = { status: 202, body: '', headers: { location: '/jobs/7' } };
  expect(await attempt(accepted, { processing: [202], receipt })).toEqual({ objectId: '/jobs/7', processing: true });
});

test("the reason for an object's failure does not repeat the credential", async () => {
  const failure = { objectId: 'a1', failed: `${SECRET} may not ship` };
  expect(await attempt(ok, { receipt: () => failure })).toMatchObject({ failed: '[redacted] may not ship' });
  const action = define('http://127.0.0.1:1', { lookup: () => Promise.resolve({ found: true, ...failure }) });
  expect(await operation(action, { order: '1' }).lookup()).toMatchObject({ failed: '[redacted] may not ship' });
});
