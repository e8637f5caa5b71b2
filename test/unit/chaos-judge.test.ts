import type { Event, Outcome } from 'onceward';
import { AMOUNT, type ContractName } from '../chaos/contracts';
import { judge, RECOVERY_BOUND } from '../chaos/judge';
import { intentsOf, FULL, SMALL } from '../chaos/plan';
import type { Answer, Records } from '../chaos/records';
import { shortfalls } from '../chaos/report';

const target = 'intent-0';
const operationId = 'op_1';
const object = { id: 'obj_1', operationId, target, amount: AMOUNT, createdAt: 150 };
const write = { id: 'req_1', kind: 'write', operationId, body: '', time: 150 } as const;
const succeeded = { operationId, status: 'succeeded', effect: 'happened', objectId: 'obj_1', attempts: 1 } as Outcome;

const said = (outcome: Partial<Outcome>, at = 300): Answer => ({
  target,
  askedAt: at,
  answeredAt: at,
  outcome: { ...succeeded, ...outcome },
});

function entry(contract: ContractName, later: Partial<Record<Event['type'], number>>, outcome = succeeded) {
  const times = { claimed: 50, attempt_started: 100, ...later };
  return { contract, outcome, events: Object.entries(times).map(([type, at]) => ({ type, at }) as Event) };
}

/** A faultless run of one operation, but for these changes. */
const judged = (changes: Partial<Records>) =>
  judge({
    targets: [target],
    objects: [object],
    writes: [write],
    deadKeys: new Set(),
    answers: [said({})],
    entries: [entry('keys', { attempt_succeeded: 200 })],
    kills: [],
    endedAt: 100_000,
    ...changes,
  });

const kindsMissed = (changes: Partial<Records>) =>
  Object.entries(judged(changes).misses).flatMap(([kind, found]) => (found.length > 0 ? [kind] : []));

const decided = (contract: ContractName, handedAt = 300) => [
  entry(contract, { attempt_uncertain: 200, operator_needed: handedAt, decision_recorded: 90_000 }),
];
const thrown = (code: string, changed = false) => ({ target, askedAt: 1, answeredAt: 1, thrown: code, changed });
const awaiting = { status: 'awaiting_approval', effect: 'none' } as const;

test.each<[string, Partial<Records>]>([
  ['a plain success', {}],
  ['"none" before an approval', { answers: [said(awaiting, 60)] }],
  ['an outage and a conflict', { answers: [said({}), thrown('unavailable'), thrown('conflict', true)] }],
  ['a person, with no key or lookup', { entries: decided('nothing') }],
  ['a person, after the key expired', { entries: decided('short_keys', 20_000) }],
  ['a person, after the key was spent', { entries: decided('keys'), deadKeys: new Set([operationId]) }],
])('the judge accepts %s', (_, changes) => {
  expect(kindsMissed(changes)).toEqual([]);
});

test.each<[string, string, Partial<Records>]>([
  ['duplicates', 'a second object', { objects: [object, { ...object, id: 'obj_2' }] }],
  ['duplicates', "a retry's second object", { objects: [object, { ...object, id: 'obj_2', operationId: 'op_2' }] }],
  [
    'falseAnswers',
    '"failed", later put right',
    { answers: [said({ status: 'failed', effect: 'none' }, 60), said({})] },
  ],
  ['falseAnswers', '"awaiting approval" after the fact', { answers: [said(awaiting)] }],
  ['falseAnswers', 'a success with no object', { objects: [] }],
  ['falseAnswers', 'a success ahead of its object', { answers: [said({}, 120)] }],
  ['falseAnswers', "another object's ID", { answers: [said({ objectId: 'obj_9' })] }],
  ['falseAnswers', 'an object with other arguments', { objects: [{ ...object, amount: AMOUNT + 1 }] }],
  ['falseAnswers', 'changed arguments let through', { answers: [{ ...said({}), changed: true }] }],
  ['falseAnswers', 'a good call refused', { answers: [said({}), thrown('not_found')] }],
  ['falseAnswers', 'a wrong final state', { entries: [entry('keys', {}, { ...succeeded, effect: 'none' })] }],
  ['lost', 'an operation that is gone', { entries: [], writes: [] }],
  ['lost', 'one claimed again', { answers: [said({ status: 'pending', effect: 'possible' }, 10)] }],
  ['lost', 'one still open', { entries: [entry('keys', {}, { ...succeeded, status: 'pending', effect: 'possible' })] }],
  ['lost', 'an intent never accepted', { targets: [target, 'intent-1'] }],
  ['unfenced', 'two requests for one attempt', { writes: [write, write] }],
  ['needlessPerson', 'a key that was live', { entries: decided('short_keys') }],
  ['needlessPerson', 'an object that a lookup finds', { entries: decided('lagging_lookup') }],
])('the judge reports under %s %s', (kind, _, changes) => {
  expect(kindsMissed(changes)).toEqual([kind]);
});

test("the new key of a person's resend was not live when they were asked", () => {
  const entries = decided('short_keys', 20_000);
  entries[0]!.events.push({ type: 'attempt_started', at: 90_001, key: 'new' } as Event);
  expect(kindsMissed({ entries })).toEqual([]);
});

test('an operation that a person decided is not counted as settled without one', () => {
  const entries = [...decided('nothing'), entry('nothing', { attempt_expired: 200, attempt_succeeded: 300 })];
  expect(judged({ entries }).contracts.at(-1)).toMatchObject({ contract: 'nothing', uncertain: 2, settled: 1 });
});

test('a run falls short on a slow or unmeasured recovery, a disruption not done, a crash or any miss', () => {
  const fell = (changes: Partial<Records>, rest = {}) =>
    shortfalls({ plan: FULL, disruptions: {} as never, crashes: [], inline: [], ...judged(changes), ...rest });
  const kills = [{ at: 160, alone: true }];
  const slow = [entry('lookup', { operator_needed: 300, lookup_found: 161 + RECOVERY_BOUND })];

  expect(fell({ kills })).toEqual([]);
  expect(fell({ kills, entries: slow })).toEqual([expect.stringContaining('Recovery took')]);
  const toldToWait = (until: number) => {
    const stalled = { type: 'stalled', why: 'retry_after', at: 150, until } as Event;
    return slow.map((one) => ({ ...one, events: [...one.events, stalled] }));
  };
  expect(fell({ kills, entries: toldToWait(5000) })).toEqual([]);
  expect(fell({ kills, entries: toldToWait(155) })).toEqual([expect.stringContaining('Recovery took')]);
  expect(fell({ kills: [{ at: 160, alone: false }], entries: slow }, { plan: SMALL })).toEqual([]);
  expect(fell({ kills: [{ at: 250, alone: true }] })).toEqual([expect.stringContaining('No operation was under way')]);
  expect(fell({ kills }, { disruptions: { 'Temporal wipes': 0 } })).toEqual(['No Temporal wipes']);
  expect(fell({ kills }, { crashes: ['worker-1.log'] })).toEqual([expect.stringContaining('worker-1.log')]);
  expect(fell({ kills }, { inline: [{ role: 'inline', made: 0 }] })).toEqual([
    'No attempt was made by an inline caller',
  ]);
  expect(fell({ kills, writes: [write, write] })).toHaveLength(1);
});

test('the seed fixes the workload', () => {
  expect(intentsOf(FULL)).toEqual(intentsOf({ ...FULL }));
  expect(intentsOf(FULL)).not.toEqual(intentsOf({ ...FULL, seed: 2 }));
});
