import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { NoEffectError } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { createDatabase } from '../../src/local/database';
import { startCli } from '../support/command';
import { ref, request, sql, tenant, until, useFixtures } from '../support/core';
import { operate } from '../support/operate';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

const onceward = (...args: string[]) => operate(servers.env, args);

async function json(...args: string[]) {
  const { code, stdout } = await onceward(...args, '--json');
  expect(code).toBe(0);
  return JSON.parse(stdout);
}

async function setUp(overrides = {}) {
  const provider = await start.provider({ keyRetention: 'none' });
  const needsApproval = ({ input }: { input: { target: string } }) => input.target === 'ask';
  const action = fakeAction({ url: provider.url, contract: 'none', needsApproval, ...overrides });
  const { client } = await start.worker([action]);
  return { provider, action, client };
}

test('an operator finds an unknown operation, reads it and settles it', async () => {
  const { provider, action, client } = await setUp();
  provider.script(faults.status(503, { commit: true }));
  const call = { ...request(), toolCallId: 'call_first' };
  const { operationId: id } = await client.run(action, call);
  await client.run(action, { ...call, toolCallId: 'call_second' });
  await client.explain({ tenant, operationId: id });

  expect((await onceward('list', '--needs-operator')).stdout).toMatch(
    RegExp(`${id} +acme +create_object +unknown +1 `),
  );
  const { stdout: shown } = await onceward('show', provider.requests[0]!.id);
  expect(shown).toMatch(/claimed +tool call call_first\n.*attempt_started +attempt 1.*\n.*attempt 1, request req_1/);
  expect(shown).toMatch(/repeat +tool call call_second/);
  expect(shown).toContain(`onceward reconcile ${id} --attempt 1 --decision`);
  expect((await onceward('explain', ` ${id} `)).stdout).toMatch(/agent_loop: 2 tool calls[^]*resend +Not now/);
  expect(await json('recheck', id)).toMatchObject({ matched: 1, needDecision: 1 });
  expect(await onceward('cancel', id)).toMatchObject({ code: 5, stdout: expect.stringContaining('not cancelled') });

  const decide = (target: string, attempt: string, decision: string, ...more: string[]) =>
    onceward('reconcile', target, '--attempt', attempt, '--decision', decision, '--reason', 'seen', ...more);
  expect(await decide(id, '2', 'executed')).toMatchObject({ code: 4, stderr: expect.stringContaining('latest is 1') });
  expect(await decide(id, '1', 'Not-Executed')).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('may still'),
  });
  expect(await decide(id, '1', 'yes')).toMatchObject({ code: 2 });
  expect(await decide('call_first', '1', 'executed')).toMatchObject({ code: 2, stderr: expect.stringContaining(id) });
  expect(await decide('op_none', '1', 'executed')).toMatchObject({ code: 3 });
  expect(await decide(id, '1', 'executed', '--tenant', 'other')).toMatchObject({ code: 3 });
  expect(await decide(id, '1', 'executed', '--object-id', 'obj_9', '--result', '{"n":1}')).toMatchObject({ code: 0 });

  const settled = await json('show', 'obj_9');
  expect(settled).toMatchObject({ operationId: id, status: 'succeeded', result: { n: 1 } });
  expect(settled.events.at(-1)).toMatchObject({ type: 'decision_recorded', by: userInfo().username });
  expect(await json('erase', id)).toMatchObject({ erased: 1, left: [] });
  expect((await onceward('show', id)).stdout).toMatch(/Payload +erased/);
  expect(provider.requests).toHaveLength(1);
});

test('approve, deny, retry, pause, resume, prune and verify', async () => {
  const { provider, action, client } = await setUp({ name: 'reviewed' });
  const [yes, no] = [await client.run(action, request('ask')), await client.run(action, request('ask'))];
  const page = await json('list', '--action', 'reviewed', '--limit', '1');
  const rest = await json('list', '--action', 'reviewed', '--cursor', page.cursor);
  expect([...page.operations, ...rest.operations]).toMatchObject([ref(no), ref(yes)]);
  expect(await json('deny', no.operationId, '--by', 'grace')).toMatchObject({ status: 'cancelled' });
  expect(await onceward('approve', no.operationId)).toMatchObject({ code: 4 });

  expect(await onceward('pause', 'reviwed')).toMatchObject({ code: 3, stdout: '' });
  expect(await json('pause', 'reviewed')).toMatchObject((await json('pauses'))[0]);
  expect((await onceward('list')).stderr).toContain('reviewed is paused for all tenants');
  provider.script(faults.status(400));
  expect(await json('approve', yes.operationId)).toMatchObject({ status: 'pending' });
  expect(await json('resume', 'reviewed')).toMatchObject({ stillPaused: [] });
  expect(await onceward('resume', 'reviewed')).toMatchObject({ code: 3 });
  expect(await client.wait(ref(yes))).toMatchObject({ status: 'failed' });
  expect(await json('retry', yes.operationId)).toMatchObject({ status: 'awaiting_approval', repeat: false });

  expect(await onceward('recheck')).toMatchObject({ code: 2 });
  expect(await onceward('recheck', '--action', 'reviwed')).toMatchObject({ code: 3 });
  expect(await onceward('erase', '--subject', 'ada')).toMatchObject({ code: 2 });
  expect(await onceward('prune', '--older-than', '90')).toMatchObject({ code: 2 });
  expect(await json('prune', '--older-than', '90 days')).toMatchObject({ erased: 0, left: [] });
  expect(await onceward('verify')).toMatchObject({ code: 0, stderr: expect.stringMatching(/^Checked \d+ of \d+/) });
  await sql(servers.settings.databaseUrl, `update onceward.operations set version = 0 where id = $1`, [no.operationId]);
  expect(await onceward('verify')).toMatchObject({ code: 5, stdout: expect.stringContaining('version: found 0') });
});

test('erase says when what it left will go, and it goes with nobody asking again', async () => {
  const { action, client } = await setUp({ name: 'erasable' });
  const waiting = ref(await client.run(action, { ...request('ask'), subjects: ['ada@example.com'] }));

  const { code, stdout } = await onceward('erase', '--tenant', tenant, '--subject', ' Ada@Example.com ');
  expect(stdout).toMatch(/1 operation will be erased as soon as that ends\.[^]*awaiting_approval +when it closes/);
  expect(code).toBe(5);
  await onceward('deny', waiting.operationId);
  await until(async () => (await client.get(waiting)).erased);
});

test("a provider's or a model's text reaches the terminal only as text", async () => {
  const noisy = 'a\u001b[2J\u009b31m\r\nStatus\u202e\u{e0041}z';
  const execute = () => Promise.reject(new NoEffectError(noisy, { requestId: noisy }));
  const { action, client } = await setUp({ execute });
  const { operationId } = await client.run(action, { ...request(noisy), toolCallId: noisy });

  for (const args of [
    ['show', noisy],
    ['explain', noisy],
    ['show', noisy, '--json'],
    ['show', `${noisy}?`],
  ]) {
    const { stdout, stderr } = await onceward(...args);
    expect(stdout + stderr).toContain('a\\u001b[2J\\u009b31m');
    expect(stdout + stderr).toMatch(/^[\n -~]+$/);
    expect(stdout).not.toMatch(/^Status\\u202e/m);
  }
  expect(await json('show', operationId)).toMatchObject({ target: noisy, toolCallId: noisy });
});

async function folder(files: Record<string, string>) {
  const cwd = await mkdtemp(join(tmpdir(), 'onceward-operator-'));
  start.defer(() => rm(cwd, { recursive: true }));
  await mkdir(join(cwd, '.onceward'));
  for (const [name, text] of Object.entries(files)) await writeFile(join(cwd, name), text);
  return cwd;
}

test('as a process: a wrong database gets no schema, bad usage exits with 2, and dev needs no settings', async () => {
  await start.client();
  const wrong = await createDatabase(servers.settings.databaseUrl);
  start.defer(() => wrong.drop());
  const cwd = await folder({ '.onceward/env': `DATABASE_URL=${servers.settings.databaseUrl}\n` });
  const [misdirected, incomplete, local] = await Promise.all([
    startCli(['list'], { cwd, env: { DATABASE_URL: wrong.url } }).done,
    startCli(['reconcile', 'op_1', '--decision', 'resend', '--reason', 'x'], { cwd }).done,
    startCli(['pauses', '--json'], { cwd }).done,
  ]);
  expect(misdirected).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining('right database') });
  expect(await sql(wrong.url, `select from pg_namespace where nspname = 'onceward'`)).toEqual([]);
  expect(incomplete).toMatchObject({ code: 2, stderr: expect.stringContaining('--attempt') });
  expect(local).toMatchObject({ code: 0, stdout: '[]\n' });
});

test("`onceward worker` runs the config's hooks, logs at info and serves its metrics", async () => {
  const provider = await start.provider();
  const cwd = await folder({
    'onceward.config.ts': `import { fakeAction } from 'onceward/testing';
      export default {
        actions: [fakeAction({ url: '${provider.url}', contract: 'none' })],
        onSettled: ({ metadata }) => console.log('settled for', metadata.user),
      };`,
  });
  const env = { ...servers.env, ONCEWARD_TASK_QUEUE: start.settings().taskQueue };
  const worker = startCli(['worker', '--metrics-port', '0'], { cwd, env });
  start.defer(() => worker.signal('SIGKILL'));
  const [, port] = await worker.printed(/"port":(\d+)/);

  const client = await start.client();
  await client.run(fakeAction({ url: provider.url, contract: 'none' }), { ...request(), metadata: { user: 'ada' } });
  await worker.printed(/settled for ada/);
  await worker.printed(/"level":30.*"attempt_succeeded"/);
  const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  await until(async () => (await scrape()).includes('seconds_count{action="create_object",answer="success"} 1'));
  expect(await worker.signal('SIGTERM')).toMatchObject({ code: 0 });
});
