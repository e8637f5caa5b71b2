import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { faults } from '../../../dist/testing/index.js';
import { figure, median, say, table } from '../../support/report.js';
import { timed } from '../../support/timing.js';
import { payloads } from './actions.js';
import { callers } from './callers.js';
import { operators } from './operators.js';
import { startService } from './service.js';

/** Other arguments are a conflict, or over MCP a question for a person. */
const NOT_SENT = ['conflict', 422, 'refused', 'awaiting_approval'];

async function asAgent({ call, status }, payload, time) {
  const id = randomUUID();
  const input = { target: id, ...payload };
  let made;
  await time('new', async () => assert.equal((made = await call(id, input)).status, 'succeeded'));
  await time('repeat', async () => assert((await call(id, input)).repeat));
  await time('status', async () => assert.equal((await status(id, made.operationId)).status, 'succeeded'));
  await time('other arguments', async () =>
    assert(NOT_SENT.includes((await call(id, { ...input, version: 2 })).status)),
  );
}

/** Takes three operations through every state that a feature needs. */
async function asOperator(features, payload, time, { client, actions: [write, reviewed], tenant, provider }) {
  const use = async (verbs, id) => {
    for (const verb of verbs.filter((verb) => verb in features)) await time(verb, () => features[verb](id));
  };
  const make = async (action) => {
    const key = randomUUID();
    return (await client.run(action, { tenant, key, input: { target: key, ...payload } })).operationId;
  };
  const reaches = async (operationId, status) =>
    assert.equal((await client.wait({ tenant, operationId })).status, status);

  provider.script(faults.status(400));
  const refused = await make(reviewed);
  await use(['inbox', 'search', 'show', 'approve'], refused);
  await reaches(refused, 'failed');
  await use(['retry'], refused);
  const [{ operationId: successor }] = (await client.list({ limit: 1 })).operations;
  await use(['deny'], successor);
  await reaches(successor, 'cancelled');

  provider.script(faults.dropReply());
  const doubtful = await make(write);
  await use(['events', 'explain', 'recheck', 'cancel', 'reconcile'], doubtful);
  await reaches(doubtful, 'succeeded');
  await use(['confirm', 'erase'], doubtful);
  // These never read a payload.
  if (payload === payloads['100 B']) await use(['pause', 'resume', 'prune', 'verify', 'metrics']);
}

async function matrix(ways, story, service) {
  const rows = [];
  for (const [label, way] of Object.entries(ways)) {
    const times = {};
    for (const [name, payload] of Object.entries(payloads)) {
      // The median of three hides the warm-up. A command starts cold every time.
      const rounds = name === '100 B' && label !== 'CLI' ? 3 : 1;
      const time = async (feature, work) => ((times[feature] ??= {})[name] ??= []).push(await timed(work));
      for (let round = 0; round < rounds; round++) await story(way, payload, time, service);
    }
    const cells = (byPayload) =>
      Object.keys(payloads).map((name) => (byPayload[name] ? figure(median(byPayload[name])) : ''));
    rows.push(...Object.entries(times).map(([feature, byPayload]) => [label, feature, ...cells(byPayload)]));
  }
  say('Milliseconds. Every payload but the first is 1 MiB.');
  table(['Way in', 'Feature', ...Object.keys(payloads)], rows);
  return [];
}

export async function agents(stack) {
  const service = await startService(stack);
  return matrix(await callers(stack, service), asAgent, service);
}

export async function operating(stack) {
  const service = await startService(stack);
  return matrix(await operators(service), asOperator, service);
}
