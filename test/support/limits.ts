import { setTimeout as sleep } from 'node:timers/promises';
import type { FakeProvider } from 'onceward/testing';

/** Makes each write take `ms`, and counts those in flight as the provider sees them. */
export function watchInFlight(provider: FakeProvider, ms: number) {
  const inFlight = { now: 0, most: 0 };
  async function beforeCommit() {
    inFlight.most = Math.max(inFlight.most, ++inFlight.now);
    await sleep(ms);
    inFlight.now--;
  }
  provider.misbehave(() => ({ beforeCommit }));
  return inFlight;
}

/** The most writes that reached the provider within any `period`. */
export function mostWithin({ requests }: FakeProvider, period: number) {
  const times = requests.map(({ time }) => time);
  return Math.max(...times.map((from) => times.filter((time) => time >= from && time < from + period).length));
}
