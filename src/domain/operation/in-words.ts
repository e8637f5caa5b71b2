import { NO_WORKER, sentenceFor } from './causes';
import type { Decision, Event } from './events';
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

export const FLAGGED = 'It is flagged, so an operator must look at it.';

export const DECIDED: Record<Decision, string> = {
  executed: 'it happened',
  not_executed: 'it did not happen',
  resend: 'send it again',
  abandon: 'nobody can find out',
};

/** Who did what, if the event is someone's command. */
export function whoDidWhat(event: Event): string | undefined {
  if (event.type === 'confirmed') return `${event.source} reported that it happened.`;
  if (event.type === 'failure_reported') return `${event.source} reported that it failed.`;
  if (!('by' in event) || event.by === undefined) return undefined;
  if (event.type === 'approved') return `${event.by} approved it.`;
  if (event.type === 'barred') return `${event.by} ${event.why} it.`;
  if (event.type === 'decision_recorded') return `${event.by} decided: ${DECIDED[event.decision]}.`;
  if (event.type === 'flagged' && event.why === 'second_object') return `${event.by} reported another object.`;
  return event.type === 'flag_cleared' ? `${event.by} cleared the flag.` : undefined;
}

/** What is true of an operation, for a person. It quotes nobody, so it holds no personal data. */
export function inWords({ status, attempts, waiting, error, flag, retriedAs, noWorker }: Outcome): string {
  if (status === 'failed' && retriedAs) return `It failed, and was retried as ${retriedAs}.`;
  if (status === 'cancelled')
    return error?.code === 'denied' ? 'It was denied, and did not happen.' : STANDINGS[status];

  const isUnsent = waiting !== undefined || (status === 'pending' && attempts === 0);
  const standing = isUnsent ? 'It has not been sent yet.' : STANDINGS[status];
  // These two causes say how it stands themselves.
  const sentences = error?.code === 'disputed' || error?.code === 'not_executed' ? [] : [standing];
  if (error) sentences.push(sentenceFor(error.code, noWorker));
  else if (noWorker && isUnsent) sentences.push(NO_WORKER);
  if (flag) sentences.push(FLAGGED);
  return sentences.join(' ');
}
