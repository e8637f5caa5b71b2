import { LONGEST_TIMER } from '../domain/duration';
import { isAtRest, type Summary } from '../domain/operation/outcome';
import type { Queryable } from './database';

const FASTEST_POLL = 15;
const SLOWEST_POLL = 250;

/** Everyone in this process who waits for an operation shares one poll. */
export class Waiters {
  readonly #waiting = new Map<string, Set<() => void>>();
  #timer?: NodeJS.Timeout;
  #polling = false;
  #closed = false;
  #lastJoined = 0;
  #lastPolled = 0;

  constructor(private readonly db: Queryable) {}

  get closed(): boolean {
    return this.#closed;
  }

  /** Resolves when the operation is closed or needs a person, or when the time is up. */
  untilAtRest(id: string, timeout: number): Promise<void> {
    if (this.#closed) return Promise.resolve();
    return new Promise((resolve) => {
      const group = this.#waiting.get(id) ?? new Set();
      const release = (): void => {
        clearTimeout(timer);
        group.delete(release);
        if (group.size === 0) this.#waiting.delete(id);
        resolve();
      };
      const timer = setTimeout(release, Math.min(timeout, LONGEST_TIMER));
      this.#waiting.set(id, group.add(release));
      this.#lastJoined = performance.now();
      this.#schedule();
    });
  }

  /** This process has itself changed the operation, so its waiters need not wait for the poll. */
  hint(id: string, summary: Summary): void {
    if (isAtRest(summary)) this.#release(id);
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    for (const id of this.#waiting.keys()) this.#release(id);
  }

  #release(id: string): void {
    this.#waiting.get(id)?.forEach((release) => release());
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
    const rows = await this.db
      .query<{ id: string }>(
        `select id from onceward.operations where id = any($1) and (closed_at is not null or person_since is not null)`,
        [[...this.#waiting.keys()]],
      )
      // Each waiter has its own deadline, and the ledger may be back before it.
      .catch(() => []);
    for (const { id } of rows) this.#release(id);
    this.#polling = false;
    this.#lastPolled = performance.now();
    this.#schedule();
  }
}
