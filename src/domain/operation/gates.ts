import { isAccepted, isClosed, type Status } from './outcome';

/** What the ledger holds around an operation, outside its own events. It is read with them, as of one moment. */
export interface Surroundings {
  /** The actions that are paused for its tenant. */
  pausedActions: string[];
  /** The statuses of the generations that it retries. */
  earlierGenerations: Status[];
  /** The operations in its `after`. One that the ledger has lost is null. */
  prerequisites: ({ status: Status; closedAt: number | null } | null)[];
}

/** What the surroundings mean for the next attempt. */
export interface Gates {
  paused: boolean;
  /** A time means that the last of them succeeded then. */
  prerequisites: 'open' | 'failed' | number;
  /** An earlier generation, thought to have failed, has its object after all. Sending this one would do it twice. */
  superseded: boolean;
}

/** `names` are all that the action has had: a pause under any of them holds. */
export function gatesOf({ pausedActions, earlierGenerations, prerequisites }: Surroundings, names: string[]): Gates {
  return {
    paused: names.some((name) => pausedActions.includes(name)),
    prerequisites: judgePrerequisites(prerequisites),
    superseded: earlierGenerations.some((status) => isAccepted({ status })),
  };
}

/** An email that says "you were refunded" may go out only once the refund is known to have happened. */
function judgePrerequisites(prerequisites: Surroundings['prerequisites']): Gates['prerequisites'] {
  if (prerequisites.some((one) => !one || (isClosed(one) && one.status !== 'succeeded'))) return 'failed';
  if (prerequisites.some((one) => one?.status !== 'succeeded')) return 'open';
  return Math.max(0, ...prerequisites.map((one) => one?.closedAt ?? 0));
}
