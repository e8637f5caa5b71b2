import { setMaxListeners } from 'node:events';
import { readFile } from 'node:fs/promises';
import { isAtRest } from '../../src/domain/operation/outcome';
import { DISRUPTION_NAMES, DISRUPTIONS, killWorker, strike, type DisruptionName } from './disruptions';
import { judge, RECOVERY_BOUND } from './judge';
import { decideWhatIsLeft, listAll, toEntry } from './operator';
import { CALLER_ROLES, dice, INLINE_ROLES, intentsOf, type Intent, type Plan } from './plan';
import type { Answer, Entry, Records, Truth } from './records';
import { Stage } from './stage';

/** What is still open this long after the last disruption counts as lost. */
const DRAIN = 240_000;
const REDELIVER_AFTER = 2000;

/** Hands an intent to one process after another, as a job queue does, until one sees it through. */
async function deliver(stage: Stage, intent: Intent, copy: number, delay: number) {
  const { pick } = dice(stage.plan.seed);
  await stage.pause(delay);
  for (let tries = 0; ; tries++) {
    // A worker's own client starts workflows eagerly, which is a path of its own.
    const name = `${intent.target}/${copy}/${tries}`;
    const child = pick(`process/${name}`, stage.fleet.awake(pick(`role/${name}`, [...CALLER_ROLES, 'worker'])));
    const request = { method: 'POST', body: JSON.stringify(intent), signal: stage.signal };
    if (child && (await fetch(child.url, request).catch(() => undefined))) return;
    await stage.pause(REDELIVER_AFTER);
  }
}

function truthOf({ providers: { all, deadKeys } }: Stage): Truth {
  const providers = Object.values(all);
  const objects = providers.flatMap((provider) => provider.objects);
  return { objects, writes: providers.flatMap((provider) => provider.requests), deadKeys };
}

/** The attempts that each kind of inline caller made, and how many of them had no answer by their deadline. */
function inlineAttempts({ fleet }: Stage, entries: Entry[]) {
  return INLINE_ROLES.map((role) => {
    const own = entries.flatMap(({ events }) =>
      events
        .filter((event) => event.type === 'attempt_started')
        .filter(({ worker }) => fleet.roleOf(worker) === role)
        .map(({ attempt }) => events.some((event) => event.type === 'attempt_expired' && event.attempt === attempt)),
    );
    return { role, made: own.length, expired: own.filter(Boolean).length };
  });
}

/** After a lone kill the providers behave and nothing else is done until every operation has come to rest. */
async function awaitRecovery(stage: Stage) {
  const atRest = async () => (await listAll(stage.client)).every(isAtRest);
  await stage.until(atRest, { timeout: 2 * RECOVERY_BOUND, every: 500 });
  stage.providers.healthy = false;
}

async function perform(stage: Stage, say: (line: string) => void) {
  const { plan, client } = stage;
  const { roll, shuffle } = dice(plan.seed);
  const intents = intentsOf(plan);
  const storm = Array.from({ length: plan.rounds }, (_, round) => shuffle(`round/${round}`, DISRUPTION_NAMES)).flat();
  const steps = [...Array<DisruptionName>(plan.loneKills).fill('workers killed'), ...storm];
  const disruptions = Object.fromEntries(DISRUPTION_NAMES.map((name) => [name, 0])) as Record<DisruptionName, number>;
  const strikes = { all: steps.length, aimed: 0 };
  let undelivered = 0;

  for (const [step, name] of steps.entries()) {
    const began = Date.now();
    const edge = (index: number) => Math.ceil((index * intents.length) / steps.length);
    for (const intent of intents.slice(edge(step), edge(step + 1))) {
      for (const copy of intent.habit === 'twice' ? [0, 1] : [0]) {
        undelivered++;
        const delay = (roll(`delay/${intent.target}`) * plan.gap) / 2;
        // It rejects only when the run is over.
        deliver(stage, intent, copy, delay).then(
          () => undelivered--,
          () => {},
        );
      }
    }
    await stage.pause((roll(`strike/${step}`) * plan.gap) / 4);
    const alone = step < plan.loneKills;
    // A resend is a regular activity, whose loss Temporal takes longer to notice than a first attempt's.
    const aim = { resendsOnly: alone && step % 2 === 1 };
    const { done, aimed } = await strike(stage, alone ? killWorker(true) : DISRUPTIONS[name], aim);
    disruptions[name] += done;
    strikes.aimed += Number(aimed);
    say(`${step + 1}/${steps.length} ${name}: ${done}; ${undelivered} calls under way`);
    await stage.pause(began + plan.gap - Date.now());
    if (alone) await awaitRecovery(stage);
  }

  const longestFreeze = Math.max(0, ...(await Promise.all(stage.freezes)));
  say('Waiting for every operation to close');
  const over = async () => undelivered + (await decideWhatIsLeft(client, () => truthOf(stage))) === 0;
  await stage.until(over, { timeout: DRAIN, every: 1000 });
  await stage.fleet.stop();

  const entries = await Promise.all((await listAll(client)).map((operation) => toEntry(client, operation)));
  const lines = (await readFile(stage.journal, 'utf8')).split('\n').filter(Boolean);
  const records: Records = {
    ...truthOf(stage),
    targets: intents.map(({ target }) => target),
    answers: lines.map((line) => JSON.parse(line) as Answer),
    entries,
    kills: stage.kills,
    endedAt: Date.now(),
  };
  const { crashes } = stage.fleet;
  const { faultsInjected } = stage.providers;
  const inline = inlineAttempts(stage, entries);
  return { plan, records, ...judge(records), inline, disruptions, strikes, longestFreeze, faultsInjected, crashes };
}

export type Result = Awaited<ReturnType<typeof perform>>;

interface Options {
  /** An empty folder for the servers' data and the logs. */
  folder: string;
  signal: AbortSignal;
  say?: (line: string) => void;
}

/** Runs the plan on servers and processes of its own, and stops them however it ends. */
export async function runChaos(plan: Plan, { folder, signal, say = () => {} }: Options): Promise<Result> {
  const ended = new AbortController();
  const stage = new Stage(plan, folder, AbortSignal.any([signal, ended.signal]));
  setMaxListeners(Infinity, stage.signal);
  try {
    await stage.start();
    return await perform(stage, say);
  } finally {
    ended.abort();
    await stage.stop();
  }
}
