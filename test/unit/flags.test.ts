import type { Command } from '../../src/domain/operation/commands';
import {
  cancel,
  decision,
  doubt,
  fence,
  given,
  keyless,
  lost,
  rejected,
  SETTLED,
  succeeded,
  type Beat,
} from '../support/story';

const another = (objectId: string): Command => ({ type: 'confirm', source: 'hook', success: { objectId } });
const clear = (flagNumber: number): Command => ({ type: 'clear_flag', flagNumber, by: 'ada', reason: 'Voided one' });
const report = (objectId?: string): Command => ({
  type: 'report_object',
  by: 'bob',
  reason: 'I see it',
  success: { objectId },
});
const flagged = [fence(), succeeded(), another('b')];

describe('clearing a flag', () => {
  test('twice is a success, and records it once', () => {
    const then = given(keyless, ...flagged).when(clear(1), clear(1));
    expect([then.types, then.refusal, then.needsOperator]).toEqual([['flag_cleared'], undefined, false]);
  });

  test.each<[string, Beat[]]>([
    ['on top of it', [another('c')]],
    ['after someone else cleared it', [clear(1), another('c')]],
  ])('from a stale page leaves a newer one of the same kind, raised %s', (_, story) => {
    const operation = given(keyless, ...flagged, ...story);
    expect(operation.when(clear(1))).toMatchObject({ flag: 'second_object', refusal: expect.stringMatching('newer') });
    expect(operation.when(clear(2)).flag).toBeUndefined();
  });

  test('that was never raised is refused', () => {
    expect(given(keyless, fence(), succeeded()).when(clear(1)).refusal).toMatch('no flag');
  });

  test('is not done by an "it happened" form that was opened earlier', () => {
    const story = [fence(), SETTLED, decision('not_executed'), succeeded()];
    const then = given(keyless, ...story).when(decision('executed', 1, 'bob'));
    expect(then).toMatchObject({ flag: 'contradiction', types: [], refusal: expect.any(String) });
  });
});

describe("an operator's report of an object", () => {
  const resent = [...doubt, SETTLED, decision('resend'), fence('t2')];
  const unnamed: Command = { type: 'confirm', source: 'hook', success: {} };

  test.each<[string, Beat[], string | undefined]>([
    ['in doubt', doubt, undefined],
    ['abandoned', [...doubt, decision('abandon')], undefined],
    ['known to have that object', [fence(), succeeded()], undefined],
    ['said not to have happened', [...doubt, SETTLED, decision('not_executed')], 'contradiction'],
    ['rejected', [fence(), rejected()], 'contradiction'],
    ['cancelled', [cancel], 'contradiction'],
    ['being resent', resent, 'contradiction'],
    ['in doubt again after a resend', [...resent, lost(2)], 'contradiction'],
    ['resent, and succeeded with no ID', [...resent, unnamed], 'contradiction'],
    ['resent, and has another object', [...resent, succeeded(2, 'b')], 'second_object'],
    ['resent, and has that object', [...resent, succeeded(2, 'a')], undefined],
  ])('is recorded once, with their words, on an operation that was %s', (_, story, flag) => {
    const operation = given(keyless, ...story);
    const then = operation.when(report('a'));
    expect([then.status, then.flag]).toEqual(['succeeded', flag]);
    expect(then.events[0]).toMatchObject({ type: 'confirmed', by: 'bob', details: { reason: 'I see it' } });
    expect(operation.when(report('a')).types).toEqual([]);
  });

  test('that the provider has called failed flags the failure', () => {
    const failure: Command = { type: 'report_failure', source: 'hook', reason: 'Bounced' };
    const then = given(keyless, fence(), succeeded(), failure).when(report('a'), failure);
    expect(then).toMatchObject({ status: 'failed', flag: 'contradiction', needsOperator: true });
  });
});
