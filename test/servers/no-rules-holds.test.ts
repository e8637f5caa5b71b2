// What an earlier call of a tool with no rules holds, and how a model asks again on purpose, through every way in.
import { protect, type Turn } from 'onceward';
import { faults } from 'onceward/testing';
import { handWritten } from '../support/agents/loops';
import { call, inLoop, useOffice, WAYS, WRAPPED } from '../support/agents/office';
import { sql } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const office = useOffice(servers);

const doubt = { status: 'unknown', effect: 'possible' };
const refused = { status: 'refused', effect: 'none' };
const offer = { ...refused, reason: 'held', again: expect.any(String) };
const repeat = { status: 'succeeded', repeat: true };

const people = Array.from({ length: 20 }, (_, index) => `person${index}@example.com`);

describe.each(WAYS)('%s', (_, way) => {
  test.each(['one response', 'twenty'])('one bad address among twenty emails, in %s, stops no other', async (form) => {
    const { chat, post, made, paged } = office.business(way);
    office.provider.script({}, {}, {}, faults.status(422));
    const calls = people.map((to) => call('mail', { to, from: 'shop@example.com', text: 'Hello' }));
    await chat()({ tools: { mail: ({ to }) => post(to) } }, ...(form === 'twenty' ? calls : [calls]));
    expect([made(), await paged()]).toEqual([people.toSpliced(3, 1), 0]);
  });

  test('an address that is too bad to be an identifier stops no other', async () => {
    const { chat, post, made } = office.business(way);
    const mail = ({ to }: { to: string }) =>
      to.includes('@') ? post(to) : Promise.reject(new Error('Invalid address'));
    await chat()(
      { tools: { mail } },
      [people[0], 'bob at example', people[1]].map((to) => call('mail', { to })),
    );
    expect(made()).toEqual(people.slice(0, 2));
  });

  test("one customer's lost reply holds her refund, however it is spelt, and not the next customer's", async () => {
    const { chat, post, made } = office.business(way);
    office.provider.script(faults.dropReply());
    const steps = [1042, 1043, 'ORD-1042', '#1042'].map((orderId) => call('refund', { orderId }));
    const shown = await chat()({ tools: { refund: ({ orderId }) => post(`${orderId}`) } }, ...steps);
    expect(shown).toMatchObject([doubt, { made: '1043' }, refused, refused]);
    expect(made()).toEqual(['1042', '1043']);
  });

  test('an ID that the model makes up for each try does not set two tries apart', async () => {
    const { chat, post, made } = office.business(way);
    office.provider.script(faults.dropReply());
    const steps = ['a1', 'b2'].map((id) => call('pay', { payee: 'Ada', requestId: id, transaction_id: id }));
    expect(await chat()({ tools: { pay: () => post('pay') } }, ...steps)).toMatchObject([doubt, refused]);
    expect(made()).toEqual(['pay']);
  });

  test('a doubt follows its actor into a new chat, and holds nobody else there', async () => {
    const { chat, post, made } = office.business(way);
    office.provider.script(faults.dropReply());
    const run = { tools: { refund: ({ orderId }: { orderId: string }) => post(`${orderId}`) }, finish: true };
    await chat('ada')(run, call('refund', { orderId: 7, reason: 'Broken' }));

    const reworded = call('refund', { orderId: '#7', email: 'ada@example.com', reason: 'It came broken' });
    const [held, other] = await chat('ada')(run, reworded, call('refund', { orderId: 8 }));
    expect([held, other]).toMatchObject([{ ...refused, earlier: doubt }, { made: '8' }]);
    expect(JSON.stringify(held)).not.toContain('Broken');
    expect(await chat('bob')(run, call('refund', { orderId: 7 }))).toEqual([{ made: '7' }]);
    expect(await chat(null)(run, call('refund', { orderId: 7 }))).toEqual([{ made: '7' }]);
    expect(made()).toEqual(['7', '8', '7', '7']);
  });

  test('an actor that is a session is the same person after they sign in again', async () => {
    const { chat, post, made } = office.business(way);
    office.provider.script(faults.dropReply());
    const actors = [
      { id: 'ada', iat: 1 },
      { id: 'ada', iat: 2 },
      { id: 'bob', iat: 2 },
    ];
    for (const actor of actors)
      await chat(actor)({ tools: { refund: () => post(actor.id) } }, call('refund', { orderId: 7 }));
    expect(made()).toEqual(['ada', 'bob']);
  });

  test('a success whose reply never arrived holds its actor after a reload, until a reply has said so', async () => {
    const { chat, post, made } = office.business(way);
    const tools = { refund: () => post('refund') };
    await chat()({ tools }, call('refund', { orderId: 7 }));
    const reloaded = chat();
    const [held] = await reloaded({ tools, finish: true }, call('refund', { orderId: 7 }));
    expect([held, made()]).toMatchObject([{ ...refused, earlier: { status: 'succeeded' } }, ['refund']]);
    await reloaded({ tools, message: 'Once more, please' }, call('refund', { orderId: 7 }));
    expect(made()).toEqual(['refund', 'refund']);
  });

  test('one bot answers three tickets of one team, though no turn is finished', async () => {
    const { chat, post, made } = office.business(way);
    const tools = { reply: ({ ticketId }: { ticketId: number }) => post(`${ticketId}`) };
    for (const ticketId of [1, 2, 3]) await chat('bot')({ tools }, call('reply', { teamId: 1, ticketId, text: 'Hi' }));
    expect(made()).toEqual(['1', '2', '3']);
  });

  test('a regenerated run is held even for other IDs, until it has been shown what the first run did', async () => {
    const { chat, post, made } = office.business(way);
    const [play, run] = [chat(), { tools: { refund: (input: object) => post(input) } }];
    await play(run, call('refund', { chargeId: 'ch_1' }));
    const steps = ['py_9', 'ch_1', 'ch_2'].map((chargeId) => call('refund', { chargeId }));
    expect(await play(run, ...steps)).toMatchObject([refused, repeat, { made: { chargeId: 'ch_2' } }]);
    expect(made()).toHaveLength(2);
  });

  test('open, close, open is an offer, which the model can take; a regenerated run makes nothing anew', async () => {
    const { chat, post, made, paged } = office.business(way);
    const [play, run] = [chat(), { tools: { open: () => post('open'), close: () => post('close') } }];
    const steps = (...names: string[]) => names.map((name) => call(name, { doorId: 4 }));
    const shown = await play(run, ...steps('open', 'close', 'open', 'open', 'open'));
    expect(shown).toMatchObject([{ made: 'open' }, { made: 'close' }, offer, { made: 'open' }, repeat]);
    expect(shown[2]).toMatchObject({ earlier: { status: 'succeeded' }, message: expect.stringMatching(/out of date/) });

    expect(await play(run, ...steps('open', 'close', 'open', 'open'))).toMatchObject(Array(4).fill(repeat));
    expect([made(), await paged()]).toEqual([['open', 'close', 'open'], 0]);
  });

  test('two orders placed in turn, again and again, are placed once each', async () => {
    const { chat, post, made } = office.business(way);
    const steps = ['tea', 'jam', 'tea', 'jam', 'tea', 'jam', 'tea'].map((item) => call('order', { item }));
    await chat()({ tools: { order: ({ item }) => post(item) } }, ...steps);
    expect(made()).toEqual(['tea', 'jam']);
  });

  test('a tool that both looks and acts does not give its first count as fresh', async () => {
    const { chat } = office.business(way);
    const rows: string[] = [];
    const sql = ({ query }: { query: string }) => ({ n: query === 'count' ? rows.length : rows.push(query) });
    const shown = await chat()(
      { tools: { sql } },
      ...['count', 'insert', 'count', 'count'].map((query) => call('sql', { query })),
    );
    expect(shown).toMatchObject([{ n: 0 }, { n: 1 }, offer, { n: 1 }]);
  });

  test('a regenerated run skips an error that a later call replaced', async () => {
    const { chat, post, made } = office.business(way);
    office.provider.script(faults.status(404));
    const [play, run] = [chat(), { tools: { upload: () => post('file'), mkdir: () => post('folder') } }];
    await play(run, call('upload'), call('mkdir'), call('upload'));
    expect(await play(run, call('upload'), call('mkdir'))).toMatchObject([repeat, repeat]);
    expect(made()).toEqual(['folder', 'file']);
  });

  test('doubt never gets an offer', async () => {
    const { chat, post, made } = office.business(way);
    office.provider.script(faults.dropReply());
    const steps = ['pay', 'note', 'pay', 'pay'].map((name) => call(name));
    const shown = await chat()({ tools: { pay: () => post('pay'), note: () => post('note') } }, ...steps);
    expect(shown).toMatchObject([doubt, { made: 'note' }, doubt, doubt]);
    expect(made()).toEqual(['pay', 'note']);
  });
});

describe.each(WRAPPED)('%s', (_, way) => {
  test('a call cannot take an offer that its own response was given', async () => {
    const { chat, post, made } = office.business(way);
    const tools = { pay: () => post('pay'), note: () => post('note') };
    await chat()({ tools }, call('pay'), call('note'), [call('pay'), call('pay')]);
    expect(made()).toEqual(['pay', 'note']);
  });

  test('a doubt holds the rest of its own response, apart or not, only for other tools', async () => {
    const { chat, post, made } = office.business(way);
    office.provider.script(faults.dropReply());
    const tools = { refund: ({ orderId }: { orderId: number }) => post(`${orderId}`), mail: () => post('mail') };
    const response = [call('refund', { orderId: 1 }), call('refund', { orderId: 2 }), call('mail', { orderId: 1 })];
    expect(await chat()({ tools }, response)).toMatchObject([doubt, { made: '2' }, { reason: 'skipped' }]);
    expect(made()).toEqual(['1', '2']);
  });
});

describe('a second try in another spelling is not apart from a doubt', () => {
  test.each([
    ['GB29 NWBK 6016 1331 9268 19', 'GB29NWBK60161331926819'],
    ['1234-5678', '12345678'],
    ['INV-2024-001', 'inv2024001'],
    ['cus_Nf8aK2', 'Nf8aK2'],
    ['1042 (Ada)', 1042],
    ['1,042', '1042.0'],
    ['https://shop.example.com/orders/1042?tab=2', '1042'],
    ['https://example.com/issues/12/comments', '#12'],
    ['pay-77', 'pay-77-retry'],
    ['ada@example.com', 'U123'],
  ])('%s, then %s', async (...ids) => {
    const { chat, post, made } = office.business(inLoop(handWritten));
    office.provider.script(faults.dropReply());
    const steps = ids.map((payeeId, index) => call('pay', { payeeId, clientOrderId: `try-${index}` }));
    expect(await chat()({ tools: { pay: () => post('pay') } }, ...steps)).toMatchObject([doubt, refused]);
    expect(made()).toEqual(['pay']);
  });
});

test.each([[() => ({})], [() => ({ toolCallId: 'own', history: [] })]])(
  "a retry loop in a tool's own code cannot take an offer",
  async (details) => {
    const turn = office.business(inLoop(handWritten)).chat().turn();
    const save = jest.fn((_row: object) => Promise.reject(new Error('Could not save')));
    const inner = protect(turn, { save });
    const { file } = protect(turn, {
      async file(row: object) {
        for (let tries = 0; tries < 4; tries++) await inner.save(row, details()).catch(() => {});
      },
    });
    await file({ ticketId: 9 });
    expect(save).toHaveBeenCalledTimes(1);
  },
);

test('a success that is reported as failed and as done is not said to have failed, and is not sent again', async () => {
  const { chat, post, made, tenant } = office.business(inLoop(handWritten));
  const [play, run] = [chat(), { tools: { pay: () => post('pay') } }];
  await play(run, call('pay', { note: 'a' }));
  const ref = { tenant, operationId: (await office.client.list({ tenant })).operations[0]!.operationId };
  await office.client.reportFailure({ ...ref, source: 'webhook', reason: 'Bounced' });
  await office.client.reportObject({ ...ref, by: 'ada', reason: 'It is on the statement' });
  const shown = await play(run, call('pay', { note: 'b' }), call('pay', { note: 'a' }), call('pay', { note: 'a' }));
  const disputed = { effect: 'possible', message: expect.stringContaining('may have happened') };
  expect([shown, made()]).toMatchObject([[refused, disputed, disputed], ['pay']]);
});

describe('with rules', () => {
  const business = () => office.business(inLoop(handWritten));

  test('with read(input), a count simply runs, leaves no record, and does not stand between an offer and its taking', async () => {
    const { chat, statuses } = business();
    const rows: string[] = [];
    const sql = ({ query }: { query: string }) => (query === 'count' ? rows.length : void rows.push(query));
    const rules = { sql: { read: ({ query }: { query: string }) => query === 'count' } };
    const steps = ['count', 'a', 'count', 'b', 'a', 'count', 'a', 'count'].map((query) => call('sql', { query }));
    expect(await chat()({ tools: { sql }, rules }, ...steps)).toMatchObject([0, null, 1, null, offer, 2, null, 3]);
    expect(await statuses()).toHaveLength(3);
  });

  test('with read(input), a click that follows a look is offered, and a model that only goes round never takes it', async () => {
    const { chat, post, made } = business();
    const browser = ({ action }: { action: string }) => (action === 'look' ? made().length : post(action));
    const run = {
      tools: { browser },
      rules: { browser: { read: ({ action }: { action: string }) => action === 'look' } },
    };
    const play = (...actions: string[]) => chat(null)(run, ...actions.map((action) => call('browser', { action })));
    expect(await play('next', 'look', 'next', 'next', 'next')).toMatchObject([{}, 1, offer, { made: 'next' }, repeat]);
    await play('buy', 'look', 'buy', 'look', 'buy', 'look', 'buy');
    expect(made()).toEqual(['next', 'next', 'buy']);
  });

  test('a saved turn remembers that the model has looked', async () => {
    const browser = ({ action }: { action: string }) => action;
    const toolsOf = (turn: Turn) =>
      protect(turn, { browser }, { browser: { read: ({ action }) => action === 'look' } });
    const turn = business().chat().turn();
    for (const action of ['next', 'look']) await toolsOf(turn).browser({ action });
    const resumed = office.client.turn(JSON.parse(JSON.stringify(turn)));
    expect(await toolsOf(resumed).browser({ action: 'next' })).toMatchObject(offer);
  });

  test('a read rule that throws leaves the call guarded', async () => {
    const { chat, post, made } = business();
    const rules = { pay: { read: (input: { query: string }) => input.query.startsWith('select') } };
    await chat()({ tools: { pay: () => post('pay') }, rules }, call('pay'), call('pay'));
    expect(made()).toEqual(['pay']);
  });

  test.each([
    ['under a key', { key: () => 'k' }],
    ['beyond perRequest', { target: () => 'door' }],
  ])('a success gets no offer %s', async (_, open) => {
    const { chat, post, made } = business();
    const run = { tools: { open: () => post('open'), close: () => post('close') }, rules: { open } };
    const shown = await chat()(run, call('open'), call('close'), call('open'), call('open'));
    expect(shown.map(({ again }) => again)).toEqual(Array(4).fill(undefined));
    expect(made()).toEqual(['open', 'close']);
  });

  test('errors do not count towards perRequest', async () => {
    const { chat, post, made } = business();
    office.provider.script(faults.status(422), faults.status(422));
    const run = {
      tools: { pay: ({ cents }: { cents: number }) => post(`${cents}`) },
      rules: { pay: { perRequest: 1 } },
    };
    const shown = await chat()(run, ...[1, 2, 3, 4].map((cents) => call('pay', { cents })));
    expect([shown[3], made()]).toMatchObject([refused, ['3']]);
  });

  test.each([
    [false, ['ada']],
    [true, ['ada', 'bob']],
  ])("with sharedTarget %s, one chat's doubt leaves %j at the channel", async (sharedTarget, objects) => {
    const { chat, post, made } = business();
    office.provider.script(faults.dropReply());
    const run = {
      tools: { say: ({ by }: { by: string }) => post(by) },
      rules: { say: { target: () => '#ops', sharedTarget } },
    };
    for (const by of ['ada', 'bob']) await chat(by)(run, call('say', { by }));
    expect(made()).toEqual(objects);
  });

  test('limit keeps calls from several chats to so many at once, and loses none', async () => {
    const { chat, post, made } = business();
    const running = { now: 0, most: 0 };
    const print = async ({ by }: { by: string }) => {
      running.most = Math.max(running.most, ++running.now);
      office.provider.script(faults.holdAfterCommit(50));
      return post(by).finally(() => running.now--);
    };
    const run = { tools: { print }, rules: { print: { limit: { concurrency: 1 } } } };
    const users = ['ada', 'bob', 'cy'];
    const shown = await Promise.all(users.map((by) => chat(by)(run, call('print', { by }))));
    expect(shown.flat()).toEqual(users.map((by) => ({ made: by })));
    expect([made().sort(), running.most]).toEqual([users, 1]);
  });
});

describe('identifiers in the ledger', () => {
  const business = () => office.business(inLoop(handWritten));
  const input = {
    to: 'Ada <ADA@example.com>',
    phone: '+44 20 7946 0958',
    order: { id: 'ORD-1042' },
    from: 'shop@example.com',
  };

  test.each(['ada@example.com', ' Ada@Example.com.', '+442079460958', '020 7946 0958', 'ORD-1042', '#1042'])(
    'search finds an operation by %j',
    async (search) => {
      const { chat, post, tenant } = business();
      await chat()(
        { tools: { mail: () => post('mail') } },
        call('mail', input),
        call('mail', { to: 'bob@example.com' }),
      );
      const { operations } = await office.client.list({ tenant, search });
      expect(operations).toMatchObject([{ preview: expect.stringContaining('ADA') }]);
    },
  );

  test.each(['ada@example.com', 'ADA@example.com', '+44 20 7946 0958', '+442079460958', 'shop@example.com'])(
    'erasing %j reaches her operation and no other, with no subjects rule',
    async (subject) => {
      const { chat, post, tenant } = business();
      const run = { tools: { mail: () => post('mail') }, finish: true };
      await chat('bot')(run, call('mail', input), call('mail', { to: 'bob@example.com' }));
      await office.client.erase({ tenant, subject });
      expect((await office.client.list({ tenant })).operations.map(({ erased }) => erased)).toEqual([false, true]);
      expect((await office.client.list({ tenant, search: 'ada@example.com' })).operations).toEqual([]);
    },
  );

  test('a 1 MiB input with 95,000 keys is apart from nothing, either way round', async () => {
    const huge = (from: number) =>
      Object.fromEntries(
        Array.from({ length: 95_000 }, (_, n) => [n.toString(36), n % 10]).concat([
          ['ids', Array.from({ length: 5000 }, (_, n) => from + n)] as never,
        ]),
      );
    for (const inputs of [
      [huge(1), { ids: [9999] }],
      [{ ids: [9999] }, huge(1)],
    ]) {
      const { chat, post, made } = business();
      office.provider.script(faults.dropReply());
      const shown = await chat()({ tools: { sync: () => post('sync') } }, ...inputs.map((one) => call('sync', one)));
      expect([shown.map(({ status }) => status), made()]).toEqual([['unknown', 'refused'], ['sync']]);
    }
    const [{ most }] = await sql(
      servers.settings.databaseUrl,
      'select max(cardinality(about)) as most from onceward.operations',
    );
    expect(most).toBe(101);
  });
});
