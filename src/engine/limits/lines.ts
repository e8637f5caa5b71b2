import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { hasRoom, rateAllowsAt } from '../../domain/operation/permits';
import type { Queryable } from '../../ledger/connection/database';
import { keyOf, readUsage, type LimitScope } from '../../ledger/limits/permits';
import { within } from '../deadline';

const FASTEST_POLL = 10;
const SLOWEST_POLL = 250;

/** How long one operation may hold up the next, as with a slow `prepare` or a locked row. */
const LONGEST_TURN = 50;

/** Tells the line that the next may go. */
type Next = () => void;

interface Waiter {
  since: number;
  admit(next: Next): void;
}

/**
 * Keeps order among this process's operations under each limit, so that however many wait, one poll asks for all of them.
 * It decides nothing: the fence does, and the ledger settles races with other processes.
 */
export class Lines {
  readonly #waiting = new Map<string, Waiter[]>();
  readonly #fences = new Map<string, pLimit.Limit>();

  constructor(private readonly db: Queryable) {}

  /** Runs a scope's fences one after another. Together they would all go for the same permit, and all but one in vain. */
  inTurn<T>(scope: LimitScope, fence: () => Promise<T>): Promise<T> {
    const key = keyOf(scope);
    const oneAtATime = this.#fences.get(key) ?? pLimit(1);
    this.#fences.set(key, oneAtATime);
    return new Promise((resolve, reject) => {
      void oneAtATime(async () => {
        await within(LONGEST_TURN, () => fence().then(resolve, reject));
        if (oneAtATime.pendingCount === 0) this.#fences.delete(key);
      });
    });
  }

  /** Resolves once there is room and nobody has waited from before `since`, or with nothing once `giveUp` does. */
  untilRoom(scope: LimitScope, since: number, giveUp: Promise<unknown>): Promise<Next | undefined> {
    return new Promise((resolve) => {
      const served = this.#waiting.get(keyOf(scope));
      const line = served ?? [];
      const waiter: Waiter = { since, admit: resolve };
      line.splice(line.findLastIndex((other) => other.since <= since) + 1, 0, waiter);
      if (!served) void this.#serve(scope, line);

      void giveUp.then(() => {
        if (line.includes(waiter)) line.splice(line.indexOf(waiter), 1);
        resolve(undefined);
      });
    });
  }

  async #serve(scope: LimitScope, line: Waiter[]): Promise<void> {
    this.#waiting.set(keyOf(scope), line);
    let movedAt = performance.now();
    while (line.length > 0) {
      // Each waiter has its own deadline, and the ledger may be back before it.
      const pause = await this.#pause(scope, performance.now() - movedAt).catch(() => SLOWEST_POLL);
      if (pause > 0) {
        await sleep(pause, undefined, { ref: false });
        continue;
      }
      const first = line.shift();
      if (first) await within(LONGEST_TURN, () => new Promise<void>((next) => first.admit(next)));
      movedAt = performance.now();
    }
    this.#waiting.delete(keyOf(scope));
  }

  /** How long to wait before asking again, or 0 if there is room. */
  async #pause(scope: LimitScope, stoodFor: number): Promise<number> {
    const { now, ...usage } = await readUsage(this.db, scope);
    if (hasRoom(usage, now)) return 0;
    const untilRate = rateAllowsAt(usage, now) - now;
    // The time that a rate gives may yet move forward, and nobody knows when an attempt in flight will end.
    const pause =
      untilRate > 0 ? Math.min(untilRate, (scope.limit.rate?.period ?? 0) / 4) : FASTEST_POLL + stoodFor / 10;
    return Math.min(pause, SLOWEST_POLL);
  }
}
