import type { Command } from '../../src/domain/operation/commands';
import type { Stall } from '../../src/domain/operation/events';
import { summarize, toOutcome } from '../../src/domain/operation/outcome';
import { isDelayed } from '../../src/domain/operation/waiting';
import { DAY, doubt, fence, given, keyed, MINUTE, policy, rejected, SECOND, type Beat } from '../support/story';

const stall = (why: Stall): Command => ({
  type: 'stall',
  why,
  gates: { paused: false, prerequisites: 0, superseded: false },
});
const throttled = (retryAfter?: number, attempt = 1) => rejected(attempt, { retryable: true, retryAfter });
const summaryAfter = (...story: Beat[]) => summarize(given(keyed).when(...story).state);

test.each<[string, Beat[], object, boolean]>([
  ['paused', [fence('t1', { paused: true })], { why: 'paused' }, true],
  ['without a credential', [stall('prepare_failed')], { why: 'prepare_failed' }, true],
  ['told to wait a minute', [fence(), throttled(MINUTE)], { why: 'backoff', until: MINUTE }, true],
  ['told to wait two seconds', [fence(), throttled(2 * SECOND)], { why: 'backoff', until: 2 * SECOND }, false],
  ['told to wait past startWithin', [fence(), throttled(2 * DAY)], { why: 'expiring', until: DAY }, true],
  ['paused after a refusal', [fence(), throttled(), MINUTE, fence('t2', { paused: true })], { why: 'paused' }, true],
  ['at a worker that lacks the action', [stall('unknown_action')], { why: 'unknown_action' }, false],
])('an operation that is %s says that it has not been sent', (_, story, waiting, atOnce) => {
  const summary = summaryAfter(...story);
  expect(toOutcome('op', summary).waiting).toEqual({ ...waiting, message: expect.any(String) });
  expect(isDelayed(summary, 0, 0)).toBe(atOnce);
});

test.each<[string, Beat[]]>([
  ['in flight', [fence()]],
  ['in flight after a pause', [fence('t0', { paused: true }), fence()]],
  ['in flight after a refusal', [fence(), throttled(), MINUTE, fence('t2')]],
  ['in doubt and paused', [...doubt, MINUTE, fence('t2', { paused: true })]],
  ['in doubt and then refused', [...doubt, MINUTE, fence('t2'), throttled(MINUTE, 2)]],
  ['refused for good', [fence(), rejected()]],
])('one that is %s does not', (_, story) => {
  const summary = summaryAfter(...story);
  expect([toOutcome('op', summary).waiting, isDelayed(summary, 0, MINUTE)]).toEqual([undefined, false]);
});

test('a worker that has the action is given a moment to take the step over', () => {
  expect(isDelayed(summaryAfter(stall('unknown_action')), 0, 3 * SECOND)).toBe(true);
});

test("a wrapped tool's call waits on, because nobody else would send it", () => {
  const { state } = given(policy({}, { callerOnly: true })).when(fence(), throttled(MINUTE));
  expect(isDelayed(summarize(state), 0, MINUTE)).toBe(false);
});
