import { randomUUID } from 'node:crypto';
import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { WorkflowHandle } from '@temporalio/client';
import { Worker, type WorkerOptions } from '@temporalio/worker';
import type { Action, Client } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { oncewardActivities } from 'onceward/worker';
import { defineActions } from '../../examples/workflow/actions';
import { ROOT, runCommand, startCommand } from '../support/command';
import { ref, tenant, until, useFixtures } from '../support/core';
import { INSTALL_TIMEOUT, packedInstall, projectIn } from '../support/package';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const signed = { by: 'ada', reason: 'checked' };
let project: string;
let codePath: string;

// Bundled from the packed package, as an application's workflows are. The bundler refuses any import from Node.
beforeAll(async () => {
  project = await projectIn(await packedInstall(), 'commonjs');
  for (const path of ['examples/workflow', 'test/support/own-workflows.ts']) {
    await cp(join(ROOT, path), join(project, path), { recursive: true });
  }
  codePath = join(project, 'bundle.js');
  await writeFile(
    join(project, 'bundler.js'),
    `require('@temporalio/worker').bundleWorkflowCode({ workflowsPath: require.resolve('./test/support/own-workflows.ts') })
       .then(({ code }) => require('node:fs').writeFileSync('bundle.js', code));`,
  );
  await runCommand([process.execPath, 'bundler.js'], { cwd: project });
}, INSTALL_TIMEOUT);

const begin = (type: string, taskQueue: string, ...args: unknown[]) =>
  servers.temporal.client.workflow.start(type, { taskQueue, workflowId: randomUUID(), args });

const waitingFor = (client: Client, action: string) =>
  until(async () => (await client.list({ action, needsPerson: true })).operations[0]);

const failureOf = (handle: WorkflowHandle) =>
  handle.result().then(
    () => 'It succeeded',
    (error) => (error.cause.cause ?? error.cause).message,
  );

/** The application's worker, with one activity slot, and an inline client in place of Onceward's worker. */
async function startTheirs(actions: Action[] | undefined, options?: Partial<WorkerOptions>) {
  const client = await start.client({ inline: true, temporal: false });
  const taskQueue = randomUUID();
  const worker = await Worker.create({
    connection: servers.temporal.nativeConnection,
    taskQueue,
    workflowBundle: { code: await readFile(codePath, 'utf8') },
    activities: actions ? oncewardActivities(client, actions) : { own: async () => {} },
    maxConcurrentActivityTaskExecutions: 1,
    ...options,
  });
  const running = worker.run();
  start.defer(() => (worker.shutdown(), running));
  const call = (action: string, input: object, continues = 0, key: string = randomUUID()) =>
    begin('callOne', taskQueue, action, { key, input }, continues);
  return { client, call };
}

test('a job of three steps outlasts an approval, a lost reply, a killed worker and a reset', async () => {
  const [provider, client] = await Promise.all([start.provider({ keyRetention: 'none' }), start.client()]);
  provider.script({}, faults.dropReply());
  const taskQueue = randomUUID();
  async function launch(first: string) {
    const script = require.resolve('../support/own-worker-process');
    const command = [process.execPath, '--import', 'tsx', script, provider.url, codePath, taskQueue, first];
    const worker = startCommand(command, { env: servers.env });
    start.defer(() => worker.signal('SIGKILL'));
    await worker.printed(/ready/);
    return worker;
  }
  const logs = async (worker: Awaited<ReturnType<typeof launch>>) => {
    await failureOf(await begin('callOne', taskQueue, 'missing', {}));
    return (await worker.signal('SIGKILL')).stderr;
  };

  const firstWorker = await launch('ours');
  const job = await begin('handleReturn', taskQueue, { tenant, returnId: 'r1', amount: 250 });
  const refund = await waitingFor(client, 'refund');
  expect([refund.status, provider.count()]).toEqual(['awaiting_approval', 0]);
  await client.approve({ ...ref(refund), ...signed });
  const email = await waitingFor(client, 'email');
  expect([email.status, provider.count()]).toEqual(['unknown', 2]);
  const firstLog = await logs(firstWorker);

  const secondWorker = await launch('theirs');
  await client.reconcile({ ...ref(email), ...signed, attempt: 1, decision: 'executed' });
  expect(await job.result()).toBe("The ticket's closing has succeeded");
  await Worker.runReplayHistory({ workflowBundle: { codePath } }, await job.fetchHistory());

  const { runId } = await servers.temporal.connection.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: job.workflowId },
    workflowTaskFinishEventId: (await job.fetchHistory()).events!.find(
      (event) => event.workflowTaskCompletedEventAttributes,
    )!.eventId,
    requestId: randomUUID(),
  });
  const again = servers.temporal.client.workflow.getHandle(job.workflowId, runId);
  expect(await again.result()).toBe("The ticket's closing has succeeded");
  expect(provider.objects.map(({ target }) => target)).toEqual(['payment of r1', 'customer of r1', 'ticket of r1']);

  // In Temporal's own format, at its own level, whichever worker came first. A wait is not logged as a failure.
  for (const log of [firstLog, await logs(secondWorker)]) {
    expect(log).toMatch(/\[INFO\] The application logs this/);
    expect(log).not.toMatch(/is (awaiting_approval|unknown)/);
  }
}, 240_000);

test('a call that waits holds no slot, and one that continues as new is a repeat even if it is now forbidden', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const { refund } = defineActions(provider.url);
  const once = fakeAction({
    url: provider.url,
    name: 'once',
    contract: 'none',
    authorize: () => provider.count() === 0,
  });
  const { client, call } = await startTheirs([refund, once]);

  const waiting = await call('refund', { target: 'large', amount: 900 });
  const operation = await waitingFor(client, 'refund');
  expect(await (await call('once', { target: 'small' }, 1)).result()).toMatchObject({
    status: 'succeeded',
    repeat: true,
  });
  expect(await failureOf(await call('once', { target: 'small' }))).toMatch(/not authorized/);
  await client.approve({ ...ref(operation), ...signed });
  expect(await waiting.result()).toMatchObject({ status: 'succeeded', result: { target: 'large' } });
  expect(provider.count()).toBe(2);
});

test('a call that has waited for a day is tried 96 times a day, and still returns without its next try', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const { refund } = defineActions(provider.url);
  const DAY = 86_400_000;
  const aDayLater = ({ info }: { info: object }) => (
    Object.assign(info, { scheduledTimestampMs: Date.now() - DAY }),
    {}
  );
  const { client, call } = await startTheirs([refund], { interceptors: { activity: [aDayLater] } });

  const waiting = await call('refund', { target: 'large', amount: 900 });
  const operation = await waitingFor(client, 'refund');
  const pause = await until(async () => {
    const [pending] = (await waiting.describe()).raw.pendingActivities ?? [];
    const [last, next] = [pending?.lastAttemptCompleteTime?.seconds, pending?.nextAttemptScheduleTime?.seconds];
    return last && next && (Number(next) - Number(last)) * 1000;
  });
  expect(Math.round(DAY / pause)).toBe(96);

  await client.approve({ ...ref(operation), ...signed });
  expect(await waiting.result()).toMatchObject({ status: 'succeeded', result: { target: 'large' } });
  await Worker.runReplayHistory({ workflowBundle: { codePath } }, await waiting.fetchHistory());
  expect(provider.count()).toBe(1);
});

test('a cancellation is passed on, and one that comes too late returns the truth', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const { refund, email } = defineActions(provider.url);
  const { client, call } = await startTheirs([refund, email]);

  const inTime = await call('refund', { target: 'large', amount: 900 });
  const operation = await waitingFor(client, 'refund');
  await inTime.cancel();
  await expect(inTime.result()).rejects.toMatchObject({ cause: { name: 'CancelledFailure' } });
  expect(await client.get(ref(operation))).toMatchObject({ status: 'cancelled' });

  const hold = faults.holdBeforeCommit();
  provider.script(hold);
  const late = await call('email', { target: 'late' });
  await hold.reached;
  await late.cancel();
  await until(async () => (await client.events(ref(provider.requests[0]!))).some(({ type }) => type === 'barred'));
  hold.release();
  expect(await late.result()).toMatchObject({ status: 'succeeded' });
  expect(provider.count()).toBe(1);
});

test('a call that can never work fails at once, and says why', async () => {
  const { email } = defineActions((await start.provider()).url);
  const [{ call }, bare] = [await startTheirs([email]), await startTheirs(undefined)];
  expect(await failureOf(await call('refund', { target: 't' }))).toMatch(/not given the action refund.* have: email/);
  expect(await failureOf(await call('email', { target: 7 }))).toMatch(/Invalid input: target/);
  expect(await failureOf(await bare.call('email', { target: 't' }))).toMatch(/oncewardSubmit is not registered/);
});

test('the example runs from the packed package', async () => {
  const command = [process.execPath, '--import', 'tsx', 'examples/workflow/main.ts'];
  const { stdout, code } = await startCommand(command, { cwd: project, env: servers.env }).done;
  expect(stdout).toBe(
    "refund is awaiting_approval\nemail is unknown\nThe ticket's closing has succeeded\nObjects: 3\n",
  );
  expect(code).toBe(0);
});
