// Two operators open one page. The first sends a form; the second, whose page is now stale, sends one too.
import type { Page } from 'playwright-core';
import { banner, click, decide, email, pathOf, scripted, text, unfold, useConsole } from '../support/console';
import { until } from '../support/core';
import { useServers } from '../support/servers';

const keyless = scripted('keyless', { contract: { keyRetention: 'none', settleTime: 0 }, timeout: '1s' });
const keyed = scripted('keyed', { contract: { keyRetention: '24h' }, retry: { maxAttempts: 1 } });

const stage = useConsole(useServers(), [email, keyless, keyed]);
const { open, seed } = stage;

type Seeded = Awaited<ReturnType<typeof seed>>;

const decidable = (operation: Seeded) =>
  until(async () => !(await stage.client.explain(operation)).refusedDecisions.resend);

const SEEDS = {
  waiting: () => seed({ ends: 'approval' }),
  queued: () => seed({}, { wait: 0 }),
  failed: () => seed({ ends: 'failure' }),
  processing: () => seed({ to: 'x', ends: 'processing' }),
  recheckable: () => seed({ ends: 'doubt' }, { action: keyed }),
  async doubt() {
    const operation = await seed({ ends: 'doubt' }, { action: keyless });
    await decidable(operation);
    return operation;
  },
  async flagged() {
    const operation = await seed({});
    await stage.client.confirm({ ...operation, objectId: 'obj_second', source: 'webhook' });
    return operation;
  },
};

async function fillIn(page: Page, command: string, button: string, fields: Record<string, string> = {}) {
  const fold = page.locator(`details:has([data-form=${command}]) summary`);
  if (await fold.count()) await fold.click();
  for (const [name, value] of Object.entries(fields))
    await page.locator(`[data-form=${command}] [name=${name}]`).fill(value);
  await click(page, button);
}

const reason = 'What I saw';

const FORMS = {
  approve: (page: Page) => fillIn(page, 'approve', 'Approve', { reason }),
  deny: (page: Page) => fillIn(page, 'approve', 'Deny', { reason }),
  cancel: (page: Page) => fillIn(page, 'cancel', 'Stop further attempts', { reason }),
  retry: (page: Page) => fillIn(page, 'retry', 'Record the retry'),
  recheck: (page: Page) => fillIn(page, 'recheck', 'Recheck'),
  executed: (page: Page) => decide(page, 'It happened', reason, 'obj_1'),
  resend: (page: Page) => decide(page, 'send it again', reason),
  notExecuted: (page: Page) => decide(page, 'leave it undone', reason),
  abandon: (page: Page) => decide(page, 'I cannot find out', reason),
  clearFlag: (page: Page) => fillIn(page, 'clearFlag', 'Clear the flag', { reason }),
  confirm: (page: Page) => fillIn(page, 'confirm', 'Confirm that it completed'),
  reportFailure: (page: Page) => fillIn(page, 'reportFailure', 'Report the failure', { reason }),
  reportObject: (page: Page) => fillIn(page, 'reportObject', 'Report the object', { reason, objectId: 'obj_2' }),
};

type Form = keyof typeof FORMS;

const WITHOUT_TEXT: Form[] = ['retry', 'recheck', 'confirm'];
const DECISIONS: Form[] = ['executed', 'resend', 'notExecuted', 'abandon'];

/** With no script, a page stays as stale as it was left. */
const both = (path: string, names = ['first', 'second']) =>
  Promise.all(names.map((name) => open(path, { name, javaScriptEnabled: false }))) as Promise<[Page, Page]>;

/** The operation's events, and its retry's. */
async function recorded(operation: Seeded) {
  const { retriedAs } = await stage.client.get(operation);
  const events = await stage.client.events(operation);
  return retriedAs ? [...events, ...(await stage.client.events({ ...operation, operationId: retriedAs }))] : events;
}

async function expectNothingRecorded(page: Page, operation: Seeded, form: Form) {
  const before = await recorded(operation);
  await FORMS[form](page);
  expect(await recorded(operation)).toEqual(before);
  const said = await banner(page);
  expect(said).toMatchObject({ good: false, text: expect.stringContaining('Nothing was recorded') });
  expect(said.text).not.toMatch(/not_executed|Invalid|\dT\d/);
  if (WITHOUT_TEXT.includes(form)) return;
  expect(await page.locator('textarea:visible, #kept:visible').filter({ hasText: reason }).count()).toBe(1);
}

test.each<[keyof typeof SEEDS, Form, Form]>([
  ['waiting', 'approve', 'approve'],
  ['waiting', 'approve', 'deny'],
  ['waiting', 'deny', 'approve'],
  ['waiting', 'deny', 'deny'],
  ['queued', 'cancel', 'cancel'],
  ['failed', 'retry', 'retry'],
  ['recheckable', 'executed', 'recheck'],
  ['recheckable', 'abandon', 'cancel'],
  ['flagged', 'clearFlag', 'clearFlag'],
  ['processing', 'reportFailure', 'confirm'],
  ['processing', 'reportFailure', 'reportFailure'],
  ['processing', 'confirm', 'confirm'],
  ['processing', 'confirm', 'reportFailure'],
  ['recheckable', 'cancel', 'abandon'],
  ...DECISIONS.flatMap((first) => DECISIONS.map((second): ['doubt', Form, Form] => ['doubt', first, second])),
])('%s: after %s, a stale %s records nothing, says so and keeps its text', async (state, winner, loser) => {
  const operation = await SEEDS[state]();
  const [first, second] = await both(pathOf(operation));
  await FORMS[winner](first);
  expect((await banner(first)).text).not.toContain('Nothing was recorded');
  await expectNothingRecorded(second, operation, loser);
});

test.each<[keyof typeof SEEDS, Form]>([
  ['waiting', 'approve'],
  ['waiting', 'deny'],
  ['queued', 'cancel'],
  ['failed', 'retry'],
  ['doubt', 'executed'],
  ['doubt', 'notExecuted'],
  ['doubt', 'abandon'],
  ['doubt', 'reportObject'],
  ['flagged', 'clearFlag'],
  ['processing', 'confirm'],
  ['processing', 'reportFailure'],
])('%s: one person who sends %s twice records it once, and is told of a success', async (state, form) => {
  const operation = await SEEDS[state]();
  const [first, second] = await both(pathOf(operation), ['maria', 'maria']);
  await FORMS[form](first);
  const before = await recorded(operation);
  await FORMS[form](second);
  expect([await banner(first), await banner(second)]).toMatchObject([{ good: true }, { good: true }]);
  expect(await recorded(operation)).toEqual(before);
});

test.each<[keyof typeof SEEDS, Form, Form, object]>([
  ['doubt', 'executed', 'reportObject', { status: 'succeeded', flag: 'second_object' }],
  ['doubt', 'notExecuted', 'reportObject', { status: 'succeeded', flag: 'contradiction' }],
  ['waiting', 'deny', 'reportObject', { status: 'succeeded', flag: 'contradiction' }],
  ['recheckable', 'recheck', 'recheck', { status: 'unknown', attempts: 1 }],
])('%s: after %s, a stale %s is still news, and is recorded', async (state, winner, later, outcome) => {
  const operation = await SEEDS[state]();
  const [first, second] = await both(pathOf(operation));
  await FORMS[winner](first);
  await FORMS[later](second);
  expect(await stage.client.get(operation)).toMatchObject(outcome);
  expect(await banner(second)).toMatchObject({ good: !('flag' in outcome) });
  expect(await text(second, '#past')).toContain('second');
});

test('a resend cannot be asked for twice from pages that show the same attempt', async () => {
  const operation = await SEEDS.doubt();
  const [first, second] = await both(pathOf(operation));
  await FORMS.resend(first);
  await operation.again();
  await decidable(operation);

  await expectNothingRecorded(second, operation, 'resend');
  expect(await text(second, '#decide h2')).toContain('attempt 2');
  expect(await second.locator(':checked').count()).toBe(0);
  expect(await operation.again()).toMatchObject({ status: 'unknown', attempts: 2 });
});

test('a flag that was raised after the page was opened is not cleared by it', async () => {
  const operation = await SEEDS.flagged();
  const [first, second] = await both(pathOf(operation));
  await FORMS.reportObject(first);
  await expectNothingRecorded(second, operation, 'clearFlag');
  expect(await text(second, '[data-form=clearFlag]')).toContain('obj_2');
});

test('a cancellation that comes after the send is not shown as a success', async () => {
  const operation = await SEEDS.queued();
  const [page] = await both(pathOf(operation), ['late']);
  await operation.again();
  await expectNothingRecorded(page, operation, 'cancel');
  expect((await banner(page)).text).toContain('It happened');
});

test('a stale inbox neither takes over a pause nor lifts a later one, and a recheck finds nothing left', async () => {
  const { client, tenant } = stage;
  const operation = await SEEDS.recheckable();
  const [first, second] = await both('/console');
  const resume = `Resume keyed for ${tenant}`;

  for (const page of [first, second]) await click(page, 'Pause keyed');
  expect(await banner(second)).toMatchObject({ good: false, text: expect.stringContaining('by first') });

  await click(first, resume);
  await unfold(first, 'Pause an action');
  await first.getByLabel('Action', { exact: true }).fill('keyed');
  await click(first, `Pause for ${tenant}`);
  await click(second, resume);
  expect(await banner(second)).toMatchObject({ good: false });
  expect(await client.pauses({ tenant })).toMatchObject([{ by: 'first' }]);

  await click(first, 'Recheck all keyed');
  const before = await recorded(operation);
  await click(second, 'Recheck all keyed');
  expect(await banner(second)).toMatchObject({ good: false });
  expect(await recorded(operation)).toEqual(before);
});

test.each([
  ['Approve', 'Deny', 'pending'],
  ['Deny', 'Approve', 'cancelled'],
])('after %s of selected rows, a stale %s changes only the rows that were left', async (winner, loser, status) => {
  const [shared, left] = [await SEEDS.waiting(), await SEEDS.waiting()];
  const [first, second] = await both('/console');
  for (const [page, command, selected] of [
    [first, winner, [shared]],
    [second, loser, [shared, left]],
  ] as const) {
    for (const { operationId } of selected) await page.locator(`[value=${operationId}]`).check();
    await click(page, `${command}…`);
  }
  await click(first, `${winner} those ticked`);
  await click(second, `${loser} those ticked`);

  expect([await banner(first), await banner(second)]).toMatchObject([{ good: true }, { good: false }]);
  expect(await text(second, `#${shared.operationId} .result.doubt`)).toContain('Nothing was recorded');
  expect(await text(second, `#${left.operationId} .result.good`)).toContain('is recorded');
  expect(await stage.client.get(shared)).toMatchObject({ status });
});
