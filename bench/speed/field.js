import { contenders } from '../contenders/index.js';

export const KEYS = { keyRetention: '24h' };

/** Starts a contender in its own process, with the action `keys` on a provider of its own. */
export async function enter(stack, name, moreActions) {
  const contender = contenders[name];
  const provider = await stack.provider();
  const settings = await stack.settings(contender, { keys: { url: provider.url, contract: KEYS }, ...moreActions });
  const child = await stack.child(contender.module, settings);
  return { ...contender, ...child, provider, settings, pids: [child.pid] };
}

/** Onceward with the caller in one process and the worker in another. */
export async function enterApart(stack, { inline } = {}) {
  const worker = await enter(stack, 'onceward');
  const caller = await stack.child(worker.module, { ...worker.settings, noWorker: true, inline });
  const label = inline ? 'Onceward, inline with Temporal' : 'Onceward, caller in another process';
  return { ...worker, ...caller, label, pids: [worker.pid, caller.pid] };
}

/** Speed counts only if each operation made exactly one object. */
export function requireObjects({ label, provider }, expected) {
  if (provider.count() !== expected) throw new Error(`${label} made ${provider.count()} objects, not ${expected}`);
}
