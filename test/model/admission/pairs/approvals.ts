// A call with the user's yes meets an operation. The yes was given in chat A, to the first try.
import type { Rules } from '../../rules';
import { combinations, first, type Case } from './world';

const CASES = combinations({
  conversation: ['A', 'B'],
  isRetry: [false, true],
  state: ['awaits approval', 'was approved by an operator', 'has been sent'],
});

export function* approvals(rules: Rules): Generator<Case> {
  for (const circumstances of CASES) {
    const { conversation, isRetry, state } = circumstances;
    const operation = first(state === 'awaits approval' ? 'awaiting_approval' : 'pending', {
      conversation,
      follows: 'other',
    });
    operation.summary.attempts = Number(state === 'has been sent');
    const isAsked = rules.awaitsUser(operation, 'A', isRetry);
    const isTheirs = conversation === 'A' && !isRetry;
    if (state === 'has been sent') yield [circumstances, isAsked && 'no answer is false'];
    // Theirs goes on unasked, or another's is approved by their yes.
    else yield [circumstances, isAsked !== isTheirs && 'nothing is sent without leave'];
  }
}
