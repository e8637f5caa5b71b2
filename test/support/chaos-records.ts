// Records of small runs, for the tests of the soak's judge.
import type { Outcome } from 'onceward';
import type { Event } from '../../src/domain/operation/events';
import { NEEDS_APPROVAL, type ContractName } from '../chaos/contracts';
import { type Intent } from '../chaos/intents';
import { judge } from '../chaos/judge';
import type { Answer, Entry, Made, Records, Sample, Write } from '../chaos/records';

export const target = 'intent-0';
export const operationId = 'op_1';
export const intent: Intent = {
  target,
  dollars: 5,
  tenant: 'acme',
  lane: 'served',
  batch: 0,
  contract: 'keys',
  way: 'key',
};
export const object: Made = { id: 'obj_1', operationId, target, amount: 500, createdAt: 150 };
const succeeded = { operationId, status: 'succeeded', effect: 'happened', objectId: 'obj_1', attempts: 1 } as Outcome;

export const sent = (fields: object = {}, rest: Partial<Write> = {}): Write => ({
  ...{ id: 'req_1', kind: 'write', contract: 'keys', operationId, time: 150 },
  body: JSON.stringify({ target, amount: 500, currency: 'usd', ...fields }),
  ...rest,
});

export const said = (outcome: Partial<Outcome>, at = 300, rest: Partial<Answer> = {}): Answer => ({
  ...{ target, askedAt: at, answeredAt: at, outcome: { ...succeeded, ...outcome } },
  ...rest,
});

export function entry(contract: ContractName, later: Partial<Record<Event['type'], number>>, outcome = {}): Entry {
  const times = { claimed: 50, attempt_started: 100, ...later };
  const events = Object.entries(times).map(([type, at]) => ({ type, at }) as Event);
  return { target, wish: 1, contract, outcome: { ...succeeded, ...outcome }, events };
}

/** Twelve samples of each steady process, whose memory at each is given in megabytes. */
export const sampled = (heap = (_: number) => 50, resident = (_: number) => 200) =>
  (['worker', 'worker-no-temporal', 'inline-alone'] as const).flatMap((role, pid) =>
    Array.from({ length: 12 }, (_, at): Sample => {
      return { pid, role, at, jobs: at, heap: heap(at) * 2 ** 20, resident: resident(at) * 2 ** 20 };
    }),
  );

/** A faultless run of one operation, but for these changes. */
export const recorded = (changes: Partial<Records>): Records => ({
  ...{ intents: [intent], objects: [object], writes: [sent()], answers: [said({})] },
  ...{ deadKeys: new Set(), refusals: new Set(), returned: new Set(), secondWishes: new Set() },
  troubled: new Set([operationId]),
  entries: [entry('keys', { attempt_succeeded: 200 })],
  ...{ forgotten: [], outages: [], kills: [], unfinished: [], samples: sampled(), endedAt: 100_000 },
  ...changes,
});

export const judged = (changes: Partial<Records>) => judge(recorded(changes));

export const kindsMissed = (changes: Partial<Records>) =>
  Object.entries(judged(changes).misses).flatMap(([kind, found]) => (found.length > 0 ? [kind] : []));

export const decided = (contract: ContractName, handedAt = 300) => [
  entry(contract, { attempt_uncertain: 200, operator_needed: handedAt, decision_recorded: 90_000 }),
];
export const thrown = (code: string, changed = false) => ({ target, askedAt: 1, answeredAt: 1, thrown: code, changed });
export const awaiting = { status: 'awaiting_approval', effect: 'none' } as const;
export const failed = { status: 'failed', effect: 'none' } as const;
export const unknown = { status: 'unknown', effect: 'possible' } as const;
export const processing = { status: 'processing', effect: 'possible' } as const;

/** A conversation whose first wish was granted, and in which a further operation was made for the given wish. */
export const inConversation = (habit: Intent['habit'], wish?: number): Partial<Records> => ({
  intents: [{ ...intent, way: 'turn', habit }],
  writes: [sent({ note: 'wording 0' })],
  objects: [{ ...object, note: 'wording 0' }, ...(wish ? [{ ...object, id: 'obj_2', operationId: 'op_2' }] : [])],
  entries: [
    entry('keys', {}),
    ...(wish ? [{ ...entry('keys', {}, { operationId: 'op_2', objectId: 'obj_2' }), wish }] : []),
  ],
});

/** One operation at the provider that answers later. */
export const late = (times: Partial<Made>, answers: Answer[], outcome = {}): Partial<Records> => ({
  ...{ intents: [{ ...intent, contract: 'later' }], writes: [], objects: [{ ...object, ...times }], answers },
  entries: [entry('later', {}, outcome)],
});

/** Its object failed at 400, and a retry made another. */
export function retriedAt(createdAt: number): Partial<Records> {
  const { objects, entries, ...rest } = late({ failedAt: 400 }, [], failed);
  return {
    ...rest,
    objects: [...objects!, { ...object, id: 'obj_2', operationId: 'op_2', createdAt, doneAt: 600 }],
    entries: [...entries!, entry('later', {}, { operationId: 'op_2', objectId: 'obj_2' })],
  };
}

export const undone = (code: string, outcome = {}): Partial<Records> => ({
  ...{ objects: [], answers: [] },
  entries: [entry('keys', {}, { ...failed, error: { code }, ...outcome })],
});

/** It failed after a person had decided to resend its first attempt. */
export function resent(attempts: number): Partial<Records> {
  const run = undone('attempts_exhausted', { attempts });
  const decision = { type: 'decision_recorded', at: 90_000, attempt: 1, decision: 'resend' } as Event;
  run.entries![0]!.events.push(decision);
  return { ...run, deadKeys: new Set([operationId]) };
}

/** Attempts of the limited action, so many milliseconds apart, on each of which the provider works for 100. */
export function limited(count: number, apart: number, { deadline = Infinity, busy = true } = {}): Partial<Records> {
  const times = Array.from({ length: count }, (_, index) => 100 + index * apart);
  const events = times.map((at) => ({ type: 'attempt_started', at, deadline }) as Event);
  return {
    intents: [{ ...intent, contract: 'limited' }],
    entries: [{ ...entry('limited', {}, { attempts: count }), events }],
    writes: times.map((time) => sent({}, { contract: 'limited', time, busyUntil: busy ? time + 100 : undefined })),
  };
}

export const approvedAt = (at: number): Partial<Records> => ({
  ...{ intents: [{ ...intent, habit: 'approve' }], writes: [sent({ note: NEEDS_APPROVAL })] },
  entries: [entry('keys', { approved: at })],
});

/** A call of a tool with no rules, which made these requests. */
export const ofTool = (way: Intent['way'], habit: Intent['habit'], ...bodies: object[]): Partial<Records> => ({
  intents: [{ ...intent, way, habit }],
  writes: bodies.map((body) => sent({ note: 'wording 0', ...body })),
});
export const twoObjects = { objects: [object, { ...object, id: 'obj_2' }] };

/** It was sent, the ledger forgot that, and it was then claimed again. */
export const restored: Partial<Records> = {
  forgotten: [entry('keys', { attempt_succeeded: 200 })],
  entries: [
    entry(
      'keys',
      { claimed: 900, restore_detected: 910, operator_needed: 910, decision_recorded: 920 },
      { attempts: 0 },
    ),
  ],
};

export const untroubled = { entries: decided('nothing'), troubled: new Set<string>() };
export const outage = (from: number) => [{ name: 'kill', from, until: from + 20 }];

export const told = (note: string, refused?: string) => [said({}, 300, { note, refused })];
