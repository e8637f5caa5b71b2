import { randomUUID } from 'node:crypto';
import pino from 'pino';
import { stripeRefund } from 'onceward/providers';
import { quickRetry, ref, sql, tenant, useFixtures } from '../support/core';
import { useServers } from '../support/servers';
import { CREDENTIAL, standIns } from '../support/stand-ins';
import { startStripe } from '../support/stand-ins/stripe';

const servers = useServers();
const start = useFixtures(servers);
const call = (input: unknown) => ({ tenant, key: randomUUID(), input, wait: '60s' });

async function dumpLedger() {
  const { databaseUrl } = servers.settings;
  const tables = await sql(databaseUrl, "select tablename from pg_tables where schemaname = 'onceward'");
  const selects = tables.map(({ tablename }) => `select each_row::text from onceward.${tablename} each_row`);
  return JSON.stringify(await sql(databaseUrl, selects.join(' union all ')));
}

async function historyOf(operationId: string) {
  const history = await servers.temporal.client.workflow.getHandle(operationId).fetchHistory();
  // The encoded form holds payloads as plain bytes, where JSON would hide them in base64.
  const type = history.constructor as unknown as { encode(message: unknown): { finish(): Uint8Array } };
  return Buffer.from(type.encode(history).finish()).toString();
}

test('a dropped reply makes one object at each provider, and no credential is kept anywhere', async () => {
  const cases = await Promise.all(
    standIns.map(async (entry) => {
      const provider = await entry.start();
      start.defer(() => provider.close());
      const action = provider.action(provider.url, { retry: quickRetry });
      // The stand-ins quote a wrong credential in their refusal.
      const revoked = provider.action(provider.url, {
        name: `${action.name}_revoked`,
        credential: `${CREDENTIAL}-old`,
      });
      return { ...entry, provider, action, revoked };
    }),
  );
  const logs: string[] = [];
  const logger = pino({ level: 'trace' }, { write: (line) => void logs.push(line) });
  const actions = cases.flatMap(({ action, revoked }) => [action, revoked]);
  const { client } = await start.worker(actions, { logger });

  const histories: string[] = [];
  for (const { name, protocol, provider, action, revoked } of cases) {
    provider.failNext('drop-after');
    const dropped = await client.run(action, call(provider.input));
    const refused = await client.run(revoked, call(provider.input));
    expect({ name, dropped, refused, objects: provider.countObjects() }).toMatchObject({
      name,
      dropped:
        protocol === 'smtp'
          ? { status: 'unknown', needsOperator: true, attempts: 1 }
          : { status: 'succeeded', objectId: expect.any(String), attempts: action.lookup ? 1 : 2 },
      refused: { status: 'failed', effect: 'none', attempts: 1 },
      objects: 1,
    });
    histories.push(await historyOf(dropped.operationId), await historyOf(refused.operationId));
  }

  const dump = await dumpLedger();
  expect(dump).toContain('Invalid API key: Bearer [redacted]');
  expect(histories.join()).toMatch(/"operationId":"op_/);
  const everything = [dump, ...histories, ...logs].join();
  for (const form of [CREDENTIAL.slice(-7), btoa(CREDENTIAL).slice(0, 20)]) expect(everything).not.toContain(form);
}, 180_000);

test('a refund needs approval while another of that payment is unknown', async () => {
  const stripe = await startStripe();
  start.defer(() => stripe.close());
  const refund = stripeRefund({ apiKey: CREDENTIAL, baseUrl: stripe.url, name: 'refund', retry: { maxAttempts: 1 } });
  const { client } = await start.worker([refund]);
  const run = (paymentIntent: string) => client.run(refund, { ...call(null), input: { paymentIntent, amount: 500 } });

  stripe.failNext('drop-before');
  expect(await run('pi_1')).toMatchObject({ status: 'unknown', needsOperator: true });
  const second = await run('pi_1');
  expect(second).toMatchObject({ status: 'awaiting_approval', effect: 'none' });
  expect(stripe.countObjects()).toBe(0);
  expect(await run('pi_2')).toMatchObject({ status: 'succeeded' });

  await client.approve({ ...ref(second), by: 'on-call', reason: 'Stripe shows no refund' });
  expect(await client.wait({ ...ref(second), wait: '60s' })).toMatchObject({ status: 'succeeded' });
  expect(stripe.countObjects()).toBe(2);
});
