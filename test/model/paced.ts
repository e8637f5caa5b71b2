import type { Gates } from '../../src/domain/operation/gates';
import type { Usage } from '../../src/domain/operation/permits';
import type { Model } from './model';
import type { Move, Property, World } from './world';

const limit = { concurrency: 1, rate: { count: 1, period: 1 }, per: 'tenant' } as const;

function usage(arrivesBy: number, busyUntil: number | null, waiting = 0): Usage {
  return { limit, last: 1, permits: [{ number: 1, arrivesBy, busyUntil }], waiting };
}

/** Other operations may have used up the limit, or heard a Retry-After, whenever this one comes to the fence. */
export function pacedMoves(model: Model, world: World): Move[] {
  const { now, entry } = world;
  // What the passing of time alone would have made of it.
  const unasked = model.write(world, 'advance', () => []).entry.outcome;
  const closed: Record<string, Partial<Gates>> = {
    'every slot is taken': { usage: usage(now - 1, now + 1) },
    'the rate is used up': { usage: usage(now, null) },
  };
  // Doubt goes before the others, and no key here would outlast a wait.
  if (unasked.status === 'pending') {
    closed['the provider has asked for a wait'] = { delayedUntil: now + 1 };
    if (unasked.waiting?.why !== 'limit') closed['others have waited longer'] = { usage: usage(now - 1, null, 1) };
  }

  return Object.entries(closed).map(([name, gates]) => {
    const commands = () => model.startAttempt('paced', {}, gates);
    const next = model.write(world, name, commands);
    const { step } = model.ledger.write(entry, now, name, commands);
    const { state, outcome } = next.entry;

    let breaks: Property | undefined;
    if (outcome.attempts > unasked.attempts) breaks = 'nothing is sent without leave';
    else if (outcome.status !== unasked.status || outcome.needsOperator !== unasked.needsOperator)
      breaks = 'waiting costs nothing';
    else if (outcome.waiting && !(step.kind === 'sleep' && step.until <= state.clearedAt + state.policy.startWithin))
      breaks = 'nothing is stuck';
    return [`a worker comes to the fence, and ${name}`, next, breaks];
  });
}
