// PostgreSQL alone. jest.release.config.js also runs the suites of hooks, approval, limits and erasure this way.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { createClient, protect, type Client, type Operation } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { createWorker } from 'onceward/worker';
import { freePort } from '../../src/local/ports';
import type { FakeActionOptions } from '../../src/testing/fake-action';
import type { WorkerOptions } from '../../src/workers/worker';
import { eventTypes, quickRetry, ref, request, tenant, until, useFixtures } from '../support/core';
import { ledgerWithClock } from '../support/ledger';
import { copies } from '../support/operating';
import { useServers } from '../support/servers';

const start = useFixtures(useServers());
const by = 'ada';
const HOUR = 3_600_000;

async function setUp(options: Partial<FakeActionOptions> = {}) {
  const ledger = await ledgerWithClock(start);
  const provider = await start.provider({ keyRetention: options.contract ? '24h' : 'none' });
  const action = fakeAction({ url: provider.url, contract: 'none', retry: quickRetry, ...options });
  const alone = { ...ledger.settings, temporal: false } as const;
  const idleWorker = async (more: Partial<WorkerOptions> = {}) => {
    const worker = await createWorker({ ...start.settings(), actions: [action], ...more, ...alone });
    start.defer(() => worker.shutdown());
    return worker;
  };
  const startWorker = async (more?: Partial<WorkerOptions>, beforeRun?: () => Promise<void>) => {
    const worker = await idleWorker(more);
    await beforeRun?.();
    void worker.run();
  };
  return { ...ledger, provider, action, alone, client: await start.client(alone), idleWorker, startWorker };
}

const turnOf = (client: Client) => client.turn({ tenant, conversationId: randomUUID(), requestId: randomUUID() });
const inInbox = async (client: Client) => (await client.inbox()).operations.map(({ operationId }) => operationId);
const reaches = (client: Client, outcome: { operationId?: string }, status: string) =>
  until(async () => (await client.get(ref(outcome))).status === status, 20_000);

const runScript = (script: string, env = {}) =>
  promisify(execFile)(process.execPath, ['--import', 'tsx', '-e', script], { env: { ...process.env, ...env } });

describe('hooks', () => {
  test.each([
    [{ temporal: false, onNeedsPerson() {} }, 'onNeedsPerson'],
    [{ temporal: false, actions: [], onSettled() {} }, 'onSettled'],
    [{ onSettled() {} }, 'onSettled'],
  ])('a client refuses one, and names createWorker: %j', async (options, hook) => {
    await expect(createClient({ ...start.settings(), ...(options as object) })).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringMatching(new RegExp(`${hook}.*createWorker`)),
    });
  });

  test("with Temporal, a worker's whole config still makes a client", async () => {
    const client = await start.client({ actions: [], onSettled() {} });
    expect(await client.pauses()).toEqual([]);
  });

  test("a worker with no actions pages for a wrapped tool's doubt", async () => {
    const { client, startWorker } = await setUp();
    const paged: Operation[] = [];
    await startWorker({ actions: undefined, onNeedsPerson: (operation) => paged.push(operation) });
    const tools = protect(turnOf(client), { refund: () => Promise.reject(new Error('socket hang up')) });
    const { operationId } = (await tools.refund(undefined as never)) as Operation;
    await until(() => paged.length > 0);
    expect(paged).toMatchObject([{ operationId, status: 'unknown' }]);
  });
});

describe('a Retry-After that outlasts the call', () => {
  const throttled = faults.status(429, { retryAfter: '3s' });

  test('is sent by a worker', async () => {
    const { provider, action, client, startWorker } = await setUp();
    await startWorker();
    provider.script(throttled);
    const answer = await turnOf(client).call(action, { target: 'a' }, { wait: '2s' });
    expect(answer).toMatchObject({ status: 'pending', message: expect.stringContaining('sent by itself') });
    await reaches(client, answer, 'succeeded');
    expect([provider.requests.length, provider.count()]).toEqual([2, 1]);
  });

  test('says what it waits for, to every way of asking, if no worker runs', async () => {
    const { provider, action, client } = await setUp();
    provider.script(faults.status(429, { retryAfter: '1h' }));
    const turn = turnOf(client);
    const first = await turn.call(action, { target: 'a' }, { wait: '1s' });
    const answers = [first, await turn.call(action, { target: 'a' }, { wait: 0 }), ...(await turn.status())];
    const outcomes = [await client.get(ref(first)), await client.run(action, { ...request(), wait: 100 })];
    for (const { message } of answers) expect(message).toMatch(/No worker is running, so it waits for one/);
    for (const { waiting } of outcomes) expect(waiting?.message).toMatch(/No running worker has its action/);
    expect(JSON.stringify([answers, outcomes])).not.toMatch(/by itself|will be tried/);
  });
});

describe('an approval with no wait', () => {
  test('is sent by a worker', async () => {
    const { provider, action, client, startWorker } = await setUp({ needsApproval: () => true });
    await startWorker();
    const asked = await client.run(action, request());
    expect((await client.approve({ ...ref(asked), by })).message).toBe('Your approval is recorded.');
    await reaches(client, asked, 'succeeded');
    expect(provider.requests).toHaveLength(1);
  });

  test('says what it waits for if no worker runs, and is sent when one does', async () => {
    const { provider, action, client, startWorker } = await setUp({ needsApproval: () => true });
    const asked = await turnOf(client).call(action, { target: 'a' });
    expect(asked.message).toMatch(/waits for a person, and then for a worker/);
    const approved = await client.approve({ ...ref(asked), by });
    expect(approved).toMatchObject({
      noWorker: true,
      message: expect.stringMatching(/not been sent.*No running worker/),
    });
    await startWorker();
    await reaches(client, asked, 'succeeded');
    expect(provider.requests).toHaveLength(1);
  });
});

describe('a recheck', () => {
  /** Doubt that has used up its one attempt, and that a resend under its key would settle. */
  async function exhausted() {
    const stage = await setUp({ contract: { keyRetention: '24h' }, retry: { ...quickRetry, maxAttempts: 1 } });
    const call = request();
    stage.provider.script(faults.dropReply());
    const doubt = await stage.client.run(stage.action, call);
    expect(await inInbox(stage.client)).toEqual([doubt.operationId]);
    return { ...stage, call, doubt };
  }

  test('is made by a worker', async () => {
    const { provider, client, doubt, startWorker } = await exhausted();
    await startWorker();
    await client.recheck({ ...ref(doubt), by });
    await reaches(client, doubt, 'succeeded');
    expect([provider.requests.length, provider.count()]).toEqual([2, 1]);
  });

  test.each(['a worker', 'a repeat'])('stays in the inbox with no worker, until %s makes it', async (who) => {
    const { provider, action, client, call, doubt, idleWorker } = await exhausted();
    expect((await client.recheck({ ...ref(doubt), by })).message).toMatch(/waits for a worker/);
    expect(await inInbox(client)).toEqual([doubt.operationId]);
    expect(provider.requests).toHaveLength(1);

    const worker = who === 'a worker' ? await idleWorker() : undefined;
    await until(async () => {
      await (worker ? worker.runOnce() : client.run(action, call));
      return (await inInbox(client)).length === 0;
    }, 10_000);
    expect(await client.get(ref(doubt))).toMatchObject({ status: 'succeeded' });
    expect([provider.requests.length, provider.count()]).toEqual([2, 1]);
  });

  test('that a person has since overtaken sends nothing', async () => {
    const { provider, client, doubt, idleWorker, moveClock } = await exhausted();
    await client.recheck({ ...ref(doubt), by });
    await client.cancel({ ...ref(doubt), by });
    await moveClock(HOUR);
    await (await idleWorker()).runOnce();
    expect(await client.get(ref(doubt))).toMatchObject({ status: 'unknown', needsOperator: true });
    expect(provider.requests).toHaveLength(1);
  });

  test('a decision whose last lookup nobody can make stays in the inbox too', async () => {
    const { provider, action, client, moveClock, idleWorker } = await setUp({ lookup: true });
    provider.script(faults.loseRequest());
    const doubt = await client.run(action, request());
    await moveClock(HOUR);
    const decided = await client.reconcile({
      ...ref(doubt),
      attempt: 1,
      decision: 'not_executed',
      by,
      reason: 'Looked',
    });
    expect(decided.message).toMatch(/stays in the inbox.*No running worker/);
    expect(await inInbox(client)).toEqual([doubt.operationId]);
    await (await idleWorker()).runOnce();
    expect(await client.get(ref(doubt))).toMatchObject({ status: 'failed', error: { code: 'not_executed' } });
  });

  test("operations that stand still, however many, do not keep a dead caller's doubt from the inbox", async () => {
    const { provider, action, client, query, moveClock } = await setUp({ timeout: '20s' });
    provider.script(faults.status(429));
    const standing = await client.run(action, { ...request(), wait: 1 });
    await until(async () => (await eventTypes(client, standing)).includes('attempt_rejected'));
    await query(`${copies(standing.operationId, 300)};
      insert into onceward.events select o.id, e.seq, e.at, e.fact from onceward.operations o, onceward.events e
      where e.operation_id = '${standing.operationId}' and o.id <> e.operation_id;
      update onceward.operations set due_at = created_at`);

    const hold = faults.holdAfterCommit();
    start.defer(() => hold.release());
    provider.script(hold);
    const inFlight = await client.run(action, { ...request(), wait: 1 });
    await hold.reached;
    await moveClock(60_000);
    expect(await inInbox(client)).toEqual([inFlight.operationId]);
  });
});

test.each(['a command', 'a call'])(
  'an erasure that had to wait is done when %s closes the operation, with no worker',
  async (how) => {
    const { action, client } = await setUp({ needsApproval: () => true });
    const call = { ...request(), subjects: ['ada@example.com'] };
    const open = await client.run(action, call);
    expect(await client.erase({ tenant, subject: 'ada@example.com' })).toMatchObject({ left: [{ scheduled: true }] });
    if (how === 'a command') await client.deny({ ...ref(open), by });
    else await client.approve({ ...ref(open), by }).then(() => client.run(action, call));
    await until(async () => (await client.get(ref(open))).erased, 10_000);
    expect(await client.get(ref(open))).not.toHaveProperty('payload');
  },
);

describe('runOnce', () => {
  test('takes what is due, through its limit, hooks and erasure, and leaves what is not', async () => {
    const { provider, action, client, idleWorker, moveClock } = await setUp({ limit: { concurrency: 2 } });
    const settled: string[] = [];
    const worker = await idleWorker({ onSettled: ({ operationId }) => settled.push(operationId) });
    const due = await Promise.all(Array.from({ length: 8 }, () => client.submit(action, request())));
    await client.erase(ref(due[0]!));
    await worker.runOnce();
    expect(settled.sort()).toEqual(due.map(({ operationId }) => operationId).sort());
    expect(await client.get(ref(due[0]!))).toMatchObject({ status: 'succeeded', erased: true });

    provider.script(faults.status(429, { retryAfter: '10m' }));
    const later = await client.submit(action, request());
    await worker.runOnce();
    await worker.runOnce();
    expect(await client.get(ref(later))).toMatchObject({ status: 'pending', attempts: 1, noWorker: true });
    await moveClock(15 * 60_000);
    await worker.runOnce();
    expect([settled.length, provider.count()]).toEqual([9, 9]);
  });

  test('keeps its process alive through the waits of a limit, and calls hooks meanwhile', async () => {
    const { provider, action, client, alone } = await setUp();
    await Promise.all(Array.from({ length: 8 }, () => client.submit(action, request())));
    const options = { ...alone, taskQueue: start.settings().taskQueue };
    const { stdout } = await runScript(`
      const action = require('./src/testing').fakeAction({ url: '${provider.url}', contract: 'none', limit: { rate: '2/s' } });
      let sent = 0;
      const counted = { ...action, execute: (...call) => (sent++, action.execute(...call)) };
      require('./src/workers')
        .createWorker({ ...${JSON.stringify(options)}, actions: [counted], onSettled: () => console.log(sent) })
        .then((worker) => worker.runOnce());`);
    const sentAtEachHook = stdout.trim().split('\n').map(Number);
    expect([provider.count(), sentAtEachHook.length]).toEqual([8, 8]);
    expect(sentAtEachHook[0]).toBeLessThan(8);
  });

  test('is refused with Temporal, and beside run', async () => {
    const { idleWorker } = await setUp();
    await expect((await start.worker([])).runOnce()).rejects.toThrow('temporal: false');
    const worker = await idleWorker();
    void worker.run();
    await expect(worker.runOnce()).rejects.toThrow('after run');
  });

  test('a worker that is shut down before it runs takes no work', async () => {
    const { provider, action, client, idleWorker } = await setUp();
    await client.submit(action, request());
    await (await idleWorker()).shutdown();
    expect(provider.requests).toHaveLength(0);
  });
});

test('doubt that has long waited for its limit is still looked up when it is rechecked', async () => {
  let isFound = false;
  const lookup = async () => (isFound ? { found: true, objectId: 'found' } : { found: false });
  const stage = await setUp({ contract: { keyRetention: '24h' }, limit: { rate: '1/m' }, lookup });
  const { provider, action, client, moveClock, query, startWorker } = stage;
  provider.script(faults.dropReply());
  const doubt = await client.run(action, { ...request(), wait: '1s' });
  await until(async () => (await client.get(ref(doubt))).error?.code === 'limit');
  await moveClock(10 * 60_000);
  isFound = true;
  await startWorker(
    { actions: [{ ...action, limit: { ...action.limit!, rate: undefined, concurrency: 1 } }] },
    async () => {
      await client.recheck({ ...ref(doubt), by });
      // As when the dispatcher has it in hand at that moment, so that its fence comes first.
      await query(`update onceward.operations set due_at = onceward.now() + interval '1 hour'`);
    },
  );
  await reaches(client, doubt, 'succeeded');
  expect(provider.requests).toHaveLength(1);
});

test('a provider that hangs does not keep other actions from their worker', async () => {
  const { provider, action, client, startWorker } = await setUp();
  let release!: () => void;
  const hung = new Promise<object>((resolve) => (release = () => resolve({})));
  const slow = fakeAction({ url: 'unused', contract: 'none', name: 'slow', execute: () => hung });
  await Promise.all(Array.from({ length: 400 }, () => client.submit(slow, request())));
  const quick = await client.submit(action, request());
  await startWorker({ actions: [slow, action] });
  start.defer(release);
  await reaches(client, quick, 'succeeded');
  expect(provider.count()).toBe(1);
});

test('a repeat that does not wait is not told that recovery is under way', async () => {
  const { provider, action, client } = await setUp({
    contract: { keyRetention: '24h' },
    retry: { initialDelay: '1h', maxDelay: '1h' },
  });
  const call = request();
  provider.script(faults.dropReply());
  await reaches(client, await client.run(action, { ...call, wait: 100 }), 'unknown');
  expect(await client.submit(action, call)).toMatchObject({
    noWorker: true,
    error: { message: expect.stringContaining('No running worker') },
  });
});

test("a worker leaves another's actions to it, and says so of an action that nobody has", async () => {
  const { provider, action, client, idleWorker, moveClock } = await setUp();
  const other = await idleWorker({ actions: [] });
  const own = await idleWorker();
  const [served, orphan] = [
    await client.submit(action, request()),
    await client.submit(fakeAction({ url: provider.url, contract: 'none', name: 'orphan' }), request()),
  ];
  await moveClock(10_000);
  await other.runOnce();
  expect(await eventTypes(client, served)).toEqual(['claimed']);
  expect(await client.get(ref(orphan))).toMatchObject({ waiting: { why: 'unknown_action' } });
  await own.shutdown();
  await other.runOnce();
  expect(await eventTypes(client, served)).toEqual(['claimed']);
  await (await idleWorker()).runOnce();
  expect(provider.count()).toBe(1);
});

test('a script that forgets `temporal: false` says why it waited, and has nothing left to wait for', async () => {
  const { alone } = await setUp();
  const script = `
    const { createClient, protect } = require('./src');
    createClient().then(async (client) => {
      const turn = client.turn({ tenant: 'acme', conversationId: 'chat', requestId: 'message' });
      console.log(await protect(turn, { greet: async () => 'hello' }).greet({}));
      // Each try of a call to Temporal is one wait, so counting them needs no clock.
      process.on('exit', () => console.log(tries));
    });
    let tries = 0;
    const { Channel } = require('@grpc/grpc-js');
    const { createCall } = Channel.prototype;
    Channel.prototype.createCall = function (...given) { return tries++, createCall.apply(this, given); };`;
  const env = { DATABASE_URL: alone.databaseUrl, TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` };
  const { stdout, stderr } = await runScript(script, env);
  expect(stdout).toBe('hello\n4\n');
  expect(stderr).toContain('If you run no Temporal, give createClient the option temporal: false');
});
