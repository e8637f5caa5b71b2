import { LONGEST_TIMER } from '../../domain/duration';
import { isAtRest, type Summary } from '../../domain/operation/outcome';
import type { Queryable } from '../connection/database';

const FASTEST_POLL = 15;
const SLOWEST_POLL = 250;

interface Waiter {
  release(): void;
  /** Whether this waiter has seen enough of an operation that is still under way. */
  isEnough?: (summary: Summary) => boolean;
}

// `$2` are the operations whose waiters may not wait for them to come to rest.
const POLL = `select id, summary from onceward.operations where id = any($1) and (
  closed_at is not null or person_since is not null or status = 'processing'
  or (id = any($2) and (summary->'cause' is not null or summary->'backoff' is not null)))`;

/** Everyone in this process who waits for an operation shares one poll. */
export class Waiters {
  readonly #waiting = new Map<string, Set<Waiter>>();
  #timer?: NodeJS.Timeout;
  #polling = false;
  #closed = false;
  #lastJoined = 0;
  #lastPolled = 0;

  constructor(private readonly db: Queryable) {}

  get closed(): boolean {
    return this.#closed;
  }

  /** Resolves when the operation is at rest, when `isEnough` says so, or when the time is up. */
  untilAtRest(id: string, timeout: number, isEnough?: Waiter['isEnough']): Promise<void> {
    if (this.#closed) return Promise.resolve();
    return new Promise((resolve) => {
      const group = this.#waiting.get(id) ?? new Set();
      const release = (): void => {
        clearTimeout(timer);
        group.delete(waiter);
        if (group.size === 0) this.#waiting.delete(id);
        resolve();
      };
      const timer = setTimeout(release, Math.min(timeout, LONGEST_TIMER));
      const waiter: Waiter = { release, isEnough };
      this.#waiting.set(id, group.add(waiter));
      this.#lastJoined = performance.now();
      this.#schedule();
    });
  }

  /** This process has itself changed the operation, so its waiters need not wait for the poll. */
  hint(id: string, summary: Summary): void {
    for (const waiter of this.#waiting.get(id) ?? []) {
      if (isAtRest(summary) || waiter.isEnough?.(summary)) waiter.release();
    }
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    for (const group of this.#waiting.values()) for (const waiter of group) waiter.release();
  }

  /** Polls less often the longer everyone has waited, and the more of them there are. */
  #schedule(): void {
    clearTimeout(this.#timer);
    if (this.#polling || this.#waiting.size === 0) return;
    const relaxed = Math.max((performance.now() - this.#lastJoined) / 10, this.#waiting.size / 2);
    const delay = Math.min(Math.max(relaxed, FASTEST_POLL), SLOWEST_POLL);
    const dueIn = Math.max(0, this.#lastPolled + delay - performance.now());
    this.#timer = setTimeout(() => void this.#poll(), dueIn).unref();
  }

  async #poll(): Promise<void> {
    this.#polling = true;
    const impatient = [...this.#waiting].filter(([, group]) => [...group].some(({ isEnough }) => isEnough));
    const rows = await this.db
      .query<{ id: string; summary: Summary }>(POLL, [[...this.#waiting.keys()], impatient.map(([id]) => id)])
      // Each waiter has its own deadline, and the ledger may be back before it.
      .catch(() => []);
    for (const { id, summary } of rows) this.hint(id, summary);
    this.#polling = false;
    this.#lastPolled = performance.now();
    this.#schedule();
  }
}
