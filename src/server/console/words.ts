import type { Decision, Flag } from '../../domain/operation/events';
import type { Outcome, Status } from '../../domain/operation/outcome';

const HEADLINES: Record<Status, string> = {
  awaiting_approval: 'This has not happened, and waits for approval',
  pending: 'This is under way, and may have happened',
  processing: 'The provider has this, and its result is still to come',
  succeeded: 'This happened',
  failed: 'This did not happen',
  cancelled: 'This did not happen',
  unknown: 'This may have happened',
  abandoned: 'This may have happened, and was closed without finding out',
};

export const FLAGS: Record<Flag | 'shared_object', string> = {
  contradiction: 'It succeeded after it was said not to have happened.',
  second_object: 'The provider has named a second object for it.',
  shared_object: 'A failure was reported for its object ID, which another operation has too.',
};

export const CHOICES: Record<Decision, { label: string; does: string; risk: string }> = {
  executed: {
    label: 'It happened',
    does: 'Closes it as succeeded.',
    risk: 'If you are wrong, it is never done and everyone is told that it was.',
  },
  resend: {
    label: 'It did not happen: send it again',
    does: 'Makes one more attempt.',
    risk: 'If you are wrong, it is done twice.',
  },
  not_executed: {
    label: 'It did not happen: leave it undone',
    does: 'Closes it as failed.',
    risk: 'If you are wrong, the user is told that it failed, and may do it again.',
  },
  abandon: {
    label: 'I cannot find out',
    does: 'Closes it as abandoned.',
    risk: 'It stays "may have happened", and nobody looks again.',
  },
};

export function headline({ status, retriedAs, callerOnly, attempts }: Outcome): string {
  if (status === 'failed' && retriedAs) return 'This failed, and was retried';
  if (status === 'pending' && callerOnly && attempts === 0) return 'This has not been sent, and waits for its caller';
  return HEADLINES[status];
}

/** Why an operation stands where it does, in a sentence. */
export function why({ status, flag, error }: Outcome): string {
  if (flag) return FLAGS[flag];
  return error?.message ?? (status === 'awaiting_approval' ? 'It runs only if a person approves it.' : '');
}
