import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Client as Host, InMemoryTransport } from '@modelcontextprotocol/client';
import type { Page } from 'playwright-core';
import { createClient, NoEffectError } from 'onceward';
import { startSocketProxy } from 'onceward/testing';
import { callTool, defineTool } from '../support/call-tool';
import { McpProxy } from '../../src/agents/mcp/proxy/proxy';
import { signInLink } from '../../src/server/console/session';
import { createShop } from '../support/agents/shop';
import { banner, click, decide, email, pathOf, press, scripted, text, unfold, useConsole } from '../support/console';
import { silent, sql, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';
import { startService } from '../support/service';
import { startTlsProxy } from '../support/tls-proxy';

const refund = scripted('refund_payment_to_customer', {
  link: (_input, { operationId }) => ({ url: `https://dashboard.test/search?q=${operationId}`, provider: 'Stripe' }),
  subjects: (input) => [`customer:${(input as { to: string }).to}`],
});
/** Its provider has keys, so a recheck can resend it. */
const findable = scripted('create_ticket', {
  contract: { keyRetention: '24h', settleTime: 0 },
  timeout: '1s',
  retry: { maxAttempts: 1 },
});

const servers = useServers();
const start = useFixtures(servers);
const stage = useConsole(servers, [email, refund, findable]);
const { open, seed, newPage } = stage;

const PHONE = { viewport: { width: 360, height: 740 } };
const width = (page: Page) => page.evaluate('document.documentElement.scrollWidth');
const rowIds = (page: Page) => page.evaluate(`[...document.querySelectorAll('.row')].map(({ id }) => id)`);
const focusedRow = (page: Page) => page.evaluate(`document.activeElement.closest('.row')?.id`);
const ids = (operations: { operationId: string }[]) => operations.map(({ operationId }) => operationId);
const endSessions = () => sql(servers.settings.databaseUrl, 'update onceward.sessions set expires_at = now()');

async function seedMany(count: number, ...[input, options]: Parameters<typeof seed>) {
  const seeded = [];
  for (let n = 0; n < count; n++) seeded.push(await seed(input, options));
  return seeded;
}

async function seedFlagged(options?: Parameters<typeof seed>[1]) {
  const done = await seed({}, options);
  await stage.client.confirm({ ...done, objectId: 'obj_second', source: 'webhook' });
  return done;
}

/** An operation whose attempt is in flight until `end` is called, with an error if it is to throw. */
async function seedInFlight() {
  let end!: (error?: Error) => void;
  const ended = new Promise<Error | undefined>((resolve) => (end = resolve));
  start.defer(() => end());
  const action = scripted('slow', { execute: () => ended.then((error) => (error ? Promise.reject(error) : {})) });
  const operation = await seed({}, { action, wait: 1 });
  await until(async () => (await stage.client.get(operation)).attempts === 1);
  return { operation, end };
}

describe("an operation's page", () => {
  test('an operator finds a doubt by its customer, and settles it with the keyboard alone', async () => {
    const lost = await seed({ to: 'ada@example.com', ends: 'doubt' }, { action: refund });
    const page = await open('/console');

    await page.keyboard.press('/');
    await page.keyboard.type(' Ada@Example.com ');
    await press(page, 'Enter');
    expect(await text(page, 'h1')).toContain('This may have happened');
    expect(await page.locator('svg .mark.doubt').count()).toBe(1);
    expect(await page.locator('[name=decision]:disabled').count()).toBe(2);
    expect(await text(page, '#decide')).toContain('A request may still land');
    const link = page.getByRole('link', { name: 'Look in Stripe' });
    expect(await link.getAttribute('href')).toBe(`https://dashboard.test/search?q=${lost.operationId}`);
    expect(await link.getAttribute('target')).toBe('_blank');

    for (const key of ['d', 'Space', 'Tab']) await page.keyboard.press(key);
    await page.keyboard.type(' obj_1 ');
    await page.keyboard.press('Tab');
    await page.keyboard.type('It is in the dashboard');
    await page.keyboard.press('Tab');
    await press(page, 'Enter');
    expect(await banner(page)).toMatchObject({ good: true, text: expect.stringContaining('recorded') });
    expect(await stage.client.get(lost)).toMatchObject({ status: 'succeeded', objectId: 'obj_1' });
    expect(await text(page, '.history')).toMatch(/\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\s+on-call decided "It happened"/);
    expect(await page.locator('#kept').isVisible()).toBe(false);
  });

  test('whoever loses a race keeps their text, can report their object, and clears no flag by it', async () => {
    const lost = await seed({ ends: 'doubt' });
    const page = await open(pathOf(lost), { javaScriptEnabled: false });
    const decision = { attempt: 1, decision: 'executed', objectId: 'obj_1', reason: 'Seen' } as const;
    await stage.client.reconcile({ ...lost, ...decision, by: 'colleague' });
    await stage.client.confirm({ ...lost, objectId: 'obj_2', source: 'webhook' });

    await decide(page, 'It happened', 'Searched </textarea> twice', 'obj_3');
    expect(await banner(page)).toMatchObject({ good: false, text: expect.stringContaining('colleague') });
    expect(await stage.client.get(lost)).toMatchObject({ flag: 'second_object' });
    expect(await page.getByLabel('Where did you find it').inputValue()).toBe('Searched </textarea> twice');

    await click(page, 'Report the object');
    expect(await text(page, '[data-form=clearFlag]')).toMatch(/obj_1\s+obj_2\s+obj_3/);
    expect(await text(page, '.history')).toContain('Searched </textarea> twice');
    expect(await page.locator('.heading .good').count()).toBe(0);
  });

  test('clearing a flag twice in one go is a success', async () => {
    const flagged = await seedFlagged();
    const page = await open(pathOf(flagged));
    const twin = await page.context().newPage();
    await twin.goto(pathOf(flagged));
    for (const one of [page, twin]) {
      await one.getByLabel('What did you do').fill('Deleted obj_second');
      await click(one, 'Clear the flag');
      expect(await banner(one)).toMatchObject({ good: true });
    }
    expect(await stage.client.get(flagged)).toMatchObject({ status: 'succeeded', needsOperator: false });
  });

  test('a banner is shown once, and no address or cookie can make one', async () => {
    const waiting = await seed({ ends: 'approval' });
    const page = await open(`${pathOf(waiting)}?done=approve`);
    expect(await page.locator('.banner, .note.good').count()).toBe(0);

    const made = { path: pathOf(waiting), change: 'recorded', attention: false, message: 'Approved' };
    const value = `${Buffer.from(JSON.stringify(made)).toString('base64url')}.${'A'.repeat(43)}%3D`;
    await page.context().addCookies([{ name: 'onceward_banner', value, domain: '127.0.0.1', path: '/console' }]);
    await page.reload();
    expect(await page.locator('.banner').count()).toBe(0);

    await click(page, 'Deny');
    expect(await banner(page)).toMatchObject({ good: true });
    expect(await text(page, '.history')).toMatch(/on-call denied it[^]*Closed, with nothing done/);
    await page.reload();
    expect(await page.locator('.banner').count()).toBe(0);
  });

  test('a reason of only spaces is refused in plain words', async () => {
    const page = await open(pathOf(await seed({ ends: 'doubt' })));
    await decide(page, 'I cannot find out', '  ');
    expect(await banner(page)).toMatchObject({ good: false, text: expect.stringContaining('The reason is missing.') });
  });

  test('a retry and its failure link to each other, with who asked and how it went', async () => {
    let attempts = 0;
    const action = scripted('flaky', {
      execute: async () => (attempts++ === 0 ? Promise.reject(new NoEffectError('Card declined')) : {}),
    });
    const failed = await seed({}, { action });
    const page = await open(pathOf(failed), { name: 'maria' });
    await unfold(page, 'Retry');
    await click(page, 'Record the retry');
    expect(await text(page, '.heading')).toContain('This is a retry, asked for by maria');
    await failed.again();

    await click(page, 'Open the original', 'link');
    expect(await text(page, '.heading')).toMatch(/failed, and was retried[^]*by maria[^]*The retry: This happened/);
    expect(await page.locator('[value=retry]').count()).toBe(0);
    await click(page, 'Open the retry', 'link');
    expect(await text(page, 'h1')).toContain('This happened');
    expect(attempts).toBe(2);
  });

  test('a second wish is shown beside the first, with the others of its target and conversation', async () => {
    const { tenant } = stage;
    const ask = async (to: string) => {
      const turn = stage.client.turn({ tenant, conversationId: 'chat-7', requestId: randomUUID(), onExtra: 'ask' });
      return (await turn.call(email, { to })) as { operationId: string };
    };
    const [first, elsewhere, extra] = [await ask('ada'), await ask('bob'), await ask('ada')];
    const page = await open(pathOf(extra));

    expect(await text(page, '.pair')).toContain('with the same payload');
    expect(await page.getByRole('link', { name: 'The earlier operation' }).getAttribute('href')).toBe(pathOf(first));
    const others = (title: string) =>
      page
        .getByLabel(title)
        .locator('[data-row]')
        .evaluateAll((links) => links.map((link) => link.getAttribute('href')));
    expect(await others('Others on this target')).toEqual([pathOf(first)]);
    expect(await others('Others in this conversation')).toEqual([pathOf(elsewhere), pathOf(first)]);

    await page.goto(`/console/selection?command=approve&id=${extra.operationId}`);
    expect(await text(page)).toContain('in addition to another operation');
    expect(await page.locator('[value=approve]').count()).toBe(0);
  });

  test('what the provider is still processing can be confirmed, or reported as failed', async () => {
    const [completes, fails] = await seedMany(2, { ends: 'processing' });
    const page = await open(pathOf(completes!));
    expect(await text(page, '.heading')).toMatch(/its result is still to come[^]*has had it since/);
    expect(await text(page, '.history')).toContain('Attempt 1 was accepted, and its result is still to come');
    expect(await page.locator('svg .mark.good, [value=cancel], [value=reconcile]').count()).toBe(0);
    await unfold(page, 'It has completed');
    await click(page, 'Confirm that it completed');
    expect(await banner(page)).toMatchObject({ good: true });
    expect(await stage.client.get(completes!)).toMatchObject({ status: 'succeeded', needsOperator: false });

    await page.goto(pathOf(fails!));
    await unfold(page, 'It failed at the provider');
    await page.getByLabel('What does the provider say').fill('The card has expired');
    await click(page, 'Report the failure');
    expect(await text(page, '.heading')).toMatch(/This did not happen[^]*The card has expired/);
    expect(await page.locator('svg .mark.bad').count()).toBe(1);
    expect(await page.locator('[value=retry]').count()).toBe(1);
  });

  test('what has been processing for too long is in the inbox, and cannot be sent again from there', async () => {
    const action = scripted('payout', { contract: { keyRetention: '24h', completesWithin: 1 } });
    const overdue = await seed({ ends: 'processing' }, { action });
    await until(async () => (await overdue.again()).needsOperator);
    const page = await open('/console?need=decision');
    await click(page, /payout/, 'link');
    await click(page, /has not said in time/, 'link');
    expect(await page.getByRole('radio').evaluateAll((all) => all.map((one) => one.getAttribute('value')))).toEqual([
      'executed',
      'abandon',
    ]);
    await decide(page, 'I cannot find out', 'The bank does not answer');
    expect(await stage.client.get(overdue)).toMatchObject({ status: 'abandoned' });
  });

  test('an erased operation opens, from a link that was cut short too, and shows nothing of its request', async () => {
    const done = await seed({ to: 'ada', note: 'Her home address' });
    await stage.client.erase(done);
    const page = await open(`${pathOf(done)}?list=inbox&need=dec&at=1-17`);
    expect(await text(page)).toContain('The request was erased');
    await page.goto('/console/operations');
    expect(await text(page, '.row')).toMatch(/^Erased\s+send_email\s+succeeded/);
  });

  test('what only its caller can run can be settled and approved, but not resent, rechecked or retried', async () => {
    const { tenant, client } = stage;
    const agent = await stage.service.as('agent', 'bot', tenant);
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
    expect(await page.locator('[value=retry]').count()).toBe(0);

    const thrown = await wrapped('first', () => Promise.reject(new Error('Read timed out')));
    for (const { operationId } of [await remote('uncertain'), thrown]) {
      await page.goto(pathOf({ operationId }));
      expect(await text(page, '#decide')).toContain('Only its caller can run it');
      expect(await page.locator('[value=resend], [value=recheck]').count()).toBe(0);
      await decide(page, 'It happened', 'It is in the dashboard');
      expect(await client.get({ tenant, operationId })).toMatchObject({ status: 'succeeded' });
    }

    await page.goto(pathOf(await wrapped('second')));
    expect(await text(page, '#decide')).toContain('It runs when the same call is made again');
    await click(page, 'Approve');
    expect(await text(page, 'h1')).toContain('waits for its caller');
    expect(runs).toBe(0);
    expect(await wrapped('third')).toMatchObject({ status: 'succeeded' });
    expect(runs).toBe(1);
  });

  test('a call through the MCP proxy is in the inbox, and once settled is not sent again', async () => {
    const { tenant, client } = stage;
    let made = 0;
    const [[transport, shop], [near, host]] = [
      InMemoryTransport.createLinkedPair(),
      InMemoryTransport.createLinkedPair(),
    ];
    await createShop({ make: () => Promise.reject(new Error(`Timed out after order ${++made}`)) }).connect(shop);
    const upstream = { transport, fingerprint: 'shop', label: 'shop', redact: (said: string) => said };
    const ended = new McpProxy({ host, upstream, connect: async () => client, tenant, credential: 'c' }).run();
    const agent = new Host({ name: 'test', version: '1' });
    start.defer(() => agent.close().then(() => ended));
    await agent.connect(near);
    const order = () => agent.callTool({ name: 'order', arguments: { item: 'tea' } });
    await order();

    const page = await open('/console');
    expect(await text(page, '.row')).toMatch(/order[^]*item: "tea"/);
    await click(page, /item/, 'link');
    expect(await text(page, '.heading')).toMatch(/This may have happened[^]*Timed out after order 1/);
    expect(await page.locator('[value=resend], [value=recheck]').count()).toBe(0);
    await decide(page, 'It happened', 'The tea has come');
    expect(JSON.stringify(await order())).toContain('succeeded');
    expect(made).toBe(1);
  });

  test("users' text stays text, invisible characters are spelt out, and 1 MiB fits a phone", async () => {
    const markup = `</q><img src="/console/assets/icon.svg"><b>bold</b>`;
    const unseen = 'a\u202e\u034f\u2028\u3164\ufe0fz';
    const spelt = 'a\\u202e\\u034f\\u2028\\u3164\\ufe0fz';
    const input = { to: markup, ends: 'approval', [markup]: unseen, body: 'x'.repeat(1_000_000) } as const;
    const [large, small] = [await seed(input), await seed({ to: unseen, ends: 'approval', note: markup })];
    const page = await open(pathOf(large), { ...PHONE, colorScheme: 'dark' });
    expect(await text(page)).toContain('998,000 more characters');

    const selection = `/console/selection?command=approve&id=${large.operationId}&id=${small.operationId}`;
    for (const path of [pathOf(large), '/console', '/console/operations', selection]) {
      await page.goto(path);
      expect(await page.locator('main img, main b:text("bold")').count()).toBe(0);
      for (const shown of [markup, spelt]) expect(await text(page)).toContain(shown);
      expect((await page.content()).match(/.{0,80}[\u202e\u2028\u3164]/)).toBeNull();
      expect([path, await width(page)]).toEqual([path, 360]);
    }
    expect(await text(page)).toMatch(/Approve 1 operation\?[^]*too long to show here/);

    const whole = await page.request.get(`${pathOf(large)}/payload`);
    expect(whole.headers()).toMatchObject({
      'content-type': expect.stringMatching(/^text\/plain/),
      'x-content-type-options': 'nosniff',
    });
    expect(await whole.text()).toContain(spelt);
    expect(await whole.json()).toEqual(input);
  });
});

describe('a page whose operation is under way', () => {
  test('follows it, and gets the forms that it then needs', async () => {
    const { operation, end } = await seedInFlight();
    const page = await open(pathOf(operation));
    expect(await text(page, 'h1')).toContain('under way');

    end(new Error('Read timed out'));
    await page.getByRole('heading', { name: 'Decide attempt 1' }).waitFor();
    expect(await text(page, 'h1')).toContain('This may have happened');
    expect(await text(page, '.history')).toContain('Read timed out');
    expect(await page.locator('#stale').isVisible()).toBe(false);
  });

  test('leaves a form that was begun as it is, says so, and keeps the text', async () => {
    const { operation, end } = await seedInFlight();
    const page = await open(pathOf(operation));
    await unfold(page, 'Cancel');
    await page.getByLabel('Reason (optional)').pressSequentially('The customer');

    end();
    await page.locator('#stale').waitFor();
    await page.keyboard.type(' called');
    expect(await text(page, 'h1')).toContain('This happened');
    expect(await page.getByLabel('Reason (optional)').inputValue()).toBe('The customer called');

    await click(page, 'Show it as it stands', 'link');
    expect(await page.locator('[value=cancel]').count()).toBe(0);
    expect(await text(page, '#kept')).toContain('The customer called');
  });

  test('says when it has stopped getting answers', async () => {
    const { operation } = await seedInFlight();
    const page = await open(pathOf(operation));
    await endSessions();
    await page.getByText('may be out of date').waitFor();
  });
});

describe('the inbox', () => {
  test('has true totals over several pages, with duplicates first and nothing of another tenant', async () => {
    const approvals = await Promise.all(Array.from({ length: 110 }, () => seed({ ends: 'approval' })));
    const doubts = await seedMany(2, { ends: 'doubt', cents: 4900 }, { action: refund });
    const flagged = await seedFlagged({ action: findable });
    const foreign = await seed({ to: 'private', ends: 'approval' }, { of: 'globex' });
    const page = await open('/console', PHONE);

    expect(await page.title()).toContain('(113) Inbox');
    expect(await text(page, '.tiles')).toMatch(/1\s+Flagged\s+2\s+To decide\s+110\s+To approve/);
    expect(await text(page, '.totals')).toMatch(
      /create_ticket\s+1\s[^]*refund_payment_to_customer\s+2\s[^]*send_email\s+110\s/,
    );
    const first = (await rowIds(page)) as string[];
    expect(first.slice(0, 3)).toEqual(ids([flagged, ...doubts]));
    expect(await page.locator('.row .good').count()).toBe(0);
    expect(await text(page, `#${doubts[0]!.operationId}`)).toContain('cents: 4900');
    expect(await width(page)).toBe(360);

    await press(page, 'n');
    expect(await page.title()).toContain('(113) Inbox');
    expect([...first.slice(3), ...((await rowIds(page)) as string[])].sort()).toEqual(ids(approvals).sort());

    for (const path of ['', '/payload', '/changes.js'])
      expect((await page.goto(pathOf(foreign) + path))?.status()).toBe(404);
    expect((await page.goto('/console?tenant=globex'))?.status()).toBe(403);
    await page.goto('/console/operations?status=bogus');
    expect(await page.textContent('main')).toContain('The status must be one of');
    for (const path of ['/console/operations?q=private', `/console/selection?command=deny&id=${foreign.operationId}`]) {
      await page.goto(path);
      expect(await page.content()).not.toContain(foreign.operationId);
    }
  });

  test('leads through a filtered list, lets one skip, keeps the place, and says what else waits', async () => {
    await seed({ ends: 'doubt' });
    const [first, second, third] = await seedMany(3, { ends: 'approval' }, { action: refund });
    const page = await open('/console');
    await click(page, refund.name, 'link');
    const isAt = (operation?: { operationId: string }) => expect(new URL(page.url()).pathname).toBe(pathOf(operation!));

    for (const key of ['j', 'j']) await page.keyboard.press(key);
    await press(page, 'Enter');
    await page.goBack();
    expect(await focusedRow(page)).toBe(second!.operationId);

    await press(page, 'Enter');
    await click(page, 'Deny');
    await press(page, 'b');
    expect(await rowIds(page)).toEqual(ids([first!, third!]));
    expect(await focusedRow(page)).toBe(third!.operationId);

    await page.goBack();
    await press(page, 'n');
    isAt(third);
    await click(page, 'Skip', 'link');
    isAt(first);
    await click(page, 'Deny');
    await press(page, 'n');
    isAt(third);
    await click(page, 'Deny');
    await click(page, 'Back to the list', 'link');
    expect(await text(page)).toContain(`none left of ${refund.name} in the inbox. 1 other still waits`);
    expect(await text(page)).not.toContain('Nothing needs a person');
  });

  test("shows selected requests in full before they are approved, and then each row's result", async () => {
    const body = `${'Dear customer. '.repeat(30)}Pay to account 666.`;
    const [wanted, unticked, denied, unselected] = await seedMany(4, { ends: 'approval', body });
    const page = await open('/console');
    await click(page, 'Approve…');
    expect((await banner(page)).text).toContain('Select one or more rows');

    for (const key of ['j', 'x', 'j', 'x', 'j', 'x']) await page.keyboard.press(key);
    await press(page, 'Enter');
    await page.goBack();
    expect(await text(page, '.bar')).toContain('3 selected');
    await click(page, 'Approve…');
    expect(await page.getByText(body).count()).toBe(3);
    await page.locator(`[value=${unticked!.operationId}]`).uncheck();
    await click(page, /^op_/, 'link');
    await page.goBack();
    await stage.client.deny({ ...denied!, by: 'colleague' });
    await click(page, 'Approve those ticked');

    expect(await banner(page)).toMatchObject({ good: false });
    expect(await rowIds(page)).toEqual(ids([denied!, wanted!]));
    expect(await text(page, '.result.doubt')).toContain('Nothing was recorded');
    expect(await text(page, '.result.good')).toContain('Your approval is recorded');
    const statuses = [wanted!, unticked!, denied!, unselected!].map(
      async (one) => (await stage.client.get(one)).status,
    );
    expect(await Promise.all(statuses)).toEqual(['pending', 'awaiting_approval', 'cancelled', 'awaiting_approval']);
  });

  test('rechecks selected rows, and says which of them only a decision can settle', async () => {
    const [hopeless, hopeful] = [await seed({ ends: 'doubt' }), await seed({ ends: 'doubt' }, { action: findable })];
    const page = await open('/console');
    await page.getByLabel('Select all').check();
    await click(page, 'Recheck selected');
    expect(await text(page, `#${hopeless.operationId} .result.doubt`)).toContain('needs a decision');
    expect(await text(page, `#${hopeful.operationId} .result.good`)).toContain('waits for a worker');
    expect((await stage.client.inbox({ tenant: stage.tenant })).total).toBe(2);
  });

  test("one tenant's operator pauses, rechecks and resumes with buttons, for that tenant alone", async () => {
    const { client, tenant } = stage;
    const [own, foreign] = [
      await seed({ ends: 'doubt' }, { action: findable }),
      await seed({ ends: 'doubt' }, { action: findable, of: 'globex' }),
    ];
    const page = await open('/console');
    await click(page, 'Pause create_ticket');
    expect(await client.pauses()).toMatchObject([{ action: 'create_ticket', tenant, by: 'on-call' }]);
    expect(await text(page, '.paused')).toContain(`create_ticket is paused for ${tenant}, by on-call`);

    await page.goto(pathOf(await seed({}, { action: findable, wait: 200 })));
    expect(await text(page, '.heading')).toMatch(/This has not been sent yet[^]*create_ticket is paused/);
    expect(await text(page)).not.toContain('may have happened');

    await page.goto('/console');
    await click(page, `Resume create_ticket for ${tenant}`);
    expect(await client.pauses()).toEqual([]);
    await click(page, 'Recheck all create_ticket');
    expect(await banner(page)).toMatchObject({ good: true, text: expect.stringContaining('1 operation') });
    expect(await client.events(own)).toContainEqual(expect.objectContaining({ type: 'recheck_requested' }));
    expect(await client.events(foreign)).not.toContainEqual(expect.objectContaining({ type: 'recheck_requested' }));

    await client.pause({ action: findable.name, by: 'sre' });
    start.defer(() => client.resume({ action: findable.name }));
    await page.reload();
    expect(await text(page, '.paused')).toMatch(/paused for all tenants[^]*Only an operator of all tenants/);
  });
});

describe('search, filters and the overview', () => {
  test('one box finds by target, subject, key, short ID and pasted link', async () => {
    const wanted = await seed({ to: 'Grace Hopper' }, { action: refund, key: 'return-1042' });
    await seed({});
    const page = await open('/console/operations');
    const short = await text(page, `#${wanted.operationId} code`);
    const link = `${stage.service.url}${pathOf(wanted)}?list=inbox`;
    for (const search of ['grace  hopper', 'customer:Grace Hopper', '"return-1042"', short, link]) {
      await page.getByRole('searchbox').fill(search);
      await click(page, 'Search');
      expect([search, new URL(page.url()).pathname]).toEqual([search, pathOf(wanted)]);
    }
  });

  test('all operations are filtered by action, tenant, status, flag and dates, and walked in that order', async () => {
    const [older, newer] = await seedMany(2, { ends: 'failure' }, { action: refund });
    const flagged = await seedFlagged();
    await seed({ ends: 'failure' }, { action: refund, of: 'globex' });
    const page = await open('/console/operations', { of: null });
    const filter = async (fields: Record<string, string>) => {
      await page.goto(`/console/operations?${new URLSearchParams({ tenant: stage.tenant, ...fields })}`);
      // Through the form too, which must carry every field of the address.
      await click(page, 'Filter');
      return rowIds(page);
    };

    expect(await filter({ flagged: 'true' })).toEqual(ids([flagged]));
    expect(await filter({ status: 'succeeded', since: '1h' })).toEqual(ids([flagged]));
    expect(await filter({ until: '2020-01-01' })).toEqual([]);
    expect(await filter({ since: 'last Tuesday or so' })).toEqual([]);
    expect(await text(page, '[role=alert]')).not.toMatch(/Invalid|expected/);
    expect(await filter({ action: ` ${refund.name} ` })).toEqual(ids([newer!, older!]));
    await page.keyboard.press('j');
    await press(page, 'Enter');
    await press(page, 'n');
    expect(new URL(page.url()).pathname).toBe(pathOf(older!));
    expect(await page.locator('[data-key=n]').count()).toBe(0);
  });

  test("the overview counts a tenant's operations, stopped duplicates and settled doubts", async () => {
    const { tenant, client } = stage;
    const turn = client.turn({ tenant, conversationId: 'c', requestId: 'r' });
    for (const toolCallId of ['a', 'b', 'c']) await turn.call(email, { to: 'ada' }, { toolCallId });
    const lost = await seed({ ends: 'doubt' });
    await client.reconcile({ ...lost, attempt: 1, decision: 'executed', by: 'maria', reason: 'Seen' });
    await seed({}, { of: 'globex' });
    const page = await open('/console/overview', PHONE);

    for (const period of ['The last 24 hours', 'The last 7 days']) {
      const section = page.getByRole('region', { name: period });
      expect(await section.innerText()).toMatch(/Operations\s+2\s[^]*Duplicates stopped\s+2\s[^]*By a person\s+1\s/);
      expect(await section.getByRole('img', { name: /^Duplicates stopped. The highest is 2/ }).count()).toBe(1);
    }
    await page.getByText('As a table').first().click();
    expect(await page.getByRole('row').count()).toBe(25);
    expect(await width(page)).toBe(360);
  });
});

describe('sessions', () => {
  async function signIn(page: Page, token?: string) {
    token ??= (await stage.service.as('operator', 'on-call', stage.tenant)).token;
    await page.getByLabel('Operator token').fill(token);
    await click(page, 'Sign in');
  }

  test('one needs an operator token, and ends with sign-out, revocation or age', async () => {
    const { service, client } = stage;
    const page = await newPage();
    const heading = async () => (await page.goto('/console'), text(page, 'h1'));
    const operator = await service.as('operator', 'on-call');

    await page.goto('/console/operations?status=failed');
    await signIn(page, (await service.as('agent', 'bot')).token);
    expect(await text(page, '[role=alert]')).toContain('agent token');
    await signIn(page, ` ${operator.token} `);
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
    await endSessions();
    expect(await heading()).toBe('Sign in');

    await signIn(page, operator.token);
    expect(await heading()).toBe('Inbox');
    await client.tokens.revoke(operator.id);
    expect(await heading()).toBe('Sign in');
  });

  test('a typed reason outlives a shortcut key on a radio button, a link and the session, but not sign-out', async () => {
    const lost = await seed({ ends: 'doubt' });
    const page = await open(pathOf(lost));
    const reason = page.getByLabel('What did you check');
    await reason.fill('Nothing in the dashboard');

    await page.getByLabel('It happened').check();
    await page.keyboard.press('a');
    await click(page, 'All of it, as JSON', 'link');
    await page.goBack();
    expect(await reason.inputValue()).toBe('Nothing in the dashboard');

    await endSessions();
    await page.getByLabel('It happened').check();
    await click(page, 'Record the decision');
    expect(await text(page)).toMatch(/nothing was recorded[^]*Nothing in the dashboard/);
    await signIn(page);
    expect(await reason.inputValue()).toBe('Nothing in the dashboard');
    expect(await stage.client.get(lost)).toMatchObject({ status: 'unknown' });

    await click(page, 'Sign out');
    expect(await page.evaluate('JSON.stringify(sessionStorage)')).not.toContain('dashboard');
  });

  test('while the ledger is down, a form keeps its text, and signing out says that the session is still valid', async () => {
    const ledger = await startSocketProxy(servers.settings.databaseUrl);
    const client = await createClient({ databaseUrl: ledger.url, inline: true, temporal: false, logger: silent });
    const service = await startService(client, []);
    start.defer(() => service.stop().then(() => client.close()));
    const waiting = await seed({ ends: 'approval' });
    const page = await open(pathOf(waiting), { baseURL: service.url, javaScriptEnabled: false });
    const other = await page.context().newPage();
    await other.goto('/console');
    await ledger.stop();

    await page.getByLabel('Reason').fill('The wrong amount');
    await click(page, 'Deny');
    expect(await text(page)).toMatch(/may or may not have been recorded[^]*The wrong amount/);
    await click(other, 'Sign out');
    expect(await text(other, '[role=alert]')).toContain('still valid');
    expect(await page.context().cookies()).toEqual([]);
  });

  test("a page on another port can neither send the console's forms nor sign a browser in", async () => {
    const { service, client } = stage;
    const waiting = await seed({ ends: 'approval' });
    const link = signInLink(service.url, (await service.as('operator', 'stranger', 'globex')).token);
    const elsewhere = createServer((_request, response) =>
      response.setHeader('content-type', 'text/html').end(`<a href="${link}">Link</a>
        <form method="post" action="${service.url}${pathOf(waiting)}"><button name="command" value="approve">Go</button></form>`),
    );
    await once(elsewhere.listen(0, '127.0.0.1').unref(), 'listening');
    start.defer(() => elsewhere.close());
    const url = `http://127.0.0.1:${(elsewhere.address() as AddressInfo).port}`;
    const page = await open('/console');

    await page.goto(url);
    await click(page, 'Go');
    expect(await text(page)).toContain('sent from another site');
    expect(await client.get(waiting)).toMatchObject({ status: 'awaiting_approval' });

    await page.goto(url);
    await click(page, 'Link', 'link');
    await page.goto('/console');
    expect(await text(page, '.who')).toContain('on-call');
  });

  test('behind a TLS proxy the cookie is Secure, its own forms pass, and those of other origins do not', async () => {
    const proxy = await startTlsProxy(stage.service.url);
    start.defer(proxy.stop);
    const waiting = await seed({ ends: 'approval' });
    const page = await newPage({ baseURL: proxy.url, ignoreHTTPSErrors: true });
    await page.goto(pathOf(waiting));
    await signIn(page);
    expect(page.url()).toBe(proxy.url + pathOf(waiting));
    expect(await page.context().cookies()).toMatchObject([{ secure: true, httpOnly: true }]);

    for (const origin of [proxy.url.replace('https', 'http'), stage.service.url, 'https://127.0.0.1', 'null']) {
      const answer = await page.request.post(pathOf(waiting), { form: { command: 'approve' }, headers: { origin } });
      expect([origin, answer.status()]).toEqual([origin, 403]);
    }
    await click(page, 'Deny');
    expect(await banner(page)).toMatchObject({ good: true });
    expect(await stage.client.get(waiting)).toMatchObject({ status: 'cancelled' });
    await click(page, 'Sign out');
    expect(await page.context().cookies()).toEqual([]);
  });
});
