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

  test("writes and looks in each tenant's connected account", async () => {
    const stripe = await started(startStripe());
    const action = stripeRefund({
      baseUrl: stripe.url,
      apiKey: () => Promise.resolve(`${CREDENTIAL}\n`),
      stripeAccount: (tenant) => `acct_${tenant}`,
    });
    const { execute, lookup } = operation(action, stripe.input, 'north');
    await execute();
    expect(await lookup()).toMatchObject({ found: true, result: { amount: 500, status: 'pending' } });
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
