import { setMaxListeners } from 'node:events';
import { isAtRest } from '../../src/domain/operation/outcome';
import { coverage } from './coverage';
import { Deploys } from './deploys';
import { DISRUPTION_NAMES, DISRUPTIONS, killWorker, strike, type DisruptionName } from './disruptions';
import { intentsOf, SERVED_TENANT, type Intent, type Lane } from './intents';
import { readJournal } from './journal';
import { judge } from './judge';
import { RECOVERY_BOUND } from './judge/recovery';
import { readEntries, readOpen } from './ledger';
import { attendInbox } from './operator';
import { dice, type Plan } from './plan';
import type { Answer, Records, Sample } from './records';
import { Stage } from './stage';
import { converse } from './user';
import { finishLater } from './webhooks';

/** What is still open this long after the last disruption counts as lost. */
const DRAIN = 240_000;

type Say = (line: string) => void;

/** Begins the intents evenly over a period, or more slowly if the processes cannot keep up. */
async function feed(stage: Stage, intents: Intent[], period: number) {
  const { queue } = stage;
  const began = Date.now();
  for (const [index, intent] of intents.entries()) {
    const early = began + (index * period) / intents.length - Date.now();
    if (intent.batch !== intents[index - 1]?.batch) {
      await stage.pause(early);
      await stage.until(() => queue.hasRoom(intent.lane), { every: 10 });
    }

    if (intent.way !== 'key') queue.start(intent.target, () => converse(stage, intent));
    else queue.start(intent.target, () => queue.call(intent, 0));
    if (intent.habit === 'twice') queue.start(intent.target, () => queue.call(intent, 1));
  }
}

const share = <Item>(items: Item[], index: number, shares: number) =>
  items.slice(Math.ceil((index * items.length) / shares), Math.ceil(((index + 1) * items.length) / shares));

/** After a lone kill the providers behave and nothing else is done until every operation has come to rest. */
async function awaitRecovery(stage: Stage) {
  const atRest = async () =>
    (await readOpen(stage.pool)).every(({ tenant, summary }) => tenant !== SERVED_TENANT || isAtRest(summary));
  await stage.until(atRest, { timeout: 2 * RECOVERY_BOUND, every: 500 });
  stage.providers.healthy = false;
}

/** The lone kills, and then the storm. Each of its rounds begins a deploy, and goes through every disruption. */
async function disrupt(stage: Stage, lanes: Record<Lane, Intent[]>, say: Say) {
  const { loneKills, rounds, gap, seed } = stage.plan;
  const { roll, shuffle } = dice(seed);
  const storm = Array.from({ length: rounds }, (_, round) => shuffle(`round/${round}`, DISRUPTION_NAMES)).flat();
  const steps = [...Array<DisruptionName>(loneKills).fill('workers killed'), ...storm];
  const done = Object.fromEntries(DISRUPTION_NAMES.map((name) => [name, 0])) as Record<DisruptionName, number>;
  const strikes = { all: steps.length, aimed: 0 };
  const deploys = new Deploys(stage);
  const stormTime = { from: 0, until: 0 };

  for (const [step, name] of steps.entries()) {
    const alone = step < loneKills;
    if (!alone && (step - loneKills) % DISRUPTION_NAMES.length === 0) await deploys.begin();
    const began = Date.now();
    if (step === loneKills) stormTime.from = began;

    const harm = async () => {
      await stage.pause((roll(`strike/${step}`) * gap) / 4);
      // A resend is a regular activity, whose loss Temporal takes longer to notice than a first attempt's.
      const aim = { resendsOnly: alone && step % 2 === 1 };
      const struck = await strike(stage, alone ? killWorker(true) : DISRUPTIONS[name], aim);
      done[name] += struck.done;
      strikes.aimed += Number(struck.aimed);
      say(`${step + 1}/${steps.length} ${name}: ${struck.done}; ${stage.queue.unfinished.size} jobs under way`);
    };
    await Promise.all([
      harm(),
      feed(stage, share(lanes.served, step, steps.length), gap / 2),
      alone || feed(stage, share(lanes.inline, step - loneKills, storm.length), gap),
    ]);
    await (alone ? awaitRecovery(stage) : stage.pause(began + gap - Date.now()));
  }
  stormTime.until = Date.now();

  await deploys.end();
  const longestFreeze = Math.max(0, ...(await Promise.all(stage.freezes)));
  return { disruptions: { ...done, 'rolling deploys': deploys.finished }, strikes, stormTime, longestFreeze };
}

async function drain(stage: Stage) {
  const isOver = async () => {
    const open = await readOpen(stage.pool);
    stage.providers.catchUp();
    return open.length + stage.queue.unfinished.size === 0;
  };
  await stage.until(isOver, { timeout: DRAIN, every: 500 });
}

async function perform(stage: Stage, lanes: Record<Lane, Intent[]>, say: Say) {
  const { plan, providers, queue, fleet, journals } = stage;
  providers.onProcessing = (intent, object, ordinal) =>
    queue.start(`the provider's work on ${intent.target}`, () => finishLater(stage, intent, object, ordinal));
  // These go on until the run is over, and end it if they throw.
  const background = Promise.all([attendInbox(stage), stage.until(() => providers.catchUp())]);
  const foreground = async () => {
    const disrupted = await disrupt(stage, lanes, say);
    say('Waiting for every operation to close');
    await drain(stage);
    return disrupted;
  };
  const { stormTime, ...disrupted } = await Promise.race([foreground(), background as Promise<never>]);
  const unfinished = [...queue.unfinished].map(({ name }) => name);
  await fleet.stop();

  say('Judging');
  const samples = await readJournal<Sample>(journals.samples);
  const records: Records = {
    ...providers.truth,
    intents: [...stage.intents.values()],
    entries: await readEntries(stage.pool, stage.intents),
    answers: await readJournal<Answer>(journals.answers),
    objects: Object.values(providers.all).flatMap(({ objects }) => objects),
    writes: providers.writes,
    kills: stage.kills,
    unfinished,
    samples: samples.filter(({ at }) => at >= stormTime.from && at <= stormTime.until),
    endedAt: Date.now(),
  };
  const covered = coverage(records, fleet);
  const { faultsInjected } = providers;
  return { plan, records, ...judge(records), ...disrupted, covered, faultsInjected, crashes: fleet.crashes };
}

export type Result = Awaited<ReturnType<typeof perform>>;

interface Options {
  /** An empty folder for the servers' data and the logs. */
  folder: string;
  signal: AbortSignal;
  say?: Say;
}

/** Runs the plan on servers and processes of its own, and stops them however it ends. */
export async function runChaos(plan: Plan, { folder, signal, say = () => {} }: Options): Promise<Result> {
  const ended = new AbortController();
  const lanes = intentsOf(plan);
  const intents = new Map([...lanes.served, ...lanes.inline].map((intent) => [intent.target, intent]));
  const stage = new Stage(plan, intents, folder, AbortSignal.any([signal, ended.signal]));
  setMaxListeners(Infinity, stage.signal);
  try {
    await stage.start();
    return await perform(stage, lanes, say);
  } finally {
    ended.abort();
    await stage.stop();
  }
}
