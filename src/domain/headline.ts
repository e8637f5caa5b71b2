// What an operator is told of an operation at a glance. One who wrongly reads "did not happen" does it again.
import { NO_WORKER } from './operation/causes';
import type { Flag } from './operation/events';
import type { Outcome, Status } from './operation/outcome';

const HEADLINES: Record<Status, string> = {
  awaiting_approval: 'This has not happened, and waits for approval',
  pending: 'This is under way, and may have happened',
  processing: 'The provider has this, and its result is still to come',
  succeeded: 'This happened',
  failed: 'This did not happen',
  cancelled: 'This did not happen',
  unknown: 'This may have happened',
  abandoned: 'This may have happened, and was closed without finding out',
  errored: 'This ended in an error, and is not known to have had any effect',
};

const FLAG_HEADLINES: Record<Flag, string> = {
  contradiction: 'Reports of this contradict each other',
  second_object: 'This may have been done twice',
  shared_object: 'This may have failed at the provider',
};

/** Why an operation is flagged, as the console and the command line say it. */
export const FLAG_SENTENCES: Record<Flag, string> = {
  contradiction: 'Its object was found after it was said not to have happened.',
  second_object: 'A second object was reported for it.',
  shared_object: 'The provider reported a failure of an object ID that another operation has too.',
};

export function headline({ status, flag, retriedAs, callerOnly, attempts, waiting, error }: Outcome): string {
  if (flag === 'contradiction' && status === 'succeeded') return 'This happened, though it was said not to have';
  if (flag) return FLAG_HEADLINES[flag];
  if (error?.code === 'disputed') return 'This may have happened, though it was reported as failed';
  if (status === 'failed' && retriedAs) return 'This failed, and was retried';
  if (status === 'pending' && (waiting || attempts === 0)) {
    if (callerOnly) return 'This has not been sent, and waits for its caller';
    return attempts === 0 ? 'This has not been sent yet' : 'This has not happened yet';
  }
  return HEADLINES[status];
}

/** Why an operation stands where it does, in a sentence. */
export function why({ status, attempts, flag, error, waiting, caveat, noWorker }: Outcome): string {
  if (flag) return FLAG_SENTENCES[flag];
  if (status === 'awaiting_approval') return error?.message ?? 'It runs only if a person approves it.';
  const reason = error?.message ?? waiting?.message ?? caveat ?? '';
  const isUnsent = status === 'pending' && (waiting !== undefined || attempts === 0);
  const saysSo = waiting?.why === 'unknown_action' || reason.includes(NO_WORKER);
  return noWorker && isUnsent && !saysSo ? `${reason} ${NO_WORKER}`.trim() : reason;
}
