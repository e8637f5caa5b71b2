import { randomUUID } from 'node:crypto';
import { currentAttempt, type Client } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import type { FakeActionOptions } from '../../src/testing/fake-action';
import { callTool, defineTool, type ToolCall, type ToolRule } from '../support/call-tool';
import { Workflows } from '../../src/client/temporal/workflows';
import { eventTypes, quickRetry, ref, request, tenant, until, useFixtures, workflowEnd } from '../support/core';
import { ledgerWithClock } from '../support/ledger';
import { waitForTemporal } from '../support/patient-callers';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const alone = { temporal: false } as const;
const signed = { by: 'ada', reason: 'checked' };

const workflowOf = ({ operationId }: { operationId: string }) =>
  servers.temporal.client.workflow.getHandle(operationId);

async function setUp(options: Partial<FakeActionOptions> = {}, settings: object = alone) {
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: { keyRetention: '24h' }, retry: quickRetry, ...options });
  return { provider, action, client: await start.client(settings) };
}

describe('an inline call', () => {
  test('runs with no worker and no workflow, and gives its action the actor and the metadata', async () => {
    const given: unknown[] = [];
    const { provider, action, client } = await setUp({
      prepare: (context) => void given.push(context),
      lookup: async (_input, context) => (given.push(context), { found: false }),
    });
    const watched = fakeAction({
      ...{
        url: provider.url,
        contract: action.contract,
        retry: quickRetry,
        prepare: action.prepare,
        lookup: action.lookup,
      },
      execute(input, context) {
        given.push({ ...context, inside: currentAttempt()?.idempotencyKey === context.idempotencyKey });
        return action.execute(input, context);
      },
    });
    provider.script(faults.dropReply());
    const who = { actor: { user: 7 }, metadata: { chat: 'c' } };

    const outcome = await client.run(watched, { ...request(), ...who });
    expect(outcome).toMatchObject({ status: 'succeeded', attempts: 2, result: { id: provider.objects[0]!.id } });
    expect(provider.count()).toBe(1);
    expect(given.slice(-6)).toMatchObject([who, { ...who, inside: true }, who, who, who, { ...who, inside: true }]);
    expect(currentAttempt()).toBeUndefined();
    await expect(workflowOf(outcome).describe()).rejects.toMatchObject({ name: 'WorkflowNotFoundError' });
    expect(await client.verify()).toMatchObject({ mismatched: 0 });
  });

  test('has started its workflow before the request leaves, and is not taken for a second delivery', async () => {
    const { provider, action, client } = await setUp({ timeout: '3s' }, { inline: true });
    await start.worker([action]);
    waitForTemporal(start);
    const hold = faults.holdBeforeCommit();
    provider.script(hold);
    const running = client.run(action, request());
    await hold.reached;
    const { operationId } = provider.requests[0]!;
    const described = await workflowOf({ operationId: operationId! }).describe();
    hold.release();

    const outcome = await running;
    expect([described.status.name, outcome.status]).toEqual(['RUNNING', 'succeeded']);
    await workflowEnd(servers, outcome);
    expect((await client.explain(ref(outcome))).findings).toEqual([]);
    expect(provider.requests).toHaveLength(1);
  });

  test.each([
    ['its first attempt succeeds', undefined, 'succeeded'],
    ['it is refused', faults.status(400), 'failed'],
    ['it resends', faults.dropReply(), 'succeeded'],
  ])('ends its workflow with no worker, task or timer when %s', async (_name, fault, status) => {
    const { provider, action, client } = await setUp({ timeout: '1h' }, { inline: true });
    waitForTemporal(start);
    if (fault) provider.script(fault);
    const outcome = await client.run(action, request());

    expect([outcome.status, await workflowEnd(servers, outcome)]).toEqual([status, 'TERMINATED']);
    const { events } = await workflowOf(outcome).fetchHistory();
    const work = events!.filter((one) => one.workflowTaskScheduledEventAttributes ?? one.timerStartedEventAttributes);
    expect(work).toEqual([]);
  });

  test("ends its workflow on a worker's own connection too", async () => {
    const { action } = await setUp({ timeout: '1h' });
    const { client } = await start.worker([action], { inline: true });
    waitForTemporal(start);
    expect(await workflowEnd(servers, await client.run(action, request()))).toBe('TERMINATED');
  });

  test('lets the workflow complete if a worker sent the request', async () => {
    const { provider, action, client } = await setUp({}, { inline: true });
    await start.worker([action]);
    const hold = faults.holdBeforeCommit();
    provider.script(hold);
    const call = request();
    const submitted = await client.submit(action, call);
    await hold.reached;
    // A repeat reads the workflow's history as it begins to take the steps of an open operation.
    const reading = jest.spyOn(Workflows.prototype, 'lastSeen');
    start.defer(() => reading.mockRestore());
    const repeat = client.run(action, call);
    await until(() => reading.mock.calls.length > 0);
    hold.release();
    expect([(await repeat).status, await workflowEnd(servers, submitted)]).toEqual(['succeeded', 'COMPLETED']);
  });

  test("hands what it leaves open to its workflow at once, and not at the attempt's deadline", async () => {
    const { provider, action, client } = await setUp({ timeout: '1h' }, { inline: true });
    waitForTemporal(start);
    provider.script(faults.status(429, { retryAfter: '2s' }));
    const open = await client.run(action, { ...request(), wait: 300 });
    await start.worker([action]);
    await workflowOf(open).result();
    expect([open.status, (await client.get(ref(open))).status, provider.count()]).toEqual(['pending', 'succeeded', 1]);
  });

  test('goes ahead when Temporal does not answer', async () => {
    const gone = await start.provider();
    gone.refuseConnections();
    const { provider, action, client } = await setUp(
      {},
      { inline: true, temporal: { address: new URL(gone.url).host } },
    );
    expect(await client.run(action, request())).toMatchObject({ status: 'succeeded' });
    expect(provider.count()).toBe(1);
  });

  test('leaves to a worker what is still open when its wait ends, and what it did not wait for', async () => {
    const { provider, action, client } = await setUp();
    provider.script(faults.status(429, { retryAfter: '1s' }));
    const open = [await client.run(action, { ...request(), wait: 300 }), await client.submit(action, request())];
    expect(open).toMatchObject([{ status: 'pending' }, { status: 'pending', attempts: 0 }]);

    await start.worker([action]);
    for (const outcome of open) expect(await client.wait(ref(outcome))).toMatchObject({ status: 'succeeded' });
    expect(provider.count()).toBe(2);
  });

  test('meets the same gates as a worker: a pause, an approval, a prerequisite', async () => {
    const { provider, action, client } = await setUp({
      name: 'gated',
      needsApproval: ({ input }) => input.target === 'large',
    });
    const scope = { action: 'gated', by: 'ada', force: true };
    const [paused, large] = [request('paused'), request('large')];
    await client.pause(scope);
    const first = await client.run(action, { ...paused, wait: 300 });
    await client.resume(scope);
    const second = { ...request('second'), after: [first.operationId] };
    expect(first).toMatchObject({ status: 'pending', error: { code: 'paused' } });
    expect(await client.run(action, { ...second, wait: 300 })).toMatchObject({ error: { code: 'prerequisites' } });
    const waiting = await client.run(action, large);
    expect([waiting.status, provider.count()]).toEqual(['awaiting_approval', 0]);

    await client.approve({ ...ref(waiting), ...signed });
    for (const call of [paused, second, large])
      expect(await client.run(action, call)).toMatchObject({ status: 'succeeded' });
    expect(provider.objects.map(({ target }) => target)).toEqual(['paused', 'second', 'large']);
  });

  test('whose wait ends in mid-flight is recorded before its client has closed', async () => {
    const { provider, action, client } = await setUp();
    provider.script(faults.holdAfterCommit(600));
    const outcome = await client.run(action, { ...request(), wait: 200 });
    await client.close();
    expect(outcome.status).toBe('pending');
    expect(await (await start.client(alone)).get(ref(outcome))).toMatchObject({ status: 'succeeded' });
  });
});

describe('a caller-only operation', () => {
  function chat(client: Client, rule: ToolRule = {}, onExtra?: 'ask') {
    const [conversationId, tool] = [randomUUID(), defineTool(`a tool/${randomUUID()}`, rule)];
    const call = (message: string, run: () => unknown, more: Partial<ToolCall<unknown>> = {}) =>
      callTool(client.turn({ tenant, conversationId, requestId: conversationId + message, onExtra }), tool, {
        input: { n: 1 },
        run,
        ...more,
      });
    return { call, name: tool.action.name };
  }
  const fails = () => Promise.reject(new Error('socket hang up'));

  test('in doubt goes to a person, who may not resend or retry it', async () => {
    const ledger = await ledgerWithClock(start);
    const client = await start.client({ ...alone, ...ledger.settings });
    const { call } = chat(client);
    const { answer } = await call('first', fails);
    expect(answer).toMatchObject({
      status: 'unknown',
      needsOperator: true,
      message: expect.stringMatching(/socket hang up\n.*may have happened/),
    });

    await ledger.moveClock(61_000);
    const decision = { ...ref(answer as never), attempt: 1, ...signed };
    await expect(client.reconcile({ ...decision, decision: 'resend' })).rejects.toThrow('Only its caller');
    expect(await client.reconcile({ ...decision, decision: 'not_executed' })).toMatchObject({ status: 'failed' });
    await expect(client.retry(decision)).rejects.toThrow('Only its caller');
  });

  test('is resent under its key by the same call, made again', async () => {
    const { call } = chat(await start.client(alone), { contract: { keyRetention: '24h' } });
    const keys: unknown[] = [];
    const run = (works: boolean) => () => (keys.push(currentAttempt()?.idempotencyKey), works ? 'done' : fails());
    expect((await call('first', run(false), { wait: 500 })).answer).toMatchObject({
      status: 'unknown',
      error: { code: 'call_over' },
    });
    expect(await call('try again', run(true))).toMatchObject({ kind: 'returned', value: 'done' });
    expect(keys).toEqual([expect.stringMatching(/^op_/), keys[0]]);
  });

  test('that a person has approved waits for the same call, and no worker runs it', async () => {
    const client = await start.client();
    const { call } = chat(client, {}, 'ask');
    await start.worker([]);
    let runs = 0;
    await call('first', () => ++runs);
    const extra = ref((await call('second', () => ++runs)).answer as never);
    await client.approve({ ...extra, ...signed });
    await until(async () => (await client.get(extra)).error?.code === 'caller');

    expect(await call('third', () => ++runs)).toMatchObject({
      kind: 'returned',
      value: 2,
      answer: { operationId: extra.operationId },
    });
  });

  test('that was paused, aborted or interrupted has failed, holds nothing, and runs when called again', async () => {
    const client = await start.client(alone);
    for (const rule of [{}, { key: () => 'one intent' }]) {
      const { call, name } = chat(client, rule);
      let runs = 0;
      const scope = { action: name, by: 'ada', force: true };
      await client.pause(scope);
      const paused = await call('first', () => ++runs);
      await client.resume(scope);
      const aborted = await call('first', () => ++runs, { signal: AbortSignal.abort('stop') });
      const interrupted = await call('first', fails, { interrupts: () => true });

      expect([paused, aborted, interrupted]).toMatchObject([
        { kind: 'answered' },
        { kind: 'threw', error: 'stop' },
        { kind: 'threw' },
      ]);
      expect(paused.answer).toMatchObject({ status: 'failed', effect: 'none' });
      expect(await call('first', () => ++runs)).toMatchObject({ kind: 'returned', value: 1 });
      expect(await call('first', () => ++runs)).toMatchObject({
        kind: 'answered',
        answer: { repeat: true, result: 1 },
      });
    }
  });

  test('whose error is plain has errored, and calls nobody', async () => {
    const client = await start.client(alone);
    const { call } = chat(client);
    const { answer } = await call('first', () => Promise.reject(new Error('No such note')));
    expect(answer).toMatchObject({ status: 'errored', effect: 'possible', needsOperator: false });
    expect(await eventTypes(client, answer as never)).not.toContain('operator_needed');
  });
});
