import { randomUUID } from 'node:crypto';
import { pino } from 'pino';
import { z } from 'zod';
import { currentAttempt, defineAction, protect } from 'onceward';
import { startSocketProxy } from 'onceward/testing';
import { ref, request, tenant, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

/** A client whose ledger can be made to drop every connection, or to fall silent. */
async function setUp(how: 'drop' | 'never') {
  const relay = await startSocketProxy(servers.settings.databaseUrl);
  start.defer(() => relay.stop());
  const client = await start.client({ databaseUrl: relay.url, temporal: false });
  const observer = await start.client({ temporal: false });
  const comeBack = () => (relay.intercept(), relay.cut());
  start.defer(comeBack);
  return {
    client,
    turn: () => client.turn({ tenant, conversationId: randomUUID(), requestId: randomUUID() }),
    goAway() {
      relay.intercept(async () => how);
      relay.cut();
    },
    async statusOnceBack(operationId: string) {
      comeBack();
      const status = async () => (await observer.get(ref({ operationId }))).status;
      await until(async () => (await status()) !== 'pending');
      return status();
    },
  };
}

// Each call would wait for an hour, so these end only if the ledger is not waited for.
const timeout = '1h';

test.each(['drop', 'never'] as const)(
  "a tool's result is returned while the ledger is away (%s), and recorded later",
  async (how) => {
    const { turn, goAway, statusOnceBack } = await setUp(how);
    const made: string[] = [];
    async function send() {
      made.push(currentAttempt()!.operationId);
      goAway();
      return 'sent';
    }
    expect(await protect(turn(), { send }, { send: { timeout } }).send(undefined)).toBe('sent');
    expect([await statusOnceBack(made[0]!), made.length]).toEqual(['succeeded', 1]);
  },
);

test('an aborted tool ends its call while the ledger is away, and is not run again once it is back', async () => {
  const { turn, goAway, statusOnceBack } = await setUp('drop');
  const abort = new AbortController();
  const made: string[] = [];
  async function send() {
    made.push(currentAttempt()!.operationId);
    goAway();
    abort.abort();
    abort.signal.throwIfAborted();
  }
  const tools = protect(turn(), { send }, { send: { timeout, contract: { keyRetention: '24h' } } });
  expect(await tools.send(undefined, { signal: abort.signal })).toMatchObject({ effect: 'possible' });
  expect([await statusOnceBack(made[0]!), made.length]).toEqual(['unknown', 1]);
});

test.each(['execute', 'lookup'])('an inline action gives what its %s found while the ledger is away', async (step) => {
  const { client, goAway, statusOnceBack } = await setUp('drop');
  const receipt = () => (goAway(), { objectId: randomUUID(), result: 'made' });
  const action = defineAction({
    name: 'make',
    input: z.object({ target: z.string() }),
    target: ({ target }) => target,
    contract: 'none',
    retry: { initialDelay: 10 },
    execute: async () => (step === 'execute' ? receipt() : Promise.reject(new Error('No reply'))),
    lookup: async () => ({ found: true, ...receipt() }),
  });
  const outcome = await client.run(action, { ...request(), wait: timeout });
  expect(outcome).toMatchObject({ status: 'succeeded', result: 'made', attempts: 1 });
  await until(async () => (await statusOnceBack(outcome.operationId)) === 'succeeded');
});

test('a claim whose acknowledgement is lost sends nothing, and holds no later call', async () => {
  const relay = await startSocketProxy(servers.settings.databaseUrl);
  start.defer(() => relay.stop());
  const client = await start.client({ databaseUrl: relay.url, temporal: false });
  const observer = await start.client({ temporal: false });
  const own = randomUUID();
  const sent: string[] = [];
  const turn = client.turn({ tenant: own, conversationId: 'chat', requestId: 'message' });
  const tools = protect(turn, { send: ({ words }: { words: string }) => sent.push(words) });
  const stored = async () => (await observer.list({ tenant: own })).operations[0];
  await turn.seen();

  relay.intercept(async () => {
    relay.intercept();
    await until(stored);
    return 'drop';
  });
  expect(await tools.send({ words: 'first' })).toMatchObject({ status: 'unknown' });
  await until(async () => (await stored())?.status === 'failed', 20_000);

  await tools.send({ words: 'second' });
  expect(sent).toEqual(['second']);
});

test('a write that gets no connection leaves nothing running that would keep its process alive', async () => {
  const relay = await startSocketProxy(servers.settings.databaseUrl);
  const logged: string[] = [];
  const logger = pino({}, { write: (line) => logged.push(line) });
  const client = await start.client({ databaseUrl: relay.url, temporal: false, logger });
  await relay.stop();
  // These find out that the pool's connections are gone.
  for (const operationId of ['a', 'b']) await client.get(ref({ operationId })).catch(() => {});

  const turn = client.turn({ tenant, conversationId: randomUUID(), requestId: randomUUID() });
  expect(await protect(turn, { send: () => 'sent' }).send(undefined)).toMatchObject({ status: 'unknown' });
  // Anything that it had started would fail, and say so, before these do.
  await turn.status().catch(() => {});
  await turn.status().catch(() => {});
  expect(logged.join()).not.toContain('trying again');
});
