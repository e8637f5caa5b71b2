import { Agent, request } from 'node:http';
import pLimit from 'p-limit';
import { ROOT } from '../support/command';
import type { Call, Progress, Webhook } from './backend';
import type { Job, Role } from './child';
import { LANES, RESTORED_TENANT, type Intent, type Lane } from './intents';
import { dice } from './plan';
import type { Stage } from './stage';

/** A worker's own client starts workflows eagerly, which is a path of its own. */
const TAKERS: Record<Lane, Role[]> = {
  served: ['caller', 'inline', 'inline-no-temporal', 'worker'],
  polled: ['worker-no-temporal'],
  inline: ['inline-alone'],
  everyday: ['inline-alone'],
};

function takersOf({ lane, tenant, habit }: Intent): Role[] {
  if (tenant === RESTORED_TENANT) return ['worker'];
  return lane === 'served' && habit === 'for_workers' ? ['worker', 'worker', 'worker', 'caller'] : TAKERS[lane];
}

/** With this many jobs of a lane in hand no new intent is begun, so a slow machine makes a longer run. */
const BUSY: Record<Lane, number> = { served: 30, polled: 120, inline: 120, everyday: 120 };
const MOST_IN_HAND = 200;

/** While Temporal has this many to finish, no lane begins anything, so that the emulated server gets the machine. */
const BACKLOG = 80;

/** A job that found the ledger down keeps its place for this long. Thousands of connections a second would keep it down. */
const COOL_OFF = 3000;

/** Hands each job to one process after another, as a job queue does, until one sees it through. */
export class Queue {
  /** The names of the tasks that have not ended. */
  readonly unfinished = new Set<{ name: string }>();
  private readonly places = new Map(LANES.map((lane) => [lane, pLimit(MOST_IN_HAND)]));
  private readonly agent = new Agent({ keepAlive: true });

  constructor(private readonly stage: Stage) {}

  hasRoom(lane: Lane) {
    const { activeCount, pendingCount } = this.places.get(lane)!;
    const backlog = [...this.unfinished].filter(({ name }) => name.startsWith('served-')).length;
    return activeCount + pendingCount < BUSY[lane] && backlog < BACKLOG;
  }

  /** Runs a task in the background. One that throws, as all do when the run is over, stays unfinished. */
  start(name: string, work: () => Promise<unknown>) {
    const task = { name };
    this.unfinished.add(task);
    work().then(
      () => this.unfinished.delete(task),
      (error) => (task.name += ` (${error})`),
    );
  }

  async call(intent: Intent, copy: number) {
    const job: Call = { kind: 'call', intent, begun: false };
    for (let tries = 0; ; await this.backOff(tries++)) {
      const progress = await this.hand<Progress>(job, `${copy}/${tries}`);
      if (progress?.done) return;
      job.begun ||= progress?.begun === true;
    }
  }

  async notify(job: Webhook) {
    for (let tries = 0; ; await this.backOff(tries++)) {
      if ((await this.hand<Progress>(job, `webhook/${tries}`))?.done) return;
    }
  }

  backOff(tries: number) {
    return this.stage.pause(Math.min(500 * 1.5 ** tries, this.stage.plan.freeze / 3));
  }

  /** Gives the job to one process. There is no reply if it died first. */
  hand<Reply extends { unheard?: boolean }>(job: Job, choice: string): Promise<Reply | undefined> {
    const { lane, way, tenant } = job.intent;
    return this.places.get(lane)!(async () => {
      const isForHost = job.kind === 'run' && way === 'proxy';
      const given = isForHost ? this.stage.hosts.get(tenant)!.run(job) : this.giveToProcess(job, choice);
      const reply = (await given) as Reply | undefined;
      if (reply?.unheard) await this.stage.pause(COOL_OFF);
      return reply;
    });
  }

  private async giveToProcess(job: Job, choice: string): Promise<unknown> {
    const { stage } = this;
    const { pick } = dice(stage.plan.seed);
    const { lane, target, batch } = job.intent;
    const role = pick(`role/${target}/${choice}`, takersOf(job.intent));
    const child = await stage.until(() => {
      // 0.2 promised tools with no rules much less.
      const awake = stage.fleet.awake(role).filter(({ source }) => lane !== 'everyday' || source === ROOT);
      // A steady process takes a double share, so that a small leak would show.
      return pick(`process/${batch}/${choice}`, [...awake, ...awake.filter(({ steady }) => steady)]);
    });
    const text = await this.post(child.port, JSON.stringify(job));
    return text.endsWith('\n') ? JSON.parse(text) : undefined;
  }

  /** Whatever arrives before the response ends or breaks. */
  private post(port: number, body: string) {
    return new Promise<string>((resolve) => {
      let text = '';
      request({ host: '127.0.0.1', port, method: 'POST', agent: this.agent })
        .on('response', (response) => {
          response.on('data', (chunk) => (text += chunk)).on('error', () => {});
          response.on('close', () => resolve(text));
        })
        .on('error', () => setImmediate(() => resolve(text)))
        .end(body);
    });
  }

  close() {
    this.agent.destroy();
  }
}
