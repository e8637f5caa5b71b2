// An errored call is closed, claims nothing and pages nobody, wherever it is shown.
import { randomUUID } from 'node:crypto';
import { protect, type Operation } from 'onceward';
import { faults } from 'onceward/testing';
import { until, useFixtures } from '../support/core';
import { operate } from '../support/operate';
import { useServers } from '../support/servers';
import { startService } from '../support/service';

const servers = useServers();
const start = useFixtures(servers);
const onceward = async (...args: string[]) => (await operate(servers.env, [...args, '--no-temporal'])).stdout;

const ERRORED = { status: 'errored', effect: 'possible', needsOperator: false, error: { code: 'plain_error' } };

async function setUp() {
  const tenant = randomUUID();
  const [client, provider] = [await start.client({ inline: true, temporal: false }), await start.provider()];
  provider.script(faults.status(422));
  const create = async (_input: object) => ({
    ok: (await fetch(`${provider.url}/objects`, { method: 'POST', body: '{"target":"a"}' })).ok,
  });
  await protect(client.turn({ tenant, conversationId: 'c', requestId: 'r' }), { create }).create({});
  const { operationId } = (await client.list({ tenant })).operations[0]!;
  const request = {
    method: 'POST',
    host: expect.stringContaining('127.0.0.1'),
    status: 422,
    requestId: provider.requests[0]!.id,
  };
  return { client, tenant, operationId, request };
}

test("the client lists it, finds it by the provider's request ID, and counts no doubt", async () => {
  const { client, tenant, operationId, request } = await setUp();
  for (const filter of [{ status: 'errored' as const }, { search: request.requestId }]) {
    expect((await client.list({ tenant, ...filter })).operations).toMatchObject([{ operationId, ...ERRORED }]);
  }
  expect(await client.inbox({ tenant })).toMatchObject({ total: 0 });
  expect(await client.overview({ tenant })).toMatchObject({
    openDoubts: 0,
    day: { total: { operations: 1, settled: { withPerson: { count: 0 }, withoutPerson: { count: 0 } } } },
  });
});

test('it cannot be retried or decided, and an object that it made after all is recorded with no flag', async () => {
  const { client, tenant, operationId } = await setUp();
  const [ref, said] = [
    { tenant, operationId },
    { by: 'ada', reason: 'Seen' },
  ];
  await expect(client.retry(ref)).rejects.toMatchObject({ code: 'conflict' });
  await expect(client.reconcile({ ...ref, ...said, attempt: 1, decision: 'not_executed' })).rejects.toThrow('closed');
  expect(await client.cancel(ref)).toMatchObject({ ...ERRORED, change: 'none' });
  expect(await client.reportObject({ ...ref, ...said, objectId: 'a' })).toMatchObject({
    status: 'succeeded',
    needsOperator: false,
  });
});

test('the HTTP API gives it with its requests, and its document describes both, and offers', async () => {
  const { client, tenant, operationId, request } = await setUp();
  const service = await startService(client, []);
  start.defer(service.stop);
  const { get } = await service.as('agent', 'bot', tenant);

  expect((await get('/v1/operations?status=errored')).body.operations).toMatchObject([ERRORED]);
  expect((await get(`/v1/operations/${operationId}/events`)).body.events).toContainEqual(
    expect.objectContaining({ type: 'attempt_errored', requests: [request] }),
  );
  const { paths, components } = (await get('/openapi.json')).body;
  const answerOf = (path: string, method: string) =>
    paths[path][method].responses[200].content['application/json'].schema;
  expect(components.schemas.Outcome.properties.status.enum).toContain('errored');
  expect(answerOf('/v1/operations/{id}/events', 'get').properties.events.items.properties).toHaveProperty('requests');
  expect(answerOf('/v1/attempts', 'post').oneOf[1].properties).toHaveProperty('again');
});

test('the command line shows it with its requests, and suggests no command', async () => {
  const { tenant, operationId, request } = await setUp();
  const shown = await onceward('show', request.requestId, '--tenant', tenant);
  expect(shown).toMatch(
    /errored: it is not known to have had any effect[^]*POST 127.0.0.1[:\d]*: 422 \(request req_1\)/,
  );
  expect(shown).not.toContain('You can');
  expect(await onceward('list', '--tenant', tenant, '--status', 'errored')).toContain(operationId);
  expect(await onceward('inbox', '--tenant', tenant)).toMatch(/^Nothing of .* needs a person/);
});

test('the metrics count it as closed, and as an attempt that errored', async () => {
  const { client } = await setUp();
  const metrics = await client.metrics();
  expect(metrics).toContain('closed_operations_total{action="create",status="errored"} 1');
  expect(metrics).toContain('seconds_count{action="create",answer="errored"} 1');
});

test('onSettled hears of it, and onNeedsPerson does not', async () => {
  const [settled, paged]: [Operation[], Operation[]] = [[], []];
  await start.worker([], { onSettled: (one) => settled.push(one), onNeedsPerson: (one) => paged.push(one) });
  const { client, tenant, operationId } = await setUp();
  const send = (_input: object) => Promise.reject(new Error('Read timed out'));
  await protect(client.turn({ tenant, conversationId: 'other', requestId: 'other' }), { send }).send({});

  await until(() => settled.length > 0 && paged.length > 0);
  expect(settled).toMatchObject([{ operationId, ...ERRORED }]);
  expect(paged).toMatchObject([{ action: 'send' }]);
});
