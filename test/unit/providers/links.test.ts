import type { Action } from 'onceward';
import { githubComment, githubIssue, resendEmail, slackMessage, smtpEmail } from 'onceward/providers';
import { stripeRefund, zendeskTicket } from 'onceward/providers';

// Nothing here is ever sent: a link is only text.
const token = 'token';
const from = 'shop@example.com';
const refund = { paymentIntent: 'pi_1', amount: 5 };
const email = { to: 'ada@example.com', subject: 'Hi', text: 'Hi' };
const issue = { repository: 'acme/shop', title: 'Cart fails', body: '' };
const comment = { repository: 'acme/shop', issueNumber: 7, body: 'Hi' };
const message = { channel: 'C0123', text: 'Hi' };
const ticket = { requester: 'Ada <ada+shop@example.com>', subject: 'Hi', body: 'Hi' };

function linkOf(action: Action, input: object, objectId?: string) {
  return action.link?.(action.input.parse(input), { objectId, operationId: 'op_1' }) as
    { url: string; provider: string } | undefined;
}

const PAGES = [
  {
    provider: 'Stripe',
    action: stripeRefund({ apiKey: 'sk_live_1' }),
    input: refund,
    objectId: 're_1',
    known: 'https://dashboard.stripe.com/payments/pi_1',
    unknown: 'https://dashboard.stripe.com/payments/pi_1',
  },
  {
    provider: 'Resend',
    action: resendEmail({ apiKey: token, from }),
    input: email,
    objectId: '49a3999c-0ce1',
    known: 'https://resend.com/emails/49a3999c-0ce1',
    unknown: 'https://resend.com/emails',
  },
  {
    provider: 'GitHub',
    action: githubIssue({ token }),
    input: issue,
    objectId: '12',
    known: 'https://github.com/acme/shop/issues/12',
    unknown: 'https://github.com/acme/shop/issues?q=is%3Aissue+sort%3Acreated-desc+in%3Atitle+%22Cart+fails%22',
  },
  {
    provider: 'GitHub',
    action: githubComment({ token }),
    input: comment,
    objectId: '9001',
    known: 'https://github.com/acme/shop/issues/7#issuecomment-9001',
    unknown: 'https://github.com/acme/shop/issues/7',
  },
  {
    provider: 'Slack',
    action: slackMessage({ token }),
    input: message,
    objectId: '1700000009.000200',
    known: 'https://slack.com/archives/C0123/p1700000009000200',
    unknown: 'https://slack.com/archives/C0123',
  },
  {
    provider: 'Slack',
    action: slackMessage({ token }),
    input: { ...message, threadTs: '1700000000.000100' },
    objectId: '1700000009.000200',
    known: 'https://slack.com/archives/C0123/p1700000009000200?thread_ts=1700000000.000100&cid=C0123',
    unknown: 'https://slack.com/archives/C0123/p1700000000000100?thread_ts=1700000000.000100&cid=C0123',
  },
  {
    provider: 'Zendesk',
    action: zendeskTicket({ token, baseUrl: 'https://acme.zendesk.example/' }),
    input: ticket,
    objectId: '35',
    known: 'https://acme.zendesk.example/agent/tickets/35',
    unknown: 'https://acme.zendesk.example/agent/search/1?type=ticket&q=requester%3Aada%2Bshop%40example.com',
  },
];

describe.each(PAGES)('$provider, $known', ({ provider, action, input, objectId, known, unknown }) => {
  test('leads to the object, or to where it would be', () => {
    expect(linkOf(action, input, objectId)).toEqual({ provider, url: known });
    expect(linkOf(action, input)).toEqual({ provider, url: unknown });
  });

  test.each(['..', '../../settings', '//other.example', '1?a=b#c', 'the second one'])(
    'leaves out the ID %j, which a person typed',
    (typed) => {
      expect(linkOf(action, input, typed)?.url).toBe(unknown);
    },
  );
});

test("an issue's title stays one phrase of the search", () => {
  const title = 'a" is:pr \\"b & c=d #e \ud800';
  const { searchParams, hash } = new URL(linkOf(githubIssue({ token }), { ...issue, title })!.url);
  expect([...searchParams]).toEqual([['q', 'is:issue sort:created-desc in:title "a  is:pr  b & c=d #e \ufffd"']]);
  expect(hash).toBe('');
});

test.each([
  [{ apiKey: 'rk_test_1' }, 'https://dashboard.stripe.com/test/payments/pi_1'],
  [{ apiKey: 'sk_test_1', stripeAccount: 'acct_1\n' }, 'https://dashboard.stripe.com/acct_1/test/payments/pi_1'],
  [{ apiKey: () => 'sk_live_1', stripeAccount: () => 'acct_1' }, 'https://dashboard.stripe.com/payments/pi_1'],
])("Stripe's page follows the mode and the account where they are fixed (%#)", (options, url) => {
  expect(linkOf(stripeRefund(options), refund)?.url).toBe(url);
});

test.each([
  ['https://git.acme.example/api/v3/', 'https://git.acme.example/acme/shop/issues/7'],
  ['https://api.acme.ghe.example', 'https://acme.ghe.example/acme/shop/issues/7'],
])('GitHub Enterprise at %s has its own pages', (baseUrl, url) => {
  expect(linkOf(githubComment({ token, baseUrl }), comment)?.url).toBe(url);
});

test('there is no link where the site differs by tenant, or there is none', () => {
  const baseUrl = (tenant: string) => `https://${tenant}.example`;
  expect(linkOf(githubIssue({ token, baseUrl }), issue)).toBeUndefined();
  expect(linkOf(zendeskTicket({ token, baseUrl }), ticket)).toBeUndefined();
  expect(linkOf(smtpEmail({ url: 'smtp://127.0.0.1', from }), email)).toBeUndefined();
});

test("your own link replaces the action's", () => {
  const link = (_input: unknown, { operationId }: { operationId: string }) => `https://logs.example/${operationId}`;
  expect(linkOf(stripeRefund({ apiKey: token, link }), refund)).toBe('https://logs.example/op_1');
});
