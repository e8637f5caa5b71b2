import { applyCommands } from '../../src/domain/operation/apply';
import type { Command, KeptReport, LookupFinding, Report } from '../../src/domain/operation/commands';
import type { Decision, Event } from '../../src/domain/operation/events';
import { gatesOf } from '../../src/domain/operation/gates';
import { isAtRest, noticesFor, summarize, toOutcome } from '../../src/domain/operation/outcome';
import { advance, answer, cancel, DAY, decision, doubt, fence, given, HOUR, keyed, keyless } from '../support/story';
import {
  lookup,
  MINUTE,
  policy,
  provable,
  recheck,
  rejected,
  restore,
  searchable,
  SETTLED,
  succeeded,
  type Beat,
} from '../support/story';

const taken = (attempt = 1, objectId = 'a') => answer(attempt, { kind: 'success', objectId, processing: true });
const confirm = (objectId?: string): Report => ({ type: 'confirm', source: 'hook', success: { objectId } });
const failure = (objectId?: string): Report => ({
  type: 'report_failure',
  source: 'hook',
  objectId,
  reason: 'Card closed',
});
const finds =
  (finding: LookupFinding): Beat =>
  ({ state }, now) => ({ type: 'record_lookup', startedAt: now, basis: state.version, finding });
const stillProcessing = finds({ kind: 'found', objectId: 'a', processing: true });
const processing = [fence(), taken()];

function orders<T>(items: T[]): T[][] {
  if (items.length < 2) return [items];
  return items.flatMap((item, index) => orders(items.toSpliced(index, 1)).map((rest) => [item, ...rest]));
}

describe('an operation that is processing', () => {
  test('has its object, ends waits, and tells no hook', () => {
    const then = given(keyed, 5, fence()).when(taken());
    expect(toOutcome('op', summarize(then.state))).toEqual({
      ...{ operationId: 'op', status: 'processing', effect: 'possible', repeat: false, attempts: 1 },
      ...{ needsOperator: false, objectId: 'a', processingSince: 5 },
    });
    expect([isAtRest(then), noticesFor(given(keyed).when(fence()), then)]).toEqual([true, []]);
  });

  test('is never sent again, whatever lookups miss, and does not expire', () => {
    const operation = given(provable, ...doubt, stillProcessing);
    const then = operation.when(
      HOUR,
      lookup('absent'),
      fence('t2'),
      2 * DAY,
      recheck,
      lookup('absent'),
      fence('t3'),
      restore,
    );
    expect(then).toMatchObject({ status: 'processing', attempts: 1, needsOperator: false });
  });

  test('cannot be cancelled, and says so', () => {
    const then = given(keyed, ...processing).when(cancel);
    expect(then).toMatchObject({ status: 'processing', types: [], refusal: expect.stringMatching('too late') });
    expect(given(keyed, fence(), cancel).when(taken(), DAY, advance).status).toBe('processing');
  });

  test('keeps what comes after it waiting, and a later failure stops that', () => {
    const prerequisitesOf = (status: 'processing' | 'failed') =>
      gatesOf({ pausedActions: [], earlierGenerations: [], prerequisites: [{ status, closedAt: null }] }, [])
        .prerequisites;
    expect([prerequisitesOf('processing'), prerequisitesOf('failed')]).toEqual(['open', 'failed']);
  });

  test('is looked up ever more rarely, last at 14 days, and only then goes to an operator', () => {
    const operation = given(searchable, ...processing);
    const times: number[] = [];
    let then = operation.when(advance);
    while (!then.needsOperator && then.step.kind === 'sleep') {
      then = operation.when(then.step.until - then.now, advance);
      expect(then.step.kind).toBe('lookup');
      times.push(then.now);
      then = operation.when(stillProcessing);
    }
    expect(times[0]).toBeLessThanOrEqual(2000);
    expect([times.filter((at) => at < HOUR).length, times.at(-1)]).toEqual([7, 14 * DAY]);
    expect(times.length).toBeLessThan(80);
    expect(then).toMatchObject({ status: 'processing', needsOperator: true, cause: 'not_completed' });
    expect(operation.when(MINUTE, lookup('found'))).toMatchObject({ status: 'succeeded', needsOperator: false });
  });

  test("goes to an operator at today's completesWithin if it has no lookup, or an hour later if no worker makes it", () => {
    const adopt: Command = { type: 'adopt_policy', policy: policy({ completesWithin: HOUR }) };
    const operation = given(keyless, ...processing, adopt);
    expect(operation.when(HOUR - 1, advance).needsOperator).toBe(false);
    expect(operation.when(1, advance)).toMatchObject({ cause: 'not_completed', step: { kind: 'wait' } });

    const stall: Command = {
      type: 'stall',
      why: 'unknown_action',
      gates: { paused: false, prerequisites: 0, superseded: false },
    };
    const unserved = given(searchable, ...processing, MINUTE, stall);
    expect(unserved.when(14 * DAY, stall)).toMatchObject({ needsOperator: false, cause: 'unknown_action' });
    expect(unserved.when(HOUR, advance).cause).toBe('not_completed');
  });

  test('is looked up at once on a recheck, even past its time', () => {
    const overdue = given(searchable, ...processing, 15 * DAY, advance);
    expect(overdue.when(recheck)).toMatchObject({ needsOperator: false, step: { kind: 'lookup' } });
    expect(overdue.when(stillProcessing).needsOperator).toBe(true);
    expect(given(keyless, ...processing).when(recheck).types).toEqual([]);
  });

  test.each<[Decision, string, boolean]>([
    ['executed', 'succeeded', false],
    ['abandon', 'abandoned', false],
    ['not_executed', 'processing', true],
    ['resend', 'processing', true],
  ])('is made by the decision %s: %s', (choice, status, refused) => {
    const then = given(keyless, ...processing, 15 * DAY).when(decision(choice));
    expect([then.status, then.refusal !== undefined]).toEqual([status, refused]);
  });

  test('overrides "it did not happen" with a flag, and can be decided afresh', () => {
    const operation = given(keyless, fence(), SETTLED, decision('not_executed'));
    expect(operation.when(taken())).toMatchObject({ status: 'processing', flag: 'contradiction' });
    expect(operation.when(decision('executed'))).toMatchObject({ status: 'succeeded', flag: 'contradiction' });
  });

  test("does not pass off its unfinished result as the success's", () => {
    const unfinished = answer(1, { kind: 'success', objectId: 'a', processing: true, hasResult: true });
    for (const story of orders([unfinished, confirm('a')])) {
      const { events, detailSeq } = given(keyed, fence()).when(...story);
      expect(events.find(({ seq }) => seq === detailSeq)?.type).toBe('confirmed');
    }
  });

  test('of a wrapped tool is looked up when the same call is made again', () => {
    const tool = policy({}, { hasLookup: true, callerOnly: true });
    const operation = given(tool, ...doubt, stillProcessing, { type: 'end_call' });
    expect(operation.when(DAY, advance)).toMatchObject({
      needsOperator: false,
      step: { kind: 'sleep', until: 14 * DAY },
    });
    expect(operation.when({ type: 'resume_call' }).step.kind).toBe('lookup');
    expect(operation.when(finds({ kind: 'found_failed', reason: 'Bounced' })).cause).toBe('failed_at_provider');
  });
});

describe('a failure that is reported', () => {
  test('overturns a success, tells the hooks, and gives the reason', () => {
    const operation = given(keyed, fence());
    const [before, after] = [operation.when(succeeded()), operation.when(failure('a'))];
    expect(noticesFor(before, after)).toEqual(['settled']);
    expect(toOutcome('op', summarize(after.state), after.events[0]?.details)).toMatchObject({
      ...{ status: 'failed', effect: 'none', objectId: 'a' },
      error: { code: 'failed_at_provider', message: expect.stringMatching('Reason: Card closed') },
    });
    expect(operation.when(failure('a'), failure(), confirm('a'), confirm(), lookup('found')).types).toEqual([]);
  });

  test.each<[string, Beat[]]>([
    ['in flight', [fence()]],
    ['overdue', [fence(), SETTLED, advance]],
    ['abandoned', [fence(), SETTLED, decision('abandon')]],
    ['said not to have happened', [fence(), SETTLED, decision('not_executed')]],
  ])('ends the same in every order with a confirmation and the answer, for an attempt that was %s', (_, story) => {
    for (const objectId of ['a', undefined]) {
      for (const words of orders<Beat>([taken(), confirm(objectId), failure(objectId), stillProcessing])) {
        const { detailSeq: _seq, ...summary } = summarize(given(keyless, ...story).when(...words).state);
        expect(summary).toEqual({
          status: 'failed',
          cause: 'failed_at_provider',
          objectId: 'a',
          attempts: 1,
          needsOperator: false,
        });
      }
    }
  });

  test("by an attempt's own answer keeps the object, and ends the doubt under its key", () => {
    const failedAtOnce = (attempt: number) =>
      answer(attempt, { kind: 'object_failed', objectId: 'a', reason: 'Card closed' });
    const expected = { status: 'failed', cause: 'failed_at_provider', objectId: 'a', needsOperator: false };
    expect(given(keyed, ...doubt, MINUTE, fence('t2')).when(failedAtOnce(2), confirm('a'))).toMatchObject(expected);
    const resent = [fence(), SETTLED, decision('resend'), fence('t2')];
    expect(given(keyless, ...resent).when(failedAtOnce(2))).toMatchObject(expected);
    expect(given(keyless, ...resent).when(failedAtOnce(1)).status).toBe('pending');
  });

  test('stops a resend that was due', () => {
    expect(given(keyed, ...doubt, MINUTE).when(failure(), fence('t2'))).toMatchObject({
      status: 'failed',
      attempts: 1,
    });
  });

  test.each<[string, Beat[]]>([
    ['an operator had it resent', [...doubt, SETTLED, decision('resend')]],
    ['its key was spent', [fence(), rejected(1, { retryable: true, keySpent: true }), MINUTE]],
  ])('of the first attempt does not deny the object of a second, sent because %s', (_, story) => {
    const operation = given(keyed, ...story, fence('t2'));
    expect(operation.when(failure('a'))).toMatchObject({ status: 'pending', refusal: expect.any(String) });
    const lookedUp = operation.when(MINUTE, advance, finds({ kind: 'found_failed', objectId: 'a', reason: '' }));
    expect(lookedUp.status).toBe('unknown');
    expect(operation.when(succeeded(2, 'b'), failure('a'))).toMatchObject({ status: 'succeeded', objectId: 'b' });
  });

  test('of one object leaves another standing, and flagged, in every order', () => {
    for (const words of orders([succeeded(1, 'a'), confirm('b'), failure('a')])) {
      expect(given(keyed, fence()).when(...words)).toMatchObject({
        status: 'succeeded',
        objectId: 'b',
        flag: 'second_object',
      });
    }
    const two = given(keyed, fence(), succeeded(1, 'a'), confirm('b'));
    expect(two.when(failure()).refusal).toMatch('Give the objectId');
    expect(two.when(failure('a'), failure('b'))).toMatchObject({ status: 'failed', needsOperator: false });
  });
});

describe('a report that was kept', () => {
  const history = [
    { type: 'claimed', policy: keyed, needsApproval: false, after: [], seq: 1, at: 0 },
    ...given(keyed, 10).when(fence()).events,
  ] as Event[];
  const after = (command: Command, ...kept: KeptReport[]) =>
    summarize(applyCommands({ operationId: 'op', history, now: 30, kept }, [command]).state);
  const keptFailure = { report: failure('a'), isFailure: true, keptAt: 20 };

  test('applies in the write that names its object, and in no other', () => {
    expect(after(succeeded(), keptFailure).status).toBe('failed');
    expect(after(taken(), { report: confirm('a'), isFailure: false, keptAt: 20 }).status).toBe('succeeded');
    expect(after(rejected(1, { retryable: true }), keptFailure).status).toBe('pending');
  });

  test('from before the first request is about something else', () => {
    expect(after(succeeded(), { ...keptFailure, keptAt: 9 })).toMatchObject({
      status: 'succeeded',
      needsOperator: false,
    });
  });

  test('that another operation could claim is shown to an operator', () => {
    expect(after(succeeded(), { isFailure: true, keptAt: 20 })).toMatchObject({
      status: 'succeeded',
      flag: 'shared_object',
    });
  });
});
