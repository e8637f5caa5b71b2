import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';
import type { ClientRequest } from 'node:http';

const READS = new Set(['GET', 'HEAD', 'OPTIONS']);
const tallies = new AsyncLocalStorage<Map<string, number>>();

function count(method: string, url: string): void {
  const tally = tallies.getStore();
  if (!tally || READS.has(method)) return;
  const key = `${method} ${url}`;
  tally.set(key, (tally.get(key) ?? 0) + 1);
}

subscribe('undici:request:create', (message) => {
  const { request } = message as { request: { method: string; origin: string | URL; path: string } };
  count(request.method, `${String(request.origin)}${request.path}`);
});

subscribe('http.client.request.start', (message) => {
  const { request } = message as { request: ClientRequest };
  count(request.method, `${request.protocol}//${request.host}${request.path}`);
});

/** Runs `work` and reports the most writes that it sent with one method and URL. Best effort, so it only adds doubt. */
export async function countWrites<T>(work: () => Promise<T>): Promise<[result: T, writes: number]> {
  const tally = new Map<string, number>();
  const result = await tallies.run(tally, work);
  return [result, Math.max(0, ...tally.values())];
}
