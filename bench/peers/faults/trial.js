import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { REQUEST_TIMEOUT } from '../../contenders/provider.js';
import { contracts, mishaps, SHORT_WINDOW } from './scenarios.js';

const CALLERS = 40;

/**
 * Puts the cases to one contender. Returns each with the caller's `answer`, the `lastAnswer` when the trial ends, and the
 * provider's count of `objects`.
 */
export async function trial(stack, contender, planned) {
  const cases = new Map(planned.map((each) => [each.key, { ...each }]));
  const providers = {};
  const actions = {};
  for (const [name, { provider, action }] of Object.entries(contracts)) {
    providers[name] = await stack.provider(provider);
    actions[name] = { ...action, url: providers[name].url };
    providers[name].misbehave(({ kind, body }) => {
      if (kind !== 'write') return undefined;
      const written = cases.get(JSON.parse(body).target);
      const { fault, refuses } = mishaps[written.mishap];
      const first = written.sentAt === undefined;
      written.sentAt ??= performance.now();
      return first || refuses ? fault?.() : undefined;
    });
  }

  const settings = await stack.settings(contender, actions);
  let worker = await stack.child(contender.module, settings);
  // A workflow's ID is unique on its server, which other trials share.
  const run = ({ contract, key }) => worker.call('run', contract, `${settings.taskQueue}-${key}`, { target: key });
  const ask = async (each) => {
    for (let asked = 0; asked < (mishaps[each.mishap].asks ?? 1); asked++) each.answer = await run(each);
  };
  const all = [...cases.values()];
  const doomed = all.filter(({ mishap }) => mishaps[mishap].kills);
  const limit = pLimit(CALLERS);
  await Promise.all(all.filter((each) => !doomed.includes(each)).map((each) => limit(ask, each)));

  const interrupted = Promise.allSettled(doomed.map(ask));
  let answered = false;
  void interrupted.then(() => (answered = true));
  const waited = () => performance.now() - Math.min(...doomed.map(({ sentAt }) => sentAt ?? Infinity));
  while (doomed.some(({ sentAt }) => sentAt === undefined) && waited() < REQUEST_TIMEOUT) {
    if (answered) throw new Error(`${contender.label} answered without sending.`);
    await sleep(20);
  }
  await worker.kill();
  if (waited() >= REQUEST_TIMEOUT - 1000)
    throw new Error('A request timed out before the kill: the machine is too busy.');
  await interrupted;
  await sleep(SHORT_WINDOW + 1000);

  // The caller died with the worker, so it asks again under the same keys.
  worker = await stack.child(contender.module, settings);
  await Promise.all(doomed.map(ask));
  // An operation that was handed to a person may have settled itself since.
  for (const each of all) each.lastAnswer = each.answer === 'possible' ? await run(each) : each.answer;
  await worker.kill();
  return all.map((each) => ({ ...each, objects: providers[each.contract].count({ target: each.key }) }));
}
