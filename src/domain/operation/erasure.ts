import { isClosed, type Summary } from './outcome';

/** What an event calls someone who answered in a chat. Events outlive erasure, so their name is in its details. */
export const THE_USER = 'the user';

/** Why an operation's personal data cannot go yet. */
export type WhyKept = 'open' | 'flagged' | 'undelivered_hook';

/** Erasing sooner would leave nothing to send, nothing for an operator to judge by, or a hook with no `metadata`. */
export function whyKept({ summary, hasNotice }: { summary: Summary; hasNotice: boolean }): WhyKept | undefined {
  if (!isClosed(summary)) return 'open';
  if (summary.flag) return 'flagged';
  if (hasNotice) return 'undelivered_hook';
  return undefined;
}
