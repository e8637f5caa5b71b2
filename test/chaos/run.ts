import { setMaxListeners } from 'node:events';
import { isAtRest } from '../../src/domain/operation/outcome';
import { coverage } from './coverage';
import { Deploys } from './deploys';
import { DISRUPTION_NAMES, DISRUPTIONS, killWorker, strike, type DisruptionName } from './disruptions';
import { Feed, share } from './feed';
import { intentsOf, LANES, SERVED_TENANT, type Workload } from './intents';
import { readJournal } from './journal';
import { judge } from './judge';
import { RECOVERY_BOUND } from './judge/recovery';
import { readEntries, readOpen } from './ledger';
import { attendInbox } from './operator';
import { dice, type Plan } from './plan';
import type { Answer, Entry, Records, Sample } from './records';
import { restoreFromBackup } from './restore';
import { Stage } from './stage';
import { finishLater } from './webhooks';

/** How much of the inline lane fills the ledger of 0.2, and how many operations are under way at a lone kill. */
const OPENING_SHARE = 0.2;
const AT_A_LONE_KILL = 15;

type Say = (line: string) => void;

/** Release 0.2 is at work. Today's code migrates its ledger while requests are in flight, and starts beside it. */
async function upgrade(stage: Stage, feed: Feed, { served, inline }: Workload) {
  const { gap, rounds } = stage.plan;
  // The feed takes its intents out of the workload.
  feed.add('served', served.splice(0, Math.ceil(served.length / (rounds * DISRUPTION_NAMES.length))), gap);
  feed.add('inline', inline.splice(0, inline.length * OPENING_SHARE), gap);
  await stage.pause(gap * 0.7);
  await strike(stage, () => stage.migrate().then(() => 1), 'migration');
  await stage.startToday();
}

/**
 * What a killed tool leaves is slowest to settle, so those kills come first. Workflows are harmed just before Temporal's
 * first outage, since there are few to be had after one.
 */
function inOrder(names: DisruptionName[]) {
  const ofTools = names.filter((name) => /^(callers|proxies)/.test(name));
  const ofWorkflows = names.filter((name) => name.startsWith('workflows'));
  const others = names.filter((name) => !ofTools.includes(name) && !ofWorkflows.includes(name));
  const outage = others.findIndex((name) => name.startsWith('Temporal'));
  return [...ofTools, ...others.toSpliced(outage, 0, ...ofWorkflows)];
}

/** Each round begins a deploy, and goes through every disruption. The first deploy replaces the processes of 0.2. */
async function storm(stage: Stage, feed: Feed, workload: Workload, say: Say) {
  const { rounds, gap, seed, toolTimeout } = stage.plan;
  const { roll, shuffle } = dice(seed);
  const steps = Array.from({ length: rounds }, (_, round) =>
    inOrder(shuffle(`round/${round}`, DISRUPTION_NAMES)),
  ).flat();
  const done = Object.fromEntries(DISRUPTION_NAMES.map((name) => [name, 0])) as Record<DisruptionName, number>;
  const strikes = { all: steps.length, aimed: 0 };
  const deploys = new Deploys(stage);
  const from = Date.now();

  for (const [step, name] of steps.entries()) {
    const began = Date.now();
    // Time that a slow disruption has cost is made up.
    const period = Math.max(from + (step + 1) * gap - began, gap * 0.75);
    for (const lane of LANES) feed.add(lane, share(workload[lane], step, steps.length), period);
    if (step % DISRUPTION_NAMES.length === 0) deploys.begin();
    stage.sparesTools = !toolTimeout && step >= steps.length - DISRUPTION_NAMES.length;

    await stage.pause((roll(`strike/${step}`) * gap) / 4);
    const struck = await strike(stage, DISRUPTIONS[name], name);
    done[name] += struck.done;
    strikes.aimed += Number(struck.aimed);
    say(`${step + 1}/${steps.length} ${name}: ${struck.done}; ${feed.describe()}`);
    await stage.pause(began + period - Date.now());
  }
  while (!(await stage.until(() => feed.isOver, { timeout: 15_000 }))) say(feed.describe());
  const stormTime = { from, until: Date.now() };

  await deploys.end();
  const longestFreeze = Math.max(0, ...(await Promise.all(stage.freezes)));
  return { disruptions: { ...done, 'rolling deploys': deploys.finished }, strikes, stormTime, longestFreeze };
}

/** Around a lone kill the providers behave, and nothing else is done until every operation has come to rest. */
async function killAlone(stage: Stage, feed: Feed, intents: Workload['served']) {
  const atRest = async () =>
    feed.isOver &&
    (await readOpen(stage.pool)).every(({ tenant, summary }) => tenant !== SERVED_TENANT || isAtRest(summary));
  await stage.until(atRest, { timeout: stage.plan.drain, every: 500 });
  feed.add('served', intents, 4000);
  await strike(stage, killWorker(true), 'lone kill');
  await stage.until(atRest, { timeout: 2 * RECOVERY_BOUND, every: 500 });
  stage.providers.healthy = false;
}

export async function drain(stage: Stage) {
  const isOver = async () => {
    const open = await readOpen(stage.pool);
    stage.providers.catchUp();
    return open.length + stage.queue.unfinished.size === 0;
  };
  return stage.until(isOver, { timeout: stage.plan.drain, every: 500 });
}

/** The operator and the providers work until the run is over, and end it if they throw. */
export function attended<T>(stage: Stage, work: () => Promise<T>): Promise<T> {
  const background = Promise.all([attendInbox(stage), stage.until(() => stage.providers.catchUp())]);
  return Promise.race([work(), background as Promise<never>]);
}

export async function recordsOf(stage: Stage, more: Partial<Records> = {}): Promise<Records> {
  const { providers, queue, journals, kills, outages } = stage;
  const unfinished = [...queue.unfinished].map(({ name }) => name);
  await stage.stopProcesses();
  return {
    ...providers.truth,
    intents: [...stage.intents.values()],
    entries: await readEntries(stage),
    answers: await readJournal<Answer>(journals.answers),
    objects: Object.values(providers.all).flatMap(({ objects }) => objects),
    writes: providers.writes,
    ...{ kills, outages, unfinished, forgotten: [], samples: [], endedAt: Date.now() },
    ...more,
  };
}

async function perform(stage: Stage, workload: Workload, say: Say) {
  const { plan, providers, queue, fleet } = stage;
  providers.onProcessing = (intent, object, ordinal) =>
    queue.start(`the provider's work on ${intent.target}`, () => finishLater(stage, intent, object, ordinal));
  const feed = new Feed(stage);
  const forLoneKills = workload.served.splice(workload.served.length - plan.loneKills * AT_A_LONE_KILL);

  await stage.startPrevious();
  say('Release 0.2 is at work');
  await upgrade(stage, feed, workload);
  say('The ledger is migrated');

  let forgotten: Entry[] = [];
  const { stormTime, ...disrupted } = await attended(stage, async () => {
    const stormed = await storm(stage, feed, workload, say);
    for (let kill = 0; kill < plan.loneKills; kill++) {
      await killAlone(stage, feed, share(forLoneKills, kill, plan.loneKills));
      say(`Lone kill ${kill + 1}/${plan.loneKills}`);
    }
    say(`Waiting for every operation to close; ${feed.describe()}`);
    // With other operations open, a restore is not sure to be noticed.
    if (!(await drain(stage))) return stormed;
    say('Restoring the ledger from a backup');
    forgotten = await restoreFromBackup(stage, workload.restored, say);
    await drain(stage);
    return stormed;
  });

  say('Judging');
  const sampled = await readJournal<Sample>(stage.journals.samples);
  const samples = sampled.filter(({ at }) => at >= stormTime.from && at <= stormTime.until);
  const records = await recordsOf(stage, { forgotten, samples });
  const covered = coverage(records, fleet);
  const { faultsInjected } = providers;
  return { plan, records, ...judge(records), ...disrupted, covered, faultsInjected, crashes: fleet.crashes };
}

export type Result = Awaited<ReturnType<typeof perform>>;

export interface Options {
  /** An empty folder for the servers' data and the logs. */
  folder: string;
  signal: AbortSignal;
  say?: Say;
}

/** Gives `play` a stage with the plan's intents, and stops what it has started however it ends. */
export async function onStage<T>(
  plan: Plan,
  { folder, signal }: Options,
  play: (stage: Stage, workload: Workload) => Promise<T>,
): Promise<T> {
  const ended = new AbortController();
  const workload = intentsOf(plan);
  const intents = new Map(Object.values(workload).flatMap((some) => some.map((intent) => [intent.target, intent])));
  const stage = new Stage(plan, intents, folder, AbortSignal.any([signal, ended.signal]));
  setMaxListeners(Infinity, stage.signal);
  try {
    return await play(stage, workload);
  } finally {
    ended.abort();
    await stage.stop();
  }
}

/** Runs the plan on servers and processes of its own. */
export function runChaos(plan: Plan, options: Options): Promise<Result> {
  return onStage(plan, options, (stage, workload) => perform(stage, workload, options.say ?? (() => {})));
}
