import { isAccepted, isClosed, type Status } from './outcome';
import type { Usage } from './permits';

/** What the ledger holds around an operation, outside its own events. It is read with them, as of one moment. */
export interface Surroundings {
  /** The actions that are paused for its tenant. */
  pausedActions: string[];
  /** The statuses of the generations that it retries. */
  earlierGenerations: Status[];
  /** When one of those that failed was last reported as done. */
  disputedAt?: number | null;
  /** The operations in its `after`. One that the ledger has lost is null. */
  prerequisites: ({ status: Status; closedAt: number | null } | null)[];
  /** The actions for which a provider has told one of its tenant's operations to wait. */
  delays?: { action: string; until: number }[];
  /** Read only for the fence of an action with a limit. */
  usage?: Usage;
}

/** What the surroundings mean for the next attempt. */
export interface Gates {
  paused: boolean;
  /** A time means that the last of them succeeded then. */
  prerequisites: 'open' | 'failed' | number;
  /** An earlier generation, thought to have failed, has its object after all. Sending this one would do it twice. */
  superseded: boolean;
  /** When an earlier generation was reported to have its object after all. Only an approval given since overrides it. */
  disputedAt?: number;
  delayedUntil?: number;
  usage?: Usage;
}

/** `names` are all that the action has had: a pause under any of them holds. */
export function gatesOf(surroundings: Surroundings, names: string[]): Gates {
  const { pausedActions, earlierGenerations, disputedAt, prerequisites, delays = [], usage } = surroundings;
  return {
    paused: names.some((name) => pausedActions.includes(name)),
    prerequisites: judgePrerequisites(prerequisites),
    superseded: earlierGenerations.some((status) => isAccepted({ status })),
    disputedAt: disputedAt ?? undefined,
    delayedUntil: Math.max(0, ...delays.map(({ action, until }) => (names.includes(action) ? until : 0))),
    usage,
  };
}

/** An email that says "you were refunded" may go out only once the refund is known to have happened. */
function judgePrerequisites(prerequisites: Surroundings['prerequisites']): Gates['prerequisites'] {
  if (prerequisites.some((one) => !one || (isClosed(one) && one.status !== 'succeeded'))) return 'failed';
  if (prerequisites.some((one) => one?.status !== 'succeeded')) return 'open';
  return Math.max(0, ...prerequisites.map((one) => one?.closedAt ?? 0));
}
