import type { InboxFilter } from '../../src/ledger/lists/inbox';
import { tenant, useFixtures } from '../support/core';
import { copies, email, idsOf, operatorsLedger } from '../support/operating';
import { useServers } from '../support/servers';

const start = useFixtures(useServers());
const signed = { tenant, by: 'ada', reason: 'Checked', wait: 0 };

/** Five that wait, made in the opposite of the inbox's order where that is possible. */
async function setUp() {
  const ledger = await operatorsLedger(start);
  const { client, make } = ledger;
  const flag = await make({ target: 'twice' });
  const approval = await make({ target: 'a', ends: 'approval' });
  const theirs = await make({ target: 'b', ends: 'approval' }, { tenant: 'globex' });
  const decision = await make({ target: 'c', ends: 'unknown' });
  const emailDecision = await make({ target: 'd', ends: 'unknown' }, {}, email);
  await make({ target: 'fine' });
  await client.confirm({ tenant, operationId: flag, objectId: 'a second', source: 'webhook' });
  return { ...ledger, flag, approval, theirs, decision, emailDecision };
}

test('duplicates come first, then decisions, then approvals, while `list` keeps the longest wait first', async () => {
  const { client, found, flag, approval, theirs, decision, emailDecision } = await setUp();
  const { operations } = await client.inbox();
  expect(operations.map(({ operationId, need, target }) => [operationId, need, target])).toEqual([
    [flag, 'flag', 'twice'],
    [decision, 'decision', 'c'],
    [emailDecision, 'decision', 'd'],
    [approval, 'approval', 'a'],
    [theirs, 'approval', 'b'],
  ]);
  expect(await found({ needsPerson: true })).toEqual([approval, theirs, decision, emailDecision, flag]);
});

test('totals count every page, and what a filter leaves out, but no other tenant', async () => {
  const { client, query, decision, approval } = await setUp();
  await query(copies(decision, 592));
  const { waitingSince } = (await client.list({ identifier: approval })).operations[0]!;

  const all = await client.inbox({ limit: 10 });
  expect(all).toMatchObject({ total: 597, matching: 597, oldestSince: waitingSince });
  expect(all.totals).toMatchObject([
    { need: 'flag', action: 'refund', count: 1 },
    { need: 'decision', action: 'email', count: 1 },
    { need: 'decision', action: 'refund', count: 593 },
    { need: 'approval', action: 'refund', count: 2, oldestSince: waitingSince },
  ]);
  expect(await client.inbox({ tenant, action: 'refund' })).toMatchObject({ total: 596, matching: 595 });
  expect(await client.inbox({ tenant: 'globex', need: 'decision' })).toMatchObject({
    operations: [],
    matching: 0,
    total: 1,
  });
  expect(await client.inbox({ tenant: 'initech' })).toEqual({
    noSuch: 'tenant',
    operations: [],
    matching: 0,
    total: 0,
    totals: [],
    now: expect.any(Number),
  });
  await expect(client.inbox({ tenant: undefined })).rejects.toMatchObject({ code: 'invalid_input' });
});

test('an operation leaves when it is dealt with, and moves up when it turns out to be a duplicate', async () => {
  const { client, flag, approval, decision, emailDecision } = await setUp();
  await client.deny({ ...signed, operationId: approval });
  await client.reconcile({ ...signed, operationId: decision, attempt: 1, decision: 'executed' });
  expect(await client.inbox({ tenant })).toMatchObject({ total: 2 });

  await client.confirm({ tenant, operationId: approval, objectId: 'made anyway', source: 'webhook' });
  expect(idsOf(await client.inbox({ tenant }))).toEqual([flag, approval, emailDecision]);
});

test('pages neither skip nor repeat while items are decided, even among equal times', async () => {
  const { client, query, flag, approval, theirs, decision } = await setUp();
  await query(copies(decision, 4));
  const everything = idsOf(await client.inbox());
  expect([everything.length, everything[0], ...everything.slice(-2)]).toEqual([9, flag, approval, theirs]);

  let page = await client.inbox({ limit: 2 });
  const seen = idsOf(page);
  await client.reconcile({ ...signed, operationId: decision, attempt: 1, decision: 'executed' });
  while (page.cursor) {
    page = await client.inbox({ limit: 2, cursor: page.cursor });
    seen.push(...idsOf(page));
  }
  expect(seen).toEqual(everything);
  await expect(client.inbox({ cursor: '1-2' })).rejects.toMatchObject({ code: 'invalid_input' });
});

test('the next item is that of the filtered list, after a skip or a decision, and never the same one', async () => {
  const { client, flag, approval, theirs, decision, emailDecision } = await setUp();
  const next = async (operationId: string, more: InboxFilter & { cursor?: string } = {}) =>
    (await client.nextInInbox({ operationId, ...more }))?.operationId;

  expect(await next(decision)).toBe(emailDecision);
  expect(await next(decision, { action: 'refund' })).toBe(approval);
  expect(await next(approval)).toBe(theirs);
  expect(await next(approval, { tenant })).toBe(flag);
  expect(await next(emailDecision, { action: 'email' })).toBeUndefined();

  const { cursor } = (await client.inbox()).operations[1]!;
  await client.reconcile({ ...signed, operationId: decision, attempt: 1, decision: 'executed' });
  expect(await next(decision, { action: 'refund', cursor })).toBe(approval);
  expect(await next(decision)).toBe(flag);
});
