import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { createClient, type Client } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { callTool, defineTool } from '../support/call-tool';
import { ROOT, runCommand } from '../support/command';
import { eventTypes, ref, silent, sql, tenant, until, useFixtures, workflowEnd } from '../support/core';
import { waitForTemporal } from '../support/patient-callers';
import { pythonPath } from '../support/programs';
import { useServers } from '../support/servers';
import { caller, startService } from '../support/service';

const servers = useServers();
const start = useFixtures(servers);
const signed = { by: 'ana', reason: "Read the provider's records" };

let client: Client;
let service: Awaited<ReturnType<typeof startService>>;
let agent: Awaited<ReturnType<typeof service.as>>;

beforeAll(async () => {
  client = await createClient({ ...servers.settings, temporal: false, logger: silent });
  const defined = fakeAction({ url: 'unused', name: 'defined', formerly: ['once_defined'], contract: 'none' });
  service = await startService(client, [defined]);
  agent = await service.as('agent', 'support-bot');
});

afterAll(async () => {
  await service.stop();
  await client.close();
});

/** One call of a remote tool, with an `attemptId` of its own. It has a key unless its fields name a turn. */
function attempt(key: string | undefined, fields: object = {}, who = agent) {
  const body = { attemptId: randomUUID(), action: 'refund', input: { cents: 500 }, ...fields };
  const begin = (changes = {}) =>
    who.post('/v1/attempts', { ...body, ...changes }, key ? { 'idempotency-key': key } : {});
  const post = (report: object) => who.post(`/v1/attempts/${body.attemptId}/report`, report);
  return {
    attemptId: body.attemptId,
    begin,
    post,
    ask: async () => (await begin()).body,
    report: async (answer: string, rest = {}) => (await post({ answer, ...rest })).body,
  };
}

describe('under a key', () => {
  test('of many callers one is told to send, and the others get its result', async () => {
    const key = randomUUID();
    const calls = Array.from({ length: 8 }, () => attempt(key, { actor: 'ana' }));
    const answers = await Promise.all(calls.map((call) => call.ask()));
    const permits = answers.filter(({ send }) => send);
    const { operationId } = answers[0];
    expect(permits).toEqual([{ send: true, operationId, idempotencyKey: operationId, timeLeft: expect.any(Number) }]);
    expect(answers.filter(({ status }) => status === 'pending')).toHaveLength(7);

    const loser = calls[answers.findIndex(({ send }) => !send)]!;
    expect((await loser.post({ answer: 'succeeded' })).status).toBe(404);
    const receipt = { objectId: 're_1', result: { id: 're_1' } };
    const winner = calls[answers.findIndex(({ send }) => send)]!;
    expect(await winner.report('succeeded', receipt)).toMatchObject({ ...receipt, repeat: false, message: 'Done.' });
    expect(await attempt(key).ask()).toMatchObject({ ...receipt, send: false, status: 'succeeded', repeat: true });
    expect((await attempt(key, { input: { cents: 501 } }).begin()).body).toMatchObject({ status: 422, operationId });
    expect((await client.get(ref({ operationId }))).actor).toEqual({ token: 'support-bot', user: 'ana' });
  });

  test('an ordinary error leaves the key free, and a success then takes it for good', async () => {
    const key = randomUUID();
    const [first, second] = [attempt(key), attempt(key, { input: { cents: 50 } })];
    await first.ask();
    expect(await first.report('threw', { message: 'HTTPError: HTTP Error 429: Too Many Requests' })).toMatchObject({
      status: 'errored',
    });
    expect([await first.ask(), await second.ask()]).toMatchObject([{ send: false }, { send: true }]);
    await second.report('returned', { result: 'Refunded' });
    expect(await attempt(key, { input: { cents: 50 } }).ask()).toMatchObject({ send: false, status: 'succeeded' });
    expect((await attempt(key).begin()).status).toBe(422);
  });

  test('copies of either request make one attempt, even where another would be allowed', async () => {
    const call = attempt(randomUUID(), { contract: { keyRetention: '24h' } });
    const copies = await Promise.all([call.ask(), call.ask(), call.ask()]);
    expect(copies).toMatchObject(Array(3).fill({ send: true, operationId: copies[0].operationId }));

    await Promise.all([call.report('uncertain'), call.report('uncertain')]);
    const events = await eventTypes(client, copies[0]);
    expect(await call.ask()).toMatchObject({ send: false, status: 'unknown', attempts: 1 });
    expect(await call.report('no_effect')).toMatchObject({ status: 'unknown' });
    expect(await eventTypes(client, copies[0])).toEqual(events);
  });

  test('an attemptId belongs to its tenant and to one request', async () => {
    const key = randomUUID();
    const call = attempt(key);
    const { attemptId } = call;
    const { operationId } = await call.ask();
    for (const changes of [{ input: {} }, { action: 'other' }, { target: 'other' }]) {
      expect((await call.begin(changes)).body).toMatchObject({ status: 422, operationId });
    }
    expect((await attempt(randomUUID(), { attemptId }).begin()).status).toBe(422);
    expect(JSON.stringify(await client.events(ref({ operationId })))).not.toContain(attemptId);

    const foreign = attempt(key, { attemptId }, await service.as('agent', 'bot', 'globex'));
    expect((await foreign.post({ answer: 'succeeded' })).status).toBe(404);
    expect(await foreign.ask()).toMatchObject({ send: true, operationId: expect.not.stringContaining(operationId) });
    await foreign.report('succeeded');
    expect(await client.get(ref({ operationId }))).toMatchObject({ status: 'pending' });
  });

  test('of requests that race for one attemptId, one wins and the others hold nothing', async () => {
    const keys = Array.from({ length: 4 }, () => randomUUID());
    const attemptId = randomUUID();
    const answers = await Promise.all(keys.map((key) => attempt(key, { attemptId }).begin()));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 422, 422, 422]);
    const again = await Promise.all(keys.map((key) => attempt(key).ask()));
    expect(again.map(({ send }) => send)).toEqual(answers.map(({ status }) => status === 422));
  });

  test('after doubt it is sent again only under a key that the provider remembers', async () => {
    const afterDoubt = async (contract: unknown) => {
      const key = randomUUID();
      const first = attempt(key, { contract });
      const permit = await first.ask();
      const doubt = await first.report('uncertain', { message: 'Read timed out' });
      // With a key, the sender has a while to ask again before anyone is paged.
      const needsOperator = contract === 'none';
      expect(doubt).toMatchObject({ needsOperator, error: { message: expect.stringContaining('timed out') } });
      const second = attempt(key, { contract });
      return { permit, second, answer: await second.ask() };
    };
    expect((await afterDoubt('none')).answer).toMatchObject({ send: false, status: 'unknown' });

    const { permit, second, answer } = await afterDoubt({ keyRetention: '24h' });
    expect(answer).toMatchObject({ send: true, idempotencyKey: permit.idempotencyKey });
    expect(await second.report('no_effect')).toMatchObject({ status: 'unknown', attempts: 2 });
  });

  test('no effect is final, unless it is retryable', async () => {
    for (const retryable of [false, true]) {
      const key = randomUUID();
      const call = attempt(key);
      const { operationId } = await call.ask();
      expect(await call.report('no_effect', { retryable })).toMatchObject({ status: 'failed', effect: 'none' });
      expect(await call.ask()).toMatchObject({ send: false, operationId });
      expect((await agent.post(`/v1/operations/${operationId}/retry`)).status).toBe(409);
      expect((await attempt(key).ask()).send).toBe(retryable);
    }
  });

  test('a paused action is not sent, and can be asked for once it is resumed', async () => {
    const [key, action] = [randomUUID(), 'paused'];
    await client.pause({ action, by: 'ana', force: true });
    expect(await attempt(key, { action }).ask()).toMatchObject({ send: false, effect: 'none' });
    await client.resume({ action });
    expect(await attempt(key, { action }).ask()).toMatchObject({ send: true });
  });

  test("a worker's operation under the same name and key is not handed out", async () => {
    const [key, input] = [randomUUID(), { target: 't' }];
    const elsewhere = fakeAction({ url: 'unused', name: 'elsewhere', contract: 'none' });
    await client.submit(elsewhere, { tenant, key, input });
    expect(await attempt(key, { action: 'elsewhere', input }).ask()).toMatchObject({ send: false, attempts: 0 });
  });
});

describe('a success that is reported late', () => {
  test('settles a caller that had gone silent, with no worker', async () => {
    const key = randomUUID();
    const call = attempt(key, { timeout: 500 });
    await call.ask();
    const silence = await until(async () => {
      const answer = await attempt(key).ask();
      return answer.status === 'pending' ? undefined : answer;
    });
    expect(silence).toMatchObject({ send: false, status: 'unknown', needsOperator: true });
    expect(await call.ask()).toMatchObject({ send: false, status: 'unknown' });
    expect(await call.report('succeeded')).toMatchObject({ status: 'succeeded', needsOperator: false });
  });

  test.each([
    ['uncertain', undefined, undefined],
    ['no_effect', undefined, 'contradiction'],
    ['uncertain', 'not_executed', 'contradiction'],
    ['uncertain', 'abandon', undefined],
  ] as const)('is kept after %s and the decision %s, even once erased', async (answer, decision, flag) => {
    const call = attempt(randomUUID(), { contract: { keyRetention: 'none', settleTime: 0 } });
    const operation = ref(await call.ask());
    await call.report(answer);
    if (decision) {
      await client.reconcile({ ...operation, ...signed, attempt: 1, decision });
      await client.erase(operation);
      expect(await client.get(operation)).toMatchObject({ erased: true });
    }
    const late = await call.report('succeeded', { objectId: 're_1' });
    expect([late.status, late.objectId, late.flag]).toEqual(['succeeded', 're_1', flag]);
    expect(await call.report('succeeded', { objectId: 're_1' })).toEqual(late);
    expect(await call.report('succeeded', { objectId: 're_2' })).toMatchObject({ flag: 'second_object' });
  });
});

test('in a turn, a live run goes on, a regenerated one and "try again" do not, and finish lets go', async () => {
  const conversationId = randomUUID();
  const turn = (request: string) => ({ conversationId, requestId: `${conversationId}/${request}` });
  const call = (request: string, cents: number, history?: unknown[]) =>
    attempt(undefined, { ...turn(request), input: { cents }, history });

  const first = call('first', 1);
  const { operationId } = await first.ask();
  expect(await call('impatient', 2).ask()).toMatchObject({ send: false, reason: 'held', earlier: { operationId } });
  const results = [await first.report('succeeded')];
  expect(await call('first', 1).ask()).toMatchObject({ send: false, operationId, repeat: true });
  expect(await call('first', 2).ask()).toMatchObject({ reason: 'conflict', earlier: { sent: { cents: 1 } } });
  const second = call('first', 2, results);
  expect(await second.ask()).toMatchObject({ send: true });
  results.push(await second.report('succeeded'));

  expect(await call('try again', 1).ask()).toMatchObject({ send: false, reason: 'held' });
  expect((await agent.post('/v1/turns/finish', { ...turn('first'), results })).status).toBe(200);
  expect(await call('later', 1).ask()).toMatchObject({ send: true });
});

test('a target holds other conversations, which are not shown what was sent', async () => {
  const target = randomUUID();
  const ask = () =>
    attempt(undefined, { conversationId: randomUUID(), requestId: randomUUID(), target, input: { target } }).ask();
  const { operationId } = await ask();
  expect((await ask()).earlier).toEqual({ operationId, status: 'pending', effect: 'possible' });
});

test.each([
  ['a name that the config defines', 'k', { action: 'defined' }, /config defines defined/],
  ['a former name', 'k', { action: 'once_defined' }, /config defines once_defined/],
  ['no attemptId', 'k', { attemptId: undefined }, /attemptId/],
  ['an attemptId that a path cannot hold', 'k', { attemptId: '..' }, /attemptId/],
  ['neither key nor turn', undefined, {}, /Idempotency-Key/],
  ['both key and turn', 'k', { conversationId: 'c', requestId: 'r' }, /either/],
  ['half a turn', undefined, { conversationId: 'c' }, /both/],
  ['a missing key turned into text', 'undefined', {}, /missing value/],
  ['a retention that is no duration', 'k', { contract: { keyRetention: 'long' } }, /keyRetention/],
])('%s is refused, naming the cause', async (_name, key, fields, detail) => {
  const count = () => sql(servers.settings.databaseUrl, 'select count(*) from onceward.operations');
  const before = await count();
  expect((await attempt(key, fields).begin()).body).toMatchObject({
    status: 400,
    detail: expect.stringMatching(detail),
  });
  expect(await count()).toEqual(before);
});

test('the OpenAPI document describes both requests', async () => {
  const { paths } = (await caller(service.url).get('/openapi.json')).body;
  const { requestBody, responses } = paths['/v1/attempts'].post;
  expect(requestBody.content['application/json'].schema.required).toEqual(['action', 'attemptId']);
  expect(Object.keys(responses)).toEqual(['200', 'default']);
  expect(paths['/v1/attempts/{attemptId}/report'].post.parameters).toMatchObject([{ name: 'attemptId', in: 'path' }]);
});

test('with Temporal and a worker, silence reaches the hooks, and explain and erasure see the operation', async () => {
  const heard: string[] = [];
  const hear = ({ action, status }: { action: string; status: string }) => void heard.push(`${action} ${status}`);
  const unrelated = fakeAction({ url: 'unused', contract: 'none' });
  const worker = await start.worker([unrelated], { onSettled: hear, onNeedsPerson: hear });
  const own = await startService(worker.client, []);
  start.defer(own.stop);
  const [who, key] = [await own.as('agent', 'bot'), randomUUID()];
  const call = attempt(key, { timeout: '3s', subjects: ['ana@example.com'], toolCallId: 'call_1' }, who);

  const permit = await call.ask();
  expect([permit.send, (await call.ask()).send]).toEqual([true, true]);
  await until(() => heard.length === 1);
  await attempt(key, { toolCallId: 'call_2' }, who).ask();
  await call.report('succeeded', { result: 'Refunded to Ana' });
  await until(() => heard.length === 2);
  expect(heard).toEqual(['refund unknown', 'refund succeeded']);
  await workflowEnd(servers, permit);

  const { findings } = await worker.client.explain(ref(permit));
  expect(findings).toContainEqual(expect.objectContaining({ layer: 'agent_loop' }));
  await until(async () => {
    await client.erase({ tenant, subject: 'ana@example.com' });
    return (await client.get(ref(permit))).erased;
  });
  const repeat = await attempt(key, {}, who).ask();
  expect([repeat.send, repeat.status, repeat.result]).toEqual([false, 'succeeded', undefined]);
});

test('a report ends the workflow, unless an earlier attempt may still be running', async () => {
  waitForTemporal(start);
  const worker = await start.worker([fakeAction({ url: 'unused', contract: 'none' })]);
  const own = await startService(worker.client, []);
  start.defer(own.stop);
  const who = await own.as('agent', 'bot');
  const succeed = async (key: string, fields: object) => {
    // A resend is refused until its pause is over.
    const { call, permit } = await until(async () => {
      const call = attempt(key, fields, who);
      const permit = await call.ask();
      return permit.send ? { call, permit } : undefined;
    });
    await call.report('succeeded');
    return workflowEnd(servers, permit);
  };
  expect(await succeed(randomUUID(), { timeout: '1h' })).toBe('TERMINATED');

  const [key, fields] = [randomUUID(), { timeout: '3s', contract: { keyRetention: '24h' } }];
  const unanswered = await attempt(key, fields, who).ask();
  await until(async () => (await client.get(ref(unanswered))).status === 'unknown');
  expect(await succeed(key, fields)).toBe('COMPLETED');
});

test("a wrapped tool's operation reaches the hooks, explain and erasure too", async () => {
  const heard: string[] = [];
  const hear = ({ action, status }: { action: string; status: string }) => void heard.push(`${action} ${status}`);
  const unrelated = fakeAction({ url: 'unused', contract: 'none' });
  const { client } = await start.worker([unrelated], { onSettled: hear, onNeedsPerson: hear });
  const turn = client.turn({ tenant, conversationId: 'wrapped', requestId: 'wrapped', subjects: ['bob@example.com'] });
  let runs = 0;
  const run = () => Promise.reject(new Error(`Run ${++runs} timed out`));
  const call = (toolCallId: string) => callTool(turn, defineTool('mail'), { input: { to: 'bob' }, run, toolCallId });

  const operation = ref((await call('call_1')).answer as { operationId: string });
  await call('call_2');
  await until(() => heard.length === 1);
  expect((await client.explain(operation)).findings).toMatchObject([{ layer: 'agent_loop' }]);
  await client.reconcile({ ...operation, ...signed, attempt: 1, decision: 'executed' });
  await until(async () => {
    await client.erase({ tenant, subject: 'bob@example.com' });
    return (await client.get(operation)).erased;
  });
  expect([runs, heard]).toEqual([1, ['mail unknown', 'mail succeeded']]);
});

test('the Python decorator makes one object for each key, whatever its function does', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  provider.misbehave(({ body }) => (body.includes('lost') ? faults.dropReply() : undefined));
  const script = `
import json, sys, urllib.request
from onceward import NoEffect, once

@once("create")
def create(attempt, target):
    if target == "declined":
        raise NoEffect("Declined")
    made = json.load(urllib.request.urlopen(sys.argv[1] + "/objects", json.dumps({"target": target}).encode()))
    return {"odd": {1, 2}, "huge": 2**60}.get(target, made["target"])

targets = ["café", "lost", "declined", "odd", "huge"]
answers = {target: [create("clé " + target, target=target) for _ in range(2)] for target in targets}
turn = {"conversationId": "python", "requestId": "python"}
answers["turn"] = [create(turn, target=target) for target in ["turn", "reworded"]]
print(json.dumps(answers, default=list))`;
  const env = { ONCEWARD_URL: service.url, ONCEWARD_TOKEN: agent.token, no_proxy: '127.0.0.1' };
  const command = [await pythonPath(), '-B', '-c', script, provider.url];
  const answers = JSON.parse(await runCommand(command, { cwd: join(ROOT, 'examples'), env }));

  const twice = (outcome: object) => [outcome, { ...outcome, repeat: true }];
  expect(answers).toMatchObject({
    café: twice({ status: 'succeeded', result: 'café' }),
    lost: twice({ status: 'unknown' }),
    declined: twice({ status: 'failed' }),
    odd: twice({ status: 'succeeded' }),
    huge: twice({ status: 'succeeded' }),
    turn: [{ status: 'succeeded' }, { status: 'refused' }],
  });
  expect(provider.objects.map(({ target }) => target)).toEqual(['café', 'lost', 'odd', 'huge', 'turn']);
});
