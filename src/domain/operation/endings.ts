// A tool may answer at once that it has begun a task, and say only later how the call ended. A task that ends badly may
// have done a part of its work, so unlike a provider's report of a failed object, that does not show that nothing happened.
import type { CommandOf } from './commands';
import type { Fact } from './events';
import { recordSuccess } from './reports';
import { isProcessing, type State } from './state';

/** The second answer to the attempt that began the task `objectId`. */
export function recordEnding(state: State, { objectId, answer }: CommandOf<'record_ending'>): Fact[] {
  const [task, ...others] = state.objects;
  const attempt = state.attempts.findLast(({ status }) => status === 'succeeded')?.number;
  if (task?.id !== objectId || attempt === undefined) return [];

  // Even if an operator has given up on it.
  if (answer.kind === 'success') {
    const { kind: _, ...success } = answer;
    return recordSuccess(state, { type: 'confirmed', source: `attempt ${attempt}`, ...success, objectId });
  }
  if (!isProcessing(state) || others.length > 0) return [];
  const setback = { attempt, writes: 0, details: answer.details };
  if (answer.kind === 'errored') return [{ type: 'attempt_errored', why: answer.why, ...setback }];
  if (answer.kind === 'no_effect') return [{ type: 'attempt_rejected', retryable: false, ...setback }];
  return [{ type: 'attempt_uncertain', ...setback }];
}
