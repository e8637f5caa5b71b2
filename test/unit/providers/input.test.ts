import { execFileSync } from 'node:child_process';
import type { Action } from 'onceward';
import { githubComment, githubIssue, resendEmail, slackMessage, stripeRefund, zendeskTicket } from 'onceward/providers';
import { z } from 'zod';
import { standIns } from '../../support/stand-ins';
import { closing } from './calls';

const started = closing();
// Nothing in this file sends a request.
const baseUrl = 'http://127.0.0.1:1';
const email = resendEmail({ apiKey: 'key', from: 'shop@example.com', baseUrl });
const refund = stripeRefund({ apiKey: 'key', baseUrl });
const issue = githubIssue({ token: 'key', baseUrl });
const comment = githubComment({ token: 'key', baseUrl });
const slack = slackMessage({ token: 'key', baseUrl });
const ticket = zendeskTicket({ token: 'key', baseUrl });
const words = { subject: 'Hi', text: 'Hi' };

describe.each(standIns)('$name', ({ start }) => {
  test('is a described tool, to which null and a missing field are the same', async () => {
    const provider = await started(start());
    const { input } = provider.action(provider.url);
    const schema = z.toJSONSchema(input, { io: 'input' });
    expect(schema).toMatchObject({ type: 'object', additionalProperties: false });
    const fields = Object.entries(schema.properties!);
    for (const [, field] of fields) expect(field).toHaveProperty('description');

    const parsed = input.parse(provider.input);
    const nulls = Object.fromEntries(fields.map(([name]) => [name, null]));
    expect(input.parse({ ...nulls, ...provider.input })).toStrictEqual(parsed);
    expect(JSON.stringify(parsed)).toBe(JSON.stringify(parsed, (_name, value: unknown) => value ?? null));
  });

  test('takes overrides, and refuses a misspelt one', async () => {
    const provider = await started(start());
    const overrides = {
      name: 'mine',
      target: () => 't',
      key: () => 'k',
      subjects: () => ['s'],
      authorize: () => false,
    };
    const action = provider.action(provider.url, { ...overrides, timeout: '5s' });
    expect(action).toMatchObject({ ...overrides, policy: { timeout: 5000 } });
    expect(() => provider.action(provider.url, { authorise: () => false } as object)).toThrow(/authorise/);
  });
});

test.each<[Action, object, string]>([
  [email, { ...words, to: ['Bob <BOB@example.com>', ' ada@example.com\n'] }, 'ada@example.com,bob@example.com'],
  [email, { ...words, to: 'ada@Example.com; bob@example.com, ada@example.com,' }, 'ada@example.com,bob@example.com'],
  [email, { ...words, to: 'Lovelace, Ada <ada@example.com>', cc: 'bob@example.com' }, 'ada@example.com'],
  [
    email,
    { ...words, to: "ada@example.com <ada@example.com>, o'neil+x@example.com" },
    "ada@example.com,o'neil+x@example.com",
  ],
  [email, { ...words, to: 'Ada < ada@example.com >, bob@example.com (Bob)' }, 'ada@example.com,bob@example.com'],
  [email, { ...words, to: 'Ada\u00a0<\u200bada@example.com>' }, 'ada@example.com'],
  [refund, { paymentIntent: ' pi_3Ab ', amount: 1 }, 'pi_3Ab'],
  [issue, { repository: 'Acme/Shop.js', title: 'Hi', body: '' }, 'acme/shop.js'],
  [comment, { repository: 'ACME/shop', issueNumber: 7, body: 'Hi' }, 'acme/shop#7'],
  [slack, { channel: 'C0123', text: 'Hi', threadTs: '1700000000.000100' }, 'C0123/1700000000.000100'],
  [ticket, { requester: 'Ada <ADA@example.com>', subject: 'Hi', body: 'Hi' }, 'ada@example.com'],
])('target %#', (action, input, target) => {
  expect(action.target(action.input.parse(input))).toBe(target);
});

const subjectsOf = (action: Action, input: object) => action.subjects?.(action.input.parse(input));

test('everyone whom an email or a ticket names is a subject, in lower case', () => {
  const people = { to: 'Ada <ADA@example.com>', cc: 'b@x.org, ada@example.com', bcc: ['C@x.org'], replyTo: 'd@x.org' };
  expect(subjectsOf(email, { ...words, ...people })).toEqual(['ada@example.com', 'b@x.org', 'c@x.org', 'd@x.org']);
  expect(subjectsOf(ticket, { requester: people.to, subject: 'Hi', body: 'Hi' })).toEqual(['ada@example.com']);
});

test('an address that cannot be a subject is left out, so that the email is not refused', () => {
  const cc = [`a@${'x'.repeat(300)}.org`, '\ud800@x.org'];
  expect(subjectsOf(email, { ...words, to: 'ada@example.com', cc })).toEqual(['ada@example.com']);
});

test.each<[string, Action, object]>([
  ['an address or a list', email, words],
  ['10000 characters', email, { ...words, to: Array(50).fill('<'.repeat(5000)) }],
  ['at least one address', email, { ...words, to: [] }],
  ['to', email, { ...words, to: 'Ada' }],
  ['to', email, { ...words, to: 'ada lovelace@example.com' }],
  ['to', email, { ...words, to: 'Ada <ada lovelace@example.com>' }],
  ['requester', ticket, { requester: 'ada lovelace@example.com', subject: 'Hi', body: 'Hi' }],
  ['to', email, { ...words, to: 'ada@example.com bob@example.com' }],
  ['to', email, { ...words, to: 'Ada <ada@example.com> Bob <bob@example.com>' }],
  ['to', email, { ...words, to: 'ada@example.com\r\nBcc: eve@example.com' }],
  ['to', email, { ...words, to: 'a@example.com,'.repeat(51) }],
  ['text', email, { ...words, to: 'ada@example.com', text: { path: 'secrets.txt' } }],
  ['from', email, { ...words, to: 'ada@example.com', from: 'boss@example.com' }],
  ['amount', refund, { paymentIntent: 'pi_1' }],
  ['amount', refund, { paymentIntent: 'pi_1', amount: 10.5 }],
  ['amount', refund, { paymentIntent: 'pi_1', amount: 0 }],
  ['paymentIntent', refund, { paymentIntent: 'pi_1&amount=9', amount: 1 }],
  ['repository', issue, { repository: 'acme/..', title: 'Hi', body: '' }],
  ['repository', issue, { repository: 'acme/shop/../../user', title: 'Hi', body: '' }],
  ['channel', slack, { channel: '#general', text: 'Hi' }],
  ['requester', ticket, { requester: 'a@example.com, b@example.com', subject: 'Hi', body: 'Hi' }],
])('refuses bad input, naming "%s" (%#)', (field, action, input) => {
  expect(action.input.safeParse(input).error?.message).toContain(field);
});

test('a missing credential is refused at once or, from a function, before the fence', async () => {
  expect(() => stripeRefund({ apiKey: undefined as never, baseUrl })).toThrow(
    'credential of stripe_refund: is missing',
  );
  const action = stripeRefund({ apiKey: () => '', baseUrl });
  await expect(action.prepare!({ tenant: 't' })).rejects.toMatchObject({ name: 'InvalidTenantSettingError' });
});

test('importing the entry loads no Temporal', () => {
  const script = "require('./src/providers'); console.log(Object.keys(require.cache).join('\\n'))";
  const loaded = execFileSync(process.execPath, ['--import', 'tsx', '-e', script], { encoding: 'utf8' });
  expect(loaded).toContain('addressparser');
  expect(loaded).not.toMatch(/temporalio/);
});

test('a limit is passed on, and one that cannot be read is refused', () => {
  const limited = (rate: string) => stripeRefund({ apiKey: 'key', baseUrl, limit: { rate: rate as '2/s' } });
  expect(limited('2/s').limit).toEqual({ rate: '2/s' });
  expect(() => limited('often')).toThrow('limit.rate');
});
