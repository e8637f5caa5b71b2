// People's reports can be stale or wrong. The rules for a command that names the state which its author saw.
import { basisOf } from '../../src/domain/operation/basis';
import type { Command } from '../../src/domain/operation/commands';
import type { Event } from '../../src/domain/operation/events';
import { fold } from '../../src/domain/operation/evolve';
import { summarize, toOutcome } from '../../src/domain/operation/outcome';
import {
  answer,
  decision,
  doubt,
  fence,
  given,
  keyed,
  keyless,
  lost,
  MINUTE,
  SETTLED,
  type Beat,
} from '../support/story';

const processing = [fence(), answer(1, { kind: 'success', objectId: 'a', processing: true })];
const confirm = (by?: string): Command => ({ type: 'confirm', source: by ?? 'hook', by, success: { objectId: 'a' } });
const failure = (by?: string): Command => ({
  type: 'report_failure',
  source: by ?? 'hook',
  by,
  objectId: 'a',
  reason: 'No',
});
const report = (objectId?: string): Command => ({
  type: 'report_object',
  by: 'bob',
  reason: 'Seen',
  success: { objectId },
});
const clear: Command = { type: 'clear_flag', flagNumber: 1, by: 'bob', reason: 'Done' };

/** The command as it is sent from a page that was opened after `story`. */
const from = (story: Beat[], command: Command, policy = keyless): Command => ({
  ...command,
  basedOn: basisOf(given(policy, ...story).when().state),
});

describe('a command from a page that is out of date', () => {
  test('records nothing, and from a page that is not it does', () => {
    const confirmed = [...processing, confirm('ada')];
    const operation = given(keyless, ...confirmed);
    expect(operation.when(from(processing, failure('bob')))).toMatchObject({
      types: [],
      refusal: expect.stringMatching('changed'),
    });
    expect(operation.when(from(confirmed, failure('bob'))).status).toBe('failed');
  });

  test('is still a success if it repeats what its author did', () => {
    const command = from(processing, confirm('ada'));
    expect(given(keyless, ...processing, command).when(command)).toMatchObject({ types: [], status: 'succeeded' });
  });

  test('can still stop an operation whose attempts go on by themselves', () => {
    const operation = given(keyed, ...doubt, MINUTE, fence('t2'), lost(2));
    expect(operation.when(from(doubt, { type: 'cancel', by: 'bob' }, keyed)).types).toContain('barred');
  });

  test("is recorded if it reports the object, since refusing it would let a colleague's resend make a second", () => {
    const resent = [...doubt, SETTLED, decision('resend')];
    expect(given(keyless, ...resent).when(fence('t2')).attempts).toBe(2);
    const then = given(keyless, ...resent).when(from(doubt, report('a')), fence('t2'));
    expect(then).toMatchObject({ status: 'succeeded', attempts: 1, flag: 'contradiction' });
  });
});

describe('a failure', () => {
  const outcomeAfter = (...story: Beat[]) =>
    toOutcome('op', summarize(given(keyless, ...processing).when(...story).state));
  const DISPUTED = { status: 'failed', effect: 'possible', error: { code: 'disputed' } };

  test.each(['a', undefined])(
    "of a person's is corrected once by a report of the object with the ID %p",
    (objectId) => {
      const operation = given(keyless, ...processing, failure('ada'));
      const then = operation.when(report(objectId), report(objectId));
      expect(then).toMatchObject({ status: 'succeeded', flag: 'contradiction', types: ['confirmed', 'flagged'] });
    },
  );

  test.each<[string, Beat[]]>([
    ["the provider's, by a person", [failure(), report('a')]],
    ["a person's, by the provider", [failure('ada'), confirm()]],
    ["a person's, by someone who had not seen it", [failure('ada'), from(processing, report('a'))]],
    ['that of one object, while another with no ID stands', [report(), failure()]],
  ])('is disputed, also once the flag is cleared: %s', (_, story) => {
    expect(outcomeAfter(...story)).toMatchObject({ ...DISPUTED, needsOperator: true });
    expect(outcomeAfter(...story, clear)).toMatchObject({ ...DISPUTED, needsOperator: false });
  });

  test('is not disputed by its own sender, whose reports may come in any order', () => {
    expect(outcomeAfter(failure('hook'), confirm('hook'))).toMatchObject({ effect: 'none', needsOperator: false });
  });
});

test('another object with no ID is flagged once for each time that it is seen', () => {
  const flagged = [...processing, report()];
  expect(given(keyless, ...processing).when(report(), report())).toMatchObject({
    status: 'processing',
    types: ['flagged'],
  });
  expect(given(keyless, ...flagged).when(from(flagged, report())).types).toEqual(['flagged']);
});

test.each<[string, object[], object]>([
  [
    'a report of a failed object',
    [
      { type: 'failure_reported', source: 'ada', objectId: 'a' },
      { type: 'confirmed', source: 'bob', by: 'bob', objectId: 'a' },
      { type: 'flagged', why: 'contradiction' },
      { type: 'flag_cleared', by: 'bob' },
    ],
    { status: 'failed', cause: 'failed_at_provider', detailSeq: 4 },
  ],
  ['a report with no ID', [{ type: 'confirmed', source: 'bob', by: 'bob' }], { status: 'succeeded', detailSeq: 4 }],
])('%s that 0.2 stored folds as it did', (_, facts, summary) => {
  const claim = { type: 'claimed', policy: keyless, needsApproval: false, after: [] };
  const sent = given(keyless).when(...processing).events;
  const events = [claim, ...sent, ...facts].map((fact, index) => ({ ...fact, seq: index + 1, at: 0 }) as Event);
  expect(summarize(fold('op', events))).toEqual({ attempts: 1, needsOperator: false, objectId: 'a', ...summary });
});
