import type { Command } from '../../src/domain/operation/commands';
import {
  advance,
  answer,
  doubt,
  fence,
  given,
  keyed,
  keyless,
  lost,
  MINUTE,
  policy,
  rejected,
  restore,
  type Beat,
} from '../support/story';

const replay = (attempt: number, retryable = false) => rejected(attempt, { replayed: true, keySpent: true, retryable });
const resent = [...doubt, MINUTE, fence('t2')];

test('a replayed refusal fails the operation, and pages nobody', () => {
  const then = given(keyed, fence(), MINUTE, advance, MINUTE, fence('t2'), lost(2), MINUTE, fence('t3')).when(
    replay(3),
  );
  expect(then).toMatchObject({ status: 'failed', cause: 'rejected', needsOperator: false });
  expect(then.events[0]).toMatchObject({ type: 'attempt_rejected', clears: [1, 2] });
});

test("it speaks for an SDK's own first try", () => {
  const second = answer(1, { kind: 'no_effect', retryable: false, replayed: true, keySpent: true }, 2);
  expect(given(keyed, fence()).when(second).status).toBe('failed');
  expect(given(keyless, fence()).when(second).status).toBe('unknown');
});

test('one that may be retried goes on under a new key', () => {
  const then = given(keyed, ...resent, replay(2, true), MINUTE).when(fence('t3'));
  expect(then.events).toMatchObject([{ type: 'attempt_started', key: 'op-2' }]);
});

const shorterKeys: Command = { type: 'adopt_policy', policy: policy({ keyRetention: MINUTE }) };

test.each<[string, Beat[]]>([
  ['a refusal that is stored and not replayed', [rejected(2, { keySpent: true })]],
  ['a replayed 500', [lost(2, { keySpent: true })]],
  ['a replay once the key is known to have run out', [shorterKeys, replay(2)]],
  ['a replay after the clock has stepped', [{ type: 'detect_clock_step' }, replay(2)]],
  ['a replay after a restore, which may have lost another key', [restore, replay(2)]],
])('%s leaves the doubt', (_, story) => {
  expect(given(keyed, ...resent).when(...story)).toMatchObject({ status: 'unknown', needsOperator: true });
});
