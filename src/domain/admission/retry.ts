import { isDeepStrictEqual } from 'node:util';
import { isStale, STALE } from '../operation/basis';
import { isClosed, mayHaveHappened } from '../operation/outcome';
import type { State } from '../operation/state';
import { ofSameWish } from './generations';
import { isOnTarget } from './recognize';
import type { Admission, Known, Refused, Retry } from './situation';

/** What a retry is decided from, beside the summaries: the failed operation's whole state, and what its author saw. */
export interface RetryBasis {
  state?: State;
  basedOn?: string;
}

/** Whether a failed operation may be sent again, as its intent's next generation. */
export function admitRetry<Operation extends Known>(
  operations: readonly Operation[],
  { retryOf, agent, owner, state, basedOn }: Retry & RetryBasis,
): Admission<Operation> {
  const failed = operations.find(({ id }) => id === retryOf) as Operation;
  const generations = operations.filter(({ intent }) => intent === failed.intent);
  const { status, cause } = failed.summary;

  // The successor runs with its owner's rights, which another agent must not borrow.
  if (agent !== undefined && !failed.erased && !isDeepStrictEqual(agent, owner)) {
    return refuse('not_authorized', 'An agent may retry only the operations that it made.');
  }
  // Two operators who both press "retry" get one successor.
  const successor = ofSameWish(generations, failed).find(({ generation }) => generation === failed.generation + 1);
  if (successor) return { kind: 'repeat', operation: successor };

  if (status !== 'failed')
    return refuse('conflict', `Only a failed operation can be retried, and this one is ${status}.`);
  if (failed.erased) return refuse('conflict', 'The request was erased, so there is nothing to send.');
  if (failed.summary.callerOnly)
    return refuse('conflict', 'Only its caller can run it, so it must be asked for again.');
  // The operator could have chosen `resend`, and chose to leave it undone.
  if (agent !== undefined && cause === 'not_executed') {
    return refuse('not_authorized', 'A person closed this operation, so only an operator may retry it.');
  }
  if (state && isStale(state, basedOn)) return refuse('conflict', STALE);

  // While anyone's word stands that there is an object, a person must choose to make another.
  const disputed = generations.find(({ summary }) => summary.cause === 'disputed');
  const reported = state?.reportedBy?.length || state?.decision?.decision === 'executed' ? failed : undefined;
  return { kind: 'new', follows: findRival(operations, failed, generations) ?? disputed ?? reported };
}

/**
 * The user who was told of the failure may have asked again, and that may have worked or still be under way. Only a
 * person can tell that from an unrelated write to the same target.
 */
function findRival<Operation extends Known>(
  operations: readonly Operation[],
  failed: Known,
  generations: Known[],
): Operation | undefined {
  const place = { targets: [failed.targetHash], argumentsHash: failed.argumentsHash };
  const onTarget = operations.filter((operation) => isOnTarget(operation, place));
  const firstClaimedAt = Math.min(...generations.map(({ createdAt }) => createdAt));
  const endedSince = ({ summary, closedAt }: Known): boolean =>
    mayHaveHappened(summary) && closedAt !== null && closedAt >= firstClaimedAt;
  return onTarget.find(endedSince) ?? onTarget.find(({ summary }) => !isClosed(summary));
}

function refuse(code: Refused['code'], message: string): Refused {
  return { kind: 'refused', code, message };
}

/**
 * Where a retry goes: to the caller's queue, unless workers with the action are known to listen only elsewhere. An
 * operator's command or a shared console may not know which queue the action's service uses today.
 */
export function chooseQueue(callers: string, previous: string, served: readonly string[]): string {
  return [callers, previous].find((queue) => served.includes(queue)) ?? served[0] ?? callers;
}
