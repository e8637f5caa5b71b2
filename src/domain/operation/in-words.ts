import { SENTENCES } from './causes';
import type { Outcome, Status } from './outcome';

const STANDINGS: Record<Status, string> = {
  awaiting_approval: 'It has not been sent, and waits for approval.',
  pending: 'It is under way, and may have happened.',
  processing: 'The provider has it, and its result is still to come.',
  succeeded: 'It happened.',
  failed: 'It did not happen.',
  cancelled: 'It was cancelled, and did not happen.',
  unknown: 'It may have happened.',
  abandoned: 'It may have happened.',
  errored: 'It ended in an error, and is not known to have had any effect.',
};

/** What is true of an operation, for a person. It quotes nobody, so it holds no personal data. */
export function inWords({ status, attempts, waiting, error, flag, retriedAs }: Outcome): string {
  if (status === 'failed' && retriedAs) return `It failed, and was retried as ${retriedAs}.`;
  if (status === 'cancelled')
    return error?.code === 'denied' ? 'It was denied, and did not happen.' : STANDINGS[status];

  const isUnsent = waiting !== undefined || (status === 'pending' && attempts === 0);
  const sentences = [isUnsent ? 'It has not been sent yet.' : STANDINGS[status]];
  if (error) sentences.push(SENTENCES[error.code]);
  if (flag) sentences.push('It is flagged, so an operator must look at it.');
  return sentences.join(' ');
}
