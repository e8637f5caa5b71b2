import { randomUUID } from 'node:crypto';
import type { Client } from '../../client/client';
import type { Action, LookupAnswer } from '../../domain/action/definition';
import { TIMED_OUT, within } from '../../engine/deadline';
import { messageOf } from '../../domain/errors';
import { isAtRest, summarize, type Outcome } from '../../domain/operation/outcome';
import { openAttempt } from '../../domain/operation/state';
import type { Worker } from '../../workers/worker';
import { until } from '../until';
import type { Workbench } from '../workbench';
import type { CheckOptions } from './options';
import { instrument, Probe, type Sent } from './probe';

/** How long anything but the action itself may take, on a busy machine. */
const PATIENCE = 60_000;
/** Attempts after which a trial stops waiting for the provider to change its mind. */
const MAX_ATTEMPTS = 4;

/** What the trials work with: the action on a worker, and the trial in progress. */
export class Rig {
  worker!: Worker;
  probe = new Probe();
  input: unknown;
  readonly tenant: string;
  #before = 0;

  constructor(
    readonly action: Action,
    readonly options: CheckOptions,
    readonly bench: Workbench,
  ) {
    this.tenant = options.tenant ?? 'check';
  }

  startWorker(name: string, taskQueue = this.bench.settings.taskQueue): Promise<Worker> {
    // The trials move the clock and lose workers, and would spend their time waiting for a limit.
    const unlimited = { ...this.action, limit: undefined };
    const actions = [instrument(unlimited, this.options.proxy, name, () => this.probe)];
    return this.bench.startWorker({ actions, taskQueue });
  }

  async begin(): Promise<void> {
    const { input } = this.options;
    this.probe = new Probe();
    this.input = typeof input === 'function' ? await (input as () => unknown)() : input;
    this.#before = await this.#count();
  }

  /** Objects made since the trial began. */
  async made(): Promise<number> {
    return (await this.#count()) - this.#before;
  }

  async #count(): Promise<number> {
    const count = await this.options.countObjects();
    if (Number.isInteger(count)) return count;
    throw new Error(
      `countObjects must return a whole number, not ${typeof count === 'number' ? count : typeof count}.`,
    );
  }

  /** Submits the action, approves it if need be, and returns the operation's ID. */
  async submit(key: string = randomUUID(), input = this.input, client: Client = this.worker.client): Promise<string> {
    const { tenant } = this;
    const { operationId, status } = await client.submit(this.action, { tenant, key, input, actor: this.options.actor });
    this.probe.operations.add(operationId);
    if (status === 'awaiting_approval') await client.approve({ tenant, operationId, by: 'checkAction' });
    return operationId;
  }

  outcome(operationId: string): Promise<Outcome> {
    return this.worker.client.get({ tenant: this.tenant, operationId });
  }

  /** Waits for something that must come, and fails the trial if it does not. */
  async expect(what: string, test: () => unknown): Promise<void> {
    const { probe } = this;
    const came = await until(() => probe.prepareError || test(), PATIENCE + this.action.policy.timeout);
    if (probe.prepareError) throw new Error(`The action's prepare threw: ${messageOf(probe.prepareError)}`);
    if (!came) throw new Error(`Gave up waiting for ${what}.`);
  }

  /** Waits until the first attempt's answer, or its expiry, is in the ledger. */
  recorded(operationId: string): Promise<void> {
    return this.expect('the attempt to be recorded', async () => {
      return !openAttempt((await this.bench.clock.read(operationId)).state);
    });
  }

  /** Lets the operation run until it closes, is processing or needs a person, moving the clock over every wait. */
  async settle(operationId: string): Promise<Outcome> {
    const { clock } = this.bench;
    await this.expect('the operation to settle', async () => {
      const { state, step, now } = await clock.read(operationId);
      if (isAtRest(summarize(state))) return true;
      if (step.kind !== 'sleep' || openAttempt(state)) return false;
      if (state.attempts.length >= MAX_ATTEMPTS) return true;
      await clock.move(step.until - now);
      await clock.wake(operationId);
      return false;
    });
    return this.outcome(operationId);
  }

  /** Calls the action's lookup as a worker would after `sent`. Returns nothing if it throws or times out. */
  async lookUp(
    { payload, context, at }: Sent,
    ids: { operationId?: string; objectId?: string } = {},
  ): Promise<LookupAnswer | undefined> {
    const { operationId, tenant, actor, metadata, prepared } = context;
    const asked = { operationId, tenant, actor, metadata, prepared, firstSentAt: at, ...ids };
    const answer = await within(this.action.policy.timeout, ({ signal }) =>
      this.action.lookup?.(structuredClone(payload), { ...asked, signal }),
    ).catch(() => undefined);
    return answer === TIMED_OUT ? undefined : answer;
  }

  /** Leaves nothing that could send a request during a later trial. */
  async end(): Promise<void> {
    this.options.proxy.intercept();
    this.options.proxy.cut();
    for (const operationId of this.probe.operations) {
      const ref = { tenant: this.tenant, operationId, by: 'checkAction', reason: 'The trial is over' };
      // It is too late to cancel one that is processing.
      const { status, attempts } = await this.worker.client.cancel(ref).catch(() => this.outcome(operationId));
      if (status !== 'unknown' && status !== 'processing') continue;
      // Refused while an attempt is in flight, and the cancellation is then enough.
      await this.worker.client.reconcile({ ...ref, attempt: attempts, decision: 'abandon', wait: 0 }).catch(() => {});
    }
  }
}
