// Plays every day with `observe`, with the guard and with neither, to see whether observing tells the truth.
import { setTimeout as sleep } from 'node:timers/promises';
import pino from 'pino';
import { finishTurn, protect } from '../../../dist/agents/ai/index.js';
import { createClient } from '../../../dist/index.js';
import { createDatabase } from '../../../dist/local/database.js';
import { sql } from '../../support/stack.js';
import { days, mapValues } from './days.js';
import { startProxy } from './proxied.js';

const mapTools = (tools, change) =>
  Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, { ...tool, execute: change(name, tool) }]));

function inProcess(client, rules) {
  return (tools, request) => {
    const turn = client.turn(request);
    return { tools: protect(turn, tools, rules), onDelivered: (result) => finishTurn(turn, result) };
  };
}

function behindProxy(client, stack, observe) {
  const proxies = new Map();
  return async (tools, { tenant, actor, conversationId }, { id }) => {
    const user = `${id} ${actor}`;
    if (!proxies.has(user)) proxies.set(user, await startProxy(stack, client, tools, { tenant, actor, observe }));
    return { tools: proxies.get(user).wrap(conversationId) };
  };
}

const WAYS = {
  noRules: ({ client }) => inProcess(client),
  rules: ({ client, rules }) => inProcess(client, rules),
  proxy: ({ client, stack, observe }) => behindProxy(client, stack, observe),
};

/** Of calls that each have a `text` and perhaps `why` it was stopped, the first that was, and how many like it came before. */
function firstStopped(calls) {
  const index = calls.findIndex(({ why }) => why);
  if (index < 0) return null;
  const { text, why } = calls[index];
  return { call: text, after: calls.slice(0, index).filter((one) => one.text === text).length, why };
}

const whyOf = ({ status, again, reason }) => (status !== 'refused' ? 'repeat' : again ? 'offer' : reason);

/** Plays a day one way. By conversation: the objects that were made, and the first call that was or would be stopped. */
async function playOnce(stack, day, way, mode) {
  const observe = mode === 'observed';
  const [made, calls, chats, ran] = [{}, {}, new Map(), new Set()];
  const noteMade = ({ id }, objects) => (made[id] = objects.map((one) => JSON.stringify(one)).sort());
  const { url: databaseUrl } = await createDatabase(stack.postgres.url);
  const logger = pino({ level: 'error' }, process.stderr);
  const client = await createClient({ databaseUrl, temporal: false, observe, logger });

  async function start(_stack, rules) {
    const guard = way ? way({ client, stack, rules, observe }) : (tools) => ({ tools });
    async function wrap(tools, request, conversation) {
      const ofConversation = (calls[conversation.id] ??= []);
      chats.set(request.conversationId, conversation.id);
      const own = mapTools(tools, (_name, { execute }) => async (input, options) => {
        ran.add(options.toolCallId);
        return execute(input, options);
      });
      const wrapped = await guard(own, request, conversation);
      const noted = mapTools(wrapped.tools, (name, { execute }) => async (input, options) => {
        const call = { text: `${name} ${JSON.stringify(input)}` };
        ofConversation.push(call);
        ran.delete(options.toolCallId);
        const output = await execute(input, options);
        if (!ran.has(options.toolCallId)) call.why = whyOf(output);
        return output;
      });
      return { ...wrapped, tools: noted };
    }
    return { wrap, noteMade, pages: () => 0 };
  }
  await day.playWith(stack, { start });
  await client.close();
  // On a busy machine `close` may stop waiting. Its connections end when all is stored.
  const others = 'select from pg_stat_activity where datname = current_database() and application_name = $1';
  while ((await sql(databaseUrl, others, ['onceward'])).length > 0) await sleep(100);

  const rows = await sql(
    databaseUrl,
    `select regexp_replace(action, '.*\\.', '') || ' ' || input as text, stopped as why, envelope::json->>'conversationId' as chat
     from onceward.observations join onceward.observation_details using (id) order by at`,
  );
  const callsOf = (id) => (observe ? rows.filter(({ chat }) => chats.get(chat) === id) : calls[id]);
  return Object.fromEntries(Object.keys(made).map((id) => [id, { made: made[id], first: firstStopped(callsOf(id)) }]));
}

/** By day: what came of each conversation with no guard, and by way, guarded and observed. */
export const compareObserved = (stack) =>
  mapValues(days, async (day) => {
    const modes = { guarded: 'guarded', observed: 'observed' };
    const [unguarded, ways] = await Promise.all([
      playOnce(stack, day),
      mapValues(WAYS, (way) => mapValues(modes, (mode) => playOnce(stack, day, way, mode))),
    ]);
    return { unguarded, ways };
  });
