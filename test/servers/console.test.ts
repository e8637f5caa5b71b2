import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Client as Pg } from 'pg';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { z } from 'zod';
import { createClient, defineAction, type Client } from 'onceward';
import { fakeAction, faults, startFakeProvider, type FakeAction, type FakeProvider } from 'onceward/testing';
import { createWorker, type Worker } from 'onceward/worker';
import { callTool, defineTool } from '../../src/agents/protect';
import { signInLink } from '../../src/server/console/session';
import { launchBrowser } from '../support/browser';
import { ref, request, silent, sql, tenant, until } from '../support/core';
import { useServers } from '../support/servers';
import { startService } from '../support/service';

const servers = useServers();

let provider: FakeProvider;
let worker: Worker;
let client: Client;
let browser: Browser;
let service: Awaited<ReturnType<typeof startService>>;
let slow: FakeAction;
let quick: FakeAction;
let keyed: FakeAction;
let complaints: string[];

const email = defineAction({
  name: 'send_email',
  input: z.looseObject({ to: z.string() }),
  target: ({ to }) => to,
  contract: 'none',
  needsApproval: () => true,
  execute: async () => ({ objectId: 'msg_1' }),
});

beforeAll(async () => {
  provider = await startFakeProvider();
  const { url } = provider;
  slow = fakeAction({ url, name: 'slow_to_settle', contract: { keyRetention: 'none', settleTime: '1h' } });
  quick = fakeAction({ url, timeout: '2s', contract: { keyRetention: 'none', settleTime: 0 } });
  keyed = fakeAction({ url, name: 'keyed', contract: { keyRetention: '24h' }, retry: { maxAttempts: 1 } });
  worker = await createWorker({ ...servers.settings, actions: [slow, quick, keyed, email], logger: silent });
  void worker.run();
  client = worker.client;
  service = await startService(client, []);
  browser = await launchBrowser();
});

afterAll(async () => {
  await browser.close();
  await service.stop();
  await Promise.all([worker.shutdown(), provider.stop()]);
});

beforeEach(() => void (complaints = []));
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  expect(complaints).toEqual([]);
});

async function newPage(options?: BrowserContextOptions) {
  const page = await (await browser.newContext({ baseURL: service.url, ...options })).newPage();
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && complaints.push(message.text()));
  return page;
}

const pathOf = ({ operationId }: { operationId?: string }) => `/console/operations/${operationId}`;
const text = (page: Page, selector = 'main') => page.locator(selector).innerText();
const press = (page: Page, key: string) => Promise.all([page.waitForEvent('load'), page.keyboard.press(key)]);
const click = (page: Page, name: string) =>
  Promise.all([page.waitForEvent('load'), page.getByRole('button', { name }).click()]);

async function open(path: string, { of = tenant, ...options }: BrowserContextOptions & { of?: string } = {}) {
  const page = await newPage(options);
  await page.goto(signInLink(service.url, (await service.as('operator', 'on-call', of)).token, path));
  return page;
}

/** Operations that no worker will ever see, for pages that need only the ledger. */
async function park(inputs: { to: string }[], of = tenant) {
  const tx = new Pg(servers.settings.databaseUrl);
  await tx.connect();
  const unserved = await createClient({ ...servers.settings, taskQueue: 'unserved', logger: silent });
  const outcomes = [];
  for (const input of inputs) outcomes.push(await unserved.submit(email, { tenant: of, key: randomUUID(), input, tx }));
  await Promise.all([tx.end(), unserved.close()]);
  return outcomes;
}

test('an operator finds an operation in doubt by its tool call, and settles it with the keyboard alone', async () => {
  provider.script(faults.dropReply());
  const wanted = { ...request(), toolCallId: 'call_7' };
  const lost = await client.run(slow, wanted);
  const page = await open('/console');
  expect(await text(page, '.rows')).toContain('no idempotency keys');

  await page.keyboard.press('/');
  await page.keyboard.type(' "call_7" ');
  await press(page, 'Enter');
  expect(await text(page, 'h1')).toContain('This may have happened');
  expect(await text(page)).toContain(wanted.input.target);
  expect(await page.locator('svg .mark.doubt').count()).toBe(1);
  expect(await page.locator('[name=decision]:disabled').count()).toBe(2);
  expect(await text(page, '#decide')).toContain('A request may still land');

  for (const key of ['d', 'Space', 'Tab']) await page.keyboard.press(key);
  await page.keyboard.type(' obj_1 ');
  await page.keyboard.press('Tab');
  await page.keyboard.type('It is in the dashboard');
  await page.keyboard.press('Tab');
  await press(page, 'Enter');
  expect(await text(page, '[role=status]')).toContain('recorded');
  expect(await client.get(ref(lost))).toMatchObject({ status: 'succeeded', objectId: 'obj_1' });
  expect(await text(page, '.history')).toContain('on-call decided "It happened"');

  await client.confirm({ ...ref(lost), objectId: 'obj_2', source: 'webhook' });
  await press(page, 'i');
  await page.keyboard.press('j');
  await press(page, 'Enter');
  expect(await text(page)).toContain('second object');
  await page.getByLabel('What did you do').fill('Deleted obj_2');
  await click(page, 'Clear the flag');
  expect(await client.get(ref(lost))).toMatchObject({ status: 'succeeded', needsOperator: false });
});

test('a form for an attempt that is no longer the latest sends nothing, and keeps what was typed', async () => {
  const wanted = request();
  provider.script(faults.loseRequest(), faults.dropReply());
  const lost = await client.run(quick, wanted);
  await until(async () => !(await client.explain(ref(lost))).refusedDecisions.resend);
  const page = await open(pathOf(lost), { javaScriptEnabled: false });

  await client.reconcile({ ...ref(lost), attempt: 1, decision: 'resend', by: 'colleague', reason: 'Not there' });
  await until(async () => !(await client.explain(ref(lost))).refusedDecisions.resend);
  await page.getByLabel('send it again').check();
  await page.getByLabel('What did you check').fill('Searched </textarea> twice');
  await click(page, 'Record the decision');

  expect(await text(page, '[role=alert]')).toContain('the latest is 2');
  expect(await page.getByLabel('What did you check').inputValue()).toBe('Searched </textarea> twice');
  expect(await page.locator(':checked').count()).toBe(0);
  expect(await client.get(ref(lost))).toMatchObject({ status: 'unknown', attempts: 2 });
  expect(provider.count({ target: wanted.input.target })).toBe(1);
});

test('a second wish is shown beside the first, and can be approved or denied', async () => {
  const target = randomUUID();
  const ask = () =>
    client.turn({ tenant, conversationId: 'c', requestId: randomUUID(), onExtra: 'ask' }).call(slow, { target });
  const first = await ask();
  const page = await newPage();
  await page.goto(signInLink(service.url, (await service.as('operator', 'sre', null)).token));

  for (const [button, status, objects] of [
    ['Deny', 'cancelled', 1],
    ['Approve and send', 'succeeded', 2],
  ] as const) {
    const extra = (await ask()) as { operationId: string };
    await page.goto(pathOf(extra));
    expect(await text(page, '.pair')).toContain('with the same payload');
    expect(await page.getByRole('link', { name: 'The earlier operation' }).getAttribute('href')).toBe(
      pathOf(first as never),
    );
    await click(page, button);
    expect(await client.wait({ ...ref(extra), wait: '60s' })).toMatchObject({ status });
    expect(provider.count({ target })).toBe(objects);
  }
});

test('a failure can be retried, doubt rechecked, and a queued operation cancelled', async () => {
  const page = await open('/console');
  const use = async (outcome: { operationId: string }, fold: string, button: string) => {
    await page.goto(pathOf(outcome));
    await page.locator('summary', { hasText: fold }).click();
    await click(page, button);
    return { operationId: /op_\w+/.exec(page.url())![0] };
  };
  const wanted = request();
  provider.script(faults.status(400), faults.dropReply());
  const successor = await use(await client.run(keyed, wanted), 'Retry', 'Send it again');
  expect(await client.wait({ ...ref(successor), wait: '60s' })).toMatchObject({ needsOperator: true });
  await use(successor, 'Recheck', 'Recheck');
  expect(await client.wait({ ...ref(successor), wait: '60s' })).toMatchObject({ status: 'succeeded' });
  expect(provider.count({ target: wanted.input.target })).toBe(1);

  const [parked] = await park([{ to: 'someone' }]);
  const queued = await client.submit(slow, { ...request(), after: [parked!.operationId] });
  expect(await client.get(ref(await use(queued, 'Cancel', 'Stop further')))).toMatchObject({ status: 'cancelled' });
});

test('what only its caller can run can be settled and approved, but not resent, rechecked or retried', async () => {
  const agent = await service.as('agent', 'bot');
  const remote = async (answer: string) => {
    const attemptId = randomUUID();
    const body = { attemptId, action: 'refund', contract: { keyRetention: '24h', settleTime: 0 } };
    await agent.post('/v1/attempts', body, { 'idempotency-key': attemptId });
    return (await agent.post(`/v1/attempts/${attemptId}/report`, { answer })).body;
  };
  let runs = 0;
  const wrapped = async (requestId: string, run: () => unknown = () => ++runs) => {
    const turn = client.turn({ tenant, conversationId: 'wrapped', requestId, onExtra: 'ask' });
    const { answer } = await callTool(turn, defineTool('orders.cancel'), { input: { order: 7 }, run });
    return answer as { operationId: string };
  };
  const page = await open(pathOf(await remote('no_effect')));
  expect(await text(page, 'h1')).toContain('This did not happen');
  expect(await page.locator('#decide').count()).toBe(0);

  const thrown = await wrapped('first', () => Promise.reject(new Error('Read timed out')));
  for (const lost of [await remote('uncertain'), thrown]) {
    await page.goto(pathOf(lost));
    expect(await text(page, '#decide')).toContain('Only its caller can run it');
    expect(await page.locator('[value=resend], [value=recheck]').count()).toBe(0);
    await page.getByLabel('It happened').check();
    await page.getByLabel('What did you check').fill('It is in the dashboard');
    await click(page, 'Record the decision');
    expect(await client.get(ref(lost))).toMatchObject({ status: 'succeeded' });
  }

  await page.goto(pathOf(await wrapped('second')));
  expect(await text(page, '#decide')).toContain('It runs when the same call is made again');
  await click(page, 'Approve');
  expect(await text(page, 'h1')).toContain('waits for its caller');
  expect(runs).toBe(0);
  expect(await wrapped('third')).toMatchObject({ status: 'succeeded' });
  expect(runs).toBe(1);
});

test('markup in a payload stays text, and 1 MiB of it fits a phone', async () => {
  const markup = `</q><img src="/console/assets/icon.svg"><b>bold</b>`;
  const input = { to: markup, [markup]: 'pay \u202e001', body: 'x'.repeat(1_000_000) };
  const [parked] = await park([input]);
  const page = await open(pathOf(parked!), { viewport: { width: 360, height: 740 }, colorScheme: 'dark' });

  expect(await page.locator('main img, main b').count()).toBe(0);
  for (const shown of [markup, 'pay \\u{202e}001', '998,000 more characters'])
    expect(await text(page)).toContain(shown);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  const whole = await page.request.get(`${pathOf(parked!)}/payload`);
  expect(whole.headers()).toMatchObject({
    'content-type': expect.stringMatching(/^text\/plain/),
    'x-content-type-options': 'nosniff',
  });
  expect(await whole.json()).toEqual(input);
});

test("an inbox of 400 is one page, oldest first, with nothing of another tenant's", async () => {
  const parked = await park(
    Array.from({ length: 400 }, (_, n) => ({ to: `customer-${n}` })),
    'globex',
  );
  const [foreign] = await park([{ to: 'private' }]);
  const page = await open('/console', { of: 'globex', viewport: { width: 360, height: 740 } });

  expect(await text(page, 'h1 + p')).toContain('400 operations');
  expect(await page.evaluate(`[...document.querySelectorAll('[data-row]')].map((a) => a.pathname)`)).toEqual(
    parked.map(pathOf),
  );
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  for (const path of ['', '/payload']) expect((await page.goto(pathOf(foreign!) + path))?.status()).toBe(404);
  await page.goto(`/console/operations?q=${foreign!.operationId}`);
  expect(await text(page)).toContain('No operation has this ID');
});

test('a session needs an operator token, and ends with sign-out, revocation or age', async () => {
  const page = await newPage();
  const signIn = async (token: string) => {
    await page.getByLabel('Operator token').fill(token);
    await click(page, 'Sign in');
  };
  const heading = async () => (await page.goto('/console'), text(page, 'h1'));
  const operator = await service.as('operator', 'on-call');

  await page.goto('/console/operations?status=failed');
  await signIn((await service.as('agent', 'bot')).token);
  expect(await text(page, '[role=alert]')).toContain('agent token');
  await signIn(` ${operator.token} `);
  expect(page.url()).toBe(`${service.url}/console/operations?status=failed`);
  const cookies = await page.context().cookies();
  expect(cookies).toMatchObject([
    { httpOnly: true, sameSite: 'Lax', value: expect.not.stringContaining(operator.token) },
  ]);

  await click(page, 'Sign out');
  await page.context().addCookies(cookies);
  expect(await heading()).toBe('Sign in');

  await page.goto(signInLink(service.url, operator.token, '/healthz'));
  expect(page.url()).toBe(`${service.url}/console`);
  await sql(servers.settings.databaseUrl, 'update onceward.sessions set expires_at = now()');
  expect(await heading()).toBe('Sign in');

  await signIn(operator.token);
  expect(await heading()).toBe('Inbox');
  await client.tokens.revoke(operator.id);
  expect(await heading()).toBe('Sign in');
});

test("a page on another port can neither send the console's forms nor sign a browser in", async () => {
  const [parked] = await park([{ to: 'someone' }]);
  const link = signInLink(service.url, (await service.as('operator', 'stranger', 'globex')).token);
  const elsewhere = createServer((_request, response) =>
    response.setHeader('content-type', 'text/html').end(`<a href="${link}">Link</a>
      <form method="post" action="${service.url}${pathOf(parked!)}"><button name="command" value="approve">Go</button></form>`),
  );
  await once(elsewhere.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${(elsewhere.address() as AddressInfo).port}`;
  const page = await open('/console');

  await page.goto(url);
  await click(page, 'Go');
  expect(await text(page)).toContain('sent from another site');
  expect(await client.get(ref(parked!))).toMatchObject({ status: 'awaiting_approval' });

  await page.goto(url);
  await Promise.all([page.waitForEvent('load'), page.getByText('Link').click()]);
  await page.goto('/console');
  expect(await text(page, '.who')).toContain('on-call');
  elsewhere.close();
});
