import { createClient } from 'onceward';
import { createTestEnvironment, fakeAction, faults, startFakeProvider, type TestEnvironment } from 'onceward/testing';
import { ref, request, sql, until } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const keys = { keyRetention: '24h' };
// So long that only a moved clock can end the wait.
const retry = { initialDelay: '1h', maxDelay: '1h' };

async function startActions() {
  const provider = await startFakeProvider();
  const { url } = provider;
  return {
    provider,
    keyed: fakeAction({ url, name: 'keyed', contract: keys, retry }),
    guarded: fakeAction({ url, name: 'guarded', contract: keys, needsApproval: () => true }),
    searched: fakeAction({ url, name: 'searched', contract: 'none', lookup: true, retry: { initialDelay: 50 } }),
  };
}

let actions: Awaited<ReturnType<typeof startActions>>;
let env: TestEnvironment;

beforeAll(async () => {
  actions = await startActions();
  const { provider, ...all } = actions;
  const { databaseUrl, temporal } = servers.settings;
  env = await createTestEnvironment({
    actions: Object.values(all),
    advanceSandbox: provider.advance,
    databaseUrl,
    temporal,
  });
});

afterAll(async () => {
  await env.stop();
  await actions.provider.stop();
});

async function inDoubt() {
  actions.provider.script(faults.dropReply());
  const call = request();
  const outcome = await env.client.submit(actions.keyed, call);
  await until(async () => (await env.client.get(ref(outcome))).status === 'unknown');
  return { ...outcome, target: call.input.target };
}

test("inside the key's window, advancing over the back-off brings the resend", async () => {
  const { target, ...outcome } = await inDoubt();
  await env.advance('1h');
  expect(await env.client.wait(ref(outcome))).toMatchObject({ status: 'succeeded', attempts: 2 });
  expect(actions.provider.count({ target })).toBe(1);
});

test('past the window nothing is resent, and the provider has indeed forgotten the key', async () => {
  const { target, operationId } = await inDoubt();
  await env.advance('25h');
  const expired = { status: 'unknown', needsOperator: true, attempts: 1, error: { code: 'key_expired' } };
  expect(await env.client.get(ref({ operationId }))).toMatchObject(expired);
  expect(actions.provider.count({ target })).toBe(1);

  const { key, body } = actions.provider.requests.at(-1)!;
  await fetch(`${actions.provider.url}/objects`, { method: 'POST', headers: { 'idempotency-key': key! }, body });
  expect(actions.provider.count({ target })).toBe(2);
});

test('an approval has expired by the time that advance resolves', async () => {
  const outcome = await env.client.run(actions.guarded, request());
  await env.advance('6d');
  expect((await env.client.get(ref(outcome))).status).toBe('awaiting_approval');
  await env.advance('2d');
  expect(await env.client.get(ref(outcome))).toMatchObject({ status: 'failed', error: { code: 'expired' } });
});

test('a lookup that fell due has been made by then too', async () => {
  const late = faults.lateCommit();
  actions.provider.script(late);
  const call = request();
  const outcome = await env.client.run(actions.searched, call);
  expect(outcome).toMatchObject({ status: 'unknown', needsOperator: true });
  late.release();
  await until(() => actions.provider.count({ target: call.input.target }));
  await env.advance('1d');
  expect((await env.client.get(ref(outcome))).status).toBe('succeeded');
});

test('a bare number as text is refused, not read as milliseconds', async () => {
  await expect(env.advance('25')).rejects.toMatchObject({ code: 'invalid_input' });
});

test("the named database keeps the real clock, and the environment's own goes with its workflows", async () => {
  const { databaseUrl, temporal } = servers.settings;
  await (await createClient(servers.settings)).close();
  const other = await createTestEnvironment({ actions: [actions.guarded], databaseUrl, temporal });
  const { operationId } = await other.client.submit(actions.guarded, request());
  await other.advance('2d');
  const daysAhead = (url: string) =>
    sql(url, 'select round(extract(epoch from onceward.now() - now()) / 86400)::int as days');
  expect(await daysAhead(other.settings.databaseUrl!)).toEqual([{ days: 2 }]);
  expect(await daysAhead(databaseUrl)).toEqual([{ days: 0 }]);
  expect(await sql(databaseUrl, 'select from onceward.operations')).toEqual([]);

  await other.stop();
  await expect(daysAhead(other.settings.databaseUrl!)).rejects.toThrow('does not exist');
  const { status } = await servers.temporal.client.workflow.getHandle(operationId).describe();
  expect(status.name).toBe('TERMINATED');
});
