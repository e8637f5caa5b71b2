// Meets one limit, in a process with a small heap, and prints what came of it.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import pino from 'pino';
import { z } from 'zod';
import { createClient, defineAction, protect, type Client } from 'onceward';
import type { ActionDefinition } from '../../src/domain/action/definition';
import { httpAction } from 'onceward/providers';
import { listen } from '../../src/server/listen';

const MB = 1024 * 1024;
const tenant = 'acme';
const logger = pino({ level: 'silent' });
/** An action of this process alone, so that no other's operation holds its calls. */
const make = randomUUID();
let client: Client;

const line = z.object({ sku: z.string(), count: z.int(), price: z.int(), note: z.string(), unit: z.string() });
const code = z.string().min(2).regex(/^\w+$/).startsWith('x');
const order = z.object({ lines: z.array(line).optional(), codes: z.array(code).max(1000).optional() });

const actionWith = (fields: Partial<ActionDefinition> = {}) =>
  defineAction({
    name: make,
    input: order,
    target: () => 'all',
    contract: 'none',
    execute: async () => ({}),
    ...fields,
  });

const position = () => ({ conversationId: randomUUID(), requestId: randomUUID() });
const turn = () => client.turn({ tenant, ...position() });

/** Forty objects, which spell a trillion. */
const doubled = (levels = 40): unknown => (levels === 0 ? 1 : Array(2).fill(doubled(levels - 1)));
const nested = (levels: number) => JSON.parse('['.repeat(levels) + ']'.repeat(levels));
const listText = (item: string, bytes: number) => `[${`${item},`.repeat(bytes / (item.length + 1))}${item}]`;

function cyclic() {
  const whole = { lines: [] as object[] };
  whole.lines.push({ whole }, { whole }, { whole });
  return whole;
}

function brief(answer: unknown) {
  const { status, code, reason, resultProblem, message, detail } = Object(answer);
  return [status, code, reason, resultProblem, detail ?? message].filter(Boolean).join(' ').slice(0, 300);
}

async function toolReturns(result: unknown) {
  const { conversationId, requestId } = position();
  const call = () =>
    protect(client.turn({ tenant, conversationId, requestId }), { make: (_: object) => result }).make({});
  return (await call()) === result ? `untouched, then ${brief(await call())}` : 'changed';
}

const toolGets = async (input: unknown) =>
  brief(await protect(turn(), { make: (_: unknown) => ({ status: 'ran' }) }).make(input));

const run = (fields: Partial<ActionDefinition>, request: object = {}) =>
  client.run(actionWith(fields), { tenant, key: randomUUID(), input: {}, ...request }).then(brief, brief);

const actionReturns = (result: unknown, output?: z.ZodType) => run({ output, execute: async () => ({ result }) });

async function post(path: string, body: string) {
  const service = await listen({ client, actions: [actionWith()], logger, port: 0 });
  const { token } = await client.tokens.create({ role: 'agent', name: randomUUID(), tenant });
  const key = path.startsWith('/v1/turns') ? undefined : { 'idempotency-key': randomUUID() };
  const response = await fetch(service.url + path, {
    method: 'POST',
    body,
    headers: { authorization: `Bearer ${token}`, ...key },
  });
  return brief({ ...Object(await response.json()), status: response.status });
}

const inTurn = (fields: string) => post('/v1/turns/calls', `{${JSON.stringify(position()).slice(1, -1)},${fields}}`);

async function providerReplies(body: string) {
  const server = createServer((_request, response) => response.end(body));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const action = httpAction({
    name: 'fetching',
    input: order,
    target: () => 'all',
    contract: 'none',
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    request: () => ({ path: ['orders'] }),
    receipt: (reply) => ({ objectId: (reply as { id: string }).id }),
  });
  return brief(await client.run(action, { tenant, key: randomUUID(), input: {} }));
}

/** What is tried, and what must come of it. */
export const LIMITS: Record<string, [() => Promise<string>, RegExp]> = {
  'a tool returns a 40 MB Buffer': [() => toolReturns({ file: Buffer.alloc(40 * MB) }), /^untouched.* too_large/],
  'a tool returns 40 MB of floats': [() => toolReturns(new Float32Array(10 * MB)), /^untouched.* too_large/],
  'a tool returns one text a million times': [
    () => toolReturns(Array(MB).fill('x'.repeat(400))),
    /^untouched.* too_large/,
  ],
  'a tool returns a list that doubles at each level': [() => toolReturns(doubled()), /^untouched.* too_large/],
  'a tool returns what points back at itself': [() => toolReturns(cyclic()), /^untouched.* unstorable/],
  'a tool returns 10,000 levels': [() => toolReturns(nested(10_000)), /^untouched.* unstorable/],
  'a tool throws 60 MB of words': [
    () =>
      protect(turn(), { make: (_: object) => Promise.reject(new Error('timed out '.repeat(6 * MB))) })
        .make({})
        .then(brief),
    /^unknown/,
  ],
  "a tool's input has three lines that point back at it": [() => toolGets(cyclic()), /^refused .*refers to itself/],
  "a tool's input doubles at each level": [() => toolGets(doubled()), /^refused .*over 1 MiB/],
  "a tool's input is a 400 MB Buffer": [() => toolGets({ file: Buffer.alloc(400 * MB) }), /^refused .*over 1 MiB/],
  "a tool's input is a billion holes": [() => toolGets(Array(1e9)), /^refused .*over 1 MiB/],
  "a tool's input has 100,000 IDs": [() => toolGets({ ids: Array.from({ length: 100_000 }, (_, id) => id) }), /^ran/],
  'an action returns a 40 MB Buffer': [() => actionReturns(Buffer.alloc(40 * MB)), /^succeeded too_large/],
  'an action returns a million wrong lines': [
    () => actionReturns(Array(MB).fill({}), z.array(line)),
    /^succeeded too_large/,
  ],
  'an action returns a doubling list to a schema for any JSON': [
    () => actionReturns(doubled(), z.json()),
    /^succeeded too_large/,
  ],
  'an action returns 60 MB of which its schema keeps the ID': [
    () =>
      actionReturns({ id: 'a', file: Buffer.alloc(40 * MB), text: 'x'.repeat(20 * MB) }, z.object({ id: z.string() })),
    /^succeeded$/,
  ],
  'an action throws 60 MB of words': [
    () => run({ execute: () => Promise.reject(new Error('no '.repeat(20 * MB))) }),
    /^unknown/,
  ],
  "an action's input doubles at each level": [() => run({}, { input: doubled() }), /^invalid_input .*over 1 MiB/],
  "an action's input has 300,000 wrong lines": [
    () => run({}, { input: { lines: Array(300_000).fill({}) } }),
    /^invalid_input .*lines\.0\.sku/,
  ],
  "an action's input has 340,000 wrong codes where 1,000 are allowed": [
    () => run({}, { input: { codes: Array(340_000).fill('') } }),
    /^invalid_input .*codes: Too big/,
  ],
  'metadata doubles at each level': [() => run({}, { metadata: { all: doubled() } }), /^invalid_input .*over 1 MiB/],
  'a request names five million subjects': [
    () => run({}, { subjects: Array(5 * MB).fill('') }),
    /^invalid_input .*subjects/,
  ],
  'a history doubles at each level, and has a 40 MB file': [
    () =>
      turn()
        .call(actionWith({ perRequest: 2 }), {}, { history: [doubled(), cyclic(), Buffer.alloc(40 * MB)] })
        .then(brief),
    /^succeeded/,
  ],
  'a body is 8 MiB of empty objects': [
    () => post('/v1/operations', `{"n":1e5,"input":${listText('{}', 8 * MB - 99)}}`),
    /^413/,
  ],
  'a body is four million levels deep': [() => post('/v1/operations', '['.repeat(4 * MB) + ']'.repeat(4 * MB)), /^413/],
  'a body has 400,000 wrong calls': [() => inTurn(`"calls":${listText('{}', 1.2e6)}`), /^400 .*calls/],
  'a body has a saved turn with 900,000 wrong items': [
    () => inTurn(`"calls":[],"saved":{"of":"a","own":${listText('1', 1.8e6)}}`),
    /^400 .*saved/,
  ],
  'a body has as many values as it may': [
    () =>
      post('/v1/operations', `{"action":"${make}","input":{"lines":${listText('{}', 1.49e6)}},"metadata":{"n":1e5}}`),
    /^413 .*over 1 MiB/,
  ],
  "a body's history holds 8 MiB of JSON as text": [
    () => inTurn(`"calls":[],"history":[${JSON.stringify(`{"effect":${listText('{}', 8 * MB - 999)}}`)}]`),
    /^200/,
  ],
  'a provider replies with 16 MiB of empty objects': [() => providerReplies(listText('{}', 16 * MB - 99)), /^unknown/],
  'a provider replies with 16 MiB of text': [
    () => providerReplies(`{"id":"a","text":"${'[,{'.repeat(5 * MB)}"}`),
    /^succeeded/,
  ],
};

async function main(name: string) {
  client = await createClient({ temporal: false, logger });
  console.log(await LIMITS[name]![0]());
  process.exit();
}

if (require.main === module) void main(process.argv[2]!);
