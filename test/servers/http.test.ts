import { randomUUID } from 'node:crypto';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { createClient, defineAction, type Action, type Client } from 'onceward';
import { fakeAction, faults, startFakeProvider, type FakeProvider } from 'onceward/testing';
import { createWorker, type Worker } from 'onceward/worker';
import { startCli } from '../support/command';
import { silent, sql, tenant, until } from '../support/core';
import { useServers } from '../support/servers';
import { caller, startService } from '../support/service';

const servers = useServers();
const WAIT = { prefer: 'wait=60' };

let provider: FakeProvider;
let worker: Worker;
let client: Client;
let actions: Action[];
let service: Awaited<ReturnType<typeof startService>>;
let agent: Awaited<ReturnType<typeof service.as>>;
let operator: typeof agent;

const note = defineAction({
  name: 'note',
  input: z.object({ text: z.string(), count: z.number().optional() }),
  target: () => 'notes',
  contract: 'none',
  authorize: ({ actor }) => (typeof actor === 'object' ? actor.user === 'ana' : actor !== 'intern'),
  needsApproval: () => true,
  execute: async () => ({ objectId: 'note_1' }),
});

// After the servers' own hook, and before the tests.
beforeAll(async () => {
  provider = await startFakeProvider();
  actions = [fakeAction({ url: provider.url, contract: 'none' }), note];
  worker = await createWorker({ ...servers.settings, actions, logger: silent });
  void worker.run();
  client = await createClient({ ...servers.settings, logger: silent });
  service = await startService(client, actions);
  [agent, operator] = [await service.as('agent', 'support-bot'), await service.as('operator', 'on-call')];
});

afterAll(async () => {
  await service.stop();
  await Promise.all([client.close(), worker.shutdown(), provider.stop()]);
});

const create = (target: string, amount = 100) => ({ action: 'create_object', input: { target, amount } });
const noteOf = (text: string) => ({ action: 'note', input: { text } });
const submit = (body: unknown, key: string = randomUUID(), headers = {}, who = agent) =>
  who.post('/v1/operations', body, { 'idempotency-key': key, ...headers });
const pathOf = ({ body }: { body: { operationId: string } }) => `/v1/operations/${body.operationId}`;

/** For what `fetch` will not send. */
function rawPost(headers: Record<string, string | string[]>, chunks: string[]) {
  return new Promise((resolve, reject) => {
    const all = { authorization: `Bearer ${agent.token}`, ...headers };
    const request = httpRequest(`${service.url}/v1/operations`, { method: 'POST', headers: all }, (response) =>
      resolve(response.resume().statusCode),
    );
    request.on('error', reject);
    for (const chunk of chunks) request.write(chunk);
    request.end();
  });
}

describe('operations', () => {
  test('one key makes one object, quoted or bare, and a changed payload is 422', async () => {
    const [target, key] = [randomUUID(), randomUUID()];
    const answers = await Promise.all([key, `"${key}"`, key].map((spelt) => submit(create(target), spelt, WAIT)));
    const { operationId } = answers[0]!.body;
    for (const answer of answers)
      expect(answer).toMatchObject({ status: 200, body: { operationId, status: 'succeeded' } });
    expect(answers.filter(({ body }) => !body.repeat)).toHaveLength(1);
    expect(answers[0]!.headers.get('location')).toBe(`/v1/operations/${operationId}`);
    expect(answers[0]!.headers.get('preference-applied')).toBe('wait=60');

    const changed = await submit(create(target, 101), key);
    expect(changed).toMatchObject({ status: 422, body: { status: 422, code: 'conflict', operationId } });
    expect(changed.headers.get('content-type')).toBe('application/problem+json');
    expect(provider.count({ target })).toBe(1);

    const path = pathOf(answers[0]!);
    expect((await agent.get(path)).body).toMatchObject({ tenant, key, actor: 'support-bot', payload: { target } });
    expect((await agent.get(`${path}/events`)).body.events.at(-1).type).toBe('attempt_succeeded');
    expect((await agent.get(`${path}/explain`)).body.findings).toMatchObject([{ layer: 'agent_loop' }]);
    const found = await agent.get(`/v1/operations?identifier=${answers[0]!.body.objectId}&needsPerson=false&limit=5`);
    expect(found.body.operations).toMatchObject([{ operationId }]);
  });

  test('without Prefer it answers 202 at once, and a GET can wait', async () => {
    const hold = faults.holdAfterCommit();
    provider.script(hold);
    const accepted = await submit(create(randomUUID()));
    expect(accepted).toMatchObject({ status: 202, body: { status: 'pending', effect: 'possible' } });
    await hold.reached;
    const waiting = agent.get(pathOf(accepted), WAIT);
    hold.release();
    expect((await waiting).body.status).toBe('succeeded');
  });

  test('only an operator settles doubt, as the name on the token, and a refused decision is 409', async () => {
    provider.script(faults.dropReply());
    const lost = await submit(create(randomUUID()), randomUUID(), WAIT);
    expect(lost).toMatchObject({ status: 202, body: { status: 'unknown', needsOperator: true } });
    const path = pathOf(lost);
    const decision = { attempt: 1, decision: 'executed', reason: 'In the dashboard', objectId: 'obj_x', by: 'another' };

    for (const verb of ['reconcile', 'approve', 'deny', 'confirm']) {
      expect((await agent.post(`${path}/${verb}`, decision)).status).toBe(403);
    }
    expect((await operator.post(`${path}/reconcile`, { ...decision, attempt: 2 })).status).toBe(409);
    expect((await operator.post(`${path}/reconcile`, { attempt: 1, decision: 'resend', reason: 'No' })).status).toBe(
      409,
    );
    expect(await operator.post(`${path}/reconcile`, decision)).toMatchObject({
      status: 200,
      body: { status: 'succeeded', objectId: 'obj_x' },
    });
    const confirmed = await operator.post(`${path}/confirm`, { objectId: 'obj_y', source: 'webhook' });
    expect(confirmed.body).toMatchObject({ flag: 'second_object' });
    expect((await agent.get(`${path}/events`)).body.events).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ type: 'decision_recorded', by: 'on-call' }),
        expect.objectContaining({ type: 'confirmed', source: 'on-call: webhook' }),
      ]),
    );
  });

  test('approve, deny, cancel and retry', async () => {
    const [a, b, c] = [await submit(noteOf('a')), await submit(noteOf('b')), await submit(noteOf('c'))];
    expect((await operator.post(`${pathOf(a)}/approve`, undefined, WAIT)).body.status).toBe('succeeded');
    expect((await operator.post(`${pathOf(b)}/deny`, { reason: 'No' })).body.error.code).toBe('denied');
    expect((await agent.post(`${pathOf(c)}/cancel`, { reason: null })).body.status).toBe('cancelled');
    expect((await agent.post(`${pathOf(a)}/retry`)).status).toBe(409);

    const target = randomUUID();
    provider.script(faults.status(400));
    const failed = await submit(create(target), randomUUID(), WAIT);
    expect(failed).toMatchObject({ status: 200, body: { status: 'failed' } });
    const retry = async () => (await agent.post(`${pathOf(failed)}/retry`, {}, WAIT)).body;
    expect([await retry(), await retry()]).toMatchObject([{ status: 'succeeded', repeat: false }, { repeat: true }]);
    expect(provider.count({ target })).toBe(1);
  });
});

describe('tokens', () => {
  test('every documented path needs a live token, and a revoked one stops at once', async () => {
    const { body: document } = await caller(service.url).get('/openapi.json');
    const leaver = await service.as('operator', 'leaver');
    expect((await leaver.get('/v1/actions')).status).toBe(200);
    await client.tokens.revoke(leaver.id);

    const endpoints = Object.entries<object>(document.paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => [method as 'get', path] as const),
    );
    expect(endpoints.length).toBeGreaterThan(25);
    for (const [method, path] of [...endpoints, ['post', '/mcp'], ['get', '/metrics']] as const) {
      for (const who of [caller(service.url), leaver]) {
        const { status, headers } = await who[method](path);
        expect([path, status, headers.get('www-authenticate')]).toEqual([path, 401, 'Bearer']);
      }
    }
    const stored = JSON.stringify(await sql(servers.settings.databaseUrl, 'select * from onceward.tokens'));
    expect(stored).toContain(leaver.id);
    expect(stored).not.toContain(leaver.token.slice(-20));
  });

  test("another tenant's operation is 404, and no body or query changes who is calling", async () => {
    const path = pathOf(await submit(noteOf('private')));
    const other = await service.as('operator', 'other', 'globex');
    for (const read of ['', '/events', '/explain']) expect((await other.get(path + read)).status).toBe(404);
    for (const verb of ['approve', 'deny', 'cancel', 'retry'])
      expect((await other.post(`${path}/${verb}`)).status).toBe(404);
    expect((await other.get('/v1/operations')).body).toEqual({ operations: [] });
    expect((await other.get(`/v1/operations?tenant=${tenant}`)).status).toBe(403);
    expect((await submit({ ...noteOf('x'), tenant: 'globex' })).status).toBe(403);
    expect((await operator.post(`${path}/deny`, { actor: 'admin' })).status).toBe(400);
    expect((await submit(noteOf('x'), 'k', {}, await service.as('agent', 'intern'))).status).toBe(403);
    expect((await operator.get('/metrics')).status).toBe(403);

    const everyone = await service.as('operator', 'sre', null);
    expect((await everyone.post(`${path}/deny`)).body.status).toBe('cancelled');
    expect((await everyone.get('/v1/operations?tenant=globex')).body.operations).toEqual([]);
    expect((await everyone.get('/v1/operations?limit=1')).body.operations).toMatchObject([{ tenant }]);
    expect((await submit(noteOf('x'), 'k', {}, everyone)).status).toBe(403);
    expect((await everyone.get('/metrics')).body).toContain('# TYPE onceward_');
    await expect(service.as('agent', 'greedy', null)).rejects.toThrow('only an operator');
  });

  test('a token may name the end user, and authorize sees both', async () => {
    const both = { token: 'support-bot', user: 'ana' };
    expect((await submit({ ...noteOf('x'), actor: 'bob' })).status).toBe(403);
    expect((await submit({ ...noteOf('x'), actor: '' })).status).toBe(400);
    const allowed = await submit({ ...noteOf('x'), actor: 'ana' });
    expect((await agent.get(pathOf(allowed))).body.actor).toEqual(both);

    const inTurn = async (actor: string, call: object) => {
      const body = { conversationId: randomUUID(), requestId: randomUUID(), actor, calls: [call] };
      return (await agent.post('/v1/turns/calls', body)).body.results[0];
    };
    expect(await inTurn('bob', noteOf('y'))).toMatchObject({ reason: 'not_authorized' });
    const { operationId } = await inTurn('ana', create(randomUUID()));
    expect((await client.get({ tenant, operationId })).actor).toEqual(both);
  });

  test("a token may retry what it made for an end user, but not as another user, and not another token's", async () => {
    const target = randomUUID();
    provider.script(faults.status(400));
    const retry = `${pathOf(await submit({ ...create(target), actor: 'ana' }, randomUUID(), WAIT))}/retry`;
    const other = await service.as('agent', 'other-bot');
    expect((await other.post(retry)).status).toBe(403);
    expect((await other.post(retry, { actor: 'ana' })).status).toBe(403);
    expect((await agent.post(retry, { actor: 'bob' })).status).toBe(403);
    expect((await agent.post(retry, {}, WAIT)).body).toMatchObject({ status: 'succeeded', repeat: false });
    expect((await agent.post(retry, { actor: 'ana' })).body).toMatchObject({ status: 'succeeded', repeat: true });
    expect(provider.count({ target })).toBe(1);
  });
});

describe('requests as clients send them', () => {
  const clean = JSON.stringify(noteOf('café'));

  test('a BOM, a form content type, null fields and a UTF-8 key all meet the same operation', async () => {
    const { operationId } = await client.submit(note, { tenant, key: 'clé "1"', input: { text: 'café' } });
    const key = Buffer.from('"clé \\"1\\""').toString('latin1');
    const form = { 'content-type': 'application/x-www-form-urlencoded' };
    for (const body of [`\uFEFF${clean}\r\n`, { ...noteOf('café'), metadata: null, toolCallId: null, tenant }]) {
      expect((await submit(body, key, form)).body).toMatchObject({ operationId, repeat: true });
    }
  });

  test.each([
    ['no key', clean, { 'idempotency-key': '' }, 400, /Idempotency-Key/],
    ['an empty quoted key', clean, { 'idempotency-key': '""' }, 400, /key: must not be empty/],
    ['an unclosed quote', clean, { 'idempotency-key': '"a' }, 400, /quoted string/],
    ['a wait that is no number', clean, { prefer: 'wait=soon' }, 400, /seconds/],
    ['Latin-1', Buffer.from(clean, 'latin1'), {}, 400, /UTF-8/],
    ['cut-off JSON', clean.slice(0, -1), {}, 400, /not valid JSON/],
    ['JSON encoded twice', JSON.stringify(clean), {}, 400, /encoded twice/],
    [
      'an integer that would be rounded',
      '{"action":"note","input":{"text":"","count":9007199254740993}}',
      {},
      400,
      /"count".*2\^53/,
    ],
    ['a number that would be infinite', '{"action":"note","input":{"text":"","count":1e999}}', {}, 400, /"count"/],
    ['deep nesting', `{"action":"note","input":${'['.repeat(1e5)}${']'.repeat(1e5)}}`, {}, 400, /deep/],
    ['a misspelt field', { ...noteOf('x'), metdata: {} }, {}, 400, /metdata/],
    ['an unknown action', { action: 'nope', input: {} }, {}, 400, /no action "nope"/],
    ['input that fails its schema', { action: 'note', input: { text: 1 } }, {}, 400, /text/],
    ['an input over 1 MiB', noteOf('x'.repeat(2 ** 20)), {}, 413, /1 MiB/],
    ['a body over 8 MiB', noteOf('x'.repeat(2 ** 23)), {}, 413, /8 MiB/],
  ])('%s is refused, naming the cause', async (_name, body, headers, status, detail) => {
    const latest = () => client.list({ limit: 1 });
    const before = await latest();
    expect(await submit(body, randomUUID(), headers)).toMatchObject({
      status,
      body: { detail: expect.stringMatching(detail) },
    });
    expect((await latest()).operations[0]?.operationId).toBe(before.operations[0]?.operationId);
  });

  test('1 MiB fits even when every character is escaped; a chunked body and a doubled key are checked too', async () => {
    const escaped = JSON.stringify(noteOf('<'.repeat(2 ** 20 - 11))).replaceAll('<', '\\u003c');
    expect((await submit(escaped)).status).toBe(202);
    expect(await rawPost({ 'idempotency-key': 'big' }, Array(9).fill(' '.repeat(2 ** 20)))).toBe(413);
    expect(await rawPost({ 'idempotency-key': ['a', 'b'] }, [clean])).toBe(400);
  });

  test('a wrong path or method is a problem too', async () => {
    expect(await agent.get('/v1/nothing')).toMatchObject({ status: 404, body: { code: 'not_found' } });
    expect((await agent.get('/v1/turns/calls')).headers.get('allow')).toBe('POST');
  });
});

describe('agents', () => {
  test('a request that arrived before the reply is held, and one after it is a second wish', async () => {
    const [conversationId, target] = [randomUUID(), randomUUID()];
    const turn = (path: string, requestId: string, fields = {}) =>
      agent.post(`/v1/turns${path}`, { conversationId, requestId: `${conversationId}/${requestId}`, ...fields });
    const calls = [{ action: 'create_object', input: JSON.stringify({ target }), toolCallId: 'call_1' }];
    const call = async (requestId: string) => (await turn('/calls', requestId, { calls })).body.results;

    const results = await call('first');
    expect(results).toMatchObject([{ status: 'succeeded', message: expect.any(String) }]);
    expect((await turn('', 'impatient')).status).toBe(200);
    expect((await turn('/finish', 'first', { results })).status).toBe(200);
    expect(await call('impatient')).toMatchObject([{ status: 'refused', reason: 'held' }]);
    expect(provider.count({ target })).toBe(1);
    expect(await call('later')).toMatchObject([{ status: 'succeeded', repeat: false }]);
    expect(provider.count({ target })).toBe(2);
    const { operationId } = results[0];
    expect((await turn('/status', 'later', { operationId })).body.results).toMatchObject([{ operationId }]);
  });

  test('a batch runs in order, and stops behind a call that did not succeed', async () => {
    const [first, second] = [randomUUID(), randomUUID()];
    const send = (calls: unknown[]) => agent.post('/v1/turns/calls', { conversationId: 'c', requestId: first, calls });
    expect((await send([create(first), { action: 'nope' }])).status).toBe(400);
    provider.script(faults.status(400));
    expect((await send([create(first), create(second)])).body.results).toMatchObject([
      { status: 'failed' },
      { reason: 'skipped' },
    ]);
    expect(provider.count({ target: first }) + provider.count({ target: second })).toBe(0);
  });

  test('the actions are offered as JSON Schemas, and over MCP', async () => {
    const { body } = await agent.get('/v1/actions');
    expect(body.actions[1]).toMatchObject({ name: 'note', inputSchema: { type: 'object', required: ['text'] } });

    const mcp = new McpClient({ name: 'test', version: '1' });
    const requestInit = { headers: { authorization: `Bearer ${agent.token}` } };
    await mcp.connect(new StreamableHTTPClientTransport(new URL('/mcp', service.url), { requestInit }));
    const target = randomUUID();
    const call = async () => (await mcp.callTool({ name: 'create_object', arguments: { target } })).structuredContent;
    const { operationId } = (await call()) as { operationId: string };
    expect(await client.wait({ tenant, operationId, wait: '60s' })).toMatchObject({ status: 'succeeded' });
    expect(await call()).toMatchObject({ status: 'awaiting_approval' });
    await mcp.close();
    expect(await client.get({ tenant, operationId })).toMatchObject({ actor: 'support-bot' });
    expect(provider.count({ target })).toBe(1);
  });
});

test('without a ledger it is alive but not ready, and tells callers to repeat with the same key', async () => {
  const cutOff = await createClient({ ...servers.settings, logger: silent });
  const { url, stop } = await startService(cutOff, actions);
  const who = caller(url, agent.token);
  expect((await who.get('/readyz')).status).toBe(200);
  await cutOff.close();
  expect([(await who.get('/healthz')).status, (await who.get('/readyz')).status]).toEqual([200, 503]);
  const { status, body } = await who.post('/v1/operations', noteOf('x'), { 'idempotency-key': 'k' });
  await stop();
  expect({ status, ...body }).toMatchObject({
    status: 503,
    code: 'unavailable',
    detail: expect.stringContaining('same key'),
  });
});

test('the commands: token create, list and revoke, and a serve that answers its waiters when it stops', async () => {
  const cwd = await mkdtemp(join(process.env.ONCEWARD_TEST_SCRATCH!, 'serve '));
  const action = `fakeAction({ url: '${provider.url}', contract: 'none' })`;
  await writeFile(
    join(cwd, 'c.ts'),
    `import { fakeAction } from 'onceward/testing'; export default { actions: [${action}] };`,
  );
  // No worker listens on this queue, so the operation stays pending.
  const run = (line: string) =>
    startCli(line.split(' '), { cwd, env: { ...servers.env, ONCEWARD_TASK_QUEUE: randomUUID() } });
  const json = async (line: string) => JSON.parse((await run(`${line} --json`).done).stdout);

  const serve = run('serve --config c.ts --port 0');
  try {
    const created = await json('token create --tenant initech --role agent --name cron');
    expect(Object.keys(created)).toEqual(['token']);
    const [url] = await serve.printed(/http:\/\/127\.0\.0\.1:\d+/);
    const who = caller(url, created.token);
    const waiting = who.post('/v1/operations', create('t'), { 'idempotency-key': 'k', prefer: 'wait=300' });
    await until(async () => (await client.list({ tenant: 'initech' })).operations.length);

    const { id } = (await json('token list')).at(-1);
    expect(await json(`token revoke ${id}`)).toMatchObject({ name: 'cron', revokedAt: expect.any(Number) });
    expect((await who.get('/v1/actions')).status).toBe(401);
    expect(await serve.signal('SIGTERM')).toMatchObject({ code: 0 });
    expect(await waiting).toMatchObject({ status: 202, body: { status: 'pending' } });
  } finally {
    await serve.signal('SIGKILL');
  }
});

test('with no Temporal, serve runs what a request waits for, and needs only PostgreSQL', async () => {
  const cwd = await mkdtemp(join(process.env.ONCEWARD_TEST_SCRATCH!, 'serve '));
  const action = `fakeAction({ url: '${provider.url}', contract: 'none' })`;
  await writeFile(
    join(cwd, 'c.ts'),
    `import { fakeAction } from 'onceward/testing';
     export default { actions: [${action}], temporal: false };`,
  );
  const env = { DATABASE_URL: servers.env.DATABASE_URL, ONCEWARD_TASK_QUEUE: randomUUID() };
  const serve = startCli(['serve', '--config', 'c.ts', '--port', '0'], { cwd, env });
  try {
    const [url] = await serve.printed(/http:\/\/127\.0\.0\.1:\d+/);
    const who = { ...agent, ...caller(url, agent.token) };
    const targets = [randomUUID(), randomUUID(), randomUUID()] as const;
    expect((await submit(create(targets[0]), randomUUID(), WAIT, who)).body.status).toBe('succeeded');
    const unwaited = await submit(create(targets[1]), randomUUID(), {}, who);
    expect((await who.get(pathOf(unwaited), WAIT)).body.status).toBe('succeeded');
    const turn = { conversationId: randomUUID(), requestId: randomUUID(), calls: [create(targets[2])] };
    expect((await who.post('/v1/turns/calls', turn)).body.results).toMatchObject([{ status: 'succeeded' }]);
    expect(targets.map((target) => provider.count({ target }))).toEqual([1, 1, 1]);
    expect(await serve.signal('SIGTERM')).toMatchObject({ code: 0 });
  } finally {
    await serve.signal('SIGKILL');
  }
});
