import type { Command } from '../../src/domain/operation/commands';
import { DAY, fence, given, HOUR, lost, MINUTE, policy } from '../support/story';

const tool = policy({ keyRetention: HOUR }, { callerOnly: true });
const exhausted = [1, 2, 3].flatMap((attempt) => [MINUTE, fence(`t${attempt}`), lost(attempt)]);
const [end, again]: [Command, Command] = [{ type: 'end_call' }, { type: 'resume_call' }];

describe('a wrapped tool that has used up its attempts in doubt', () => {
  test('is resent once under its live key each time that the same call is made again', () => {
    const operation = given(tool, ...exhausted);
    expect(operation.when(end)).toMatchObject({ needsOperator: true, cause: 'attempts_exhausted' });
    expect(operation.when(again)).toMatchObject({ needsOperator: false, step: { kind: 'execute', attempt: 4 } });

    const { state, needsOperator } = operation.when(fence('t4'), lost(4));
    expect([needsOperator, new Set(state.attempts.map(({ key }) => key)).size]).toEqual([true, 1]);
  });

  test('stays with the person once its key has expired', () => {
    expect(given(tool, ...exhausted, end).when(DAY, again)).toMatchObject({ needsOperator: true, types: [] });
  });
});
