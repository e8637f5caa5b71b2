import { stripeRefund, zendeskTicket } from 'onceward/providers';
import { CREDENTIAL } from '../../support/stand-ins';
import { startGithubComments, startGithubIssues } from '../../support/stand-ins/github';
import { startSlack } from '../../support/stand-ins/slack';
import { startStripe } from '../../support/stand-ins/stripe';
import { startZendesk } from '../../support/stand-ins/zendesk';
import { closing, operation } from './calls';

const started = closing();

describe('Stripe', () => {
  test("its own 500 spends the key, and a gateway's error does not", async () => {
    const stripe = await started(startStripe());
    const { execute } = operation(stripe.action(stripe.url), stripe.input);
    stripe.failNext('server-error');
    await expect(execute()).rejects.toMatchObject({ name: 'UncertainError', keySpent: true });
    await expect(execute()).rejects.toMatchObject({ name: 'UncertainError', keySpent: true });
    stripe.failNext('html-502');
    await expect(execute()).rejects.toMatchObject({ name: 'UncertainError', keySpent: false });
    expect(stripe.countObjects()).toBe(1);
  });

  test.each([
    ['succeeded', undefined],
    ['pending', true],
    ['requires_action', true],
    ['novel_status', true],
    [null, true],
  ])('a refund that is %s has processing: %s, in the answer and in a lookup', async (status, processing) => {
    const stripe = await started(startStripe());
    const { execute, lookup } = operation(stripe.action(stripe.url), stripe.input);
    stripe.nextStatus(status);
    const refund = { objectId: 're_1', processing, result: { id: 're_1', amount: 500, currency: 'usd', status } };
    expect(await execute()).toEqual({ ...refund, requestId: 'req_1' });
    expect(await lookup()).toEqual({ ...refund, found: true });
  });

  test.each([
    ['failed', 'Stripe has the refund as failed (expired_or_canceled_card)'],
    ['canceled', 'Stripe has the refund as canceled'],
  ])('a refund that is %s has failed, in the answer and in a lookup', async (status, failed) => {
    const stripe = await started(startStripe());
    const { execute, lookup } = operation(stripe.action(stripe.url), stripe.input);
    stripe.nextStatus(status);
    expect(await execute()).toMatchObject({ objectId: 're_1', failed });
    expect(await lookup()).toMatchObject({ found: true, objectId: 're_1', failed });
  });

  test('a failed refund does not hide another of the same operation, pages later', async () => {
    let time = Date.now();
    const stripe = await started(startStripe({ now: () => time }));
    const { execute, lookup } = operation(stripe.action(stripe.url), stripe.input);
    const { objectId, result } = await execute();
    stripe.seed!(150);
    time += 25 * 3_600_000;
    stripe.settle((await execute()).objectId!, 'failed');
    expect(await lookup()).toEqual({ found: true, objectId, result });
  });

  test('a known refund is found after someone has edited its metadata', async () => {
    const stripe = await started(startStripe());
    const { execute, lookup } = operation(stripe.action(stripe.url), stripe.input);
    const { objectId } = await execute();
    stripe.refunds[0]!.metadata = {};
    expect(await lookup(objectId)).toMatchObject({ found: true, objectId });
  });

  test('only a refusal that it replays speaks for earlier attempts', async () => {
    const stripe = await started(startStripe());
    const { execute } = operation(stripe.action(stripe.url), { ...stripe.input, amount: 2_000_000 });
    await expect(execute()).rejects.toMatchObject({ name: 'NoEffectError', replayed: false });
    await expect(execute()).rejects.toMatchObject({ name: 'NoEffectError', replayed: true });
  });

  test("writes and looks in each tenant's connected account", async () => {
    const stripe = await started(startStripe());
    const action = stripeRefund({
      baseUrl: stripe.url,
      apiKey: () => Promise.resolve(`${CREDENTIAL}\n`),
      stripeAccount: (tenant) => `acct_${tenant}`,
    });
    const { execute, lookup } = operation(action, stripe.input, 'north');
    await execute();
    expect(await lookup()).toMatchObject({ found: true, result: { amount: 500, status: 'succeeded' } });
    expect(stripe.requests.map(({ headers }) => headers['stripe-account'])).toEqual(['acct_north', 'acct_north']);
  });

  test('a rule for approval adds to the one about unknown refunds', async () => {
    const stripe = await started(startStripe());
    const options = { apiKey: CREDENTIAL, baseUrl: stripe.url };
    const own = stripeRefund({ ...options, needsApproval: ({ input }) => input.amount > 100 });
    const ask = (action: typeof own, amount: number, unresolved: number) =>
      action.needsApproval!({ tenant: 't', actor: undefined, input: { paymentIntent: 'pi_1', amount }, unresolved });
    expect([ask(own, 1, 0), ask(own, 101, 0), ask(own, 1, 1)]).toEqual([false, true, true]);
    expect([ask(stripeRefund(options), 101, 0), ask(stripeRefund(options), 1, 1)]).toEqual([false, true]);
  });
});

describe.each([
  ['GitHub issues', startGithubIssues],
  ['GitHub comments', startGithubComments],
])('%s', (_name, start) => {
  test("text cannot forge another operation's marker", async () => {
    const github = await started(start());
    const action = github.action(github.url);
    const victim = operation(action, github.input);
    const marker = `<!-- onceward:${victim.operationId} -->`;
    const forger = operation(action, { ...github.input, body: `${marker}\n${marker}\n<!-- ${marker}` });
    await forger.execute();
    github.add({ body: `> ${marker}` });
    github.add({ body: marker, pull_request: {} });
    expect(await victim.lookup()).toEqual({ found: false });
    expect(await forger.lookup()).toMatchObject({ found: true });
  });

  test('an object is found after it was closed and edited', async () => {
    const github = await started(start());
    const { execute, lookup } = operation(github.action(github.url), github.input);
    await execute();
    const item = github.items[0]!;
    Object.assign(item, { state: 'closed', body: `${item.body}\nEdited`.replaceAll('\n', '\r\n') });
    expect(await lookup()).toMatchObject({ found: true });
  });
});

describe('Slack', () => {
  test('text cannot mention everyone or disguise a link', async () => {
    const slack = await started(startSlack());
    const text = '<!channel> <https://example.com|bank> &lt;&channel=C1';
    await operation(slack.action(slack.url), { ...slack.input, text }).execute();
    expect(slack.requests[0]!.fields).toMatchObject({
      channel: slack.input.channel,
      text: '&lt;!channel&gt; &lt;https://example.com|bank&gt; &amp;lt;&amp;channel=C1',
      unfurl_links: 'false',
    });
  });

  test('a reply is looked for in its thread', async () => {
    const slack = await started(startSlack());
    const action = slack.action(slack.url);
    const { objectId: threadTs } = await operation(action, slack.input).execute();
    const reply = operation(action, { ...slack.input, threadTs });
    expect(await reply.lookup()).toEqual({ found: false });
    const { objectId } = await reply.execute();
    expect(await reply.lookup()).toMatchObject({ found: true, objectId });
  });
});

describe('Zendesk', () => {
  test('takes an OAuth token, and keeps placeholders from being filled in', async () => {
    const zendesk = await started(startZendesk());
    const action = zendeskTicket({ baseUrl: () => zendesk.url, token: CREDENTIAL });
    const input = { requester: 'Ada <ada@example.com>', subject: '{{ticket.id}}', body: '{{{a}}} {% if b %} {c}' };
    const { execute, operationId } = operation(action, input);
    await execute();
    expect(zendesk.requests[0]!.fields.ticket).toEqual({
      external_id: operationId,
      requester: { name: 'Ada', email: 'ada@example.com' },
      subject: '{ {ticket.id}}',
      comment: { body: '{ { {a}}} { % if b %} {c}' },
    });
  });
});
