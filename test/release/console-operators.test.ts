// What two operators, a slow provider or a slip of the hand must not make the console do or say.
import { randomUUID } from 'node:crypto';
import type { Page } from 'playwright-core';
import { NoEffectError, protect, UncertainError } from 'onceward';
import { faults } from 'onceward/testing';
import { banner, click, decide, email, pathOf, press, scripted, text, unfold, useConsole } from '../support/console';
import { quickRetry, sql, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';
import { startTlsProxy } from '../support/tls-proxy';

const servers = useServers();
const start = useFixtures(servers);
const keyed = scripted('keyed', { contract: { keyRetention: '24h' }, retry: { maxAttempts: 1 } });
const stage = useConsole(servers, [email, keyed]);
const { open, seed } = stage;

type Seeded = Awaited<ReturnType<typeof seed>>;

const NO_SCRIPT = { javaScriptEnabled: false };
const endSessions = () => sql(servers.settings.databaseUrl, 'update onceward.sessions set expires_at = now()');
const waiting = async () => [await seed({ ends: 'approval' }), await seed({ ends: 'approval' })] as const;
const box = (page: Page, { operationId }: Seeded) => page.locator(`[type=checkbox][value=${operationId}]`);
const ticks = (page: Page, rows: readonly Seeded[]) => Promise.all(rows.map((row) => box(page, row).isChecked()));
const wrap = <Tools extends Record<string, (input: never) => unknown>>(tools: Tools) =>
  protect(stage.client.turn({ tenant: stage.tenant, conversationId: randomUUID(), requestId: randomUUID() }), tools);

async function signIn(page: Page, name = 'on-call') {
  await page.getByLabel('Operator token').fill((await stage.service.as('operator', name, stage.tenant)).token);
  await click(page, 'Sign in');
}

/** A payout that its provider is processing. `paid` counts the provider's objects. */
async function payout() {
  const paid: string[] = [];
  const execute = async () => ({ objectId: `po_${paid.push('payout')}`, processing: true });
  return { paid, operation: await seed({}, { action: scripted('payout', { execute }) }) };
}

/** An action whose attempts end when they are told to, with an error if they are to throw. */
function slowAction(more = {}) {
  const endings: ((error?: Error) => void)[] = [];
  start.defer(() => endings.forEach((end) => end()));
  const execute = () =>
    new Promise<object>((resolve, reject) => endings.push((error) => (error ? reject(error) : resolve({}))));
  const end = async (attempt: number, error?: Error) => (await until(() => endings[attempt - 1]))(error);
  return { action: scripted('slow', { execute, ...more }), endings, end };
}

async function reportFailure(page: Page) {
  await unfold(page, 'It failed at the provider');
  await page.getByLabel('What does the provider say').fill('Account closed');
  await click(page, 'Report the failure');
}

async function reportObject(page: Page, objectId = '') {
  await unfold(page, 'object at the provider');
  await page.locator('[data-form=reportObject] [name=objectId]').fill(objectId);
  await page.getByLabel('Where did you find it').fill('On the statement');
  await click(page, 'Report the object');
}

async function clearFlag(page: Page) {
  await page.getByLabel('What did you do').fill('Told the customer');
  await click(page, 'Clear the flag');
}

async function retry(page: Page) {
  await unfold(page, 'Retry');
  await click(page, 'Record the retry');
}

describe('two operators', () => {
  test.each(['directly', 'behind a TLS proxy'])(
    'a failure sent %s from a page that a confirmation has outdated records nothing',
    async (way) => {
      const proxy = await startTlsProxy(stage.service.url);
      start.defer(proxy.stop);
      const options = way === 'directly' ? {} : { baseURL: proxy.url, ignoreHTTPSErrors: true };
      const { paid, operation } = await payout();
      const [alice, bob] = [await stage.newPage(options), await stage.newPage(options)];
      for (const [name, page] of Object.entries({ alice, bob })) {
        await page.goto(pathOf(operation));
        await signIn(page, name);
      }
      await unfold(bob, 'It failed at the provider');
      await bob.getByLabel('What does the provider say').fill('Account closed');

      await unfold(alice, 'It has completed');
      await click(alice, 'Confirm that it completed');
      await bob.locator('#stale').waitFor();
      await click(bob, 'Report the failure');

      expect(await banner(alice)).toMatchObject({ good: true });
      expect(await banner(bob)).toMatchObject({
        good: false,
        text: expect.stringMatching(/^Nothing was recorded.*alice reported that it happened/),
      });
      expect(await bob.locator('[value=retry]').count()).toBe(0);
      expect(await operation.again()).toMatchObject({ status: 'succeeded' });
      expect(paid).toHaveLength(1);
    },
  );

  test('every form that is sent names the state that its page showed', async () => {
    const flagged = await seed({});
    await stage.client.confirm({ ...flagged, objectId: 'obj_second', source: 'webhook' });
    const others = (['approval', 'failure', 'processing', 'doubt'] as const).map((ends) =>
      seed({ ends }, { action: keyed }),
    );
    const page = await open('/console');
    const verbs = new Set<string | null>();
    for (const operation of [flagged, ...(await Promise.all(others))]) {
      await page.goto(pathOf(operation));
      for (const form of await page.locator('#decide form').all()) {
        verbs.add(await form.getAttribute('data-form'));
        expect(await form.locator('[name=basedOn]').inputValue()).toBe((await stage.client.explain(operation)).basis);
      }
    }
    expect(verbs.size).toBe(9);
  });

  test('a recheck of selected rows records nothing for one that a colleague has changed', async () => {
    const action = scripted('findable', { lookup: async () => ({ found: false }), retry: quickRetry });
    const [changed, same] = [await seed({ ends: 'doubt' }, { action }), await seed({ ends: 'doubt' }, { action })];
    const page = await open('/console');
    await stage.client.cancel({ ...changed, by: 'alice' });
    await page.getByLabel('Select all').check();
    await press(page, 'R');
    expect(await text(page, `#${changed.operationId} .result.doubt`)).toContain('changed since you looked');
    expect(await text(page, `#${same.operationId} .result.good`)).toContain('is recorded');
  });

  test("one corrects the other's mistaken failure, and nothing can then be retried", async () => {
    const { paid, operation } = await payout();
    await reportFailure(await open(pathOf(operation), { name: 'alice' }));
    const stale = await open(pathOf(operation), { name: 'alice', ...NO_SCRIPT });
    const bob = await open(pathOf(operation), { name: 'bob' });
    await reportObject(bob, 'po_1');
    await clearFlag(bob);
    expect(await text(bob, 'h1')).toContain('This happened');
    expect(await text(bob, '.history')).toContain('corrects the failure');

    await retry(stale);
    expect(await banner(stale)).toMatchObject({ good: false });
    expect(await operation.again()).toMatchObject({ status: 'succeeded' });
    expect(paid).toHaveLength(1);
  });

  test("nobody corrects the provider's failure, but its retry waits for approval while a report of the object stands", async () => {
    const { paid, operation } = await payout();
    await stage.client.reportFailure({ ...operation, source: 'webhook', reason: 'Account closed' });
    const bob = await open(pathOf(operation), { name: 'bob' });
    await reportObject(bob, 'po_1');
    await clearFlag(bob);
    expect(await text(bob, 'h1')).toContain('This may have happened');

    const alice = await open(pathOf(operation), { name: 'alice' });
    await retry(alice);
    expect(await operation.again()).toMatchObject({ status: 'awaiting_approval' });
    expect(await text(alice, '.pair')).toContain('disputed');
    expect(paid).toHaveLength(1);
  });

  test('a failed operation that is open on screen names the retry that a colleague made', async () => {
    let attempts = 0;
    const execute = async () => (attempts++ === 0 ? Promise.reject(new NoEffectError('Declined')) : {});
    const failed = await seed({}, { action: scripted('flaky', { execute }) });
    const alice = await open(pathOf(failed), { name: 'alice' });
    await retry(await open(pathOf(failed), { name: 'bob' }));
    await failed.again();

    await alice.getByText('The retry: This happened').waitFor();
    expect(await text(alice, '.heading')).toMatch(/failed, and was retried[^]*by bob/);
    expect(await alice.locator('[value=retry]').count()).toBe(0);
  });

  test.each([
    ['Approve', 'Deny', 'alice approved it first'],
    ['Deny', 'Approve', 'alice came first. It was denied'],
  ])('after "%s", whoever presses "%s" is told who won', async (first, second, told) => {
    const path = pathOf(await seed({ ends: 'approval' }));
    const [alice, bob] = [await open(path, { name: 'alice' }), await open(path, { name: 'bob', ...NO_SCRIPT })];
    await click(alice, first);
    await click(bob, second);
    expect(await banner(bob)).toMatchObject({ good: false, text: expect.stringContaining(told) });
  });
});

describe('a report of an object', () => {
  test('with no ID raises a flag, and leaves a processing operation as it is', async () => {
    const { operation } = await payout();
    await reportObject(await open(pathOf(operation)));
    expect(await stage.client.get(operation)).toMatchObject({
      status: 'processing',
      objectId: 'po_1',
      flag: 'second_object',
    });
  });

  test("with another operation's ID is recorded only once its author has been warned", async () => {
    const [owner, lost] = [await seed({ to: 'ada' }), await seed({ ends: 'doubt' })];
    const page = await open(pathOf(lost));
    await decide(page, 'It happened', 'In the dashboard', 'obj_ada');
    expect(await banner(page)).toMatchObject({ good: false, text: expect.stringContaining(owner.operationId) });
    expect(await stage.client.get(lost)).toMatchObject({ status: 'unknown' });

    await click(page, 'Record the decision');
    expect(await stage.client.get(lost)).toMatchObject({ status: 'succeeded', objectId: 'obj_ada' });
  });

  test('that is refused quotes as typed only what its author could see', async () => {
    const [{ operation }, lost] = [await payout(), await seed({ ends: 'doubt' })];
    const page = await open(pathOf(operation), NO_SCRIPT);
    await stage.client.reportFailure({ ...operation, source: 'webhook', reason: 'Account closed' });
    await unfold(page, 'It has completed');
    await click(page, 'Confirm that it completed');
    expect(await page.locator('#kept').isVisible()).toBe(false);

    await page.goto(pathOf(lost));
    await page.getByRole('radio', { name: 'It happened' }).check();
    await page.locator('[data-form=reconcile] [name=objectId]').fill('obj_withdrawn');
    await stage.client.confirm({ ...lost, source: 'webhook' });
    await decide(page, 'I cannot find out', 'No records');
    expect(await text(page, '#kept')).toMatch(/^You had typed\s+No records$/);
  });
});

describe('a banner', () => {
  test('stops saying that a cancelled attempt may have happened once it has', async () => {
    const { action, endings, end } = slowAction();
    const operation = await seed({}, { action, wait: 1 });
    await until(() => endings.length === 1);
    const page = await open(pathOf(operation));
    await unfold(page, 'Cancel');
    await click(page, 'Stop further attempts');
    expect((await banner(page)).text).toContain('may have happened');

    await end(1);
    await page.getByRole('heading', { name: 'This happened' }).waitFor();
    expect((await banner(page)).text).toMatch(/^Your cancellation is recorded. The operation has moved on/);
  });

  test('stops saying that a resend waits once it has ended', async () => {
    const { action, end } = slowAction({ contract: { keyRetention: 'none', settleTime: 0 }, timeout: '2s' });
    const [operation] = await Promise.all([seed({}, { action }), end(1, new Error('Read timed out'))]);
    await until(async () => !(await stage.client.explain(operation)).refusedDecisions.resend);
    const page = await open(pathOf(operation));
    await decide(page, 'send it again', 'Not in the dashboard');
    expect((await banner(page)).text).toContain('No running worker');

    await Promise.all([operation.again(), end(2)]);
    await page.getByRole('heading', { name: 'This happened' }).waitFor();
    expect((await banner(page)).text).not.toContain('No running worker');
  });

  test('does not repeat the headline and the reason below it', async () => {
    const page = await open(pathOf((await payout()).operation));
    await reportFailure(page);
    expect((await text(page, '.banner > span')).trim()).toBe('The failure is recorded.');
    expect(await text(page, '.heading')).toMatch(/did not happen[^]*later reported that it failed/);
  });

  test.each(['Recheck', 'Recheck all keyed'])(
    'after a second click on "%s" says what the first did',
    async (button) => {
      // The resend spends the key, which leaves a second recheck nothing to do.
      let attempts = 0;
      const execute = () => Promise.reject(new UncertainError('Server error', { keySpent: ++attempts > 1 }));
      const action = scripted('keyed', { contract: { keyRetention: '24h' }, retry: { maxAttempts: 1 }, execute });
      const operation = await seed({}, { action });
      const path = button === 'Recheck' ? pathOf(operation) : '/console';
      for (const page of [await open(path, NO_SCRIPT), await open(path, NO_SCRIPT)]) {
        if (button === 'Recheck') await unfold(page, 'Recheck');
        await click(page, button);
        expect(await banner(page)).toMatchObject({
          good: true,
          text: expect.stringMatching(/recheck.* recorded|waits for a worker/),
        });
        await operation.again();
      }
    },
  );
});

test('the wait before "It did not happen" counts down, and then opens the choice in a form that was begun', async () => {
  const action = scripted('brief', { contract: { keyRetention: 'none', settleTime: '1h' } });
  const operation = await seed({ ends: 'doubt' }, { action });
  const page = await stage.newPage();
  await page.clock.install();
  await page.goto(pathOf(operation));
  await signIn(page);
  await page.getByLabel('What did you check').fill('Nothing in the dashboard');
  await page.clock.fastForward('30:45');
  await page.locator('#choice-resend', { hasText: /Check again in 29 min \d+ s/ }).waitFor();

  const soon = scripted('brief', { contract: { keyRetention: 'none', settleTime: '6s' }, timeout: '1s' });
  const other = await open('/console');
  await other.goto(pathOf(await seed({ ends: 'doubt' }, { action: soon })));
  await other.getByLabel('What did you check').fill('Nothing in the dashboard');
  await other.getByRole('radio', { name: 'leave it undone' }).check();
  expect([await other.locator('#stale').isVisible(), await other.textContent('#announce')]).toEqual([false, '']);
  await click(other, 'Record the decision');
  expect(await banner(other)).toMatchObject({ good: true });
});

test('a recheck of what is processing does not speak of resending', async () => {
  const lookup = async () => ({ found: true, objectId: 'obj_x', processing: true });
  const page = await open(
    pathOf(await seed({ to: 'x', ends: 'processing' }, { action: scripted('payout', { lookup }) })),
  );
  await unfold(page, 'Recheck');
  expect(await text(page, '[data-form=recheck]')).not.toMatch(/resen/);
  await click(page, 'Recheck');
  expect(await banner(page)).toMatchObject({ good: true, text: expect.not.stringMatching(/resen/) });
});

describe('a selection', () => {
  test.each([
    ['its form is sent', NO_SCRIPT, (page: Page) => click(page, 'Approve those ticked')],
    ['its page is loaded again', {}, (page: Page) => page.reload()],
  ])('keeps its unticked rows unticked if the session has ended when %s', async (_when, options, goOn) => {
    const rows = await waiting();
    const page = await open('/console', options);
    for (const row of rows) await box(page, row).check();
    await click(page, 'Approve…');
    await box(page, rows[0]).uncheck();
    await endSessions();
    await goOn(page);
    await signIn(page);

    expect(await ticks(page, rows)).toEqual([false, true]);
    await click(page, 'Approve those ticked');
    expect((await stage.client.inbox({ tenant: stage.tenant })).operations).toMatchObject([rows[0]]);
  });

  test('outlasts a look at a row and at the review, by Back or by the link, until it is acted on', async () => {
    const rows = await waiting();
    const page = await open('/console');
    for (const key of ['j', 'x']) await page.keyboard.press(key);
    for (const away of ['Enter', 'A']) {
      for (const back of [() => page.goBack(), () => press(page, 'b')]) {
        await page.locator('[data-row]').first().focus();
        await press(page, away);
        await back();
        expect(await ticks(page, rows)).toEqual([true, false]);
      }
    }
    await press(page, 'D');
    await click(page, 'Deny those ticked');
    expect(await stage.client.get(rows[0])).toMatchObject({ status: 'cancelled' });
    await press(page, 'b');
    expect(await text(page, '.bar')).toContain('Select all');
  });

  test.each([{}, NO_SCRIPT])('is not sent by Enter on a checkbox, with %j', async (options) => {
    const rows = await waiting();
    const page = await open('/console', options);
    for (const row of rows) await box(page, row).check();
    await box(page, rows[0]).press('Enter');
    await click(page, 'Approve…');
    await box(page, rows[0]).press('Enter');
    await box(page, rows[0]).uncheck();
    await click(page, 'Approve those ticked');
    expect(await stage.client.get(rows[0])).toMatchObject({ status: 'awaiting_approval' });
  });
});

describe('finding', () => {
  test('a tool with no rules is found by the address that it wrote to', async () => {
    await wrap({ send: async (_input: { to: string }) => 'sent' }).send({ to: 'Ada <ADA@example.com>' });
    await wrap({ send: async (_input: { to: string }) => 'sent' }).send({ to: 'bob@example.com' });
    const page = await open('/console/operations?q=ada@example.com');
    expect(await text(page, '#requests')).toContain('ADA@example.com');
  });

  test('a link or a search may end in the stop or the bracket of its sentence', async () => {
    const wanted = await seed({ to: 'Ada (work)' }, { key: 'return-1042' });
    const page = await open('/console');
    const searches = ['return-1042)', '(return-1042).', 'Ada (work).', `${wanted.operationId})`];
    const paths = [
      `${pathOf(wanted)}.`,
      `${pathOf(wanted)}).`,
      ...searches.map((q) => `/console/operations?${new URLSearchParams({ q })}`),
    ];
    for (const path of paths) {
      await page.goto(path);
      expect([path, new URL(page.url()).pathname]).toEqual([path, pathOf(wanted)]);
    }
    await page.goto('/console/operations?status=succeeded).');
    expect(await page.locator('.row').count()).toBe(1);
  });

  test.each(['/console', '/console/operations', '/console/overview'])(
    '%s says that a misspelt tenant does not exist',
    async (path) => {
      await seed({ ends: 'approval' });
      const page = await open(`${path}?tenant=${stage.tenant}x`, { of: null });
      expect(await text(page)).toContain('There is no such tenant');
      expect(await text(page)).not.toContain('needs a person');
    },
  );
});

test('the overview counts a doubt that settled itself in the inbox as without a person, and shows the open ones', async () => {
  const late = await seed({ ends: 'doubt' });
  await Promise.all([seed({ ends: 'doubt' }), seed({ ends: 'doubt' })]);
  await stage.client.confirm({ ...late, source: 'webhook' });
  const page = await open('/console/overview');
  expect(await text(page)).toMatch(
    /2 doubts are still open[^]*Without a person\s+1\s+By a person\s+0\s+Still open\s+2/,
  );
});

test('the pause of a wrapped tool says that its calls are turned away, and they are', async () => {
  const send = jest.fn(async (_input: { to: string }) => 'sent');
  await wrap({ send }).send({ to: 'ada@example.com' });
  const page = await open('/console');
  await unfold(page, 'Pause an action');
  await page.getByLabel('Action', { exact: true }).fill('send');
  await click(page, `Pause for ${stage.tenant}`);
  for (const part of ['.banner', '.paused']) expect(await text(page, part)).toContain('turned away');
  expect(await text(page, '.paused')).not.toContain('wait');

  expect(await wrap({ send }).send({ to: 'bob@example.com' })).toMatchObject({ status: 'failed', effect: 'none' });
  await click(page, `Resume send for ${stage.tenant}`);
  expect(send).toHaveBeenCalledTimes(1);
});

test('someone who is signed in is not asked to sign in', async () => {
  const page = await open('/console');
  await page.goto('/console/sign-in?next=/console/overview');
  expect(await text(page, 'h1')).toBe('Overview');
});

test('an errored call claims nothing, asks for nobody, and shows its requests, by whose ID it is found', async () => {
  const provider = await start.provider();
  provider.script(faults.status(422));
  const create = async (_input: object) => ({
    ok: (await fetch(`${provider.url}/objects`, { method: 'POST', body: '{"target":"a"}' })).ok,
  });
  await wrap({ create }).create({});
  const { id } = provider.requests[0]!;
  const page = await open(`/console/operations?q=${id}`);

  expect(await text(page, 'h1')).toMatch(/ended in an error[^]*errored/);
  expect(await text(page, '.history')).toMatch(RegExp(`POST 127.0.0.1[:\\d]*: 422\\s+${id}`));
  expect(await page.locator('#decide form').count()).toBe(1);
  await page.goto('/console/operations?status=errored');
  expect(await page.locator('.row').count()).toBe(1);
  await page.goto('/console');
  expect(await text(page)).toContain('Nothing needs a person');
});
