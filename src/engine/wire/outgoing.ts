import { AsyncLocalStorage } from 'node:async_hooks';
import type { KeptRequest, SeenWrite } from '../../domain/ending/evidence';
import { RequestLog, type WireRules } from '../../domain/ending/request-log';
import { processWide } from '../../domain/process-wide';
import { noteBlind } from './blind';
import { watchHttp } from './http';
import { SendCount } from './send-count';
import { watchUndici } from './undici';
import type { Watcher } from './watched';

/** The attempt in which some code is running. */
export interface CurrentAttempt {
  /** Pass it to the provider. It stays the same for as long as a resend must be matched with the first request. */
  idempotencyKey: string;
  /** Put it on the object, for a lookup to find. */
  operationId: string;
  /** Counts from 1. */
  attempt: number;
  /** Aborts when the timeout runs out. */
  signal: AbortSignal;
}

/** What one attempt has been seen to send. */
export interface Wire {
  /** In order, as they stand now. Requests that only read are left out. */
  writes(): SeenWrite[];
  /** What the ledger keeps of them. */
  kept(): KeptRequest[];
  readonly stoppedResend: boolean;
  /** It is no attempt's, and stops nothing. */
  readonly isOnlyObserved: boolean;
  /** The most times that one write may have left, by method and URL alone. */
  readonly mostSends: number;
  /** A wrapped call or an action begins inside the attempt. It is a write, in flight until it is given a fate. */
  beginCall(): (fate: SeenWrite['fate']) => void;
}

export interface WatchOptions extends WireRules, Pick<Watcher, 'onlooker'> {
  /** Called whenever a request is written to its connection. */
  onLeave?(): void;
}

interface Watch extends Watcher {
  attempt: CurrentAttempt;
  wire: Wire;
}

// A tool may get `currentAttempt` from another copy than its client's, and must still find its idempotency key.
const watches = processWide('watches', () => {
  const storage = new AsyncLocalStorage<Watch>();
  // Only the first copy watches, or each write would be seen once for each.
  watchUndici(() => storage.getStore());
  watchHttp(() => storage.getStore());
  return storage;
});

/**
 * The attempt that the calling code is part of, however deep inside a protected tool or an `execute` it is.
 *
 * @example
 * await stripe.refunds.create({ charge }, { idempotencyKey: currentAttempt()?.idempotencyKey });
 */
export function currentAttempt(): CurrentAttempt | undefined {
  return watches.getStore()?.attempt;
}

/** The wire of the attempt that the calling code is part of. */
export function currentWire(): Wire | undefined {
  return watches.getStore()?.wire;
}

/** Runs `work`, sees its HTTP requests, and stops any that would repeat a write which may have been done. */
export async function watch<T>(
  attempt: CurrentAttempt,
  options: WatchOptions,
  work: () => Promise<T>,
): Promise<[result: T, wire: Wire]> {
  const { wire, enter, end } = beginWatch(attempt, options);
  try {
    return [await enter(work), wire];
  } finally {
    end();
  }
}

/** A watch over work that runs in several parts. */
export interface Watching extends Pick<Watcher, 'enter'> {
  wire: Wire;
  end(): void;
}

export function beginWatch(attempt: CurrentAttempt, options: WatchOptions): Watching {
  const log = new RequestLog(options);
  const sends = new SendCount();
  const wire: Wire = {
    isOnlyObserved: options.onlooker !== undefined,
    writes: () => log.writes(),
    kept: () => log.kept(),
    beginCall: () => log.beginCall(),
    get stoppedResend() {
      return log.stoppedResend;
    },
    get mostSends() {
      return sends.most;
    },
  };
  const enter = <Result>(inside: () => Result): Result => watches.run(state, inside);
  const state: Watch = { attempt, wire, log, sends, enter, onLeave: options.onLeave, onlooker: options.onlooker };
  // Their `fetch` is not undici, and publishes nothing.
  if (process.versions.bun ?? process.versions.deno) noteBlind(state, 'see the requests of Bun or Deno');
  return { wire, enter, end: () => log.end(performance.now()) };
}
