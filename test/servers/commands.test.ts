// Every command through the client, HTTP and the CLI. Operations run inline, with no workflow, which is quick.
import { randomUUID } from 'node:crypto';
import { Command } from 'commander';
import { createClient, type Client } from 'onceward';
import type { Answer } from '../../src/commands/answer';
import type { OperationCommand } from '../../src/domain/operation/allowed';
import { NO_WORKER } from '../../src/domain/operation/causes';
import { fakeAction, faults, startFakeProvider, type FakeProvider } from 'onceward/testing';
import type { FakeActionOptions } from '../../src/testing/fake-action';
import { addOperate } from '../../src/cli/operate';
import { COMMANDS } from '../../src/commands';
import { hyphenated } from '../../src/commands/command';
import { eventTypes, ref, request, silent, sql, tenant } from '../support/core';
import { operate } from '../support/operate';
import { useServers } from '../support/servers';
import { caller, startService } from '../support/service';

const servers = useServers();
const by = 'ada';
const reason = 'checked';

let provider: FakeProvider;
let client: Client;
let service: Awaited<ReturnType<typeof startService>>;
let operator: Awaited<ReturnType<typeof service.as>>;

const actionWith = (options: Partial<FakeActionOptions> = {}) =>
  fakeAction({ url: provider.url, contract: { keyRetention: 'none', settleTime: 0 }, ...options });

const connect = (more = {}) =>
  createClient({ ...servers.settings, logger: silent, inline: true, temporal: false, ...more });

beforeAll(async () => {
  provider = await startFakeProvider();
  client = await connect();
  service = await startService(client, []);
  operator = await service.as('operator', by);
});

afterAll(async () => {
  await service.stop();
  await Promise.all([client.close(), provider.stop()]);
});

async function make(options: Partial<FakeActionOptions> = {}, owner = tenant) {
  const { operationId } = await client.run(actionWith(options), { ...request(), tenant: owner });
  return { tenant: owner, operationId };
}

const succeeded = () => make();
const awaiting = (owner = tenant) => make({ needsApproval: () => true }, owner);
const failed = () => (provider.script(faults.status(400)), make());
const unknown = (owner = tenant) => (provider.script(faults.dropReply()), make({}, owner));

async function flagged() {
  const operation = await succeeded();
  await client.confirm({ ...operation, objectId: randomUUID(), source: 'webhook' });
  return operation;
}

/** The provider has it, under an object ID of its own. */
const processing = (objectId: string = randomUUID(), owner = tenant) =>
  make({ execute: async () => ({ objectId, processing: true }) }, owner);

function recheckable() {
  provider.script(faults.dropReply());
  return make({ contract: { keyRetention: '24h' }, retry: { maxAttempts: 1 } });
}

const onceward = (...args: string[]) => operate(servers.env, args);

type Fields = Record<string, string | number> & { operationId: string };
type Said = Partial<Answer> & { refused?: true };

const shapeOf = (name: string) => COMMANDS.find((verb) => verb.name === name)!.schema.shape;

const SAMPLE = { attempt: 1, decision: 'executed', reason, objectId: 'obj_1', flagNumber: 1 };

/** A body that the command takes. */
const sampleFor = (name: string) =>
  Object.fromEntries(Object.entries(SAMPLE).filter(([field]) => field in shapeOf(name)));

/** Each gives a command as `ada`, and returns the answer, or the message of a refusal. */
const WAYS: Record<string, (name: string, fields: Fields) => Promise<Said>> = {
  client(name, fields) {
    const author = 'source' in shapeOf(name) ? { source: by } : { by };
    return client[name as 'approve']({ ...author, ...fields } as never).catch(({ message }) => ({
      message,
      refused: true,
    }));
  },
  async HTTP(name, { operationId, ...body }) {
    const answer = await operator.post(`/v1/operations/${operationId}/${hyphenated(name)}`, body);
    return answer.status === 200 ? answer.body : { message: answer.body.detail, refused: true };
  },
  async CLI(name, { operationId, tenant: _, ...fields }) {
    const options = Object.entries({ ...fields, ...(shapeOf(name).by && { by }) });
    const flags = options.flatMap(([field, value]) => [`--${hyphenated(field)}`, String(value)]);
    const { code, stdout, stderr } = await onceward(hyphenated(name), operationId, ...flags, '--json');
    if (stdout === '') return { message: stderr.replace('onceward: ', '').trim(), refused: true };
    const answer = JSON.parse(stdout);
    expect(code).toBe(answer.attention ? 5 : 0);
    return answer;
  },
};

describe.each(Object.entries(WAYS))('through the %s', (_way, give) => {
  test.each([
    ['approve', awaiting, {}],
    ['deny', awaiting, {}],
    ['cancel', awaiting, {}],
    ['retry', failed, {}],
    ['reconcile', unknown, { attempt: 1, decision: 'abandon', reason }],
    ['confirm', unknown, { objectId: 'obj_late' }],
    ['confirm', () => processing(), {}],
    ['reportFailure', () => processing(), { reason }],
    ['reportObject', unknown, { objectId: 'obj_found', reason }],
    ['clearFlag', flagged, { flagNumber: 1, reason }],
  ])('%s twice is a success twice, and is recorded once', async (name, setUp, fields) => {
    const operation = await setUp();
    expect(await give(name, { ...operation, ...fields })).toMatchObject({ change: 'recorded', attention: false });
    const events = await client.events(operation);
    expect(await give(name, { ...operation, ...fields })).toMatchObject({ change: 'repeated', attention: false });
    expect(await client.events(operation)).toEqual(events);
  });

  test('a command that comes too late says that nothing was recorded, and what is true', async () => {
    const [sent, denied, approved] = [await succeeded(), await awaiting(), await awaiting()];
    await client.deny({ ...denied, by: 'grace' });
    await client.approve({ ...approved, by: 'grace' });
    const histories = () => Promise.all([sent, denied, approved].map((operation) => client.events(operation)));
    const before = await histories();

    expect(await give('cancel', sent)).toMatchObject({
      change: 'none',
      message: 'Nothing was recorded. It is too late to cancel. It happened.',
      attention: true,
    });
    expect(await give('approve', sent)).toMatchObject({
      change: 'none',
      message: 'Nothing was recorded. It was not awaiting approval. It happened.',
    });
    expect(await give('approve', approved)).toMatchObject({
      change: 'none',
      message: `Nothing was recorded. The approval by grace came first. It has not been sent yet. ${NO_WORKER}`,
    });
    const refusal = (truth: string) => ({
      refused: true,
      message: expect.stringMatching(RegExp(`^Nothing was recorded\\. .* ${truth}$`)),
    });
    expect(await give('approve', denied)).toEqual(refusal('It was denied, and did not happen.'));
    expect(await give('deny', approved)).toEqual(refusal(`It has not been sent yet. ${NO_WORKER}`));
    expect(await give('deny', sent)).toEqual(refusal('It happened.'));
    expect(await give('recheck', sent)).toEqual(refusal('It happened.'));
    expect(await histories()).toEqual(before);
  });

  test('a late failure overturns a success, and a confirmation does not bring it back', async () => {
    const operation = await succeeded();
    expect(await give('reportFailure', { ...operation, reason })).toMatchObject({
      status: 'failed',
      message: expect.stringContaining('overturns the success'),
    });
    expect(await give('confirm', operation)).toMatchObject({ status: 'failed', change: 'none', attention: true });
  });

  test.each([
    ['confirm', {}],
    ['reportFailure', { reason }],
  ] as const)("%s after someone else's does not pass for a repeat", async (name, fields) => {
    const operation = await processing();
    await client[name as 'confirm']({ ...operation, ...fields, source: 'webhook' });
    expect(await give(name, { ...operation, ...fields })).toMatchObject({ change: 'none', attention: false });
  });

  test.each([
    ['reportFailure', () => processing(), 'confirm', { reason }],
    ['confirm', () => processing(), 'reportFailure', {}],
    ['reconcile', unknown, 'cancel', { attempt: 1, decision: 'abandon', reason }],
    ['cancel', awaiting, 'approve', {}],
    ['clearFlag', flagged, 'reportObject', { flagNumber: 1, reason }],
  ])(
    "%s records nothing if it names the state from before a colleague's command",
    async (name, setUp, first, fields) => {
      const operation = await setUp();
      const { basis } = await client.explain(operation);
      const { objectId } = await client.get(operation);
      await client[first as 'reportFailure']({ ...operation, by: 'grace', source: 'grace', reason, objectId });
      const events = await client.events(operation);

      const refusal = {
        refused: true,
        message: expect.stringMatching(/^Nothing was recorded. It has changed since you looked. grace/),
      };
      expect(await give(name, { ...operation, ...fields, basedOn: basis })).toEqual(refusal);
      expect(await client.events(operation)).toEqual(events);
      const basedOn = (await client.explain(operation)).basis;
      expect(await give(name, { ...operation, ...fields, basedOn })).toMatchObject({ change: 'recorded' });
    },
  );

  test("a retry names its state too, and waits for approval if the failure overturned a colleague's report", async () => {
    const operation = await processing();
    const { basis } = await client.explain(operation);
    await client.confirm({ ...operation, source: 'grace', by: 'grace' });
    await give('reportFailure', { ...operation, reason });
    expect(await give('retry', { ...operation, basedOn: basis })).toMatchObject({ refused: true });
    expect(await give('retry', operation)).toMatchObject({ status: 'awaiting_approval' });
  });

  test("an object ID that is another operation's is recorded with a warning", async () => {
    const objectId = randomUUID();
    const [owner, lost] = [await processing(objectId), await unknown()];
    const { message } = await give('reportObject', { ...lost, objectId, reason });
    expect(message).toContain(`Check the object ID: ${owner.operationId}`);
  });

  test('what the provider is processing cannot be cancelled', async () => {
    const operation = await processing();
    expect(await give('cancel', operation)).toEqual({
      refused: true,
      message: expect.stringMatching(/^Nothing was recorded\. It is too late/),
    });
    expect(await give('recheck', operation)).toMatchObject({ change: 'none' });
  });

  test('a stale page clears no flag, and whoever loses a race can still report their object', async () => {
    const operation = await unknown();
    await client.reconcile({ ...operation, attempt: 1, decision: 'executed', objectId: 'one', by: 'grace', reason });
    expect(await give('reportObject', { ...operation, objectId: 'two', reason })).toMatchObject({
      flag: 'second_object',
      attention: true,
    });
    const { flagNumber = 0 } = await client.explain(operation);
    await client.confirm({ ...operation, objectId: 'three', source: 'webhook' });

    const stale = { ...operation, reason };
    expect(await give('reconcile', { ...stale, attempt: 1, decision: 'executed' })).toMatchObject({ refused: true });
    expect(await give('clearFlag', { ...stale, flagNumber })).toMatchObject({ refused: true });
    expect(await client.get(operation)).toMatchObject({ flag: 'second_object' });
    expect(await give('clearFlag', { ...stale, flagNumber: flagNumber + 1 })).toMatchObject({ needsOperator: false });
  });

  test('a cancellation in doubt does not pass for one in time', async () => {
    expect(await give('cancel', await unknown())).toMatchObject({
      change: 'recorded',
      message: expect.stringMatching(/not cancelled.*may have happened/),
      attention: true,
    });
  });

  test('recheck is recorded only where something can be checked', async () => {
    const [hopeless, hopeful] = [await unknown(), await recheckable()];
    expect(await give('recheck', hopeless)).toMatchObject({
      change: 'none',
      message: expect.stringMatching(/^Nothing was recorded\. .*needs a decision/),
      needDecision: 1,
    });
    expect(await eventTypes(client, hopeless)).not.toContain('recheck_requested');
    expect(await give('recheck', hopeful)).toMatchObject({ change: 'recorded', rechecked: 1 });
    await client.confirm({ ...hopeful, objectId: randomUUID(), source: 'webhook' });
    expect(await give('recheck', hopeful)).toMatchObject({ change: 'repeated' });
  });

  test('markReported lifts the hold of a success that the user has been told of', async () => {
    const [conversationId, input] = [randomUUID(), { target: randomUUID(), amount: 1 }];
    const ask = () => client.turn({ tenant, conversationId, requestId: randomUUID() }).call(actionWith(), input);
    const first = ref((await ask()) as { operationId: string });
    expect(await give('markReported', { ...first, status: 'unknown' })).toMatchObject({ change: 'none' });
    expect(await ask()).toMatchObject({ reason: 'held' });
    expect(await give('markReported', first)).toMatchObject({ change: 'recorded', reported: true });
    expect(await give('markReported', first)).toMatchObject({ change: 'repeated', reported: true });
    expect(await ask()).toMatchObject({ status: 'succeeded', repeat: false });
    expect(provider.count({ target: input.target })).toBe(2);
  });
});

test('every command is in the client and the CLI, and all but prune and unsubscribe have a route', async () => {
  const program = new Command();
  addOperate(program);
  const { paths } = (await caller(service.url).get('/openapi.json')).body;
  const routesOf = (name: string) => [`/v1/${name}`, `/v1/operations/{id}/${name}`].filter((path) => paths[path]?.post);

  for (const { name } of COMMANDS) {
    expect(client).toHaveProperty(name, expect.any(Function));
    expect(program.commands.map((command) => command.name())).toContain(hyphenated(name));
  }
  const names = COMMANDS.map(({ name }) => hyphenated(name));
  expect(names.filter((name) => routesOf(name).length === 0)).toEqual(['prune', 'unsubscribe']);
  expect(routesOf('approve')).toEqual(['/v1/operations/{id}/approve']);
  expect(routesOf('recheck')).toHaveLength(2);
  expect((await operator.post('/v1/prune', { olderThan: '1d' })).status).toBe(404);
});

test.each<[string, () => Promise<{ tenant: string; operationId: string }>, OperationCommand[]]>([
  ['awaiting approval', awaiting, ['approve', 'deny', 'cancel']],
  ['succeeded', succeeded, []],
  ['flagged', flagged, ['clearFlag']],
  ['processing', () => processing(), ['reconcile']],
  ['failed', failed, ['retry']],
  ['unknown with nothing to check', unknown, ['cancel', 'reconcile']],
  ['unknown under a live key', recheckable, ['cancel', 'recheck', 'reconcile']],
  ['failed and retried', () => failed().then(async (first) => (await client.retry(first), first)), ['cancel']],
])('what explain allows when %s is just what a command would record', async (_state, setUp, expected) => {
  const { allowed, refused } = await client.explain(await setUp());
  for (const name of ['approve', 'deny', 'cancel', 'recheck', 'retry', 'reconcile', 'clearFlag'] as const) {
    const decision = sampleFor(name);
    const { change } = await WAYS.HTTP!(name, { ...(await setUp()), ...decision });
    const isExpected = expected.includes(name);
    expect([name, allowed.includes(name), change === 'recorded']).toEqual([name, isExpected, isExpected]);
    expect(refused[name]).toEqual(isExpected ? undefined : expect.stringMatching(/^[A-Z].*\.$/));
  }
});

test.each([false, true])(
  'a retry that waits is not sent once its original is reported as done (approved: %p)',
  async (approved) => {
    const made: string[] = [];
    const execute = async () => ({ objectId: `${made.push('payout')}-${randomUUID()}`, processing: true });
    const action = actionWith({ execute, needsApproval: () => approved });
    const original = ref(await client.run(action, request()));
    const send = async (operation: typeof original) => (await client.approve({ ...operation, by }), operation);
    await client.wait(await send(original), action);
    await client.reportFailure({ ...original, source: 'webhook', reason });
    const retry = await send(ref(await client.retry(original)));

    await client.reportObject({ ...original, by, reason });
    expect(await client.wait(retry, action)).toMatchObject({ status: 'failed', error: { code: 'superseded' } });
    expect(made).toHaveLength(1);

    const deliberate = await client.retry(retry);
    expect(deliberate.status).toBe('awaiting_approval');
    expect(await client.wait(await send(ref(deliberate)), action)).toMatchObject({ status: 'processing' });
  },
);

test("wait runs an operation inline only with that operation's own action", async () => {
  const call = request();
  const operation = ref(await client.submit(actionWith(), { tenant, key: call.key, input: call.input }));
  await expect(client.wait(operation, actionWith({ name: 'another' }))).rejects.toThrow('not another');
  expect(await client.wait(operation, actionWith())).toMatchObject({ status: 'succeeded' });
  expect(provider.count({ target: call.input.target })).toBe(1);
});

test('bad input is refused in plain words', async () => {
  const operation = await unknown();
  await expect(client.reconcile({ ...operation, by, attempt: NaN, reason: ' ' } as never)).rejects.toMatchObject({
    code: 'invalid_input',
    message:
      'Nothing was recorded. The attempt must be a number. The decision is missing. The reason must not be empty.',
  });
  await expect(client.recheck({ operationId: operation.operationId, by })).rejects.toThrow('The tenant is missing.');
});

describe('a webhook that knows only the object', () => {
  test("reaches its own tenant's operation over HTTP, which is 202 until then", async () => {
    const objectId = randomUUID();
    const later = actionWith({ execute: async () => ({ objectId, processing: true }) });
    const { url, stop } = await startService(client, [later]);
    const run = () =>
      caller(url, operator.token).post(
        '/v1/operations',
        { action: later.name, input: { target: objectId } },
        { 'idempotency-key': objectId, prefer: 'wait=30' },
      );
    const foreign = await processing(objectId, 'globex');
    const answers = [await run(), await operator.post('/v1/confirm', { objectId, source: 'stripe' }), await run()];
    await stop();

    expect(answers).toMatchObject([
      { status: 202, body: { status: 'processing', effect: 'possible', processingSince: expect.any(Number) } },
      { status: 200, body: { status: 'succeeded', change: 'recorded' } },
      { status: 200, body: { status: 'succeeded', repeat: true } },
    ]);
    expect(await client.get(foreign)).toMatchObject({ status: 'processing' });
  });

  test('is told when no operation has the object yet', async () => {
    const objectId = randomUUID();
    const kept = { kept: true, objectId, attention: true };
    expect(await client.confirm({ tenant, objectId, source: 'webhook' })).toMatchObject(kept);
    expect((await operator.post('/v1/report-failure', { objectId, reason })).body).toMatchObject(kept);
    expect(await onceward('confirm', '--tenant', tenant, '--object-id', objectId)).toMatchObject({
      code: 5,
      stdout: expect.stringContaining('No operation has this object yet'),
    });
    expect(await onceward('confirm', '--object-id', objectId)).toMatchObject({ code: 2 });
  });

  test('can be played by an operator on the command line', async () => {
    const objectId = randomUUID();
    const { operationId } = await processing(objectId);
    expect((await onceward('show', objectId)).stdout).toMatch(/Status +processing: the provider has it/);
    const reported = await onceward(
      'report-failure',
      '--tenant',
      tenant,
      '--object-id',
      objectId,
      '--reason',
      'Expired',
    );
    expect(reported).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(`^The failure is recorded[^]*${operationId}`),
    });
  });
});

describe('reads', () => {
  const owner = 'initech';
  let ids: string[];

  beforeAll(async () => {
    const call = () => ({ ...request('Ada@Example.com'), tenant: owner });
    const [sent, asked] = [
      await client.run(actionWith(), call()),
      await client.run(actionWith({ needsApproval: () => true }), call()),
    ];
    ids = [asked.operationId, sent.operationId];
    await client.run(actionWith({ needsApproval: () => true }), { ...call(), tenant: 'globex' });
  });

  test("over HTTP, search, filters, the inbox, the overview and related operations keep to the token's tenant", async () => {
    const reader = await service.as('operator', 'support', owner);
    const listed = async (query: string) => (await reader.get(`/v1/operations?${query}`)).body.operations;
    expect(await listed('search=+ada@example.com&since=1h&flagged=false')).toMatchObject(
      ids.map((operationId) => ({ operationId })),
    );
    expect([await listed('flagged=true'), await listed('until=2020-01-01')]).toEqual([[], []]);
    expect((await reader.get('/v1/operations?since=soon')).status).toBe(400);
    expect((await reader.get('/v1/inbox?need=approval&limit=5')).body).toMatchObject({
      total: 1,
      operations: [{ operationId: ids[0] }],
    });
    expect((await reader.get('/v1/overview')).body.week.total.operations).toBe(2);
    expect((await reader.get(`/v1/operations/${ids[0]}/related`)).body.target.operations).toMatchObject([
      { operationId: ids[1] },
    ]);

    for (const path of ['inbox', 'overview', 'pauses'])
      expect((await reader.get(`/v1/${path}?tenant=globex`)).status).toBe(403);
    expect((await operator.get(`/v1/operations/${ids[0]}/related`)).status).toBe(404);
  });

  test('the command line has them too, and only a read takes the start of an ID', async () => {
    const printed = async (...args: string[]) => (await onceward(...args, '--tenant', owner)).stdout;
    expect(await printed('list', 'ada@example.com', '--since', '1h')).toMatch(
      RegExp(`${ids[0]}.*Ada@Example.com\n${ids[1]}`),
    );
    expect(await printed('list', '--flagged')).toBe('No operation matches.\n');
    expect(await printed('inbox', '--need', 'Flag')).toMatch(/approval +create_object +1 [^]*None of them matches/);
    expect(await printed('overview')).toMatch(/Operations +2 +2/);

    const short = ids[0]!.slice(0, 11);
    expect(await printed('show', short)).toMatch(
      RegExp(`Others on its target:\n.*\n${ids[1]}[^]*onceward approve ${ids[0]}`),
    );
    expect(await printed('explain', short)).toMatch(/clear-flag +It has no flag/);
    expect(await onceward('approve', short)).toMatchObject({ code: 3 });
  });
});

describe('a batch', () => {
  test('gives each operation its own result, and one that fails stops no other', async () => {
    const [first, denied, foreign, last] = [
      await awaiting(),
      await awaiting(),
      await awaiting('globex'),
      await awaiting(),
    ];
    await client.deny({ ...denied, by: 'grace' });
    const operationIds = [first, denied, foreign, { operationId: 'op_none' }, last, first].map(
      (one) => one.operationId,
    );

    const { body } = await operator.post('/v1/batch', { command: 'approve', operationIds, reason });
    const absent = { change: 'none', error: 'not_found', message: 'Nothing was recorded. There is no such operation.' };
    expect(body).toMatchObject({
      change: 'recorded',
      message: 'Your approval is recorded for 2 operations. Nothing was recorded for 3 operations.',
      attention: true,
      results: [{ change: 'recorded' }, { change: 'none', error: 'conflict' }, absent, absent, { change: 'recorded' }],
    });
    expect((await client.events(last)).at(-1)).toMatchObject({ type: 'approved', by, details: { reason } });
    expect(await client.get(foreign)).toMatchObject({ status: 'awaiting_approval' });
  });

  test('on the command line it spans tenants, and prints a line for each', async () => {
    const ids = [await awaiting(), await awaiting('globex')].map(({ operationId }) => operationId);
    const { code, stdout } = await onceward('batch', 'Deny', ...ids);
    for (const id of ids) expect(stdout).toContain(`${id}  Your denial is recorded.`);
    expect(code).toBe(0);
    const rechecks = [await recheckable(), await unknown()].map(({ operationId }) => operationId);
    const mixed = await onceward('batch', 'recheck', ...rechecks, '--json');
    expect(JSON.parse(mixed.stdout).results).toMatchObject([{ change: 'recorded' }, { change: 'none' }]);
    expect(mixed.code).toBe(5);
  });

  test('takes no decisions and no more than 500, and does not guess what a silent ledger did', async () => {
    const { operationId } = await awaiting();
    const batch = { command: 'approve', by } as const;
    await expect(client.batch({ ...batch, command: 'reconcile' } as never)).rejects.toThrow(
      'one of approve, deny, recheck',
    );
    await expect(client.batch({ ...batch, operationIds: Array(501).fill(operationId) })).rejects.toThrow(
      '500 or fewer',
    );
    const closed = await connect();
    await closed.close();
    const { results } = await closed.batch({ ...batch, operationIds: [operationId] });
    expect(results).toMatchObject([{ change: 'unknown', error: 'unavailable' }]);
  });
});

describe("one tenant's token", () => {
  afterEach(() => sql(servers.settings.databaseUrl, 'delete from onceward.pauses'));

  test("reaches no other tenant's operation with any command, and an agent's gives only its three", async () => {
    const foreign = await unknown('globex');
    const before = await client.events(foreign);
    const agent = await service.as('agent', 'bot');
    const openToAgents: string[] = [];

    for (const { name } of COMMANDS.filter(({ schema }) => 'operationId' in schema.shape)) {
      const path = `/v1/operations/${foreign.operationId}/${hyphenated(name)}`;
      const body = sampleFor(name);
      expect([name, (await operator.post(path, body)).status]).toEqual([name, 404]);
      expect([name, (await operator.post(path, { ...body, tenant: 'globex' })).status]).toEqual([name, 403]);
      if ((await agent.post(path, body)).status !== 403) openToAgents.push(name);
    }
    expect(openToAgents).toEqual(['cancel', 'retry', 'markReported']);
    for (const name of ['pause', 'resume', 'recheck', 'erase', 'batch', 'confirm', 'report-failure']) {
      expect((await operator.post(`/v1/${name}`, { tenant: 'globex' })).status).toBe(403);
      expect((await agent.post(`/v1/${name}`)).status).toBe(403);
    }
    expect((await operator.post('/v1/recheck', { identifier: foreign.operationId })).body.matched).toBe(0);
    expect(await client.events(foreign)).toEqual(before);
  });

  test("erases its own tenant's subject, and not another's of the same name", async () => {
    const subjects = [randomUUID()];
    const own = ref(await client.run(actionWith(), { ...request(), subjects }));
    const { operationId } = await client.run(actionWith(), { ...request(), tenant: 'globex', subjects });
    expect((await operator.post('/v1/erase', { subject: subjects[0] })).body).toMatchObject({ erased: 1 });
    expect(await client.get({ tenant: 'globex', operationId })).toMatchObject({ erased: false });
    expect((await operator.post(`/v1/operations/${own.operationId}/erase`)).body.change).toBe('repeated');
  });

  test('neither sets nor lifts a pause of all tenants, and learns nothing of other tenants', async () => {
    await Promise.all([succeeded(), make({ name: 'only_globex' }, 'globex')]);
    const action = 'create_object';
    const everyone = await service.as('operator', 'sre', null);
    await everyone.post('/v1/pause', { action, tenant: 'globex' });
    await everyone.post('/v1/pause', { action });

    expect((await operator.post('/v1/pause', { action, tenant: null })).body).toMatchObject({ tenant, by });
    const answers = [
      await operator.post('/v1/resume', { action }),
      await operator.post('/v1/resume', { action }),
      await operator.post('/v1/pause', { action: 'misspelt' }),
      await operator.get('/v1/pauses'),
    ];
    expect(answers).toMatchObject([
      { body: { attention: true, message: expect.stringContaining('still paused for all tenants') } },
      { status: 404 },
      { status: 404 },
      { body: { pauses: [{ action, by: 'sre' }] } },
    ]);
    expect(JSON.stringify(answers)).not.toContain('globex');
    expect((await client.pauses()).map((pause) => pause.tenant)).toEqual([undefined, 'globex']);
  });

  test("cannot tell from a pause whether another tenant uses the action's name", async () => {
    await Promise.all([succeeded(), make({ name: 'secret_merger' }, 'globex')]);
    const pause = async (action: string) => {
      const { status, body } = await operator.post('/v1/pause', { action });
      return [status, body.detail?.replace(action, 'NAME')];
    };
    expect(await pause('secret_merger')).toEqual(await pause('used_by_nobody'));
  });

  test('may resume the pause that it saw twice, and cannot lift a later one with it', async () => {
    await succeeded();
    const action = 'create_object';
    const { since } = (await operator.post('/v1/pause', { action })).body;
    expect((await operator.post('/v1/pause', { action })).body).toMatchObject({ change: 'repeated', since });
    const resume = () => operator.post('/v1/resume', { action, since });
    expect([await resume(), await resume()]).toMatchObject([
      { body: { change: 'recorded' } },
      { body: { change: 'repeated' } },
    ]);
    await client.pause({ action, tenant, by: 'grace' });
    expect(await resume()).toMatchObject({ status: 409, body: { detail: expect.stringContaining('grace') } });
    expect(await client.pauses()).toHaveLength(1);
  });
});

describe('the command line', () => {
  test('refuses a result with a number that would be rounded', async () => {
    const operation = await unknown();
    const result = ['--object-id', 'obj_1', '--result', '{"messageId":1234567890123456789}'];
    const decision = ['--attempt', '1', '--decision', 'executed', '--reason', reason];
    for (const args of [['confirm'], ['reconcile', ...decision]]) {
      const refused = await onceward(...args, operation.operationId, ...result);
      expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/"messageId" is beyond 2\^53/) });
    }
    expect(await client.get(operation)).toMatchObject({ status: 'unknown' });
  });

  test('spells out what cannot be seen in a payload that awaits approval', async () => {
    const call = request('a\u034f\u2028\u3164\ufe0f\u202eb');
    const { operationId } = await client.run(actionWith({ needsApproval: () => true }), call);
    expect((await onceward('show', operationId)).stdout).toMatch(/Payload .*a\\u034f\\u2028\\u3164\\ufe0f\\u202eb/);
  });
});

test.each<[string, FakeActionOptions['link'], unknown]>([
  [
    'text',
    ({ target }, { objectId }) => `https://pay.test/${target}/${objectId && 'made'}`,
    { url: 'https://pay.test/t/made' },
  ],
  ['a provider', () => ({ url: 'http://pay.test/', provider: 'Pay' }), { url: 'http://pay.test/', provider: 'Pay' }],
  ['a script', () => ' JavaScript:alert(1)', undefined],
  ['no URL', () => '/refunds', undefined],
  ['a throw', () => JSON.parse('{'), undefined],
])("an action's link that gives %s", async (_name, link, expected) => {
  const action = actionWith({ link });
  const reader = await connect({ actions: [action] });
  const operation = ref(await client.run(action, request('t')));
  const links = [(await reader.get(operation)).link, (await client.get(operation)).link];
  await client.erase(operation);
  links.push((await reader.get(operation)).link);
  await reader.close();
  expect(links).toEqual([expected, undefined, undefined]);
});

test('a retry does not swap a withdrawn prerequisite for the call that took its key', async () => {
  const gate = actionWith({ key: ({ target }) => target, needsApproval: () => true });
  const turn = client.turn({ tenant, conversationId: randomUUID(), requestId: 'message' });
  const target = randomUUID();
  const { operationId: withdrawn } = ref((await turn.call(gate, { target, amount: 90 })) as never);
  const call = { ...request(), after: [withdrawn] };
  await client.submit(actionWith(), call);
  await turn.cancel(withdrawn);
  const failed = await client.run(actionWith(), call);
  await turn.call(gate, { target, amount: 40 });

  const successor = await client.retry({ ...ref(failed), by });
  expect(await client.get(ref(successor))).toMatchObject({ after: [withdrawn] });
});
