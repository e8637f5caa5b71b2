// Reports of an operation's object, from an attempt, a lookup, a webhook or an operator.
import { isStale } from './basis';
import type { CommandOf, Ruling } from './commands';
import type { Confirmed, Fact, Success } from './events';
import { addsTo, objectNamed, statusIn } from './objects';
import { doubtfulAttempts, hasDoubt, openAttempt, type Attempt, type State } from './state';

const CONTRADICTION: Fact = { type: 'flagged', why: 'contradiction' };
const SECOND_OBJECT: Fact = { type: 'flagged', why: 'second_object' };

/** Records a success that belongs to no attempt in particular, unless it says nothing new. */
export function recordSuccess(state: State, fact: Fact & Success): Fact[] {
  return addsTo(state.objects, statusIn(fact), fact) ? [fact, ...flagsFor(state, fact)] : [];
}

export function confirm(state: State, { source, by, success }: CommandOf<'confirm'>): Fact[] {
  const fact: Confirmed = { type: 'confirmed', source, by, ...success };
  const { failedBy, disputed } = objectNamed(state.objects, success.objectId) ?? {};
  // One sender's reports come in any order, and so do the provider's. A person's failure may be a mistake.
  const disputes = failedBy !== undefined && failedBy !== by && !disputed;
  return disputes ? [{ ...fact, failure: 'disputed' }, CONTRADICTION] : recordSuccess(state, fact);
}

/**
 * The provider says that the object came to nothing. An operation has one object at most, so this closes it even while
 * an attempt is in flight or in doubt: a request that is still out can only meet the same object.
 */
export function reportFailure(state: State, report: CommandOf<'report_failure'>, answered?: Attempt): Ruling {
  const { source, by, objectId, reason } = report;
  const { objects } = state;
  if (objectId === undefined && objects.length > 1) {
    return { refusal: 'The operation has more than one object. Give the objectId of the one that failed.' };
  }
  if (!addsTo(objects, 'failed', { objectId, by })) return [];
  if (mayConcernEarlierAttempt(state, answered)) {
    return {
      refusal: 'It may be about an earlier attempt than the one that is unsettled. Report it again after that.',
    };
  }
  const failure: Fact = { type: 'failure_reported', source, by, objectId, details: { reason } };
  const besideAnother = !objectNamed(objects, objectId) && objects.some(({ status }) => status !== 'failed');
  return besideAnother ? [failure, SECOND_OBJECT] : [failure];
}

/**
 * Whether a reported failure may be about an earlier attempt than the unsettled one. That earlier object's failure may
 * be why its attempt was ruled out, and the request that followed can still make a live object. Closing the operation
 * as failed would deny that object, so only the unsettled request's own answer may do it.
 */
function mayConcernEarlierAttempt(state: State, answered?: Attempt): boolean {
  const wasWrittenOff = ({ status, key }: Attempt): boolean =>
    status === 'ruled_out' || (status === 'rejected' && state.spentKeys.includes(key));
  const unsettled = openAttempt(state) ?? doubtfulAttempts(state).at(-1);
  if (!unsettled || unsettled === answered) return false;
  return state.attempts.slice(0, unsettled.number - 1).some(wasWrittenOff);
}

/** An operator has seen the object, whatever has been decided meanwhile. Their words are kept even if it is no news. */
export function reportObject(state: State, { by, reason, success, basedOn }: CommandOf<'report_object'>): Fact[] {
  const fact: Fact & Confirmed = {
    type: 'confirmed',
    source: by,
    by,
    ...success,
    details: { ...success.details, reason },
  };
  const known = objectNamed(state.objects, success.objectId);
  const isOutOfDate = isStale(state, basedOn);
  if (known?.status === 'failed') {
    // A person can correct a person, but neither the provider nor a report that they have not seen.
    const corrects = known.failedBy !== undefined && !isOutOfDate;
    // Sent twice with no ID, it would otherwise pass for a report of another object.
    const flag: Fact = { type: 'flagged', why: 'contradiction', by: success.objectId === undefined ? by : undefined };
    if (corrects) return [{ ...fact, failure: 'corrected' }, flag];
    return known.disputed && state.reportedBy?.includes(by) ? [] : [{ ...fact, failure: 'disputed' }, CONTRADICTION];
  }
  // With no ID, it says nothing of an object that has one, or of how one that is processing has ended.
  if (success.objectId === undefined && (known?.id !== undefined || known?.status === 'processing')) {
    const isRepeat = state.flaggedBy === by && (basedOn === undefined || isOutOfDate);
    return isRepeat ? [] : [{ type: 'flagged', why: 'second_object', by, details: { reason } }];
  }
  if (!addsTo(state.objects, 'succeeded', success) && state.reportedBy?.includes(by)) return [];

  const flags = flagsFor(state, success);
  if (flags.length > 0) return [fact, ...flags];

  // After a resend, what they saw may be the object of the attempt that was said to have made none.
  const isTheKnownOne = success.objectId !== undefined && known?.id === success.objectId;
  const mayBeAnother = !isTheKnownOne && state.attempts.some(({ status }) => status === 'ruled_out');
  return mayBeAnother ? [fact, CONTRADICTION] : [fact];
}

/** A report that named only an object came before any operation was known to have it. This one has just named it. */
export function applyKept(state: State, { report, isFailure, keptAt }: CommandOf<'apply_kept'>): Ruling {
  // Providers' IDs can coincide. A report from before the first request cannot be about what that made.
  const firstSentAt = state.lostSince ?? state.attempts[0]?.startedAt ?? Infinity;
  if (keptAt < firstSentAt) return [];
  // It may be about either operation, and only a person can tell which.
  if (!report) return isFailure ? [{ type: 'flagged', why: 'shared_object' }] : [];
  return report.type === 'confirm' ? confirm(state, report) : reportFailure(state, report);
}

/** The flags that a report of success raises for an operator. */
export function flagsFor(state: State, { objectId }: Success, attempt?: Attempt): Fact[] {
  const known = objectNamed(state.objects, objectId);
  if (known?.status === 'failed') return [];
  if (!known && state.objects.length > 0) return [SECOND_OBJECT];
  return contradicts(state, attempt) ? [CONTRADICTION] : [];
}

/** Whether someone has said, or been told, that what now succeeded did not happen. */
function contradicts(state: State, attempt?: Attempt): boolean {
  if (attempt?.status === 'ruled_out') return true;
  if (state.objects.length > 0) return false;
  if (state.decision?.applied === false) return true;
  return !openAttempt(state) && !hasDoubt(state) && state.closed?.status !== 'errored';
}
