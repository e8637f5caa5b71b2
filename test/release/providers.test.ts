import { randomUUID } from 'node:crypto';
import pino from 'pino';
import { httpAction, stripeRefund } from 'onceward/providers';
import { z } from 'zod';
import { quickRetry, ref, sql, tenant, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';
import { CREDENTIAL, standIns } from '../support/stand-ins';
import { serve } from '../support/stand-ins/http';
import { startSmtp } from '../support/stand-ins/smtp';
import { startStripe } from '../support/stand-ins/stripe';

const servers = useServers();
const start = useFixtures(servers);
const call = <Input>(input: Input) => ({ tenant, key: randomUUID(), input, wait: '60s' });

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

describe('a refund and the email that waits for it', () => {
  async function setUp() {
    const [stripe, smtp] = await Promise.all([startStripe(), startSmtp()]);
    start.defer(() => Promise.all([stripe.close(), smtp.close()]));
    const refund = stripe.action(stripe.url, { retry: quickRetry });
    const email = smtp.action(smtp.url, { retry: quickRetry });
    const { client } = await start.worker([refund, email]);
    const closed = (outcome: { operationId: string }) =>
      until(async () => {
        const now = await client.get(ref(outcome));
        return ['succeeded', 'failed'].includes(now.status) ? now : undefined;
      });
    async function submitBoth() {
      const input = { ...stripe.input, paymentIntent: `pi_${randomUUID().slice(0, 8)}` };
      const refunding = await client.submit(refund, { tenant, key: randomUUID(), input });
      const after = [refunding.operationId];
      const telling = await client.submit(email, { tenant, key: randomUUID(), input: smtp.input, after });
      return { refunding, telling };
    }
    return { stripe, smtp, client, closed, submitBoth };
  }
  const skipped = { status: 'failed', attempts: 0, error: { code: 'prerequisite_failed' } };

  test('one that Stripe makes as failed sends no email, even if that is first heard in a replay', async () => {
    const { stripe, smtp, closed, submitBoth } = await setUp();
    for (const attempts of [1, 2]) {
      stripe.nextStatus('failed');
      if (attempts === 2) {
        stripe.failNext('drop-after');
        for (let reads = 0; reads < 20; reads++) stripe.failRead('html-502');
      }
      const { refunding, telling } = await submitBoth();
      expect(await closed(refunding)).toMatchObject({
        status: 'failed',
        effect: 'none',
        attempts,
        objectId: `re_${attempts}`,
        error: { code: 'failed_at_provider', message: expect.stringContaining('expired_or_canceled_card') },
      });
      expect(await closed(telling)).toMatchObject(skipped);
    }
    expect([stripe.countObjects(), smtp.countObjects()]).toEqual([2, 0]);
  });

  test('one that is pending holds the email back, until a lookup learns how it ended', async () => {
    const { stripe, smtp, client, closed, submitBoth } = await setUp();
    for (const [status, emailed] of [
      ['failed', skipped],
      ['succeeded', { status: 'succeeded' }],
    ] as const) {
      stripe.nextStatus('pending');
      const { refunding, telling } = await submitBoth();
      const waiting = await client.wait({ ...ref(refunding), wait: '60s' });
      expect(waiting).toMatchObject({ status: 'processing', effect: 'possible', needsOperator: false });
      expect(smtp.countObjects()).toBe(0);

      stripe.settle(waiting.objectId!, status);
      expect(await closed(refunding)).toMatchObject({ status, attempts: 1, objectId: waiting.objectId });
      expect(await closed(telling)).toMatchObject(emailed);
    }
    expect([stripe.countObjects(), smtp.countObjects()]).toEqual([2, 1]);
  });
});

describe('inline', () => {
  const inlineClient = () => start.client({ inline: true, temporal: false } as object);

  test('a refusal that Stripe replays after a lost reply fails the refund, and its replayed 500 does not', async () => {
    const stripe = await startStripe();
    start.defer(() => stripe.close());
    const refund = stripe.action(stripe.url, { name: 'replayed_refund', retry: quickRetry });
    const client = await inlineClient();

    stripe.failNext('drop-after');
    const tooLarge = await client.run(refund, call({ paymentIntent: 'pi_1', amount: 2_000_000 }));
    expect(tooLarge).toMatchObject({ status: 'failed', effect: 'none', attempts: 2, needsOperator: false });
    expect(stripe.countObjects()).toBe(0);

    stripe.failNext('server-error-lost');
    for (let reads = 0; reads < 20; reads++) stripe.failRead('html-502');
    const crashed = await client.run(refund, call({ paymentIntent: 'pi_2', amount: 500 }));
    expect(crashed).toMatchObject({ status: 'unknown', attempts: 2, error: { code: 'key_spent' } });
    expect(stripe.countObjects()).toBe(1);
  });

  test('an email is sent once although its server shuts down, and names a recipient who was refused', async () => {
    const smtp = await startSmtp();
    start.defer(() => smtp.close());
    const email = smtp.action(smtp.url, { name: 'inline_email', retry: quickRetry });
    const client = await inlineClient();

    smtp.failNext('server-error');
    expect(await client.run(email, call(smtp.input))).toMatchObject({ status: 'unknown', needsOperator: true });
    expect(smtp.countObjects()).toBe(1);

    expect(await client.run(email, call({ ...smtp.input, to: 'bob@example.com, nobody@example.com' }))).toMatchObject({
      status: 'succeeded',
      caveat: expect.stringContaining('not sent to nobody@example.com'),
    });
    expect(smtp.countObjects()).toBe(2);
  });
});

test("an API's 202 is processing, until the lookup of that object answers", async () => {
  const job = { id: 'job_1', state: 'queued' };
  const api = await serve({
    handle: ({ method }) => ({ status: method === 'POST' ? 202 : 200, body: job }),
    errors: {} as never,
  });
  start.defer(() => api.close());
  const jobs = z.object({ id: z.string(), state: z.string() });
  const print = httpAction({
    name: 'print_label',
    input: z.object({}),
    target: () => 'printer',
    contract: 'none',
    retry: quickRetry,
    baseUrl: api.url,
    processing: [202],
    request: () => ({ path: ['jobs'] }),
    receipt: (body) => ({ objectId: jobs.parse(body).id }),
    async lookup(_input, { get, objectId }) {
      const { state } = jobs.parse((await get({ path: ['jobs', objectId!] })).body);
      return { found: true, objectId, processing: state === 'queued', failed: state === 'jammed' ? state : undefined };
    },
  });
  const { client } = await start.worker([print]);

  const outcome = await client.run(print, call({}));
  expect(outcome).toMatchObject({ status: 'processing', objectId: 'job_1' });
  await until(() => api.requests.some(({ path }) => path === '/jobs/job_1'));
  job.state = 'jammed';
  await until(async () => (await client.get(ref(outcome))).status === 'failed');
  expect(api.requests.filter(({ method }) => method === 'POST')).toHaveLength(1);
});
