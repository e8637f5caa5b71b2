// The console's labels. What a command did is worded by the command.
import { html } from 'hono/html';
import type { Need } from '../../queries/inbox';
import type { Decision } from '../../domain/operation/events';
import type { Outcome, Status } from '../../domain/operation/outcome';
import type { Markup } from './format';

export type Tone = 'good' | 'doubt' | 'bad' | 'open' | 'processing' | 'nothing' | 'errored';

const TONES: Record<Status, Tone> = {
  awaiting_approval: 'open',
  pending: 'open',
  processing: 'processing',
  succeeded: 'good',
  failed: 'bad',
  cancelled: 'nothing',
  unknown: 'doubt',
  abandoned: 'doubt',
  errored: 'errored',
};

export const NEED_WORDS: Record<Need, { tone: Tone; title: string; means: string }> = {
  flag: { tone: 'bad', title: 'Flagged', means: 'May have been done twice' },
  decision: { tone: 'doubt', title: 'To decide', means: 'May have happened' },
  approval: { tone: 'open', title: 'To approve', means: 'Not sent until approved' },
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
  return html`<span class="badge ${TONES[status]}">${statusLabel(status)}</span>`;
}
