/* eslint-disable @typescript-eslint/no-explicit-any -- tools take whatever a model sends */
// With `observe`, a wrapped tool runs untouched, and the ledger says afterwards what the guard would have done.
import assert from 'node:assert';
import { randomUUID } from 'node:crypto';
import { request as httpRequest } from 'node:http';
import { createClient, currentAttempt, NoEffectError, protect, type Client } from 'onceward';
import * as forAi from 'onceward/ai';
import { fakeAction, faults, startFakeProvider, type FakeProvider } from 'onceward/testing';
import type { Rule } from '../../src/agents/tools/rules';
import { anyInput, LOOPS } from '../support/agents/loops';
import { call } from '../support/agents/office';
import { silent, sql, until, useFixtures } from '../support/core';
import { findings, observations } from '../support/observed';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
let [client, guard]: Client[] = [];
let provider: FakeProvider;
let tenant: string;

beforeAll(async () => {
  const settings = { databaseUrl: servers.settings.databaseUrl, temporal: false as const, logger: silent };
  [client, guard] = await Promise.all([createClient({ ...settings, observe: true }), createClient(settings)]);
  provider = await startFakeProvider();
});
afterAll(() => Promise.all([client.close(), guard.close(), provider.stop()]));
beforeEach(() => void (tenant = randomUUID()));

const turnOf = (on: Client, request = 'first', chat = 'chat', more = {}) =>
  on.turn({ tenant, actor: 'ada', conversationId: chat, requestId: `${chat}/${request}`, ...more });
const stored = () => observations(tenant, client);
const made = () => provider.count({ target: tenant });

function post(note = 'a', headers = {}) {
  return fetch(`${provider.url}/objects`, { method: 'POST', headers, body: JSON.stringify({ target: tenant, note }) });
}
async function send({ note }: { note?: string }) {
  await (await post(note)).text();
  return 'sent';
}

describe.each(LOOPS)('%s', (_, loop) => {
  test('regenerated runs are let through, and their repeats are named, even one that ends in an error', async () => {
    const play = (request: string, ...inputs: object[]) =>
      loop(
        turnOf(client, request),
        { tools: { send }, input: anyInput },
        inputs.map((input) => [call('send', input)]),
      );
    expect(await play('first', { to: 'a@example.com' })).toEqual(['sent']);
    expect(await play('first', { to: 'a@example.com' }, { to: 'b@example.com' })).toEqual(['sent', 'sent']);
    provider.script(faults.dropReply());
    const shown = await play(
      'first',
      { to: 'b@example.com' },
      { to: 'a@example.com' },
      { to: 'c@example.com' },
      { to: 'c@example.com', note: 'again' },
    );
    expect(JSON.stringify(shown)).not.toContain('operationId');

    const rows = await stored();
    expect(made()).toBe(7);
    expect(findings(rows)).toEqual(['ran', 'repeat 0', 'ran', 'repeat 2', 'repeat 0', 'ran', 'ran']);
    expect(rows.map(({ status }) => status).filter((status) => status !== 'succeeded')).toEqual(['unknown']);
    expect((await client.list({ tenant })).operations).toEqual([]);
  });

  test('the calls of one response run at once, and one behind an error would have been skipped', async () => {
    const both = deferred();
    const refund = () => both.promise.then(() => Promise.reject(new Error('No such order')));
    const email = () => (both.resolve(), 'sent');
    const shown = await loop(turnOf(client), { tools: { refund, email }, input: anyInput }, [
      [call('refund'), call('email')],
    ]);
    expect(shown).toEqual([expect.stringContaining('No such order'), 'sent']);
    expect(await stored()).toMatchObject([
      { status: 'errored', cause: 'plain_error', words: expect.stringContaining('No such order'), stopped: null },
      { status: 'succeeded', stopped: 'skipped', in_way_status: 'errored' },
    ]);
  });
});

function deferred() {
  let resolve!: () => void;
  return { promise: new Promise<void>((done) => (resolve = done)), resolve };
}

describe('the first call that is stopped is the one that the guard stops', () => {
  /** A call's tool and input, or else a new turn: its request, and its chat. The turn before `finish` has delivered. */
  type Step =
    | [tool: 'send' | 'note', input: object]
    | 'finish'
    | 'save'
    | { request: string; chat?: string; actor?: string; onExtra?: 'ask' };
  const to = (name: string, more = {}): Step => ['send', { to: `${name}@example.com`, ...more }];
  const [times, fails] = [{ ends: 'The request timed out' }, { ends: 'Could not save' }];
  const [first, second] = [{ request: 'first' }, { request: 'second' }];
  const target = ({ to }: any) => to;

  async function play(on: Client, steps: Step[], rule?: Rule) {
    const tool = ({ ends }: any) => (ends ? Promise.reject(new Error(ends)) : 'own');
    let turn = turnOf(on);
    const answers: string[] = [];
    for (const step of steps) {
      if (step === 'finish') await turn.finish();
      else if (step === 'save') turn = on.turn(JSON.parse(JSON.stringify(turn)));
      else if (!Array.isArray(step)) {
        const { request, chat, ...more } = step;
        turn = turnOf(on, request, chat, more);
      } else {
        let ran = false;
        const own = (input: unknown) => ((ran = true), tool(input));
        const tools = protect(turn, { send: own, note: own }, { send: rule });
        const answer: any = await tools[step[0]](step[1]).catch(String);
        const asked = answer.status === 'awaiting_approval' && 'approval';
        answers.push(ran ? 'ran' : asked || (answer.repeat ? 'repeat' : answer.again ? 'offer' : answer.reason));
      }
    }
    return answers;
  }

  test.each<[string, string, Step[], Rule?]>([
    ['the same call twice', 'repeat', [to('a'), to('a')]],
    ['lock, unlock, lock', 'offer', [to('a'), ['note', {}], to('a')]],
    ['a second wish after a reply', 'ran', [to('a'), 'finish', second, to('a')]],
    ['a second request with no reply', 'held', [to('a'), second, to('a')]],
    ['a reload into a new chat', 'held', [to('a'), { ...first, chat: 'new' }, to('a')]],
    ['another person', 'ran', [to('a'), { ...first, chat: 'new', actor: 'bob' }, to('a')]],
    ['new words after a timeout', 'conflict', [to('a', times), to('a')]],
    ['another address after a timeout', 'ran', [to('a', times), to('b')]],
    ['a doubt that was reported', 'held', [to('a', times), 'finish', second, to('a')]],
    ['new words after an unclear error', 'offer', [to('a', fails), to('a')]],
    ['a regenerated run in new words', 'conflict', [to('a'), first, to('a', { note: 'b' })]],
    ['a saved turn', 'ran', [to('a'), 'save', to('a', { note: 'b' }), 'save', 'finish', second, to('a')]],
    ['beyond perRequest', 'conflict', [to('a'), to('a', { note: 'b' })], { target }],
    ['a target in another chat', 'held', [to('a'), { ...first, chat: 'new', actor: 'bob' }, to('a')], { target }],
    ['a key', 'repeat', [to('a'), 'finish', { ...first, chat: 'new' }, to('a')], { key: target }],
    ['a cooldown', 'held', [to('a'), 'finish', second, to('a')], { cooldown: '1h' }],
    [
      'a look between two clicks',
      'offer',
      [to('a'), ['send', { look: true }], to('a')],
      { read: ({ look }) => look === true },
    ],
    ["onExtra: 'ask'", 'approval', [to('a'), { ...second, onExtra: 'ask' }, to('a')]],
  ])('%s: %s', async (_, last, steps, rule = {}) => {
    const guarded = await play(guard, steps, rule);
    tenant = randomUUID();
    expect(new Set(await play(client, steps, rule))).toEqual(new Set(['ran']));
    const observed = (await stored()).map(({ stopped }) => stopped ?? 'ran');
    expect(guarded.at(-1)).toBe(last);
    // A call that only reads is not observed.
    expect(observed).toEqual(guarded.filter((_, index) => !(rule as any)?.read || index !== 1));
  });

  test('a held request stays held, and says that a turn was never finished', async () => {
    await play(client, [to('a'), second, to('a'), 'finish', second, to('a'), { request: 'third' }, to('a')]);
    const rows = await stored();
    expect(findings(rows)).toEqual(['ran', 'held 0', 'held 0', 'ran']);
    expect(rows.map(({ unfinished }) => unfinished)).toEqual([false, true, false, false]);
  });
});

test('in a batch, a bad address would have stopped only the calls about it', async () => {
  const mail = ({ to }: { to: string; note?: string }) =>
    to === 'b@example.com' ? { error: 'Invalid address' } : 'sent';
  const tools = protect(turnOf(client), { mail, note: String });
  const names = ['a', 'b', 'c'];
  await Promise.all([...names.map((name) => tools.mail({ to: `${name}@example.com` })), tools.note('all sent')]);
  await new Promise(setImmediate);
  await tools.note('later');
  expect(findings(await stored())).toEqual(['ran', 'ran', 'ran', 'skipped 1', 'ran']);
});

describe('untouched', () => {
  test('the tool gets its own input at once, and its caller its own result and error', async () => {
    const [input, result, error] = [{ to: 'a' }, { ok: false }, new Error('Timed out')];
    const given: unknown[] = [];
    const change = (own: typeof input) => (given.push(own), (own.to = 'b'), result);
    const tools = protect(turnOf(client), { change, fail: (_: null) => Promise.reject(error) });
    const calling = tools.change(input);
    expect(given[0]).toBe(input);
    expect(await calling).toBe(result);
    await expect(tools.fail(null)).rejects.toBe(error);
    expect(await stored()).toMatchObject([{ input: '{"to":"a"}' }, { status: 'unknown', pages: true }]);
    expect((await client.inbox({ tenant })).operations).toEqual([]);
  });

  const cycle: any = {};
  cycle.self = cycle;
  const boom = () => {
    throw new Error('ada@example.com');
  };
  test.each<[string, unknown, Rule | undefined, string | null]>([
    ['a cycle', cycle, undefined, 'invalid_input'],
    ['a function', { done() {} }, undefined, 'invalid_input'],
    [
      'a getter that throws',
      Object.defineProperty({}, 'to', { enumerable: true, get: () => JSON.parse('{') }),
      undefined,
      'invalid_input',
    ],
    ['2 MB', { text: 'x'.repeat(2e6) }, undefined, 'invalid_input'],
    ['a NUL and half a character', { ['\0']: `\0${'😀'.repeat(3000)}`, done: undefined }, undefined, null],
    ['a target that throws', {}, { target: boom }, 'misconfigured'],
    ['a key that rejects', {}, { key: (async () => boom()) as never }, 'misconfigured'],
    ['subjects that throw', {}, { subjects: boom }, 'misconfigured'],
    ['other rules that throw', {}, { read: boom, noEffect: boom, harmless: boom }, null],
  ])('%s does not fail the call', async (_, input, rule, stopped) => {
    expect(await protect(turnOf(client), { send: (_: unknown) => send({}) }, { send: rule }).send(input)).toBe('sent');
    const rows = await stored();
    expect([made(), rows]).toMatchObject([1, [{ stopped, status: 'succeeded' }]]);
    expect(JSON.stringify(rows)).not.toContain('ada@example.com');
  });

  test('a call outlasts its timeout, which would have paged someone', async () => {
    const hold = faults.holdAfterCommit();
    provider.script(hold);
    const tools = protect(turnOf(client), { send, note: (_: null) => 'noted' }, { send: { timeout: 20 } });
    const [sending, noted] = [tools.send({}), await tools.note(null)];
    await until(async () => (await stored()).length === 2);
    hold.release();
    expect([await sending, noted]).toEqual(['sent', 'noted']);
    expect(await stored()).toMatchObject([
      { status: 'succeeded', pages: true },
      { stopped: 'skipped', in_way_status: 'unknown' },
    ]);
  });

  test('a call behind one that hangs is stored when its client is closed', async () => {
    const closing = await start.client({ temporal: false, observe: true });
    const tools = protect(turnOf(closing), { hang: (_: null) => deferred().promise, note: String });
    void tools.hang(null);
    await tools.note('again');
    await closing.close();
    expect(findings(await stored())).toEqual(['ran', 'skipped 0']);
  });

  test('a generator works only as it is read, takes what it is sent, and can be left', async () => {
    const done: unknown[] = [];
    async function* stream(_: null): AsyncGenerator<string, string, string> {
      done.push(yield await send({}));
      return 'ended';
    }
    function* count(_: null) {
      for (let n = 0; ; n++) yield n;
    }
    const tools = protect(turnOf(client), { stream, count });
    const reading = (await tools.stream(null)) as ReturnType<typeof stream>;
    expect(made()).toBe(0);
    expect([await reading.next(), await reading.next('go'), done]).toMatchObject([
      { value: 'sent' },
      { value: 'ended' },
      ['go'],
    ]);
    const [zero] = (await tools.count(null)) as ReturnType<typeof count>;
    expect(zero).toBe(0);
    expect(await stored()).toMatchObject([
      { status: 'succeeded', requests: [{ method: 'POST', status: expect.any(Number) }] },
      { status: 'succeeded' },
    ]);
  });

  test('an AI SDK tool keeps its schemas and hooks, and asks nothing in the chat', () => {
    const own = { inputSchema: anyInput, outputSchema: anyInput, execute: send, toModelOutput: String };
    const { tool } = forAi.protect(
      turnOf(client, 'first', 'chat', { onExtra: 'ask' }),
      { tool: own },
      {},
      { approval: 'chat' },
    );
    expect(tool).toEqual({ ...own, execute: expect.any(Function) });
    expect(tool.outputSchema).toBe(anyInput);
  });

  const viaHttp = () =>
    new Promise((resolve, reject) => {
      const sent = httpRequest(`${provider.url}/objects`, { method: 'POST' }, (reply) =>
        reply.resume().on('end', resolve),
      );
      sent.on('error', reject).end(JSON.stringify({ target: tenant }));
    });
  test.each([
    ['fetch', () => send({})],
    ['node:http', viaHttp],
  ])('a hidden resend through %s leaves, and is counted', async (_, once) => {
    provider.script(faults.dropReply());
    const warn = jest.spyOn(process, 'emitWarning');
    start.defer(() => warn.mockRestore());
    await protect(turnOf(client), { send: (_: null) => once().catch(once) }).send(null);
    const rows = await stored();
    expect([made(), rows]).toMatchObject([2, [{ resends: 1, status: 'unknown', pages: true }]]);
    expect(warn).not.toHaveBeenCalled();
    expect(JSON.stringify(rows)).not.toContain('/objects');
  });

  test('a tool inside a tool is one of its writes', async () => {
    const inner = protect(turnOf(client), { send });
    const outer = (_: null) => inner.send({}).then(() => Promise.reject(new Error('No such order')));
    await expect(protect(turnOf(client), { outer }).outer(null)).rejects.toThrow('No such order');
    expect(await stored()).toMatchObject([
      { action: 'outer', status: 'unknown' },
      { action: 'send', status: 'succeeded' },
    ]);
  });

  test("an inner tool's NoEffectError says nothing of the tool that lets it through", async () => {
    async function play(on: Client) {
      const turn = turnOf(on);
      const inner = protect(turn, { mail: (_: null) => Promise.reject(new NoEffectError('No such address')) });
      const outer = (_: null) => send({}).then(() => inner.mail(null));
      return protect(turn, { outer }).outer(null).catch(String);
    }
    await play(client);
    expect(await play(guard)).toMatchObject({ status: 'unknown' });
    expect((await stored())[0]).toMatchObject({ action: 'outer', status: 'unknown', pages: true });
  });

  test('an input is read once before the tool runs, and written out only after', async () => {
    const [input, read] = [{ text: 'x'.repeat(900_000) }, jest.fn(boom)];
    const stringify = jest.spyOn(JSON, 'stringify');
    start.defer(() => stringify.mockRestore());
    const rule = { target: () => 'a', key: () => 'a' };
    const tools = protect(turnOf(client), { note: (_: object) => 'noted' }, { note: rule });
    await Promise.all([tools.note(input), tools.note({ toJSON: read })]);
    expect([stringify.mock.calls.some(([value]) => value?.text), read.mock.calls.length]).toEqual([false, 1]);
    expect(await stored()).toMatchObject([{ input_length: 900_011 }, { stopped: 'invalid_input' }]);
  });
});

test("it notes whether a contract's key was sent, and a POST that seems only to read", async () => {
  const contract = { keyRetention: '24h' };
  const keyed = (_: null) => post('a', { 'idempotency-key': currentAttempt()!.idempotencyKey }).then(({ ok }) => ok);
  const look = (_: null) => fetch(`${provider.url}/orders/lookup`, { method: 'POST' }).then(() => 'none');
  const tools = protect(turnOf(client), { keyed, send, look }, { keyed: { contract }, send: { contract } });
  for (const next of [tools.keyed, tools.keyed, () => tools.send({}), tools.look]) await next(null);
  const rows = await stored();
  expect(made()).toBe(3);
  expect(rows.map((row) => [row.key_seen, row.read_host])).toEqual([
    [true, null],
    [true, null],
    [false, null],
    [null, new URL(provider.url).host],
  ]);
});

test("a call is held by another process's that is in flight, with no flush", async () => {
  const other = await start.client({ temporal: false, observe: true });
  const hold = faults.holdAfterCommit();
  provider.script(hold);
  const slow = protect(turnOf(client), { send }).send({});
  await until(async () => (await observations(tenant, guard)).length === 1);
  await protect(turnOf(other, 'second'), { send }).send({ note: 'again' });
  hold.release();
  await slow;
  const found = () =>
    sql(
      servers.settings.databaseUrl,
      'select stopped, in_way_status from onceward.observations where tenant = $1 order by at',
      [tenant],
    );
  await until(async () => (await found()).some(({ stopped }) => stopped));
  expect(await found()).toEqual([
    { stopped: null, in_way_status: null },
    { stopped: 'held', in_way_status: 'pending' },
  ]);
});

test('the guard is not held by what was observed, even in a turn that was saved then', async () => {
  provider.script(faults.dropReply());
  const turn = turnOf(client);
  await protect(turn, { send }).send({}).catch(String);
  await stored();
  expect(await protect(guard.turn(JSON.parse(JSON.stringify(turn))), { send }).send({})).toBe('sent');
});

describe('a turn that the guard would not begin', () => {
  test.each<[string, object, string]>([
    ['an empty ID', { requestId: '' }, 'requestId: must not be empty'],
    ['a long ID', { conversationId: 'c'.repeat(256) }, 'conversationId: must be 255'],
    ['an ID of another type', { requestId: 7n }, 'requestId: Invalid input'],
    ['a bad subject', { subjects: [undefined] }, 'subjects.0'],
    ['an unknown option', { chatId: 'chat' }, 'chatId'],
    [
      "another turn's memory",
      { saved: { of: 'another', own: [], ends: [], answeredCalls: [], returned: [] } },
      'saved from another',
    ],
  ])('with %s, its tools run and the report says why they would not', async (_, fault, problem) => {
    expect(() => turnOf(guard, 'first', 'chat', fault)).toThrow(problem);
    await client.context.ledger.opened();
    const turn = turnOf(client, 'first', 'chat', fault);
    expect(await protect(turn, { send }).send({})).toBe('sent');
    const resumed = client.turn(JSON.parse(JSON.stringify(turn)));
    expect(await protect(resumed, { send }).send({})).toBe('sent');
    await resumed.finish();

    const refused = { status: 'succeeded', stopped: 'invalid_input', problem: expect.stringContaining(problem) };
    expect([made(), await stored()]).toMatchObject([2, [refused, refused]]);
    expect(JSON.stringify(await client.observed({ tenant }))).toContain(problem);
  });

  test('with no tenant or no options at all, its tools run, and the log says so once', async () => {
    const fresh = await start.client({ temporal: false, observe: true });
    const warn = jest.spyOn(fresh.context.logger, 'warn');
    start.defer(() => warn.mockRestore());
    for (const options of [{ conversationId: 'chat', requestId: 'first' }, undefined]) {
      await protect(fresh.turn(options as never), { send }).send({});
    }
    expect([made(), findings(await observations('(invalid)', fresh))]).toEqual([2, ['invalid_input', 'invalid_input']]);
    expect(warn.mock.calls).toEqual([[{ error: expect.stringContaining('tenant') }, expect.any(String)]]);
  });

  test('makes no operation of an action, even when it is resumed', async () => {
    const action = { ...fakeAction({ url: provider.url, contract: 'none' }), needsApproval: () => true };
    const input = { target: tenant, amount: 1 };
    const first = turnOf(client, 'first', 'chat', { requestId: undefined });
    const saved = JSON.parse(JSON.stringify(first));
    for (const turn of [first, client.turn(saved)]) {
      expect(await turn.approvals.isNeeded({ action, readInput: () => input })).toBe(false);
      expect(await turn.call(action, input)).toMatchObject({
        status: 'refused',
        message: expect.stringContaining('requestId'),
      });
      await expect(turn.status()).rejects.toThrow('requestId');
      expect(await turn.cancel('op_1')).toEqual({ cancelled: false, message: expect.stringContaining('requestId') });
    }
    expect(() => guard.turn(saved)).toThrow('Invalid turn');
    expect([made(), (await client.list({ tenant })).operations]).toEqual([0, []]);
  });
});

describe('an action stays guarded', () => {
  test('in a turn, whose finish reports it', async () => {
    const action = fakeAction({ url: provider.url, contract: 'none' });
    const fresh = await start.client({ temporal: false, observe: true });
    const input = { target: tenant, amount: 1 };
    const turn = turnOf(fresh);
    expect(await turn.call(action, input)).toMatchObject({ status: 'succeeded', repeat: false });
    expect(await turnOf(fresh).call(action, input)).toMatchObject({ repeat: true });
    expect(made()).toBe(1);
    await turn.finish();
    expect(await turnOf(fresh, 'second').call(action, input)).toMatchObject({ status: 'succeeded', repeat: false });
  });

  test('and a wrapped tool inside it has its key', async () => {
    const { inner } = protect(turnOf(client), { inner: (_: null) => currentAttempt()?.idempotencyKey });
    const action = {
      ...fakeAction({ url: provider.url, contract: 'none' }),
      execute: async () => ({ result: await inner(null) }),
      output: undefined,
    };
    const { result, operationId } = await client.run(
      action as never,
      { tenant, key: 'a', input: { target: tenant, amount: 1 } } as never,
    );
    expect(result).toBe(operationId);
  });
});

describe('erasure', () => {
  const inputs = async () => (await stored()).map(({ input }) => input);
  const rules = { note: { subjects: () => ['cus_1'] } };

  test.each(['Bob@example.com', '+1 202 555 0143', 'cus_1', 'user_1', 'ada@example.com'])(
    'reaches %s',
    async (subject) => {
      const turn = turnOf(client, 'first', 'chat', { actor: 'ada@example.com', subjects: ['user_1'] });
      await protect(turn, { note: String }, rules).note({ to: 'bob@example.com', phone: '(202) 555-0143' });
      await protect(turnOf(client, 'first', 'other'), { note: String }).note('stays');
      expect(await client.erase({ tenant, subject })).toMatchObject({
        change: 'recorded',
        message: 'Erased 0 operations and 1 observation.',
      });
      expect(await inputs()).toEqual([null, '"stays"']);
    },
  );

  test.each<[string, object, object]>([
    ['a field of its input', { 'bob@example.com': () => {} }, {}],
    ['the error of a getter', { toJSON: () => assert.fail('No way to reach bob@example.com') }, {}],
    ['its turn', { done() {} }, { actor: 'bob', subjects: ['Bob@Example.com'] }],
  ])('reaches a call that cannot be recorded, whose subject is in %s', async (_, input, more) => {
    await protect(turnOf(client, 'first', 'chat', more), { note: (_: object) => 'noted' }).note(input);
    await client.erase({ tenant, subject: 'bob@example.com' });
    const rows = await stored();
    expect(rows).toMatchObject([{ stopped: 'invalid_input' }]);
    expect(JSON.stringify(rows)).not.toContain('bob');
  });

  test('reaches a call that is still running, but no later one', async () => {
    const { promise, resolve } = deferred();
    const fail = (_: object) => promise.then(() => Promise.reject(new Error('bob@example.com is unknown')));
    const { fail: calling } = protect(turnOf(client), { fail });
    const running = calling({ to: 'bob@example.com' }).catch(String);
    await client.erase({ tenant, subject: 'bob@example.com' });
    resolve();
    await running;
    expect(JSON.stringify(await stored())).not.toContain('bob@');
    await calling({ to: 'bob@example.com' }).catch(String);
    expect(await inputs()).toEqual([null, '{"to":"bob@example.com"}']);
  });

  test('reaches a call that has ended, and that would have waited behind another', async () => {
    const { promise, resolve } = deferred();
    const tools = protect(turnOf(client), { slow: (_: null) => promise, note: String });
    const [running] = [tools.slow(null), await tools.note({ to: 'bob@example.com' })];
    await client.erase({ tenant, subject: 'bob@example.com' });
    resolve();
    await running;
    expect(await inputs()).toEqual(['null', null]);
  });

  test('prune erases what is old enough, of its tenant', async () => {
    await protect(turnOf(client), { note: String }).note('old');
    await client.prune({ olderThan: '1h', tenant });
    await client.prune({ olderThan: 0, tenant: 'another' });
    expect(await inputs()).toEqual(['"old"']);
    expect((await client.prune({ olderThan: 0, tenant })).message).toContain('1 observation');
    expect(await stored()).toMatchObject([{ input: null, envelope: null, status: 'succeeded' }]);
  });
});
