// A guard that runs each write as a careful workflow on DBOS, whose ID is a key.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { DBOS } from '@dbos-inc/dbos-sdk';
import { createDatabase } from '../../../dist/local/database.js';
import { behindMarker } from '../../contenders/careful.js';

/** A workflow's arguments must be data, so the code of each call in flight waits here under an ID. */
const sends = new Map();

const write = DBOS.registerWorkflow(
  async (sendId, input) => {
    const step = (name, work) => DBOS.runStep(work, { name });
    return { input, ...(await behindMarker(step, sends.get(sendId))) };
  },
  { name: 'write' },
);

/** A process has one DBOS, which all keys share. */
let launched;

async function launch(stack) {
  const { url: systemDatabaseUrl } = await createDatabase(stack.postgres.url);
  DBOS.setConfig({ name: 'conversations', systemDatabaseUrl, runAdminServer: false, logLevel: 'error' });
  await DBOS.launch();
  stack.keep({ stop: () => DBOS.shutdown() });
}

/** Runs the tool once. As with `protect`, the rule's `noEffect` says which endings did nothing. */
async function send(run, noEffect) {
  try {
    const result = await run();
    return { effect: noEffect?.({ result }) ? 'none' : 'happened', result };
  } catch (error) {
    return { effect: noEffect?.({ error }) ? 'none' : 'possible', thrown: error.message };
  }
}

/** The ending of the first workflow under this key that may have done something. One that did nothing frees the key. */
async function writeUnder(key, input, sendOnce) {
  const sendId = randomUUID();
  let ran = false;
  sends.set(sendId, () => ((ran = true), sendOnce()));
  try {
    for (let generation = 0; ; generation++) {
      const handle = await DBOS.startWorkflow(write, { workflowID: `${key}/${generation}` })(sendId, input);
      const ending = await handle.getResult();
      if (ran || ending.effect !== 'none') return { ...ending, ran };
    }
  } finally {
    sends.delete(sendId);
  }
}

function outputOf(ending, input) {
  // The engine answers with the first call's result, which must not pass for that of another call.
  if (!isDeepStrictEqual(ending.input, input)) return { status: 'refused', effect: 'none' };
  if (ending.effect === 'possible') return { effect: 'possible' };
  if (ending.thrown) throw new Error(ending.thrown);
  return ending.result;
}

/** The same tools, each of which now calls `execute(name, input, options)`. */
export function withExecute(tools, execute) {
  const replace = ([name, tool]) => [name, { ...tool, execute: (input, options) => execute(name, input, options) }];
  return Object.fromEntries(Object.entries(tools).map(replace));
}

/** Calls of one response would otherwise race for a key, and the counts would vary. */
function oneAtATime(work) {
  let last = Promise.resolve();
  return (...args) => (last = last.catch(() => undefined).then(() => work(...args)));
}

/**
 * A key belongs to one user and one tool, and what only reads has none. A `counted` key also has a number: how many calls
 * of this run have succeeded under it.
 */
export const keyedBy =
  (keyOf, { counted = false } = {}) =>
  async (stack, rules) => {
    await (launched ??= launch(stack));
    const guardId = randomUUID();
    const doubts = [];
    return {
      wrap(tools, { tenant, actor, requestId }) {
        const successes = new Map();
        async function execute(name, input, options) {
          const run = () => tools[name].execute(input, options);
          const rule = rules[name];
          if (rule === 'read' || rule.read?.(input)) return run();

          const key = keyOf({ input, requestId, toolCallId: options.toolCallId, target: rule.target });
          const scoped = [guardId, tenant, actor, name, key].join('/');
          const count = successes.get(scoped) ?? 0;
          const ending = await writeUnder(`${scoped}/${count}`, input, () => send(run, rule.noEffect));
          if (counted && ending.effect === 'happened') successes.set(scoped, count + 1);
          if (ending.ran && ending.effect === 'possible') doubts.push(tenant);
          return outputOf(ending, input);
        }
        return { tools: withExecute(tools, oneAtATime(execute)) };
      },
      pages: (tenant) => doubts.filter((doubted) => doubted === tenant).length,
    };
  };
