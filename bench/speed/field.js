import { contenders } from '../contenders/index.js';

export const KEYS = { keyRetention: '24h' };

/** Starts a contender, given whole or by name, in its own process, with the action `keys` on a provider of its own. */
export async function enter(stack, which, moreActions) {
  const contender = typeof which === 'string' ? contenders[which] : which;
  const provider = await stack.provider();
  const settings = await stack.settings(contender, { keys: { url: provider.url, contract: KEYS }, ...moreActions });
  const child = await stack.child(contender.module, settings);
  return { ...contender, ...child, provider, settings, pids: [child.pid] };
}

/** Onceward with the caller in one process and the worker in another. */
export async function enterApart(stack, which, { inline } = {}) {
  const worker = await enter(stack, which);
  // The last release's contender calls this setting `callerOnly`.
  const caller = await stack.child(worker.module, { ...worker.settings, noWorker: true, callerOnly: true, inline });
  const label = `${worker.label}, ${inline ? 'inline with Temporal' : 'caller in another process'}`;
  return { ...worker, ...caller, label, pids: [worker.pid, caller.pid] };
}

/** Speed counts only if each operation made exactly one object. */
export function requireObjects({ label, provider }, expected) {
  if (provider.count() !== expected) throw new Error(`${label} made ${provider.count()} objects, not ${expected}`);
}
