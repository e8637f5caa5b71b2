import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { WebClient } from '@slack/web-api';
import { classifyNetworkError, stripeRefund } from 'onceward/providers';
import { Resend } from 'resend';
import Stripe from 'stripe';
import { CREDENTIAL, type HttpStandIn } from '../../support/stand-ins';
import { startGithubComments, startGithubIssues } from '../../support/stand-ins/github';
import { startResend } from '../../support/stand-ins/resend';
import { startSlack } from '../../support/stand-ins/slack';
import { startStripe } from '../../support/stand-ins/stripe';
import { closing, operation } from './calls';

const started = closing();

/** The requests since the last call, as far as the provider's behaviour depends on them. */
function sent({ requests }: HttpStandIn) {
  return requests.splice(0).map(({ method, path, fields, headers }) => ({
    method,
    path,
    fields,
    type: method === 'GET' ? undefined : headers['content-type']?.split(';')[0],
    key: headers['idempotency-key'],
    account: headers['stripe-account'],
  }));
}

describe('stripe', () => {
  const client = (url: string, config: Stripe.StripeConfig = {}) =>
    new Stripe(CREDENTIAL, { host: '127.0.0.1', port: new URL(url).port, protocol: 'http', ...config });

  test('sends what we send, and pages as we do', async () => {
    const stripe = await started(startStripe());
    const connect = { stripeAccount: 'acct_1' };
    const options = { ...connect, reverseTransfer: true, refundApplicationFee: true };
    const action = stripeRefund({ apiKey: CREDENTIAL, baseUrl: stripe.url, ...options });
    const { execute, operationId } = operation(action, stripe.input);
    const { objectId } = await execute();
    const ours = sent(stripe);
    const refund = await client(stripe.url).refunds.create(
      {
        payment_intent: 'pi_123',
        amount: 500,
        reverse_transfer: true,
        refund_application_fee: true,
        metadata: { onceward_operation: operationId },
      },
      { idempotencyKey: operationId, ...connect },
    );
    expect(sent(stripe)).toEqual(ours);
    expect(refund.id).toBe(objectId);

    stripe.seed!(150);
    await operation(stripe.action(stripe.url), stripe.input).lookup();
    const pages = sent(stripe);
    const list = client(stripe.url).refunds.list({ payment_intent: 'pi_123', limit: 100 });
    expect(await list.autoPagingToArray({ limit: 1000 })).toHaveLength(150);
    expect(sent(stripe)).toEqual(pages);
  });

  test("reads the stand-in's errors", async () => {
    const stripe = await started(startStripe());
    const refund = (amount: number) =>
      client(stripe.url, { maxNetworkRetries: 0 }).refunds.create(
        { payment_intent: 'pi_1', amount },
        { idempotencyKey: 'k' },
      );
    await refund(1);
    await expect(refund(2)).rejects.toMatchObject({ type: 'StripeIdempotencyError' });
    stripe.failNext('rate-limit');
    await expect(refund(1)).rejects.toMatchObject({ type: 'StripeRateLimitError' });
  });

  test('resends after a reset with retries off, unless it runs on fetch', async () => {
    const stripe = await started(startStripe());
    const refund = (config: Stripe.StripeConfig) =>
      client(stripe.url, { maxNetworkRetries: 0, ...config }).refunds.create({ payment_intent: 'pi_1', amount: 1 });
    stripe.failNext('drop-after');
    await refund({});
    expect(sent(stripe)).toHaveLength(2);

    const httpClient = Stripe.createFetchHttpClient((url, init) => fetch(url, { ...init, redirect: 'manual' }));
    stripe.failNext('drop-after');
    expect(await refund({ httpClient }).catch(classifyNetworkError)).toMatchObject({ name: 'UncertainError' });
    expect(sent(stripe)).toHaveLength(1);
  });
});

test('resend sends what we send', async () => {
  const resend = await started(startResend());
  const email = { to: ['a@example.com'], cc: ['b@example.com'], bcc: ['c@example.com'], replyTo: ['d@example.com'] };
  const content = { subject: 'Hi', text: 'Hi', html: '<p>Hi</p>' };
  const { execute, operationId } = operation(resend.action(resend.url), { ...email, ...content });
  const { objectId } = await execute();
  const ours = sent(resend);
  const { data } = await new Resend(CREDENTIAL, { baseUrl: resend.url }).emails.send(
    {
      from: '"Shop" <shop@example.com>',
      ...email,
      ...content,
      tags: [{ name: 'onceward_operation', value: operationId }],
    },
    { idempotencyKey: operationId },
  );
  expect(sent(resend)).toEqual(ours);
  expect(data).toEqual({ id: objectId });
});

test('@slack/web-api sends what we send', async () => {
  const slack = await started(startSlack());
  const client = new WebClient(CREDENTIAL, { slackApiUrl: slack.url, retryConfig: { retries: 0 } });
  const channel = String(slack.input.channel);
  const { ts } = await client.chat.postMessage({ channel, text: 'First' });
  sent(slack);

  for (const threadTs of [undefined, ts!]) {
    const { execute, lookup, operationId } = operation(slack.action(slack.url), { channel, text: 'Hi', threadTs });
    await execute();
    await lookup();
    const [write, read] = sent(slack);
    const metadata = { event_type: 'onceward_operation', event_payload: { operation_id: operationId } };
    const options = { unfurl_links: false, unfurl_media: false, metadata };
    await client.chat.postMessage({ channel, text: 'Hi', thread_ts: threadTs, ...options });
    const filter = { channel, oldest: String(read!.fields.oldest), include_all_metadata: true, limit: 200 };
    const { messages } = await (threadTs
      ? client.conversations.replies({ ...filter, ts: threadTs })
      : client.conversations.history(filter));
    // The SDK posts even to read. Slack documents these two methods as GET.
    expect(sent(slack)).toEqual([write, { ...read, method: 'POST', type: write!.type }]);
    expect(messages).toContainEqual(expect.objectContaining({ metadata }));
  }
});

// Octokit has no CommonJS build, so it runs in a process of its own.
async function octokit(baseUrl: string, calls: [method: string, parameters: object][]) {
  const script = `
    import { Octokit } from '@octokit/rest';
    const [options, calls] = JSON.parse(process.argv[1]);
    const { issues } = new Octokit(options).rest;
    for (const [method, parameters] of calls) console.log((await issues[method](parameters)).status);`;
  const argument = JSON.stringify([{ baseUrl, auth: CREDENTIAL }, calls]);
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, argument]);
  return stdout.trim().split('\n').map(Number);
}

test.each([
  {
    start: startGithubIssues,
    input: { labels: ['bug'] },
    create: ['create', { title: 'Checkout fails', labels: ['bug'] }],
    list: ['listForRepo', { state: 'all', sort: 'created', direction: 'asc' }],
  },
  {
    start: startGithubComments,
    input: {},
    create: ['createComment', { issue_number: 7 }],
    list: ['listComments', { issue_number: 7 }],
  },
] as const)('@octokit/rest sends what we send: $create.0', async ({ start, input, create, list }) => {
  const github = await started(start());
  const { execute, lookup, operationId } = operation(github.action(github.url), {
    ...github.input,
    ...input,
    body: 'Hi',
  });
  await execute();
  await lookup();
  const ours = sent(github);
  const repository = { owner: 'acme', repo: 'shop' };
  const statuses = await octokit(github.url, [
    [create[0], { ...repository, ...create[1], body: `Hi\n\n<!-- onceward:${operationId} -->` }],
    [list[0], { ...repository, ...list[1], since: ours[1]!.fields.since, per_page: 100, page: 1 }],
  ]);
  expect(statuses).toEqual([201, 200]);
  expect(sent(github)).toEqual(ours);
});
