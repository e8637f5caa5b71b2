// Keeps what a process has observed until the ledger has it. No method that a call uses waits or throws.
import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { messageOf } from '../../domain/errors';
import type { Ledger } from '../../ledger/ledger';
import type { Drop } from '../../ledger/observations/store';
import type { Context } from '../context';
import { TIMED_OUT, within } from '../deadline';
import { Backlog } from './backlog';
import type { NotedCall, NotedFinish, NotedRun } from './noted';
import { Recorder } from './recorder';

const MIB = 2 ** 20;
/** What a call or a turn takes beside its texts. So at most about 9,000 calls wait. */
const OVERHEAD = 3000;
const MOST_DROP_ROWS = 1000;
const BATCH = 100;

/** How long calls gather before they are stored. */
const GATHER = 100;
const RETRY = 1000;
/** A call is weighed only this long after it was made, when other processes have stored their earlier ones. */
const SETTLE = 2000;
/** How long anyone waits for a ledger that gets nothing done. */
const PATIENCE = 2000;

const WAITING =
  'Observations cannot be stored. Tools run as usual, and what they do is kept in memory while there is room';

const observers = new WeakMap<Ledger, Observer>();

/** There is one only with `observe`. */
export const observerOf = ({ ledger }: Context): Observer | undefined => observers.get(ledger);

export function startObserving(context: Context): void {
  observers.set(context.ledger, new Observer(context));
}

/** No timer here keeps a process alive, so those with work to do are flushed when it is about to end. */
const busy = new Set<Observer>();

function flushBeforeExit(): void {
  for (const observer of busy) observer.flushAtExit();
  busy.clear();
}

export class Observer {
  readonly #recorder: Recorder;
  readonly #arrivals = new Backlog<NotedRun>(4 * MIB);
  readonly #finishes = new Backlog<NotedFinish>(32 * MIB);
  /** Calls stay here from when they are made until they have been weighed. */
  readonly #calls = new Backlog<NotedCall>(32 * MIB);
  /** The calls of which the ledger lacks something. */
  readonly #changed = new Set<NotedCall>();
  readonly #drops = new Map<string, Drop>();
  /** For each running call, what lets the calls behind it take their places. */
  readonly #leavers = new Set<() => void>();
  #timer?: NodeJS.Timeout;
  #flushing: Promise<void> = Promise.resolve();
  /** When the ledger last got something done, and when it last failed, unless it has answered since. */
  #progressAt = 0;
  #failedAt?: number;
  #recoveredAt = -Infinity;
  #isClosed = false;

  constructor(private readonly context: Context) {
    this.#recorder = new Recorder(context);
  }

  /** If there is no room, its request is noted with its first call. */
  noteArrival(run: NotedRun): void {
    if (this.#arrivals.add(run, OVERHEAD + 2 * run.envelope.length)) this.#wake();
  }

  /** Whether a call may be worth the time that it takes to note. */
  get hasRoom(): boolean {
    return !this.#isClosed && this.#calls.hasRoomFor(OVERHEAD);
  }

  /** Keeps room for a call whose texts have `length` characters. False if there is none. */
  reserve(call: NotedCall, length: number): boolean {
    return this.#calls.add(call, OVERHEAD + 2 * (length + call.run.envelope.length));
  }

  /** `left` resolves on `leave`, after `timeout`, or when the process is done, so that no call behind is lost. */
  holdLine(timeout: number): { left: Promise<void>; leave(): void } {
    let resolve!: () => void;
    const left = new Promise<void>((given) => (resolve = given));
    const leave = (): void => {
      clearTimeout(timer);
      this.#leavers.delete(leave);
      resolve();
    };
    const timer = setTimeout(leave, timeout).unref();
    this.#leavers.add(leave);
    return { left, leave };
  }

  /** The call has its place among those of its turn, or has since ended, or its result was lost. */
  noteChange(call: NotedCall): void {
    if (this.#isClosed) return;
    this.#changed.add(call);
    this.#wake();
  }

  noteFinish(finish: NotedFinish, length: number): void {
    if (this.#finishes.add(finish, OVERHEAD / 2 + 2 * (length + finish.run.envelope.length))) this.#wake();
  }

  /** A call has run unobserved. */
  noteDrop(tenant: string, action: string): void {
    const key = `${tenant}\n${action}`;
    if (!this.#drops.has(key) && this.#drops.size >= MOST_DROP_ROWS && tenant !== '(other)') {
      return this.noteDrop('(other)', '(other)');
    }
    const { id = randomUUID(), count = 0 } = this.#drops.get(key) ?? {};
    this.#drops.set(key, { id, tenant, action, count: count + 1, at: performance.now() });
    this.#wake();
  }

  /** Stores and weighs all that has been noted. It waits only while the ledger gets on with that, and never rejects. */
  async flush(): Promise<void> {
    await this.#whileProgressing(this.#flush(Infinity));
  }

  /** The same for the last time. `release` is called once the ledger is no longer in use, which may be later. */
  async close(release: () => Promise<void>): Promise<void> {
    for (const leave of this.#leavers) leave();
    const flushed = this.#flush(Infinity).then(() => {
      this.#isClosed = true;
      clearTimeout(this.#timer);
      busy.delete(this);
    });
    await this.#whileProgressing(flushed.then(release).catch(() => {}));
  }

  flushAtExit(): void {
    for (const leave of this.#leavers) leave();
    const hasJustFailed = performance.now() - (this.#failedAt ?? -Infinity) < GATHER;
    if (!hasJustFailed) void this.#flush(Infinity);
  }

  async #whileProgressing(work: Promise<void>): Promise<void> {
    while ((await within(PATIENCE, () => work)) === TIMED_OUT) {
      if (performance.now() - this.#progressAt > PATIENCE) return;
    }
  }

  #wake(): void {
    if (this.#isClosed) return;
    if (busy.size === 0) process.off('beforeExit', flushBeforeExit).once('beforeExit', flushBeforeExit);
    busy.add(this);
    this.#flushLater(GATHER);
  }

  #flushLater(delay: number): void {
    if (this.#isClosed) return;
    const tick = async (): Promise<void> => {
      const began = performance.now();
      // After an outage, other processes need that time again.
      const isSettled = !this.#isFailing && began - this.#recoveredAt > SETTLE;
      await this.#flush(isSettled ? began - SETTLE : -Infinity);
      this.#timer = undefined;
      if (this.#isIdle) busy.delete(this);
      // Tries that hang leave gaps between them, in which the process may end.
      else this.#flushLater(this.#isFailing ? Math.max(RETRY, 2 * (performance.now() - began)) : GATHER);
    };
    this.#timer ??= setTimeout(tick, delay).unref();
  }

  get #isIdle(): boolean {
    const backlogs = [this.#calls, this.#arrivals, this.#finishes];
    return backlogs.every(({ isEmpty }) => isEmpty) && this.#changed.size + this.#drops.size === 0;
  }

  get #isFailing(): boolean {
    return this.#failedAt !== undefined;
  }

  /** Flushes run one at a time. Calls that were made by `weighUntil` are weighed. */
  #flush(weighUntil: number): Promise<void> {
    const flush = async (): Promise<void> => {
      try {
        await this.#record(weighUntil);
        if (this.#isFailing) this.#recoveredAt = performance.now();
        this.#failedAt = undefined;
      } catch (error) {
        if (!this.#isFailing) this.context.logger.warn({ error: messageOf(error) }, WAITING);
        this.#failedAt = performance.now();
      }
    };
    return (this.#flushing = this.#flushing.then(flush));
  }

  async #record(weighUntil: number): Promise<void> {
    // A call that has just returned takes a few more turns of the microtask queue to find its place.
    await setImmediate();
    const recorder = this.#recorder;
    const byTime = (a: NotedCall, b: NotedCall): number => a.at - b.at;
    // All at one moment, so that no finish or finding is stored without the calls that came before it.
    const [arrivals, finishes, drops] = [this.#arrivals.items, this.#finishes.items, [...this.#drops]];
    const changed = [...this.#changed].sort(byTime);
    const due = this.#calls.items.filter(({ at }) => at <= weighUntil).sort(byTime);
    if (this.#isClosed || [arrivals, finishes, drops, changed, due].every(({ length }) => length === 0)) return;

    await recorder.connect();
    this.#progressAt = performance.now();
    if (drops.length > 0) await recorder.storeDrops(drops.map(([, drop]) => drop));
    for (const [key, drop] of drops) if (this.#drops.get(key) === drop) this.#drops.delete(key);
    await this.#inBatches(arrivals, (some) => recorder.storeArrivals(some), this.#arrivals);
    await this.#inBatches(changed, (some) => this.#storeCalls(some));
    await this.#inBatches(finishes, (some) => recorder.storeFinishes(some), this.#finishes);
    await this.#inBatches(due, (some) => recorder.weighCalls(some), this.#calls);
  }

  async #storeCalls(calls: NotedCall[]): Promise<void> {
    // First, so that one which changes meanwhile is stored again.
    for (const call of calls) this.#changed.delete(call);
    try {
      await this.#recorder.storeCalls(calls);
    } catch (error) {
      for (const call of calls) this.#changed.add(call);
      throw error;
    }
  }

  async #inBatches<Item>(items: Item[], store: (some: Item[]) => Promise<void>, from?: Backlog<Item>): Promise<void> {
    for (let start = 0; start < items.length; start += BATCH) {
      const some = items.slice(start, start + BATCH);
      await store(some);
      from?.remove(some);
      this.#progressAt = performance.now();
    }
  }
}
