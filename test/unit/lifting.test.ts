import { turnsToKeep, whyNotReported } from '../../src/domain/admission/lifting';
import { UNREPORTED_WINDOW } from '../../src/domain/admission/turn';

test.each(['awaiting_approval', 'pending', 'unknown'] as const)('telling a user of %s lifts no hold', (status) => {
  expect(whyNotReported(status)).toBe('It has no outcome to tell yet.');
});

test('a hold is lifted only if the user was told the status that it has now', () => {
  expect(whyNotReported('succeeded', 'failed')).toBe('It is not as the user was told.');
  expect(whyNotReported('succeeded', 'succeeded')).toBeUndefined();
  expect(whyNotReported('succeeded')).toBeUndefined();
});

test('a prune keeps the turns that can still hold a write, however short its age is', () => {
  const now = 10 * UNREPORTED_WINDOW;
  const holdingSince = now - UNREPORTED_WINDOW;
  expect(turnsToKeep(now, 0)).toEqual({ cutoff: holdingSince, holdingSince });
  expect(turnsToKeep(now, 3 * UNREPORTED_WINDOW)).toEqual({ cutoff: 7 * UNREPORTED_WINDOW, holdingSince });
});
