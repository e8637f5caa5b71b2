import { setTimeout as sleep } from 'node:timers/promises';
import { duration, type Duration } from '../domain/duration';
import { parse } from '../domain/errors';

/** What the fake provider does wrong with one request. {@link faults} makes the usual ones; spread them to combine. */
export interface Fault {
  /** Whether a write makes its object. True by default. */
  commit?: boolean;
  /** In place of the true answer: an HTTP status, a closed connection, or silence. */
  reply?: number | 'drop' | 'never';
  /** Closes the connection on arrival and carries on with the request. */
  hangUp?: boolean;
  /** Keeps the status under the key and replays it. By default this follows the provider's `storesFailures`. */
  stored?: boolean;
  /** Sent as `Retry-After`, rounded up to seconds. */
  retryAfter?: Duration;
  /** Awaited with the key taken, so that another request under it gets 409. */
  beforeCommit?(): Promise<void>;
  afterCommit?(): Promise<void>;
}

/** A fault that keeps its request waiting. */
export interface Hold extends Fault {
  /** Resolves once a request is being held. */
  reached: Promise<void>;
  release(): void;
}

function hold(at: 'beforeCommit' | 'afterCommit', delay?: Duration): Hold {
  const milliseconds = parse(duration.optional(), delay, 'delay');
  let arrive!: () => void;
  let release!: () => void;
  const reached = new Promise<void>((resolve) => (arrive = resolve));
  const released = new Promise<void>((resolve) => (release = resolve));
  const wait = (): Promise<void> => {
    arrive();
    if (milliseconds === undefined) return released;
    return Promise.race([released, sleep(milliseconds, undefined, { ref: false })]);
  };
  return { [at]: wait, reached, release };
}

/** Faults for `provider.script`. A hold lasts until its `release()`, or for `delay` if that comes first. */
export const faults = {
  /** The connection closes and nothing is made. */
  loseRequest: (): Fault => ({ commit: false, reply: 'drop' }),
  /** The object is made, then the connection closes. */
  dropReply: (): Fault => ({ reply: 'drop' }),
  /** The object is made, and the connection stays open with no answer. */
  neverAnswer: (): Fault => ({ reply: 'never' }),
  holdBeforeCommit: (delay?: Duration): Hold => hold('beforeCommit', delay),
  holdAfterCommit: (delay?: Duration): Hold => hold('afterCommit', delay),
  /** The connection closes at once, and the object is made afterwards. */
  lateCommit: (delay?: Duration): Hold => ({ ...hold('beforeCommit', delay), hangUp: true }),
  /** Answers with this status. Nothing is made unless `commit` is true. */
  status: (status: number, options: Pick<Fault, 'commit' | 'stored' | 'retryAfter'> = {}): Fault => ({
    commit: false,
    ...options,
    reply: status,
  }),
};
