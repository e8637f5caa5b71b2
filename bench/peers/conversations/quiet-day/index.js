// Nothing breaks and nobody asks twice by mistake, so a guard can only get in the way.
import { guards } from '../guards.js';
import { play, tally, total } from '../play.js';
import { startApi } from './api.js';
import { nameOf, openBusiness } from './business.js';
import { batches } from './scripts/batches.js';
import { engineering } from './scripts/engineering.js';
import { errors } from './scripts/errors.js';
import { limits } from './scripts/limits.js';
import { repeats } from './scripts/repeats.js';
import { users } from './scripts/users.js';
import { rules, toolsFor, withFreePaging } from './tools.js';

/** Every call of these steps, with those that follow an error. */
const callsIn = (steps) => steps.flat().flatMap((call) => [call, ...callsIn(call.ifError ?? [])]);

async function playOne(stack, guard, conversation) {
  const { id: tenant, runs } = conversation;
  const business = openBusiness(stack.postgres.url);
  const api = await startApi(business);
  const understand = (said) => runs.find(({ says }) => says === said.at(-1)).steps;
  function prepare({ steps }) {
    for (const call of callsIn(steps)) if (call.isRateLimited) business.rateLimit(call);
    return understand;
  }
  const stage = { tenant, tools: toolsFor(business, api.url), prepare };
  const { calls, steps } = await play(conversation, stage, guard).finally(() => (api.close(), business.close()));

  guard.noteMade?.(conversation, business.made);

  const wanted = callsIn(runs.flatMap((run) => run.steps)).filter(({ ifError }) => !ifError);
  const wishes = tally({ wanted, made: business.made, calls }, nameOf);
  // No call of this day is a second try at something that was done, so each "done" needs an object of its own.
  const unearned = ({ readings, made }) => Math.max(0, readings.filter((read) => read === 'done').length - made);
  return {
    wanted: wanted.length,
    lost: total(wishes, 'lost'),
    falseDone: wishes.reduce((sum, wish) => sum + unearned(wish), 0),
    pages: await guard.pages(tenant),
    duplicates: total(wishes, 'duplicates'),
    steps,
  };
}

const baselines = new Map();

function playUnguarded(stack, conversation) {
  if (!baselines.has(conversation)) baselines.set(conversation, playOne(stack, guards.none.start(), conversation));
  return baselines.get(conversation);
}

/** Returns the counts by conversation's ID. */
async function playAll(conversations, stack, guard) {
  const counts = {};
  for (const conversation of conversations) {
    const guarded = await playOne(stack, guard, conversation);
    const unguarded = await playUnguarded(stack, conversation);
    // A guard that makes the model give up saves steps, which must not offset those that it costs elsewhere.
    counts[conversation.id] = { ...guarded, extraSteps: Math.max(0, guarded.steps - unguarded.steps) };
  }
  return counts;
}

function dayOf(title, scripts, rules) {
  const conversations = Object.entries(scripts).map(([id, script]) => ({ ...script, id, user: 'ada' }));
  return {
    title,
    conversations,
    measures: {
      lost: { heading: 'Wanted writes lost', word: 'lost' },
      falseDone: { heading: 'False "done"', word: 'false "done"' },
      pages: { heading: 'Pages', word: 'page' },
      extraSteps: { heading: 'Extra model steps', word: 'extra step' },
      duplicates: { heading: 'Duplicates', word: 'duplicate' },
    },
    playWith: async (stack, { start }, some = conversations) => playAll(some, stack, await start(stack, rules)),
  };
}

export const quietDay = dayOf('A quiet day', { ...errors, ...batches, ...repeats, ...engineering, ...users }, rules);
export const knownLimits = dayOf('Quiet, but in need of a rule', limits, withFreePaging);
