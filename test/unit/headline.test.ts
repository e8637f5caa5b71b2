import { headline } from '../../src/domain/headline';
import { STATUSES, toOutcome, type Summary } from '../../src/domain/operation/outcome';

const outcome = (summary: Partial<Summary>) =>
  toOutcome('op_1', { status: 'failed', attempts: 1, needsOperator: false, ...summary });

test.each(STATUSES)('the headline of %s denies an effect only if there was none', (status) => {
  const { effect } = outcome({ status });
  expect(/did not happen|has not/.test(headline(outcome({ status })))).toBe(effect === 'none');
});

test('a failure that is disputed, flagged or retried is not said to have done nothing', () => {
  expect(headline(outcome({ cause: 'disputed' }))).toBe('This may have happened, though it was reported as failed');
  expect(headline(outcome({ flag: 'contradiction' }))).toBe('Reports of this contradict each other');
  expect(headline({ ...outcome({}), retriedAs: 'op_2' })).toBe('This failed, and was retried');
});
