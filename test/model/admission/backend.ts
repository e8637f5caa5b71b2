// Application code that calls `run`. Its job may be delivered any number of times.
import { draftOf, type Model, type Step } from './model';
import type { World } from './world';

export function* backendMoves(model: Model, world: World): Generator<Step> {
  const { rules, scenario } = model;
  if (!scenario.backend) return;
  // Only an action's key can make a backend and an agent mean the same thing, so without one the job is another wish.
  const wish = scenario.keyed ? 'wish0.0' : 'job';

  // A stated limit: a job that has run under the action's key must not go back to a caller that lacks it.
  const versions = !scenario.deploy ? ([1] as const) : world.version === 1 ? ([1, 2] as const) : ([2] as const);
  for (const version of versions) {
    const plain = model.call(wish, 0, version);
    for (const callerKey of plain.actionKey ? [['job key'], plain.actionKey, undefined] : [['job key']]) {
      // A job that was given one key does not begin to give the action's.
      if (scenario.deploy && callerKey === plain.actionKey) continue;
      const call = { ...plain, callerKey };
      const label = `a backend on version ${version} runs ${wish} with ${callerKey ?? 'no key'}`;
      if (scenario.refuses) yield [`${label}: not authorized`, world, model.judgeRefusal(world, call)];

      const admission = rules.admit({ operations: world.operations }, call);
      const now = { ...world, version };
      if (admission.kind === 'repeat')
        yield [`${label}: a repeat`, now, model.judgeRepeat(world, admission.operation, wish)];
      if (admission.kind !== 'new') continue;
      // The key that `run` was given names the operation, if the rules let it through.
      const draft = draftOf(call, wish);
      const created = model.create(now, admission, { ...draft, intent: callerKey?.[0] ?? draft.intent });
      if (created) yield [`${label}: new`, created];
    }
  }
}
