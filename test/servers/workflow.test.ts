import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { Worker } from '@temporalio/worker';
import { fakeAction, faults } from 'onceward/testing';
import { workflowBundle } from '../../src/workers/workflow-bundle';
import { quickRetry, ref, request, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const HISTORIES = join(__dirname, '../histories');

/** With RECORD_HISTORIES=NAME, keeps the history for later releases to replay. Never replace a released one. */
async function finish(operationId: string, story: string) {
  const handle = servers.temporal.client.workflow.getHandle(operationId);
  await handle.result();
  const history = await handle.fetchHistory();
  await Worker.runReplayHistory({ workflowBundle: await workflowBundle() }, history, operationId);
  if (!process.env.RECORD_HISTORIES) return;
  const anonymous = JSON.stringify(JSON.parse(historyToJSON(history)), (field, value) =>
    field === 'identity' ? 'worker' : value?.kind === 'TASK_QUEUE_KIND_STICKY' ? { ...value, name: 'sticky' } : value,
  );
  writeFileSync(join(HISTORIES, `${process.env.RECORD_HISTORIES}-${story}.json`), `${anonymous}\n`);
}

test('a decision sent with `temporal workflow signal` goes through the same rules', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const action = fakeAction({ url: provider.url, contract: 'none' });
  const { client } = await start.worker([action]);
  provider.script(faults.dropReply());
  const unknown = ref(await client.run(action, request()));
  const signal = (input: unknown) =>
    promisify(execFile)(servers.temporalCli, [
      ...['workflow', 'signal', '--address', servers.settings.temporal.address, '--workflow-id', unknown.operationId],
      ...['--name', 'reconcile', '--input', JSON.stringify(input)],
    ]);
  const refusals = async () => (await client.events(unknown)).filter(({ type }) => type === 'decision_refused');

  const decision = { attempt: 1, by: 'ada', reason: 'seen on the dashboard' };
  await signal({ ...decision, decision: 'resend' });
  await signal({ ...decision, decision: 'yes' });
  await until(async () => (await refusals()).length === 2);
  expect((await refusals()).map(({ details }) => details?.message)).toEqual([
    expect.stringContaining('may still land'),
    expect.stringContaining('decision:'),
  ]);
  expect(await client.get(unknown)).toMatchObject({ status: 'unknown', needsOperator: true });

  await signal({ ...decision, decision: 'executed', objectId: provider.objects[0]!.id });
  await finish(unknown.operationId, 'signalled');
  expect(await client.get(unknown)).toMatchObject({ status: 'succeeded', objectId: provider.objects[0]!.id });
  expect(provider.requests).toHaveLength(1);
});

test("an operator's resend looks up once more, then makes one attempt", async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const contract = { keyRetention: 'none', settleTime: 0 };
  const action = fakeAction({ url: provider.url, contract, lookup: true, timeout: '3s', retry: quickRetry });
  const { client } = await start.worker([action]);
  provider.script(faults.status(429), faults.loseRequest());
  const unknown = ref(await client.run(action, request()));
  const decision = { ...unknown, attempt: 2, decision: 'resend', by: 'ada', reason: 'not there', wait: '60s' } as const;

  await expect(client.reconcile({ ...decision, attempt: 1 })).rejects.toMatchObject({ code: 'conflict' });
  await until(async () => !(await client.explain(unknown)).refusedDecisions.resend);
  expect(await client.reconcile(decision)).toMatchObject({ status: 'succeeded', attempts: 3 });

  const types = (await client.events(unknown)).map(({ type }) => type);
  // A lookup that was already under way may be recorded after the decision too.
  expect(types.slice(types.indexOf('decision_recorded')).join(' ')).toMatch(
    /^decision_recorded (lookup_missed )+decision_applied attempt_started attempt_succeeded$/,
  );
  expect(provider.count()).toBe(1);
  await finish(unknown.operationId, 'resent');
});

test("recorded histories replay on today's workflow, and a tampered one does not", async () => {
  const texts = readdirSync(HISTORIES).map((file) => readFileSync(join(HISTORIES, file), 'utf8'));
  expect(texts.length).toBeGreaterThanOrEqual(2);
  for (const text of texts) await Worker.runReplayHistory({ workflowBundle: await workflowBundle() }, JSON.parse(text));

  const tampered = texts
    .find((text) => text.includes('"name":"lookup"'))!
    .replace('"name":"lookup"', '"name":"execute"');
  await expect(
    Worker.runReplayHistory({ workflowBundle: await workflowBundle() }, JSON.parse(tampered)),
  ).rejects.toMatchObject({
    name: 'DeterminismViolationError',
  });
});
