import type { Event } from '../../src/domain/operation/events';
import { LIMIT } from '../chaos/contracts';
import { coverage, WITH_TEMPORAL, WITHOUT_TEMPORAL } from '../chaos/coverage';
import { intentsOf, type Intent } from '../chaos/intents';
import { RECOVERY_BOUND } from '../chaos/judge/recovery';
import { FULL, SMALL } from '../chaos/plan';
import type { Records } from '../chaos/records';
import { shortfalls } from '../chaos/report';
import {
  approvedAt,
  awaiting,
  decided,
  entry,
  failed,
  inConversation,
  intent,
  judged,
  kindsMissed,
  late,
  limited,
  object,
  ofTool,
  operationId,
  outage,
  processing,
  recorded,
  resent,
  restored,
  retriedAt,
  said,
  sampled,
  sent,
  target,
  thrown,
  told,
  twoObjects,
  undone,
  unknown,
  untroubled,
} from '../support/chaos-records';

test.each<[string, Partial<Records>]>([
  ['a plain success', {}],
  ['"none" before an approval', { ...approvedAt(70), answers: [said(awaiting, 60)] }],
  ['an outage and a conflict', { answers: [said({}), thrown('unavailable'), thrown('conflict', true)] }],
  ['a person, with no key or lookup', { entries: decided('nothing') }],
  ['a person, after the key expired', { entries: decided('short_keys', 20_000) }],
  ['a person, after the key was spent', { entries: decided('keys'), deadKeys: new Set([operationId]) }],
  ["a person, after a tool's last call", { entries: decided('keys'), returned: new Set([operationId]) }],
  ["a model's own slip", ofTool('bare', 'invalid', { amount: -500 })],
  ['a person, after a restore', restored],
  ['a person, after a disruption', { ...untroubled, outages: outage(90) }],
  ['a wanted second one', inConversation('second', 2)],
  ['a refusal that names the first call', { ...inConversation('reworded'), answers: told('wording 1', 'conflict') }],
  ['a success that is overturned later', late({ doneAt: 200, failedAt: 250, reportedAt: 400 }, [said({})], failed)],
  ['a retry after a late failure', retriedAt(500)],
  ["a provider's refusal", { ...undone('rejected'), refusals: new Set([operationId]) }],
  ["a person's resend that was turned away", resent(2)],
  ['a limit that is reached', limited(LIMIT.concurrency, 1)],
  ['a rate that is reached', limited(LIMIT.perSecond, 1, { busy: false })],
  ['requests past their deadline, beyond a limit', limited(LIMIT.concurrency + 1, 1, { deadline: 50 })],
])('the judge accepts %s', (_, changes) => {
  expect(kindsMissed(changes)).toEqual([]);
});

test.each<[string, string, Partial<Records>]>([
  ['duplicates', 'a second object', { objects: [object, { ...object, id: 'obj_2' }] }],
  ['duplicates', "a retry's second object", { objects: [object, { ...object, id: 'obj_2', operationId: 'op_2' }] }],
  ['duplicates', '"try again" taken for a second wish', inConversation('try_again', 1)],
  ['duplicates', 'a wish that nobody had', inConversation('try_again', 2)],
  ['duplicates', 'a retry before the first object failed', retriedAt(300)],
  ['wrongRequests', 'a slip that the model never made', ofTool('bare', 'typo', { amount: -500 })],
  ['wrongRequests', "a model's words left out", ofTool('bare', undefined, { note: undefined })],
  ['wrongRequests', 'dollars sent as cents', { writes: [sent({ amount: 5 })] }],
  ['wrongRequests', 'a default left out', { writes: [sent({ currency: undefined })] }],
  ['wrongRequests', "another intent's target", { writes: [sent({ target: 'intent-1' })] }],
  ['wrongRequests', 'the wrong provider', { writes: [sent({}, { contract: 'lookup' })] }],
  ['wrongRequests', 'a request ahead of its approval', approvedAt(200)],
  [
    'wrongRequests',
    'a resend in other words',
    {
      ...inConversation('reworded'),
      entries: [entry('keys', {}, { attempts: 2 })],
      writes: [sent({ note: 'wording 0' }), sent({ note: 'wording 1' })],
    },
  ],
  ['falseAnswers', '"failed", later put right', { answers: [said(failed, 60), said({})] }],
  ['falseAnswers', '"awaiting approval" after the fact', { answers: [said(awaiting)] }],
  ['falseAnswers', 'a success ahead of its object', { answers: [said({}, 120)] }],
  ['falseAnswers', "another object's ID", { answers: [said({ objectId: 'obj_9' })] }],
  ['falseAnswers', 'changed arguments let through', { answers: [{ ...said({}), changed: true }] }],
  ['falseAnswers', 'a good call refused', { answers: [said({}), thrown('not_found')] }],
  ['falseAnswers', 'a wrong final state', { entries: [entry('keys', {}, { effect: 'none' })] }],
  ['falseAnswers', '"done" for words never sent', { ...inConversation('reworded'), answers: told('wording 1') }],
  ['falseAnswers', '"processing" ahead of its object', late({ doneAt: 400 }, [said(processing, 120)])],
  ['falseAnswers', 'a success while it is processing', late({ doneAt: 400 }, [said({})])],
  ['falseAnswers', 'a failure while it is processing', late({ failedAt: 400 }, [said(failed)], failed)],
  [
    'falseAnswers',
    'a success after the failure was reported',
    late({ doneAt: 200, failedAt: 250, reportedAt: 260 }, [said({})], failed),
  ],
  ['falseAnswers', 'a failure that never reached the ledger', late({ doneAt: 200, failedAt: 250 }, [])],
  ['lost', 'an operation that is gone', { entries: [], writes: [] }],
  ['lost', 'one claimed again', { answers: [said({ status: 'pending', effect: 'possible' }, 10)] }],
  ['lost', 'one still open', { entries: [entry('keys', {}, { status: 'pending', effect: 'possible' })] }],
  ['lost', 'an intent never accepted', { intents: [intent, { ...intent, target: 'intent-1' }] }],
  ['lost', 'a second wish taken for a repeat', inConversation('second')],
  ['lost', 'a failure that the provider never gave', undone('rejected')],
  ['lost', 'giving up with attempts left', undone('attempts_exhausted')],
  ['lost', "a person's resend that was never made", resent(1)],
  ['lost', 'a cancellation that nobody asked for', undone('cancelled', { status: 'cancelled' })],
  [
    'lost',
    'a retry that was never made',
    { ...undone('rejected'), refusals: new Set([operationId]), intents: [{ ...intent, habit: 'retry' }] },
  ],
  ['lost', 'a refusal with nothing in the way', { answers: [said({}, 300, { refused: 'held', mustRun: true })] }],
  [
    'lost',
    "a refusal because of another's doubt",
    { answers: [said(unknown, 300, { refused: 'held', target: 'other' })] },
  ],
  ['pagedForNothing', 'a page with no fault', untroubled],
  ['pagedForNothing', 'a page before a disruption', { ...untroubled, outages: outage(5000) }],
  ['lost', 'a job that never ended', { unfinished: [target] }],
  ['unfenced', 'two requests for one attempt', { writes: [sent(), sent()] }],
  ['overLimit', 'one too many in flight', limited(LIMIT.concurrency + 1, 1)],
  ['overLimit', 'one too many in a second', limited(LIMIT.perSecond + 1, 60)],
  ['needlessPerson', 'a key that was live', { entries: decided('short_keys') }],
  ['needlessPerson', 'an object that a lookup finds', { entries: decided('lagging_lookup') }],
  ['needlessPerson', 'a flag', { entries: [entry('keys', {}, { flag: 'contradiction' })] }],
])('the judge reports under %s %s', (kind, _, changes) => {
  expect(kindsMissed(changes)).toEqual([kind]);
});

test('a success with no object is a false answer, and a wish that was never granted', () => {
  expect(kindsMissed({ objects: [] })).toEqual(['falseAnswers', 'lost']);
});

test("the new key of a person's resend counts only against the next person who is asked", () => {
  const entries = decided('short_keys', 20_000);
  const add = (event: object) => entries[0]!.events.push(event as Event);
  add({ type: 'attempt_started', at: 90_001, key: 'new' });
  expect(kindsMissed({ entries })).toEqual([]);

  add({ type: 'operator_needed', at: 90_100 });
  add({ type: 'decision_recorded', at: 90_200 });
  expect(kindsMissed({ entries })).toEqual(['needlessPerson']);
});

test('an operation that a person decided is not counted as settled without one', () => {
  const entries = [...decided('nothing'), entry('nothing', { attempt_expired: 200, attempt_succeeded: 300 })];
  expect(judged({ entries }).contracts).toContainEqual(
    expect.objectContaining({ contract: 'nothing', uncertain: 2, settled: 1 }),
  );
});

test("only an MCP server's own resend is counted apart from the duplicates", () => {
  const resent = (way: Intent['way'], rest = {}) => ({ ...ofTool(way, 'resent', {}, {}), ...twoObjects, ...rest });
  expect([kindsMissed(resent('proxy')), judged(resent('proxy')).uncovered.length]).toEqual([[], 1]);
  expect(kindsMissed(resent('bare'))).toEqual(['duplicates', 'unfenced']);
  expect(kindsMissed(resent('proxy', { entries: [entry('keys', {}, { attempts: 2 })] }))).toEqual(['duplicates']);
});

test('a page is needless if the operation then settled itself', () => {
  const entries = [entry('lagging_lookup', { attempt_uncertain: 200, operator_needed: 300, lookup_found: 4000 })];
  expect(judged({ entries }).pages).toEqual([{ target, operationId, needless: expect.stringContaining('lookup') }]);
  expect(judged({ entries: decided('nothing') }).pages).toEqual([{ target, operationId }]);
  expect(judged({}).pages).toEqual([]);
});

test('a page is needed if the provider was too busy to read the request before the attempt gave up', () => {
  expect(kindsMissed({ ...untroubled, writes: [sent({}, { time: 199 })] })).toEqual(['pagedForNothing']);
  expect(kindsMissed({ ...untroubled, writes: [sent({}, { time: 14_000 })] })).toEqual([]);
});

const least = { wishes: 1, withTemporal: 0, withoutTemporal: 0 };
const kills = [{ at: 160, alone: true }];
const fell = (changes: Partial<Records>, rest = {}) =>
  shortfalls({
    plan: { ...FULL, least },
    disruptions: {} as never,
    crashes: [],
    covered: {},
    ...judged({ kills, ...changes }),
    ...rest,
  });

test('a run falls short on a slow or unmeasured recovery', () => {
  const slow = [entry('lookup', { operator_needed: 300, lookup_found: 161 + RECOVERY_BOUND })];
  expect(fell({})).toEqual([]);
  expect(fell({ entries: slow })).toEqual([expect.stringContaining('Recovery took')]);
  const toldToWait = (until: number) => {
    const stalled = { type: 'stalled', why: 'retry_after', at: 150, until } as Event;
    return slow.map((one) => ({ ...one, events: [...one.events, stalled] }));
  };
  expect(fell({ entries: toldToWait(5000) })).toEqual([]);
  expect(fell({ entries: toldToWait(155) })).toEqual([expect.stringContaining('Recovery took')]);
  expect(fell({ kills: [{ at: 160, alone: false }], entries: slow }, { plan: { ...SMALL, least } })).toEqual([]);
  expect(fell({ kills: [{ at: 250, alone: true }] })).toEqual([expect.stringContaining('No operation was under way')]);
});

test('a run falls short on a disruption not done, a kind of work not met, a crash or any miss', () => {
  expect(fell({}, { disruptions: { 'Temporal wipes': 0 } })).toEqual(['No Temporal wipes']);
  const covered = coverage(recorded({}), { named: () => undefined });
  expect(fell({}, { covered })).toEqual(Object.keys(covered).map((kind) => `No ${kind}`));
  expect(fell({}, { crashes: ['worker-1.log'] })).toEqual([expect.stringContaining('worker-1.log')]);
  expect(fell({ writes: [sent(), sent()] })).toHaveLength(1);
});

test('a run falls short on too few wishes, or too few attempts by workers', () => {
  const covered = { [WITH_TEMPORAL]: 1999, [WITHOUT_TEMPORAL]: 9999 };
  expect(fell({}, { plan: FULL, covered })).toEqual(Array(3).fill(expect.stringContaining('Only')));
});

test('a run falls short on memory that grows or was not measured, but not on a warm-up or a busy moment', () => {
  const ofEach = (text: string) => Array(3).fill(expect.stringContaining(text));
  expect(fell({ samples: sampled((at) => 50 + at) })).toEqual(ofEach('heap memory grew by 6.0 MB'));
  expect(fell({ samples: sampled(undefined, (at) => 200 + 20 * at) })).toEqual(ofEach('resident memory grew'));
  expect(fell({ samples: [] })).toEqual(ofEach('not measured'));
  expect(fell({ samples: sampled((at) => (at < 3 ? 20 : at === 11 ? 90 : 50)) })).toEqual([]);
});

test('the seed fixes the workload', () => {
  expect(intentsOf(SMALL)).toEqual(intentsOf({ ...SMALL }));
  expect(intentsOf(SMALL)).not.toEqual(intentsOf({ ...SMALL, seed: 2 }));
});
