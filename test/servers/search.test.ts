import { createHash } from 'node:crypto';
import { tenant, until, useFixtures } from '../support/core';
import { copies, email, idsOf, operatorsLedger, refOf, refund } from '../support/operating';
import { useServers } from '../support/servers';

const start = useFixtures(useServers());
const setUp = () => operatorsLedger(start);
const DAY = 86_400_000;

const copyOf = (id: string, n: number) => `op_${createHash('md5').update(`${id}${n}`).digest('hex')}`;

describe('a search', () => {
  test('finds an operation made a moment ago by all that support knows, however it is typed', async () => {
    const { client, make, found } = await setUp();
    const keyed = await make(
      { target: 'Große Straße 7', objectId: 're_3PqXyZ' },
      { key: 'Return 81', subjects: ['Ada <Ada@Example.com>', 'Customer-17'] },
    );
    const turn = client.turn({ tenant, conversationId: 'Chat-9F', requestId: 'Msg-4B' });
    const input = { target: 'bob@example.com,eve@example.com' };
    const { operationId: called } = refOf(await turn.call(email, input, { toolCallId: 'call_AbC' }));
    await turn.call(email, input, { toolCallId: 'call_Again' });
    await make({ target: 'a bystander' });

    const expected = {
      [keyed]: [
        ...['Große Straße 7', ' GROSSE  strasse\u00a07\n', 'return81', '"Return 81"', 'CUSTOMER-17'],
        ...['ada@example.com', 'Ada Lovelace <ADA@example.com>', 'mailto:ada@example.com', 'ada@example.com\u200b'],
        ...['re_3PqXyZ', 'RE_3pqxyz', 're_3Pq XyZ', keyed, keyed.toUpperCase(), keyed.slice(3), keyed.slice(3, 11)],
        ...[`${keyed.slice(0, 11)}…`, `${keyed.slice(0, 11)}...`],
        `https://ops.example.com/console/operations/${keyed}?after=${called}#events`,
      ],
      [called]: ['chat-9f', ' MSG-4b ', 'CALL_abc', 'call_again', 'Eve@example.com', input.target],
    };
    for (const [id, texts] of Object.entries(expected)) {
      for (const text of texts) expect([text, await found(text)]).toEqual([text, [id]]);
    }
    for (const text of ['Große', 're_3Pq', 're_3PqXyZ0', '%', '_', "'; --", '\0', '\u200b', '""', keyed.slice(3, 7)]) {
      expect([text, await found(text)]).toEqual([text, []]);
    }
    expect(await found('  ')).toHaveLength(3);
    await expect(found('x'.repeat(2001))).rejects.toMatchObject({ code: 'invalid_input' });
  });

  test('finds every ID that differs only in letter case, while `identifier` stays exact', async () => {
    const { make, found } = await setUp();
    const ids = [await make({ target: 'a', objectId: 'ch_aB' }), await make({ target: 'b', objectId: 'ch_Ab' })];
    await make({ target: 'c', objectId: 'ch_abc' });
    expect(await found('CH_AB')).toEqual(ids.toReversed());
    expect(await found({ identifier: 'ch_aB' })).toEqual([ids[0]]);
  });

  test('finds an ID that came after the operation was first indexed', async () => {
    const { client, make, found } = await setUp();
    const operationId = await make({ target: 'late', ends: 'unknown' });
    expect(await found('late')).toEqual([operationId]);
    await client.confirm({ tenant, operationId, objectId: 're_Late', source: 'webhook' });
    expect(await found('RE_LATE')).toEqual([operationId]);
  });

  test("covers all tenants, or one and none of the others'", async () => {
    const { make, found } = await setUp();
    const same = { key: 'order-1', subjects: ['ada@example.com'] };
    const ours = await make({ target: 'pi_1', objectId: 're_1' }, same);
    const theirs = await make({ target: 'pi_1', objectId: 're_1' }, { ...same, tenant: 'globex' });
    for (const search of ['pi_1', 're_1', 'order-1', 'ada@example.com']) {
      expect(await found({ search })).toEqual([theirs, ours]);
      expect(await found({ search, tenant })).toEqual([ours]);
    }
    for (const search of [theirs, theirs.slice(0, 11)]) expect(await found({ search, tenant })).toEqual([]);
  });

  test('copes with a NUL, half a surrogate pair and a megabyte in an envelope', async () => {
    const { client, make, found } = await setUp();
    const odd = await make({ target: 'nul\0 half\ud83d' }, { metadata: { note: '\0\udc00' } });
    const metadata = { log: 'x'.repeat(900_000) };
    const large = [];
    for (let n = 0; n < 4; n++) large.unshift(await make({ target: 'large' }, { metadata }));
    expect(await found('NUL\0HALF\ud83d')).toEqual([odd]);
    expect(await found('large')).toEqual(large);
    expect((await client.list({ identifier: odd })).operations).toMatchObject([{ target: 'nul\0 half\ud83d' }]);
  });

  test('pages through what matches in several ways, once each, while more arrives', async () => {
    const { client, make } = await setUp();
    const ids = [];
    for (let n = 0; n < 2; n++) {
      ids.unshift(await make({ target: 'x7' }));
      ids.unshift(await make({ target: 'other', objectId: 'X7' }));
      ids.unshift(await make({ target: 'x7', objectId: 'x7' }, { subjects: ['x7'] }));
    }
    const first = await client.list({ search: 'x7', limit: 4 });
    await make({ target: 'x7' });
    const second = await client.list({ search: 'x7', limit: 4, cursor: first.cursor });
    expect([...idsOf(first), ...idsOf(second), second.cursor]).toEqual([...ids, undefined]);
    expect(idsOf(await client.list({ search: 'x7', limit: 1, cursor: first.operations[1]!.cursor }))).toEqual([ids[2]]);
  });
});

describe('the index', () => {
  test('takes in a claim that commits long after later ones, and forgets one that is rolled back', async () => {
    const { client, make, found, begin, query } = await setUp();
    const [kept, dropped] = [await begin(), await begin()];
    const claim = (target: string, tx: typeof kept) =>
      client.submit(refund, { tenant, key: target, input: { target }, tx });
    const { operationId } = await claim('slow', kept);
    await make({ target: 'between' });
    await claim('undone', dropped);

    async function timePasses() {
      await make({ target: 'later' });
      await query(`update onceward.unread set noticed_at = noticed_at - interval '1h'`);
      await found('later');
    }
    for (let round = 0; round < 4; round++) await timePasses();
    expect(await found('slow')).toEqual([]);

    await kept.query('commit');
    await dropped.query('rollback');
    expect(await found('slow')).toEqual([operationId]);
    expect((await client.overview()).day.total.operations).toBe(6);
    // Other tests' transactions on this server hold the range back too.
    await until(async () => (await timePasses(), (await query('select from onceward.unread')).length === 0));
  });

  test('counts each operation once when several processes catch up at once, over many batches', async () => {
    const { client, connect, make, found, query } = await setUp();
    const model = await make({ target: 'model' });
    await query(copies(model, 2500));
    const readers = [client, await connect(), await connect()];
    await until(async () =>
      (await Promise.all(readers.map((one) => one.overview()))).every((seen) => !seen.incomplete),
    );
    expect((await client.overview()).week.total.operations).toBe(2501);
    for (const n of [1, 1500, 1501, 2500]) expect(await found(`copy-${n}`)).toEqual([copyOf(model, n)]);
  });

  test('says so while it is behind, and goes on with no worker and no further search', async () => {
    const { client, make, found, begin, query } = await setUp();
    const early = await make({ target: 'ada', objectId: 're_1' });
    const busy = await begin();
    await busy.query('select onceward.lock_derived()');

    const [byTarget, byId, byDate, overview] = await Promise.all([
      client.list({ search: 'ada' }),
      client.list({ search: 'RE_1' }),
      found({ since: '1h' }),
      client.overview(),
    ]);
    expect(byTarget).toEqual({ operations: [], incomplete: true });
    expect([idsOf(byId), byDate, overview.incomplete]).toEqual([[early], [early], true]);

    await busy.query('commit');
    await until(async () => (await query('select from onceward.terms')).length > 0);
    expect(await found('ada')).toEqual([early]);
  });

  test('is still searched when the ledger is read-only', async () => {
    const { make, found, query, settings } = await setUp();
    const indexed = await make({ target: 'ada' });
    await found('ada');
    await make({ target: 'ada' });
    await query(
      `alter database ${new URL(settings.databaseUrl).pathname.slice(1)} set default_transaction_read_only = on`,
    );
    const page = await (await start.client({ ...settings, inline: true, temporal: false })).list({ search: 'ada' });
    expect([idsOf(page), page.incomplete]).toEqual([[indexed], true]);
  });

  test('is kept up by a worker', async () => {
    const { make, query, settings } = await setUp();
    await query(copies(await make({ target: 'model' }), 150));
    await start.worker([refund], settings);
    await until(async () => (await query('select distinct seq from onceward.terms')).length === 151);
  });
});

describe('erasure', () => {
  test('leaves nothing to find by, or to show, but the IDs', async () => {
    const { client, make, found, query, moveClock } = await setUp();
    const turn = client.turn({ tenant, conversationId: 'chat', requestId: 'message', subjects: ['ada'] });
    const { operationId: erased } = refOf(await turn.call(email, { target: 'ada@example.com', objectId: 'em_1' }));
    const pruned = await make({ target: 'pi_1' }, { key: 'return-1' });
    const texts = ['ada', 'chat', 'message', 'ada@example.com', 'pi_1', 'return-1'];
    for (const text of texts) expect(await found(text)).toHaveLength(1);
    await make({ target: 'never indexed' }, { subjects: ['ada'] });

    await client.erase({ tenant, subject: 'ada' });
    expect(await found('pi_1')).toEqual([pruned]);
    await moveClock(2 * DAY);
    await client.prune({ olderThan: '1d' });

    expect(await query('select from onceward.terms')).toEqual([]);
    for (const text of [...texts, 'never indexed']) expect(await found(text)).toEqual([]);
    const [row] = (await client.list({ search: 'em_1' })).operations;
    expect([row?.operationId, row?.erased, row?.target, row?.preview]).toEqual([erased, true, undefined, undefined]);
  });

  test('also removes the terms of a catch-up that had already read the request', async () => {
    const { client, make, begin, query } = await setUp();
    const operationId = await make({ target: 'ada@example.com' });
    const blocked = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
    const brake = await begin();
    await brake.query('lock table onceward.figures');
    const searching = client.list({ search: 'ada@example.com' });
    await until(async () => (await query(blocked)).length === 1);

    let isErased = false;
    const erasing = client.erase({ tenant, operationId }).then(() => (isErased = true));
    await until(async () => isErased || (await query(blocked)).length === 2);
    await brake.query('commit');
    await Promise.all([searching, erasing]);
    expect(await query('select from onceward.terms')).toEqual([]);
  });
});

describe('a list', () => {
  test('is filtered by action, status and flag, alone or with a search', async () => {
    const { client, make, found } = await setUp();
    const plain = await make({ target: 't' });
    const failed = await make({ target: 't', ends: 'failed' }, {}, email);
    const flagged = await make({ target: 't' });
    await client.confirm({ tenant, operationId: flagged, objectId: 'a second', source: 'webhook' });
    for (const search of [undefined, 'T']) {
      expect(await found({ search, action: 'email' })).toEqual([failed]);
      expect(await found({ search, status: 'succeeded', flagged: false })).toEqual([plain]);
      expect(await found({ search, flagged: true })).toEqual([flagged]);
      expect(await found({ search, needsPerson: true })).toEqual([flagged]);
    }
  });

  test("is filtered by dates, on the ledger's clock, even one that stepped back", async () => {
    const { make, found, moveClock, query } = await setUp();
    async function makeAt(time: string) {
      await query('update onceward.shift set ms = 0');
      await moveClock(Date.parse(time) - Date.now());
      return make({ target: 't' });
    }
    const first = await makeAt('2026-06-01T09:10:05Z');
    const third = await makeAt('2026-06-02T00:20:05Z');
    const second = await makeAt('2026-06-01T23:59:05Z');
    const fourth = await makeAt('2026-06-02T00:40:05Z');

    expect(await found({ since: '1 June', until: '2026-06-01' })).toEqual([second, first]);
    expect(await found({ since: 'today', search: 't', tenant })).toEqual([fourth, third]);
    expect(await found({ since: '30 min ago' })).toEqual([fourth, third]);
    expect(await found({ since: new Date('2026-06-01T09:11Z'), until: '2026-06-02 02:20 +02:00' })).toEqual([
      second,
      third,
    ]);
    expect(await found({ until: 'May 31, 2026' })).toEqual([]);
    expect(await found({ since: '', until: ' ' })).toHaveLength(4);
    await expect(found({ since: '01/06/2026' })).rejects.toThrow(
      'The since date is not clear. Write a date as 2026-06-01',
    );
    await expect(found({ since: 'today', until: 'yesterday' })).rejects.toThrow('earlier than the since date');
    await expect(found({ since: new Date(NaN) })).rejects.toMatchObject({ code: 'invalid_input' });
  });

  test('shows the target and a little of the payload, however large they are', async () => {
    const { client, make } = await setUp();
    await make({ target: 'pi_1', amount: 1050 }, { key: '","target":"forged' });
    await make({ target: '\u0001'.repeat(5000), body: 'é'.repeat(400_000) }, { key: '\u0001'.repeat(255) });
    const [large, small] = (await client.list()).operations;
    expect(small).toMatchObject({ erased: false, target: 'pi_1', preview: 'amount: 1050' });
    expect(large?.target).toBe(`${'\u0001'.repeat(199)}…`);
    expect(large?.preview).toHaveLength(160);
  });
});

test("an operation's related ones are the others on its target and in its conversation, unless erased", async () => {
  const { client, make, query } = await setUp();
  const open = await make({ target: 'pi_1', ends: 'approval' });
  const turn = client.turn({ tenant, conversationId: 'chat', requestId: 'message' });
  const told = refOf(await turn.call(email, { target: 'pi_1' }));
  const refunded = refOf(await turn.call(refund, { target: 'pi_2' }));
  const [older, erased, newer] = [
    await make({ target: 'pi_2' }),
    await make({ target: 'pi_2' }),
    await make({ target: 'pi_2' }),
  ];
  await make({ target: 'pi_2' }, { tenant: 'globex' });
  await client.erase({ tenant, operationId: erased });
  const relatedTo = async (operationId: string) => {
    const { target, conversation } = await client.related({ tenant, operationId });
    return [idsOf(target), idsOf(conversation)];
  };

  expect(await relatedTo(refunded.operationId)).toEqual([[newer, older], [told.operationId]]);
  expect(await relatedTo(erased)).toEqual([[], []]);
  expect(await relatedTo(open)).toEqual([[], []]);
  await expect(client.related({ ...refunded, tenant: 'globex' })).rejects.toMatchObject({ code: 'not_found' });

  const closed = await make({ target: 'pi_1' });
  await query(copies(closed, 25));
  const { target } = await client.related({ tenant, operationId: closed });
  expect([target.operations.length, target.more, target.operations[0]?.operationId]).toEqual([20, true, open]);
});
