// What each vendor's list of errors proves.
import { readFileSync } from 'node:fs';
import type { Action } from 'onceward';
import { githubComment, githubIssue, httpAction, resendEmail, slackMessage } from 'onceward/providers';
import { stripeV1, stripeV2, zendeskTicket } from 'onceward/providers';
import type { HttpRules } from '../../../src/providers/http/reply';
import Stripe from 'stripe';
import { z } from 'zod';
import { serve, type Answer, type Received } from '../../support/stand-ins/http';
import { closing, operation, verdict } from './calls';

const started = closing();

function answering(handle: (request: Received) => Answer | Promise<Answer>) {
  return started(serve({ handle, errors: {} as never }));
}

/** Returns a function that sends the action once, to a server that gives that answer. */
function attempts(define: (baseUrl: string) => Action, input: object) {
  return async (status: number, body: unknown, headers?: Answer['headers']) => {
    const api = await answering(() => ({ status, body, headers }));
    return operation(define(api.url), input).execute();
  };
}

describe('Stripe', () => {
  const under = (rules: HttpRules) =>
    attempts(
      (baseUrl) =>
        httpAction({
          ...rules,
          name: 'pay',
          input: z.object({}),
          target: () => 'all',
          baseUrl,
          request: () => ({ path: [] }),
          receipt: () => ({ objectId: 'made' }),
        }),
      {},
    );
  const typesInSdk = [...String(Stripe.errors.generateV2Error).matchAll(/case '(\w+)'/g)].map(([, type]) => type);

  test('every type of v2 error in its SDK is a refusal, but for a reused key and a rate limit', async () => {
    expect(typesInSdk).toEqual(expect.arrayContaining(['capability_not_enabled', 'recipient_not_notifiable']));
    const others: Record<string, string> = {};
    for (const type of typesInSdk) {
      const error = type === 'invalid_fields' ? { code: type } : { type };
      const said = await verdict(under(stripeV2)(400, { error }));
      if (said !== 'rejected') others[type!] = said;
    }
    expect(others).toEqual({ idempotency_error: 'uncertain', rate_limit: 'retryable' });
  });

  test.each([
    [401, { type: 'api_error', code: 'api_key_expired', message: 'Expired' }, 'rejected'],
    [403, { type: 'permission_error', message: 'No' }, 'rejected'],
    [403, {}, 'uncertain'],
    [400, { type: 'api_error', message: 'Unknown' }, 'uncertain'],
    [409, { type: 'invalid_request_error', message: 'In use' }, 'uncertain'],
  ])('%i with %j is %s', async (status, error, expected) => {
    expect(await verdict(under(stripeV1)(status, { error }))).toBe(expected);
    expect(await verdict(under(stripeV2)(status, { error }))).toBe(expected);
  });
});

describe('Resend', () => {
  const send = attempts((baseUrl) => resendEmail({ apiKey: 'key', from: 'shop@example.com', baseUrl }), {
    to: 'ada@example.com',
    subject: 'Hi',
    text: 'Hi',
  });

  test.each([
    [403, 'suspended_api_key', 'rejected'],
    [403, 'invalid_permission', 'rejected'],
    [401, 'novel_error', 'rejected'],
    [403, undefined, 'uncertain'],
    [422, 'missing_required_parameter', 'rejected'],
    [429, 'daily_quota_exceeded', 'rejected'],
    [409, 'resource_locked', 'uncertain'],
    [503, 'service_unavailable', 'uncertain'],
  ])('%i %s is %s', async (status, name, expected) => {
    expect(await verdict(send(status, { name, message: 'No' }))).toBe(expected);
  });

  test('of the errors in its SDK, only conflicts, rate limits and its own faults are not refusals', async () => {
    const types = readFileSync(require.resolve('resend').replace(/\.cjs$/, '.d.cts'), 'utf8');
    const names = /type RESEND_ERROR_CODE_KEY = '(.*)';/.exec(types)![1]!.split("' | '");
    const others: string[] = [];
    for (const name of names) if ((await verdict(send(400, { name }))) !== 'rejected') others.push(name);
    expect(others.sort()).toEqual([
      'application_error',
      'concurrent_idempotent_requests',
      'internal_server_error',
      'invalid_idempotent_request',
      'rate_limit_exceeded',
      'resource_in_use',
    ]);
  });
});

describe('Slack', () => {
  const post = attempts((baseUrl) => slackMessage({ token: 'token', baseUrl }), { channel: 'C0123', text: 'Hi' });

  test.each([
    ['cannot_reply_to_message', 'rejected'],
    ['messages_tab_disabled', 'rejected'],
    ['message_limit_exceeded', 'rejected'],
    ['metadata_must_be_sent_from_app', 'rejected'],
    ['accesslimited', 'rejected'],
    ['invalid_metadata_schema', 'rejected'],
    ['two_factor_setup_required', 'rejected'],
    ['rate_limited', 'retryable'],
    ['org_login_required', 'retryable'],
    ['fatal_error', 'uncertain'],
    ['internal_error', 'uncertain'],
    ['request_timeout', 'uncertain'],
    ['service_unavailable', 'uncertain'],
    ['team_added_to_org', 'uncertain'],
  ])('%s is %s', async (error, expected) => {
    expect(await verdict(post(200, { ok: false, error }))).toBe(expected);
  });
});

describe('Zendesk', () => {
  const create = attempts((baseUrl) => zendeskTicket({ token: 'token', baseUrl }), {
    requester: 'ada@example.com',
    subject: 'Hi',
    body: 'Hi',
  });

  test.each([
    [400, { title: 'Invalid attribute', message: 'You passed an invalid value' }, 'rejected'],
    [400, 'IdempotentRequestError', 'uncertain'],
    [400, { title: 'IdempotentRequestError' }, 'uncertain'],
    [404, undefined, 'uncertain'],
    [409, { title: 'Conflict' }, 'uncertain'],
    [500, { title: 'Oops' }, 'uncertain'],
  ])('%i with %j is %s', async (status, error, expected) => {
    expect(await verdict(create(status, { error }))).toBe(expected);
  });

  test('a help desk that does not exist is a refusal that says so', async () => {
    await expect(create(404, { error: { title: 'No help desk at acme.example' } })).rejects.toMatchObject({
      name: 'NoEffectError',
      retryable: false,
      message: 'The provider answered 404: No help desk at acme.example',
    });
  });
});

describe('GitHub', () => {
  const input = { repository: 'acme/shop', title: 'Hi', body: 'Hi' };
  const issue = (baseUrl: string) => githubIssue({ token: 'token', baseUrl });
  const open = attempts(issue, input);
  const invalid = (error: object) => ({ message: 'Validation Failed', errors: [error] });

  test.each([{ code: 'abuse' }, { code: 'custom', message: 'was submitted too quickly' }])(
    'a 422 with %j is tried again in a minute',
    async (error) => {
      await expect(open(422, invalid(error))).rejects.toMatchObject({ retryable: true, retryAfter: 60_000 });
    },
  );

  test('any other 422 is final, and names the field', async () => {
    await expect(open(422, invalid({ field: 'labels', code: 'invalid' }))).rejects.toMatchObject({
      name: 'NoEffectError',
      retryable: false,
      message: 'The provider answered 422: Validation Failed. labels: invalid',
    });
  });

  test.each([
    [451, 'rejected'],
    [302, 'uncertain'],
    [303, 'uncertain'],
    [503, 'uncertain'],
  ])('%i is %s', async (status, expected) => {
    expect(await verdict(open(status, { message: 'No' }))).toBe(expected);
  });

  /** GitHub's redirects name a repository by its number. */
  function moved(status: number, location: string, repository: Answer) {
    const redirect = { status, body: { message: 'Moved Permanently' }, headers: { location } };
    return answering(({ path }) => (path === '/repositories/42' ? repository : redirect));
  }
  const store = { status: 200, body: { full_name: 'acme/store' } };

  test('a renamed repository is a refusal with the new name, and the redirect is not followed', async () => {
    const elsewhere = await answering(() => ({ status: 201, body: {} }));
    const api = await moved(307, `${elsewhere.url}/repositories/42/issues`, store);
    await expect(operation(issue(api.url), input).execute()).rejects.toMatchObject({
      name: 'NoEffectError',
      retryable: false,
      message: 'The provider answered 307: Moved Permanently. It is now acme/store.',
    });
    expect(api.requests.map(({ method }) => method)).toEqual(['POST', 'GET']);
    expect(elsewhere.requests).toEqual([]);
  });

  test('a transferred issue is a refusal with its new number', async () => {
    const api = await moved(301, '/repositories/42/issues/9/comments', store);
    const comment = githubComment({ token: 'token', baseUrl: api.url });
    const attempt = operation(comment, { repository: 'acme/shop', issueNumber: 7, body: 'Hi' }).execute();
    await expect(attempt).rejects.toThrow('It is now acme/store#9.');
  });

  test('it is still a refusal if the new name cannot be read', async () => {
    const api = await moved(307, '/repositories/42/issues', { status: 500, body: {} });
    await expect(operation(issue(api.url), input).execute()).rejects.toMatchObject({
      name: 'NoEffectError',
      message: 'The provider answered 307: Moved Permanently',
    });
  });
});
