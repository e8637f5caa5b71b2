import { contenders } from '../contenders/index.js';
import { startRelay } from './relay.js';

export const KEYS = { keyRetention: '24h' };

/**
 * Starts a contender in its own process, with the action `keys` on a provider of its own.
 * With a `delay`, it reaches its database through a relay, which adds that many milliseconds to each round trip.
 */
export async function enter(stack, name, moreActions, { delay, poolSize } = {}) {
  const contender = contenders[name];
  const provider = await stack.provider();
  const settings = await stack.settings(contender, { keys: { url: provider.url, contract: KEYS }, ...moreActions });
  const relay = delay === undefined ? undefined : stack.keep(await startRelay(settings.databaseUrl, delay));
  const databaseUrl = relay?.url ?? settings.databaseUrl;
  const child = await stack.child(contender.module, { ...settings, databaseUrl, poolSize });
  return { ...contender, ...child, provider, relay, settings, pids: [child.pid] };
}

/** Onceward with the caller in one process and the worker in another. */
export async function enterApart(stack, name, { inline } = {}) {
  const worker = await enter(stack, name);
  const caller = await stack.child(worker.module, { ...worker.settings, noWorker: true, inline });
  const label = `${worker.label}, ${inline ? 'inline with Temporal' : 'caller in another process'}`;
  return { ...worker, ...caller, label, pids: [worker.pid, caller.pid] };
}

/** Speed counts only if each operation made exactly one object. */
export function requireObjects({ label, provider }, expected) {
  if (provider.count() !== expected) throw new Error(`${label} made ${provider.count()} objects, not ${expected}`);
}
