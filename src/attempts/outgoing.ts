import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';
import type { ClientRequest, IncomingMessage } from 'node:http';
import { processWide } from '../domain/process-wide';

const READS = new Set(['GET', 'HEAD', 'OPTIONS']);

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

/** The requests that one call of `execute` has made. */
interface Tally {
  attempt: CurrentAttempt;
  /** By method and URL. */
  writes: Map<string, number>;
  writeWasRedirected: boolean;
  /** Requests made since then that have had no answer. */
  unanswered: Set<object>;
  onLeave?(): void;
}

// A tool may get `currentAttempt` from another copy than its client's, and must still find its idempotency key.
const tallies = processWide('tallies', () => {
  // Only the first copy watches, or each write would be counted once for each.
  watchRequests();
  return new AsyncLocalStorage<Tally>();
});
// An answer may arrive on a socket that another attempt opened, and so in that attempt's context.
const sentBy = new WeakMap<object, Tally>();

function noteRequest(request: { method: string }, url: string): void {
  const tally = tallies.getStore();
  if (!tally) return;
  sentBy.set(request, tally);
  if (tally.writeWasRedirected) tally.unanswered.add(request);
  if (READS.has(request.method)) return;
  const key = `${request.method} ${url}`;
  tally.writes.set(key, (tally.writes.get(key) ?? 0) + 1);
}

function noteAnswer(request: { method: string }, status = 0): void {
  const tally = sentBy.get(request);
  if (!tally) return;
  tally.unanswered.delete(request);
  if (status >= 300 && status < 400 && !READS.has(request.method)) tally.writeWasRedirected = true;
}

function watchRequests(): void {
  subscribe('undici:request:create', (message) => {
    const { request } = message as { request: { method: string; origin: string | URL; path: string } };
    noteRequest(request, `${String(request.origin)}${request.path}`);
  });

  subscribe('undici:client:sendHeaders', (message) => {
    sentBy.get((message as { request: object }).request)?.onLeave?.();
  });

  subscribe('undici:request:headers', (message) => {
    const { request, response } = message as { request: { method: string }; response: { statusCode: number } };
    noteAnswer(request, response.statusCode);
  });

  subscribe('http.client.request.start', (message) => {
    const { request } = message as { request: ClientRequest };
    noteRequest(request, `${request.protocol}//${request.host}${request.path}`);
    const onLeave = sentBy.get(request)?.onLeave;
    if (onLeave) request.once('finish', onLeave);
  });

  subscribe('http.client.response.finish', (message) => {
    const { request, response } = message as { request: ClientRequest; response: IncomingMessage };
    noteAnswer(request, response.statusCode);
  });
}

/**
 * The attempt that the calling code is part of, however deep inside a protected tool or an `execute` it is.
 *
 * @example
 * await stripe.refunds.create({ charge }, { idempotencyKey: currentAttempt()?.idempotencyKey });
 */
export function currentAttempt(): CurrentAttempt | undefined {
  return tallies.getStore()?.attempt;
}

/**
 * Runs `work` and reports the most times that one write may have left. Best effort, so it only adds doubt.
 * `onLeave` is called whenever a request is written to its connection.
 */
export async function countWrites<T>(
  attempt: CurrentAttempt,
  work: () => Promise<T>,
  onLeave?: () => void,
): Promise<[result: T, writes: number]> {
  const tally: Tally = { attempt, writes: new Map(), writeWasRedirected: false, unanswered: new Set(), onLeave };
  const result = await tallies.run(tally, work);
  // A write that was delivered, and then redirected to a closed port, looks to `execute` like a refused connection.
  const redirectLost = tally.unanswered.size > 0 ? 2 : 0;
  return [result, Math.max(redirectLost, ...tally.writes.values())];
}
