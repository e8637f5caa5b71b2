// The console's labels. What a command did is worded by the command.
import { html } from 'hono/html';
import type { Need } from '../../queries/inbox';
import { FLAG_SENTENCES } from '../../commands/flag-sentences';
import type { Decision, Flag } from '../../domain/operation/events';
import type { Outcome, Status } from '../../domain/operation/outcome';
import type { Markup } from './format';

export type Tone = 'good' | 'doubt' | 'bad' | 'open' | 'processing' | 'nothing' | 'errored';

const STATUS_WORDS: Record<Status, { tone: Tone; headline: string }> = {
  awaiting_approval: { tone: 'open', headline: 'This has not happened, and waits for approval' },
  pending: { tone: 'open', headline: 'This is under way, and may have happened' },
  processing: { tone: 'processing', headline: 'The provider has this, and its result is still to come' },
  succeeded: { tone: 'good', headline: 'This happened' },
  failed: { tone: 'bad', headline: 'This did not happen' },
  cancelled: { tone: 'nothing', headline: 'This did not happen' },
  unknown: { tone: 'doubt', headline: 'This may have happened' },
  abandoned: { tone: 'doubt', headline: 'This may have happened, and was closed without finding out' },
  errored: { tone: 'errored', headline: 'This ended in an error, and is not known to have had any effect' },
};

export const NEED_WORDS: Record<Need, { tone: Tone; title: string; means: string }> = {
  flag: { tone: 'bad', title: 'Flagged', means: 'May have been done twice' },
  decision: { tone: 'doubt', title: 'To decide', means: 'May have happened' },
  approval: { tone: 'open', title: 'To approve', means: 'Not sent until approved' },
};

const FLAG_HEADLINES: Record<Flag, string> = {
  contradiction: 'Reports of this contradict each other',
  second_object: 'This may have been done twice',
  shared_object: 'This may have failed at the provider',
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

export const statusLabel = (status: Status): string => status.replace('_', ' ');

/** A flagged success is not shown in green. */
export function badge({ status, flag, error }: Outcome): Markup {
  if (flag) return html`<span class="badge bad">flagged</span>`;
  if (error?.code === 'disputed') return html`<span class="badge doubt">disputed</span>`;
  return html`<span class="badge ${STATUS_WORDS[status].tone}">${statusLabel(status)}</span>`;
}

export function headline({ status, flag, retriedAs, callerOnly, attempts, waiting, error }: Outcome): string {
  if (flag === 'contradiction' && status === 'succeeded') return 'This happened, though it was said not to have';
  if (flag) return FLAG_HEADLINES[flag];
  if (error?.code === 'disputed') return 'This may have happened, though it was reported as failed';
  if (status === 'failed' && retriedAs) return 'This failed, and was retried';
  if (status === 'pending' && (waiting || attempts === 0)) {
    if (callerOnly) return 'This has not been sent, and waits for its caller';
    return attempts === 0 ? 'This has not been sent yet' : 'This has not happened yet';
  }
  return STATUS_WORDS[status].headline;
}

/** Why an operation stands where it does, in a sentence. */
export function why({ status, flag, error, waiting, caveat }: Outcome): string {
  if (flag) return FLAG_SENTENCES[flag];
  if (status === 'awaiting_approval') return error?.message ?? 'It runs only if a person approves it.';
  return error?.message ?? waiting?.message ?? caveat ?? '';
}
