import { randomUUID } from 'node:crypto';
import pino from 'pino';
import { z } from 'zod';
import { defineAction, NoEffectError, protect, type Client } from 'onceward';
import type { ActionDefinition } from '../../src/domain/action/definition';
import { quickRetry, ref, tenant, useFixtures } from '../support/core';
import { useServers } from '../support/servers';
import { startService } from '../support/service';

const servers = useServers();
const start = useFixtures(servers);

const input = z.object({ order: z.number(), cents: z.number().optional() });
const turnOf = (client: Client) => client.turn({ tenant, conversationId: randomUUID(), requestId: randomUUID() });

function refund(fields: Partial<ActionDefinition<typeof input>>) {
  const sent: unknown[] = [];
  const action = defineAction({
    name: `refund_${randomUUID()}`,
    input,
    target: ({ order }) => order,
    contract: 'none',
    execute: async (payload) => (sent.push(payload), {}),
    ...fields,
  });
  return { action, sent };
}

async function clientWithLog() {
  const lines: string[] = [];
  const logger = pino({ level: 'warn' }, { write: (line) => void lines.push(line) });
  return { lines, client: await start.client({ temporal: false, logger }) };
}

test('a target, a key or a subject that is a number is the same as its text', async () => {
  const client = await start.client({ temporal: false });
  const { action, sent } = refund({ key: ({ order }) => BigInt(order), subjects: ({ order }) => [order] });
  const first = await turnOf(client).call(action, { order: 0 });
  expect(await client.get(ref(first as object))).toMatchObject({ status: 'succeeded', target: '0', key: '0' });
  const asText = defineAction({ ...action, target: () => '0', key: () => '0' });
  await expect(client.run(asText, { tenant, input: { order: 0, cents: 1 } })).rejects.toMatchObject({
    code: 'conflict',
  });
  expect(await client.erase({ tenant, subject: '0' })).toMatchObject({ erased: 1 });
  expect(sent).toHaveLength(1);

  const close = async ({ issue }: { issue: number }) => `Closed ${issue}`;
  const tools = protect(turnOf(client), { close }, { close: { target: ({ issue }) => issue } });
  expect(await tools.close({ issue: 7 })).toBe('Closed 7');
});

const throws = () => {
  throw new TypeError('Cannot read ada@example.com');
};

test.each([
  ['target', 'throws', throws],
  ['key', 'throws', throws],
  ['subjects', 'throws', throws],
  ['target', 'returns nothing', () => undefined],
  ['target', 'returns NaN', () => NaN],
  ['key', 'returns a rounded number', () => 2 ** 60],
  ['subjects', 'returns no list', () => 'ada'],
])('a %s that %s is logged as the fault of the developer, and not of the model', async (rule, _how, faulty) => {
  const { client, lines } = await clientWithLog();
  const { action, sent } = refund({ [rule]: faulty });
  const tools = protect(
    turnOf(client),
    { send: async (given: object) => sent.push(given) },
    { send: { [rule]: faulty } },
  );
  for (const answer of [await turnOf(client).call(action, { order: 1 }), await tools.send({ order: 1 })]) {
    expect(answer).toMatchObject({
      status: 'refused',
      effect: 'none',
      message: expect.stringMatching(/Tell the user/),
    });
    expect(JSON.stringify(answer)).not.toMatch(/Correct the arguments|example\.com/);
  }
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([
    { level: 50, action: action.name, rule },
    { level: 50, action: 'send', rule },
  ]);
  expect(lines.join()).not.toMatch(/example\.com/);

  const service = await startService(client, [action]);
  start.defer(() => service.stop());
  const agent = await service.as('agent', randomUUID());
  const body = { action: action.name, input: { order: 1 } };
  const reply = await agent.post('/v1/operations', body, { 'idempotency-key': randomUUID() });
  expect(reply).toMatchObject({ status: 500, body: { detail: expect.stringMatching(/^Nothing was sent/) } });
  expect(sent).toEqual([]);
});

test('a read rule that throws is logged, and its call is protected as a write', async () => {
  const { client, lines } = await clientWithLog();
  let runs = 0;
  const { query } = protect(turnOf(client), { query: async (_: object) => ++runs }, { query: { read: throws } });
  expect([await query({}), await query({}), runs]).toMatchObject([1, { repeat: true }, 1]);
  expect(lines).toEqual([expect.stringMatching(/"action":"query".*`read` rule threw/)]);
});

test.each(['inline', 'on a worker'])('whatever changes its input, the next gets it as it was, %s', async (where) => {
  const seen: unknown[] = [];
  const spoil = <Answer>(payload: { cents?: number }, answer: Answer, actor?: unknown) => {
    seen.push(payload.cents, ...Object.values(actor ?? {}));
    payload.cents! *= 100;
    Object.assign(actor ?? {}, { cents: 0 });
    return answer;
  };
  const { action } = refund({
    contract: { keyRetention: '24h' },
    retry: quickRetry,
    target: (payload) => spoil(payload, 'order'),
    key: (payload) => spoil(payload, where),
    subjects: (payload) => spoil(payload, []),
    authorize: ({ input, actor }) => spoil(input, true, actor),
    needsApproval: ({ input, actor }) => spoil(input, false, actor),
    prepare: ({ actor }) => spoil({ cents: 500 }, undefined, actor),
    lookup: async (payload, { actor }) => spoil(payload, { found: false }, actor),
    async execute(payload, { attempt, actor }) {
      spoil(payload, undefined, actor);
      if (attempt === 1) throw new Error('No reply');
      return {};
    },
  });
  const client = where === 'inline' ? await start.client({ temporal: false }) : (await start.worker([action])).client;
  const outcome = await client.run(action, { tenant, actor: { cents: 500 }, input: { order: 1, cents: 500 } });
  expect(outcome).toMatchObject({ status: 'succeeded', attempts: 2 });
  expect(new Set(seen)).toEqual(new Set([500]));
});

test("credentials in an action's error are neither stored nor shown", async () => {
  process.env.SHOP_API_KEY = 'from-the-environment-1';
  start.defer(() => delete process.env.SHOP_API_KEY);
  const quoted = [
    'Wrong key from-the-environment-1',
    'at https://shop:in-the-url@shop.example.com/v1?api_key=in-the-query&order=7',
    'with Bearer in-the-header-1 and from-prepare-1 for eu-west-1',
  ];
  const { action } = refund({
    prepare: () => ({ region: 'eu-west-1', auth: { token: 'from-prepare-1' } }),
    execute: () => Promise.reject(new NoEffectError(quoted.join(' '))),
  });
  const client = await start.client({ temporal: false });
  const answer = await turnOf(client).call(action, { order: 7 });
  const shown = JSON.stringify([answer, await client.events(ref(answer as object))]);
  expect(shown).toContain(
    'Wrong key [redacted] at https://shop:[redacted]@shop.example.com/v1?api_key=[redacted]&order=7 with Bearer [redacted] and [redacted] for eu-west-1',
  );
  expect(shown).not.toMatch(/from-the|in-the|from-prepare/);
});
