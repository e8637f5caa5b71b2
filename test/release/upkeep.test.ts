import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Client as PgClient } from 'pg';
import { NoEffectError, type Client, type Outcome } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { createDatabase } from '../../src/local/database';
import { postgresBin } from '../../src/local/programs';
import { hasTemporal, ref, request, sql, tenant, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const by = 'ada';
let databaseUrl: string;

beforeEach(async () => {
  const database = await createDatabase(servers.settings.databaseUrl);
  start.defer(() => database.drop());
  databaseUrl = database.url;
});

const dump = async () => execFileSync(join(await postgresBin(), 'pg_dump'), [databaseUrl], { encoding: 'utf8' });

/** Every string in a workflow's history, with its payloads decoded. */
async function historyText(operationId: string) {
  const strings = (value: unknown): string[] => {
    if (ArrayBuffer.isView(value)) return [Buffer.from(value as Uint8Array).toString()];
    return typeof value === 'object' && value ? Object.values(value).flatMap(strings) : [String(value)];
  };
  return strings(await servers.temporal.client.workflow.getHandle(operationId).fetchHistory()).join('\n');
}

const setClockAhead = (interval: string) =>
  sql(
    databaseUrl,
    `create or replace function onceward.now() returns timestamptz language sql
     as $$select clock_timestamp() + interval '${interval}'$$`,
  );

const countRows = async (table: string) => (await sql(databaseUrl, `select from onceward.${table}`)).length;

const untilErased = (client: Client, outcome: { operationId: string }) =>
  until(async () => (await client.get(ref(outcome))).erased, 20_000);

const planted = (name: string) => ({
  tenant,
  key: `PLANTED-key-${name}`,
  input: { target: `PLANTED-target-${name}`, note: 'PLANTED-note' },
  actor: { id: 'PLANTED-actor' },
  metadata: { chat: 'PLANTED-metadata' },
  subjects: ['PLANTED-subject'],
  wait: '60s',
});

test('erasing a subject leaves nothing in a dump or in Temporal, and repeats are still answered', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const action = fakeAction({ url: provider.url, contract: 'none' });
  const refusing = fakeAction({
    ...{ name: 'refusing', url: provider.url, contract: 'none' },
    execute: () => Promise.reject(new NoEffectError('PLANTED-error')),
  });
  const { client } = await start.worker([action, refusing], { databaseUrl });
  const subject = { tenant, subject: 'PLANTED-subject' };

  const sent = await client.run(action, planted('sent'));
  const failed = await client.run(refusing, planted('failed'));
  const successor = await client.wait(ref(await client.retry(ref(failed))));
  const { key: _key, input, wait, ...origin } = planted('turn');
  const turn = client.turn({ ...origin, conversationId: 'PLANTED-conversation', requestId: 'PLANTED-request' });
  const called = await turn.call(action, input, { wait });
  provider.script(faults.dropReply());
  const open = await client.run(action, planted('open'));
  const bystander = await client.run(action, { ...request('kept'), subjects: ['someone else'] });

  const full = await dump();
  for (const part of ['key', 'target', 'note', 'actor', 'metadata', 'error']) expect(full).toContain(`PLANTED-${part}`);
  expect(await client.erase({ ...subject, tenant: 'other' })).toMatchObject({ erased: 0, left: [] });
  const left = [{ ...ref(open), status: 'unknown', why: 'open', scheduled: true }];
  expect(await client.erase(subject)).toMatchObject({ erased: 4, left });
  expect(await client.get(ref(open))).toMatchObject({ erased: false, target: 'PLANTED-target-open' });

  await client.reconcile({ ...ref(open), attempt: 1, decision: 'abandon', by, reason: 'PLANTED-reason' });
  await untilErased(client, open);
  await client.confirm({ ...ref(open), objectId: 'late', result: 'PLANTED-late', source: 'webhook' });

  const repeat = await client.run(action, planted('sent'));
  expect(repeat).toEqual({ ...sent, repeat: true, result: undefined });
  const changed = client.run(action, { ...planted('sent'), input: { target: 'PLANTED-changed' } });
  await expect(changed).rejects.toMatchObject({ code: 'conflict' });
  expect(await turn.call(action, input)).toMatchObject({ status: 'succeeded', repeat: true });
  await expect(client.retry(ref(successor))).rejects.toThrow('erased');
  expect(provider.requests).toHaveLength(4);

  expect(await dump()).not.toContain('PLANTED');
  for (const { operationId } of hasTemporal ? [sent, failed, successor, called as Outcome, open].map(ref) : []) {
    const history = await historyText(operationId);
    expect(history).toContain(`{"operationId":"${operationId}"}`);
    expect(history).not.toContain('PLANTED');
  }
  expect(await client.get(ref(bystander))).toMatchObject({ erased: false, target: 'kept' });
  expect(await client.verify()).toMatchObject({ checked: 6, mismatched: 0 });
});

test('erasing an operation covers every generation, and spares a flag and what a hook has yet to see', async () => {
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: 'none' });
  const told: unknown[] = [];
  let listening = false;
  const { client } = await start.worker([action], {
    databaseUrl,
    onSettled: ({ metadata }) => (listening ? told.push(metadata) : Promise.reject(new Error('down'))),
  });
  provider.script(faults.status(400));
  const first = ref(await client.run(action, planted('retried')));
  const second = ref(await client.wait(ref(await client.retry(first))));
  await client.confirm({ ...second, objectId: 'another', source: 'webhook' });

  expect(await client.erase(second)).toMatchObject({
    erased: 0,
    left: [
      { ...first, status: 'failed', why: 'undelivered_hook', scheduled: true },
      { ...second, status: 'succeeded', why: 'flagged', scheduled: true },
    ],
  });
  listening = true;
  await client.clearFlag({ ...second, flagNumber: 1, by, reason: 'removed the other' });
  await until(async () => (await sql(databaseUrl, 'select from onceward.notices')).length === 0);
  expect(told).toEqual([{ chat: 'PLANTED-metadata' }, { chat: 'PLANTED-metadata' }]);
  await expect(client.erase({ ...first, tenant: 'other' })).rejects.toMatchObject({ code: 'not_found' });
  await untilErased(client, first);
  await untilErased(client, second);
  expect(await dump()).not.toContain('PLANTED');
});

/** Claims one operation in a transaction, so that no workflow starts, and copies its rows. */
async function fill(client: Client, count: number, { close = true, owner = tenant } = {}) {
  const action = fakeAction({ url: 'unused', contract: 'none' });
  const tx = new PgClient(databaseUrl);
  await tx.connect();
  await tx.query('begin');
  const claimed = await client.submit(action, { ...request(), tenant: owner, subjects: ['filler'], tx });
  await tx.query('commit');
  await tx.end();
  const model = { tenant: owner, operationId: claimed.operationId };
  if (close) await client.cancel(model);
  const copies = `from generate_series(2, ${count}) as n`;
  await sql(
    databaseUrl,
    `insert into onceward.operations overriding system value
       select (jsonb_populate_record(o, jsonb_build_object('id', id || n, 'intent', intent || n, 'seq',
         nextval('onceward.operations_seq_seq')))).* ${copies}, onceward.operations o where id = '${model.operationId}';
     insert into onceward.events select operation_id || n, seq, at, fact ${copies}, onceward.events
       where operation_id = '${model.operationId}';
     insert into onceward.requests select operation_id || n, envelope, payload ${copies}, onceward.requests
       where operation_id = '${model.operationId}'`,
  );
  return model;
}

test('prune goes through batches, by age and tenant, and reports old operations that are open', async () => {
  const client = await start.client({ databaseUrl });
  await fill(client, 1100);
  const foreign = await fill(client, 1, { owner: 'other' });
  const open = await fill(client, 1, { close: false });
  await setClockAhead('91 days');
  const recent = await fill(client, 1);
  await fill(client, 1, { close: false });

  await expect(client.prune({ olderThan: '6m' })).rejects.toThrow('minutes or months');
  await expect(client.prune({ olderThan: '90' })).rejects.toMatchObject({ code: 'invalid_input' });
  const left = [{ ...open, status: 'pending', why: 'open', scheduled: false }];
  expect(await client.prune({ olderThan: '90d', tenant })).toMatchObject({ erased: 1100, left });
  expect(await client.get(foreign)).toMatchObject({ erased: false });
  expect(await client.prune({ olderThan: '90d' })).toMatchObject({ erased: 1, left });
  expect(await client.get(recent)).toMatchObject({ erased: false });
  expect(await sql(databaseUrl, 'select from onceward.requests')).toHaveLength(3);
});

test('a worker erases an operation that was open when asked, however many others still wait', async () => {
  const client = await start.client({ databaseUrl });
  await fill(client, 600, { close: false });
  await client.erase({ tenant, subject: 'filler' });
  const last = await fill(client, 1, { close: false });
  expect(await client.erase(last)).toMatchObject({ erased: 0, left: [{ ...last, why: 'open' }] });
  await client.cancel(last);

  await start.worker([], { databaseUrl, taskQueue: randomUUID() });
  await untilErased(client, last);
  expect(await countRows('requests')).toBe(600);
});

test('a worker finishes a prune that a hook held up, and an open operation keeps its data when it closes', async () => {
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: 'none' });
  let down = true;
  const { client } = await start.worker([action], {
    databaseUrl,
    onSettled: ({ target }) => (down && target === 'unheard' ? Promise.reject(new Error('down')) : undefined),
  });
  const unheard = await client.run(action, request('unheard'));
  provider.script(faults.dropReply());
  const open = await client.run(action, request());
  const { left } = await client.prune({ olderThan: 0 });

  await client.reconcile({ ...ref(open), attempt: 1, decision: 'executed', by, reason: 'seen' });
  await until(async () => (await countRows('notices')) === 1);
  down = false;
  await untilErased(client, unheard);
  expect(await client.get(ref(open))).toMatchObject({ status: 'succeeded', erased: false });
  expect(left).toEqual([
    { ...ref(unheard), status: 'succeeded', why: 'undelivered_hook', scheduled: true },
    { ...ref(open), status: 'unknown', why: 'open', scheduled: false },
  ]);
});

/** A conversation about one target, whose first write's reply is dropped and waits for an operator. */
async function chatInDoubt() {
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: 'none' });
  const { client } = await start.worker([action], { databaseUrl });
  const turn = (requestId: string) => client.turn({ tenant, conversationId: 'chat', requestId });
  const ask = (requestId: string) => turn(requestId).call(action, { target: 'order', note: requestId });
  provider.script(faults.dropReply());
  const doubtful = ref((await ask('first')) as Outcome);

  async function settleAndTell() {
    await client.reconcile({ ...doubtful, attempt: 1, decision: 'executed', by, reason: 'seen' });
    await turn('first').finish([{ operationId: doubtful.operationId, status: 'succeeded' }]);
  }
  return { provider, client, turn, ask, settleAndTell };
}

test('prune deletes turns and holds, but not while their operation is open or closed within a day', async () => {
  const { provider, client, ask, settleAndTell } = await chatInDoubt();
  expect(await ask('second')).toMatchObject({ reason: 'held' });
  async function rowsAfterPrune(olderThan: string | number = 0) {
    await client.prune({ olderThan });
    return { turns: await countRows('turns'), holds: await countRows('holds') };
  }

  await setClockAhead('10 days');
  expect(await rowsAfterPrune()).toEqual({ turns: 2, holds: 1 });
  await settleAndTell();
  await setClockAhead('10 days 23 hours');
  expect(await rowsAfterPrune()).toEqual({ turns: 2, holds: 1 });
  expect(await ask('second')).toMatchObject({ reason: 'held' });
  expect(provider.count()).toBe(1);

  await setClockAhead('12 days');
  expect(await rowsAfterPrune('5d')).toEqual({ turns: 1, holds: 1 });
  expect(await rowsAfterPrune()).toEqual({ turns: 0, holds: 0 });
});

test('a request that arrived during a write and has made no call yet is still held after a prune', async () => {
  const { provider, client, turn, ask, settleAndTell } = await chatInDoubt();
  await turn('impatient').seen();
  await setClockAhead('10 days');
  await client.prune({ olderThan: 0 });
  await settleAndTell();
  await client.prune({ olderThan: 0 });

  expect(await ask('impatient')).toMatchObject({ reason: 'held' });
  expect(provider.count()).toBe(1);
});

test("prune goes through turns and reports in batches and by tenant, and keeps the last day's", async () => {
  const client = await start.client({ databaseUrl });
  const [closed, open] = [await fill(client, 1), await fill(client, 1, { close: false })];
  const foreign = await fill(client, 1, { owner: 'other' });
  await setClockAhead('2 days');
  await sql(
    databaseUrl,
    `insert into onceward.turns select 'old ' || n, now(), '${tenant}' from generate_series(1, 4500) as n;
     insert into onceward.turns values
       ('foreign', now(), 'other'), ('of 0.1', now(), null), ('young', onceward.now() - interval '23h', '${tenant}');
     insert into onceward.reports values
       ('${closed.operationId}', 'old', 'cancelled', now()),
       ('${closed.operationId}', 'young', 'cancelled', onceward.now() - interval '23h'),
       ('${open.operationId}', 'open', 'pending', now()),
       ('${foreign.operationId}', 'foreign', 'cancelled', now())`,
  );
  const names = async (query: string) => (await sql(databaseUrl, query)).map(({ name }) => name).sort();
  const remaining = async () => ({
    turns: await names('select request as name from onceward.turns'),
    reports: await names('select conversation as name from onceward.reports'),
  });

  await client.prune({ olderThan: 0, tenant });
  expect(await remaining()).toEqual({ turns: ['foreign', 'of 0.1', 'young'], reports: ['foreign', 'open', 'young'] });
  await client.prune({ olderThan: 0 });
  expect(await remaining()).toEqual({ turns: ['young'], reports: ['open', 'young'] });
});

test('recheck pages through every open operation', async () => {
  const client = await start.client({ databaseUrl });
  await fill(client, 450, { close: false });
  await sql(databaseUrl, 'update onceward.operations set due_at = null');
  expect(await client.recheck({ by, tenant: 'other' })).toMatchObject({ matched: 0 });
  expect(await client.recheck({ by })).toMatchObject({ matched: 450, rechecked: 0, needDecision: 0, woken: 450 });
  expect(await sql(databaseUrl, 'select from onceward.operations where due_at <= now()')).toHaveLength(450);
});

test('verify reports progress, and names each field that was changed behind its back', async () => {
  const client = await start.client({ databaseUrl });
  const { operationId } = await fill(client, 1200);
  const progress: unknown[] = [];
  const clean = await client.verify({ onProgress: (step) => void progress.push(step) });
  expect(clean).toEqual({ checked: 1200, mismatched: 0, mismatches: [] });
  expect(progress).toEqual([1000, 1200].map((checked) => ({ checked, total: 1200 })));

  const damage = {
    status: `update onceward.operations set status = 'failed' where id = $1`,
    summary: `update onceward.operations set summary = '{"status":"succeeded"}' where id = $1`,
    version: 'update onceward.operations set version = 9 where id = $1',
    closed_at: `update onceward.operations set closed_at = closed_at - interval '1s' where id = $1`,
    person_since: 'update onceward.operations set person_since = now() where id = $1',
    events: `insert into onceward.events values ($1, 7, now(), '{"type":"decision_refused"}')`,
    row: 'delete from onceward.operations where id = $1',
  };
  for (const [n, statement] of Object.values(damage).entries())
    await sql(databaseUrl, statement, [operationId + (n + 3)]);
  const { checked, mismatches } = await client.verify();
  expect(checked).toBe(1200);
  expect(mismatches.map((found) => [found.operationId, ...found.differences.map(({ field }) => field)]).sort()).toEqual(
    Object.keys(damage).map((field, n) => [operationId + (n + 3), field]),
  );
});

test('verify finds nothing wrong while a worker writes', async () => {
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: 'none' });
  const { client } = await start.worker([action], { databaseUrl });
  let working = true;
  const work = Promise.all(Array.from({ length: 6 }, () => client.run(action, request())));
  void work.finally(() => (working = false));
  while (working) expect((await client.verify()).mismatches).toEqual([]);
  expect(await client.verify()).toMatchObject({ checked: 6, mismatched: 0 });
});

test('a retry that races an erasure is either refused or reported', async () => {
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: 'none' });
  const worker = await start.worker([action], { databaseUrl });
  provider.script(faults.status(400));
  const failed = ref(await worker.client.run(action, planted('raced')));
  await worker.shutdown();
  const client = await start.client({ databaseUrl });

  const gate = new PgClient(databaseUrl);
  await gate.connect();
  await gate.query('begin; select from onceward.operations for update');
  const racing = Promise.all([client.erase(failed), client.retry(failed).catch(() => undefined)]);
  const blocked = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  await until(async () => (await sql(databaseUrl, blocked)).length === 2).finally(() => gate.end());

  const [{ left }, successor] = await racing;
  const holding = await sql(databaseUrl, 'select operation_id as "operationId" from onceward.requests');
  expect(holding).toEqual(successor ? [{ operationId: successor.operationId }] : []);
  expect(left).toMatchObject(holding);
});
