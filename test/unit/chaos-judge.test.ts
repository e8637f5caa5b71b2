import type { Outcome } from 'onceward';
import type { Event } from '../../src/domain/operation/events';
import { LIMIT, NEEDS_APPROVAL, type ContractName } from '../chaos/contracts';
import { coverage } from '../chaos/coverage';
import { intentsOf, type Intent } from '../chaos/intents';
import { judge } from '../chaos/judge';
import { RECOVERY_BOUND } from '../chaos/judge/recovery';
import { FULL, SMALL } from '../chaos/plan';
import type { Answer, Entry, Made, Records, Sample, Write } from '../chaos/records';
import { shortfalls } from '../chaos/report';

const target = 'intent-0';
const operationId = 'op_1';
const intent: Intent = { target, dollars: 5, tenant: 'acme', lane: 'served', batch: 0, contract: 'keys', way: 'key' };
const object: Made = { id: 'obj_1', operationId, target, amount: 500, createdAt: 150 };
const succeeded = { operationId, status: 'succeeded', effect: 'happened', objectId: 'obj_1', attempts: 1 } as Outcome;

const sent = (fields: object = {}, rest: Partial<Write> = {}): Write => ({
  ...{ id: 'req_1', kind: 'write', contract: 'keys', operationId, time: 150 },
  body: JSON.stringify({ target, amount: 500, currency: 'usd', ...fields }),
  ...rest,
});

const said = (outcome: Partial<Outcome>, at = 300, rest: Partial<Answer> = {}): Answer => ({
  ...{ target, askedAt: at, answeredAt: at, outcome: { ...succeeded, ...outcome } },
  ...rest,
});

function entry(contract: ContractName, later: Partial<Record<Event['type'], number>>, outcome = {}): Entry {
  const times = { claimed: 50, attempt_started: 100, ...later };
  const events = Object.entries(times).map(([type, at]) => ({ type, at }) as Event);
  return { target, wish: 1, contract, outcome: { ...succeeded, ...outcome }, events };
}

/** Twelve samples of each steady process, whose memory at each is given in megabytes. */
const sampled = (heap = (_: number) => 50, resident = (_: number) => 200) =>
  (['worker', 'inline-alone'] as const).flatMap((role, pid) =>
    Array.from({ length: 12 }, (_, at): Sample => {
      return { pid, role, at, jobs: at, heap: heap(at) * 2 ** 20, resident: resident(at) * 2 ** 20 };
    }),
  );

/** A faultless run of one operation, but for these changes. */
const recorded = (changes: Partial<Records>): Records => ({
  ...{ intents: [intent], objects: [object], writes: [sent()], answers: [said({})] },
  ...{ deadKeys: new Set(), refusals: new Set(), returned: new Set() },
  entries: [entry('keys', { attempt_succeeded: 200 })],
  ...{ kills: [], unfinished: [], samples: sampled(), endedAt: 100_000 },
  ...changes,
});

const judged = (changes: Partial<Records>) => judge(recorded(changes));

const kindsMissed = (changes: Partial<Records>) =>
  Object.entries(judged(changes).misses).flatMap(([kind, found]) => (found.length > 0 ? [kind] : []));

const decided = (contract: ContractName, handedAt = 300) => [
  entry(contract, { attempt_uncertain: 200, operator_needed: handedAt, decision_recorded: 90_000 }),
];
const thrown = (code: string, changed = false) => ({ target, askedAt: 1, answeredAt: 1, thrown: code, changed });
const awaiting = { status: 'awaiting_approval', effect: 'none' } as const;
const failed = { status: 'failed', effect: 'none' } as const;
const processing = { status: 'processing', effect: 'possible' } as const;

/** A conversation whose first wish was granted, and in which a further operation was made for the given wish. */
const inConversation = (habit: Intent['habit'], wish?: number): Partial<Records> => ({
  intents: [{ ...intent, way: 'turn', habit }],
  writes: [sent({ note: 'wording 0' })],
  objects: [{ ...object, note: 'wording 0' }, ...(wish ? [{ ...object, id: 'obj_2', operationId: 'op_2' }] : [])],
  entries: [
    entry('keys', {}),
    ...(wish ? [{ ...entry('keys', {}, { operationId: 'op_2', objectId: 'obj_2' }), wish }] : []),
  ],
});

/** One operation at the provider that answers later. */
const late = (times: Partial<Made>, answers: Answer[], outcome = {}): Partial<Records> => ({
  ...{ intents: [{ ...intent, contract: 'later' }], writes: [], objects: [{ ...object, ...times }], answers },
  entries: [entry('later', {}, outcome)],
});

/** Its object failed at 400, and a retry made another. */
function retriedAt(createdAt: number): Partial<Records> {
  const { objects, entries, ...rest } = late({ failedAt: 400 }, [], failed);
  return {
    ...rest,
    objects: [...objects!, { ...object, id: 'obj_2', operationId: 'op_2', createdAt, doneAt: 600 }],
    entries: [...entries!, entry('later', {}, { operationId: 'op_2', objectId: 'obj_2' })],
  };
}

const undone = (code: string, outcome = {}): Partial<Records> => ({
  ...{ objects: [], answers: [] },
  entries: [entry('keys', {}, { ...failed, error: { code }, ...outcome })],
});

/** It failed after a person had decided to resend its first attempt. */
function resent(attempts: number): Partial<Records> {
  const run = undone('attempts_exhausted', { attempts });
  const decision = { type: 'decision_recorded', at: 90_000, attempt: 1, decision: 'resend' } as Event;
  run.entries![0]!.events.push(decision);
  return { ...run, deadKeys: new Set([operationId]) };
}

/** Attempts of the limited action, so many milliseconds apart, on each of which the provider works for 100. */
function limited(count: number, apart: number, { deadline = Infinity, busy = true } = {}): Partial<Records> {
  const times = Array.from({ length: count }, (_, index) => 100 + index * apart);
  const events = times.map((at) => ({ type: 'attempt_started', at, deadline }) as Event);
  return {
    intents: [{ ...intent, contract: 'limited' }],
    entries: [{ ...entry('limited', {}, { attempts: count }), events }],
    writes: times.map((time) => sent({}, { contract: 'limited', time, busyUntil: busy ? time + 100 : undefined })),
  };
}

const approvedAt = (at: number): Partial<Records> => ({
  ...{ intents: [{ ...intent, habit: 'approve' }], writes: [sent({ note: NEEDS_APPROVAL })] },
  entries: [entry('keys', { approved: at })],
});

const told = (note: string, refused?: string) => [said({}, 300, { note, refused })];

test.each<[string, Partial<Records>]>([
  ['a plain success', {}],
  ['"none" before an approval', { ...approvedAt(70), answers: [said(awaiting, 60)] }],
  ['an outage and a conflict', { answers: [said({}), thrown('unavailable'), thrown('conflict', true)] }],
  ['a person, with no key or lookup', { entries: decided('nothing') }],
  ['a person, after the key expired', { entries: decided('short_keys', 20_000) }],
  ['a person, after the key was spent', { entries: decided('keys'), deadKeys: new Set([operationId]) }],
  ["a person, after a tool's last call", { entries: decided('keys'), returned: new Set([operationId]) }],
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

const kills = [{ at: 160, alone: true }];
const fell = (changes: Partial<Records>, rest = {}) =>
  shortfalls({
    plan: FULL,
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
  expect(fell({ kills: [{ at: 160, alone: false }], entries: slow }, { plan: SMALL })).toEqual([]);
  expect(fell({ kills: [{ at: 250, alone: true }] })).toEqual([expect.stringContaining('No operation was under way')]);
});

test('a run falls short on a disruption not done, a kind of work not met, a crash or any miss', () => {
  expect(fell({}, { disruptions: { 'Temporal wipes': 0 } })).toEqual(['No Temporal wipes']);
  const covered = coverage(recorded({}), { named: () => undefined });
  expect(fell({}, { covered })).toEqual(Object.keys(covered).map((kind) => `No ${kind}`));
  expect(fell({}, { crashes: ['worker-1.log'] })).toEqual([expect.stringContaining('worker-1.log')]);
  expect(fell({ writes: [sent(), sent()] })).toHaveLength(1);
});

test('a run falls short on memory that grows or was not measured, but not on a warm-up or a busy moment', () => {
  const twice = (text: string) => Array(2).fill(expect.stringContaining(text));
  expect(fell({ samples: sampled((at) => 50 + at) })).toEqual(twice('heap memory grew by 6.0 MB'));
  expect(fell({ samples: sampled(undefined, (at) => 200 + 20 * at) })).toEqual(twice('resident memory grew'));
  expect(fell({ samples: [] })).toEqual(twice('not measured'));
  expect(fell({ samples: sampled((at) => (at < 3 ? 20 : at === 11 ? 90 : 50)) })).toEqual([]);
});

test('the seed fixes the workload, and few intents cost a workflow', () => {
  expect(intentsOf(SMALL)).toEqual(intentsOf({ ...SMALL }));
  expect(intentsOf(SMALL)).not.toEqual(intentsOf({ ...SMALL, seed: 2 }));
  const { served, inline } = intentsOf({ ...FULL, operations: 3000 });
  expect([served.length, inline.length]).toEqual([600, 2400]);
});
