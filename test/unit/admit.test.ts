import { admit } from '../../src/domain/admission/admit';
import { madeBySameCaller } from '../../src/domain/admission/recognize';
import { chooseQueue } from '../../src/domain/admission/retry';
import type { Call, Known, RequestFacts, Retry, TurnCall } from '../../src/domain/admission/situation';
import { isClosed, type Status } from '../../src/domain/operation/outcome';

const HOUR = 3_600_000;
const NOW = 100 * HOUR;

/** An operation that an earlier request of this conversation made an hour ago, with the arguments `a`. */
function operation(id: string, status: Status, more: Partial<Known> = {}): Known {
  return {
    ...{ id, intent: id, generation: 0, namedBy: 'turn', follows: null, erased: false },
    ...{ argumentsHash: 'a', payloadHash: 'a', targetHash: 'target', conversation: 'here', request: 'earlier' },
    summary: { status, attempts: 1, needsOperator: false },
    createdAt: NOW - HOUR,
    closedAt: isClosed({ status }) ? NOW - HOUR : null,
    ...more,
  };
}

const words = (hash: string) => ({ argumentsHash: hash, payloadHash: hash });
const own = { request: 'this' };
const elsewhere = { conversation: 'there' };
const byBackend = { namedBy: 'caller', conversation: null, request: null } as const;
const told = (conversation: string, at = NOW - 1000) => ({
  reports: [{ conversation, status: 'succeeded' as const, at }],
});

const run = (more: Partial<Call>): Call => ({ ...words('a'), targets: ['target'], ...more });

function inTurn(more: Partial<Call> = {}, turn: Partial<TurnCall> = {}): Call {
  const defaults = { ask: false, queuedBehindFailure: false, sharedTarget: false, perRequest: 1, cooldown: 0 };
  return run({ ...more, turn: { conversation: 'here', request: 'this', seen: new Map(), ...defaults, ...turn } });
}

/** The answer in words, such as `held by x` or `new beside x`. */
function given(operations: Known[], request: Partial<RequestFacts> = {}) {
  return {
    when(call: Call | Retry) {
      const answer = admit({ operations, request: { now: NOW, firstSeenAt: NOW - 10, holds: [], ...request } }, call);
      if (answer.kind === 'new') return answer.follows ? `new beside ${answer.follows.id}` : 'new';
      if (answer.kind === 'refused') return answer.code;
      if (answer.kind === 'skipped') return 'skipped';
      if (answer.kind === 'offer') return `offer about ${answer.operation.id}`;
      const named = [answer.operation, ...(answer.others ?? [])].map(({ id }) => id).join(' and ');
      return `${answer.kind} ${{ repeat: 'of', conflict: 'with', held: 'by' }[answer.kind]} ${named}`;
    },
  };
}

describe('a key', () => {
  const stored = operation('key', 'succeeded', byBackend);

  test('is new once, then a repeat by its arguments or its payload, and otherwise a conflict', () => {
    expect(given([]).when(run({ callerKey: ['key'] }))).toBe('new');
    expect(given([stored]).when(run({ callerKey: ['key'], payloadHash: undefined }))).toBe('repeat of key');
    expect(given([stored]).when(run({ callerKey: ['key'], argumentsHash: 'b' }))).toBe('repeat of key');
    expect(given([stored]).when(run({ callerKey: ['key'], ...words('b') }))).toBe('conflict with key');
    expect(given([stored]).when(run({ callerKey: ['another'] }))).toBe('new');
  });

  test('names the latest retry, unless an earlier generation succeeded after all', () => {
    const retried = (first: Status) => [
      operation('key', first),
      operation('retry', 'pending', { intent: 'key', generation: 1 }),
    ];
    expect(given(retried('failed')).when(run({ callerKey: ['key'] }))).toBe('repeat of retry');
    expect(given(retried('succeeded')).when(run({ callerKey: ['key'] }))).toBe('repeat of key');
  });

  test('is found under any name that the action has had', () => {
    expect(given([stored]).when(run({ callerKey: ['under the oldest name', 'key'] }))).toBe('repeat of key');
  });

  test("of the action's own allows no other for a new operation", () => {
    expect(given([]).when(run({ callerKey: ['job'], actionKey: ['return'] }))).toBe('invalid_input');
    expect(given([]).when(run({ callerKey: ['return'], actionKey: ['return'] }))).toBe('new');
    expect(given([stored]).when(run({ callerKey: ['key'], actionKey: ['return'] }))).toBe('repeat of key');
  });

  test("of the action's own finds the same payload under an older name, unless that failed or the caller vouches", () => {
    expect(given([stored]).when(run({ actionKey: ['return'] }))).toBe('repeat of key');
    expect(given([{ ...stored, namedBy: 'action' }]).when(run({ actionKey: ['return'] }))).toBe('repeat of key');
    expect(given([operation('key', 'failed', byBackend)]).when(run({ actionKey: ['return'] }))).toBe('new');
    expect(given([stored]).when(run({ callerKey: ['return'], actionKey: ['return'] }))).toBe('new');
  });

  test('in a turn is not held by another key, but is by what a turn did without one', () => {
    const call = inTurn({ actionKey: ['second'], ...words('b') });
    expect(given([operation('first', 'unknown', { namedBy: 'action' })]).when(call)).toBe('new');
    expect(given([operation('first', 'unknown')]).when(call)).toBe('held by first');
  });
});

describe('within one request', () => {
  test('identical arguments are a repeat, whatever the schema, the target and the key now make of them', () => {
    const first = given([operation('x', 'succeeded', own)]);
    expect(first.when(inTurn({ payloadHash: undefined, targets: [] }))).toBe('repeat of x');
    expect(first.when(inTurn({ payloadHash: 'b', targets: ['respelt'], actionKey: ['key'] }))).toBe('repeat of x');
  });

  test.each<[Status, string]>([
    ['failed', 'new'],
    ['pending', 'conflict with x'],
    ['succeeded', 'conflict with x'],
    ['cancelled', 'conflict with x'],
    ['abandoned', 'conflict with x'],
  ])('other words after a call that is %s: %s', (status, answer) => {
    expect(given([operation('x', status, own)]).when(inTurn(words('b')))).toBe(answer);
  });

  test('a further write needs room under perRequest, and a run that saw how every earlier one ended', () => {
    const two = given([operation('x', 'succeeded', own), operation('y', 'succeeded', { ...own, ...words('b') })]);
    const third = (perRequest: number, ...seen: [string, Status][]) =>
      inTurn(words('c'), { perRequest, seen: new Map(seen) });
    expect(two.when(third(3, ['x', 'succeeded'], ['y', 'succeeded']))).toBe('new');
    expect(two.when(third(2, ['x', 'succeeded'], ['y', 'succeeded']))).toBe('conflict with y');
    expect(two.when(third(3, ['y', 'succeeded']))).toBe('conflict with x');
    expect(two.when(third(3, ['x', 'failed'], ['y', 'succeeded']))).toBe('conflict with x');
  });

  test('a new write behind a failure is skipped, and a repeat is still answered', () => {
    const first = given([operation('x', 'failed', own)]);
    expect(first.when(inTurn(words('b'), { queuedBehindFailure: true }))).toBe('skipped');
    expect(first.when(inTurn({}, { queuedBehindFailure: true }))).toBe('repeat of x');
  });
});

describe('in a later request', () => {
  const call = inTurn(words('b'));
  const shared = inTurn(words('b'), { sharedTarget: true });

  test('an open operation holds its target, from anywhere unless the target is shared', () => {
    for (const origin of [elsewhere, byBackend]) {
      expect(given([operation('x', 'unknown', origin)]).when(call)).toBe('held by x');
      expect(given([operation('x', 'unknown', origin)]).when(shared)).toBe('new');
    }
    expect(given([operation('x', 'unknown')]).when(shared)).toBe('held by x');
    expect(given([operation('x', 'unknown', { targetHash: 'another' })]).when(call)).toBe('new');
  });

  test("so does a turn's unreported success, for 24 hours", () => {
    const ago = (hours: number) => given([operation('x', 'succeeded', { ...elsewhere, closedAt: NOW - hours * HOUR })]);
    expect([ago(23.9).when(call), ago(24.1).when(call), ago(1).when(shared)]).toEqual(['held by x', 'new', 'new']);
    expect(given([operation('x', 'succeeded', byBackend)]).when(call)).toBe('new');
  });

  test('until this conversation, or its own, was told before the request arrived', () => {
    const after = (report: Partial<Known>) =>
      given([operation('x', 'succeeded', { ...elsewhere, ...report })]).when(call);
    expect([after(told('here')), after(told('there'))]).toEqual(['new', 'new']);
    expect([after(told('a third')), after(told('here', NOW - 5))]).toEqual(['held by x', 'held by x']);
  });

  test('a refusal names every unreported success, the latest first', () => {
    const two = [operation('x', 'succeeded'), operation('y', 'succeeded', { closedAt: NOW - 100 })];
    expect(given(two).when(call)).toBe('held by y and x');
  });

  test('a request that was held stays held', () => {
    const holds = [{ targetHash: 'target', intent: 'x' }];
    expect(given([operation('x', 'succeeded', byBackend)], { holds }).when(call)).toBe('held by x');
  });

  test('a cooldown holds the same payload in the same conversation, though it was reported', () => {
    const reported = given([operation('x', 'succeeded', told('here'))]);
    expect(reported.when(inTurn({}, { cooldown: 2 * HOUR }))).toBe('held by x');
    expect(reported.when(inTurn({}, { cooldown: HOUR / 2 }))).toBe('new');
    expect(reported.when(inTurn(words('b'), { cooldown: 2 * HOUR }))).toBe('new');
    expect(reported.when(inTurn({}, { cooldown: 2 * HOUR, conversation: 'there' }))).toBe('new');
  });

  test('a person may be asked about a closed operation, once for each target, and never about an open one', () => {
    const asking = inTurn(words('b'), { ask: true, sharedTarget: true });
    const waiting = operation('y', 'awaiting_approval', { ...elsewhere, follows: 'z' });
    expect(given([operation('x', 'succeeded')]).when(asking)).toBe('new beside x');
    expect(given([operation('x', 'succeeded'), waiting]).when(asking)).toBe('held by y and x');
    expect(given([operation('x', 'unknown')]).when(asking)).toBe('held by x');
  });
});

describe('a wrapped tool with no target', () => {
  const wrapped = (status: Status, more: Partial<Known> = {}) =>
    operation('x', status, {
      summary: { status, attempts: 1, needsOperator: false, callerOnly: true },
      ...{ about: ['1042:order'], actorHash: 'ada', ...more },
    });
  const shown = (status: Status) => ({ shown: new Map([['x', status]]) });
  const about = (order: number, turn: Partial<TurnCall> = {}, more: Partial<Call> = {}) =>
    inTurn(
      { ...words('b'), about: [`${order}:order`], actorHash: 'ada', ...more },
      { untargeted: true, sharedTarget: true, perRequest: 100, ...turn },
    );

  test('is held as a whole until the model has been shown the doubt, and then only for what it may be about', () => {
    const doubt = given([wrapped('unknown')]);
    expect(doubt.when(about(2000))).toBe('held by x');
    expect(doubt.when(about(2000, shown('unknown')))).toBe('new');
    expect(doubt.when(about(1042, shown('unknown')))).toBe('held by x');
  });

  test('a finished turn of this conversation shows it too', () => {
    const toldIn = (conversation: string) =>
      given([wrapped('unknown', { reports: [{ conversation, status: 'unknown', at: NOW - 1000 }] })]).when(about(2000));
    expect([toldIn('here'), toldIn('there')]).toEqual(['new', 'held by x']);
  });

  test('an operation that 0.2 stored holds the whole tool in its conversation, and nothing in another', () => {
    const old = { about: null, actorHash: null };
    expect(given([wrapped('unknown', old)]).when(about(2000, shown('unknown')))).toBe('held by x');
    expect(given([wrapped('unknown', { ...old, ...elsewhere })]).when(about(1042))).toBe('new');
  });

  test('in another conversation a doubt holds only the same actor, about the same thing', () => {
    const doubt = given([wrapped('unknown', elsewhere)]);
    const others = [about(2000), about(1042, {}, { actorHash: 'bob' }), about(1042, {}, { actorHash: undefined })];
    expect(doubt.when(about(1042))).toBe('held by x');
    expect(others.map(doubt.when)).toEqual(['new', 'new', 'new']);
  });

  test('an error that nobody was told of holds it until the model has been shown that error', () => {
    const error = given([wrapped('errored')]);
    const calls = [about(1042), about(1042, shown('pending')), about(1042, shown('errored'))];
    expect(calls.map(error.when)).toEqual(['held by x', 'held by x', 'new']);
  });
});

describe('a retry', () => {
  const failed = operation('x', 'failed');
  const retry = { retryOf: 'x' };
  const other = (status: Status, closedAt?: number) =>
    operation('y', status, { ...words('b'), ...(closedAt && { closedAt }) });

  test('is of a failure with its request intact, and is made once', () => {
    expect(given([failed]).when(retry)).toBe('new');
    expect(given([failed, operation('y', 'pending', { intent: 'x', generation: 1 })]).when(retry)).toBe('repeat of y');
    expect(given([operation('x', 'unknown')]).when(retry)).toBe('conflict');
    expect(given([{ ...failed, erased: true }]).when(retry)).toBe('conflict');
  });

  test.each<[string, Known, string]>([
    ['is open', other('unknown'), 'new beside y'],
    ['has succeeded since', other('succeeded', NOW), 'new beside y'],
    ['has been abandoned since', other('abandoned', NOW), 'new beside y'],
    ['has failed since', other('failed', NOW), 'new'],
    ['succeeded before', other('succeeded', NOW - 2 * HOUR), 'new'],
  ])('beside another operation that %s', (_, rival, answer) => {
    expect(given([failed, rival]).when(retry)).toBe(answer);
  });

  test('of a retry looks back to the first claim', () => {
    const second = operation('x2', 'failed', { intent: 'x', generation: 1, createdAt: NOW });
    expect(given([failed, second, other('succeeded', NOW - 100)]).when({ retryOf: 'x2' })).toBe('new beside y');
  });

  test('by an agent is only of its own operations, and of none that a person closed', () => {
    const closed = { ...failed, summary: { ...failed.summary, cause: 'not_executed' as const } };
    expect(given([failed]).when({ ...retry, agent: { id: 1 }, owner: { id: 1 } })).toBe('new');
    expect(given([failed]).when({ ...retry, agent: 'bot', owner: undefined })).toBe('not_authorized');
    expect(given([closed]).when({ ...retry, agent: 'bot', owner: 'bot' })).toBe('not_authorized');
    expect(given([closed]).when(retry)).toBe('new');
  });

  test("goes to the caller's queue unless the action's workers are known to be elsewhere", () => {
    const served = [[], ['old', 'ours'], ['new', 'old'], ['new']];
    expect(served.map((queues) => chooseQueue('ours', 'old', queues))).toEqual(['ours', 'ours', 'old', 'new']);
  });
});

test("a refusal names the same actor's operation, and an erased one only to its own request", () => {
  const named = (stored: Known & { actor?: string }, actor: string) => madeBySameCaller([stored], inTurn(), actor)?.id;
  const made = { ...operation('x', 'succeeded'), actor: 'ada' };
  expect([named(made, 'ada'), named(made, 'bob'), named({ ...made, ...words('b') }, 'ada')]).toEqual([
    'x',
    undefined,
    undefined,
  ]);
  const erased = operation('x', 'succeeded', { erased: true });
  expect([named({ ...erased, ...own }, 'ada'), named(erased, 'ada')]).toEqual(['x', undefined]);
});

describe('an operation that is processing', () => {
  const processing = (more: Partial<Known> = {}, processingSince = NOW - HOUR) =>
    operation('x', 'processing', {
      summary: { status: 'processing', attempts: 1, needsOperator: false, processingSince },
      ...more,
    });
  const toldSo = { reports: [{ conversation: 'here', status: 'processing' as const, at: NOW - 1000 }] };

  test('holds its target as a success does: until it is reported, or for 24 hours', () => {
    expect(given([processing()]).when(inTurn())).toBe('held by x');
    expect(given([processing()]).when(inTurn({}, { ask: true }))).toBe('new beside x');
    expect(given([processing(toldSo)]).when(inTurn())).toBe('new');
    expect(given([processing(toldSo)]).when(inTurn({}, { cooldown: 2 * HOUR }))).toBe('held by x');
    expect(given([processing({}, NOW - 25 * HOUR)]).when(inTurn())).toBe('new');
    expect(given([operation('x', 'succeeded', toldSo)]).when(inTurn())).toBe('new');
  });

  test('lets a run that has seen it make a further write, up to perRequest', () => {
    const further = (seen: [string, Status][]) => inTurn(words('b'), { perRequest: 2, seen: new Map(seen) });
    expect(given([processing(own)]).when(further([]))).toBe('conflict with x');
    expect(given([processing(own)]).when(further([['x', 'processing']]))).toBe('new');
    expect(given([operation('x', 'succeeded', own)]).when(further([['x', 'processing']]))).toBe('new');
  });

  test('has a retry on its target wait for approval, and cannot itself be retried', () => {
    const operations = [operation('failed', 'failed'), processing(toldSo)];
    expect(given(operations).when({ retryOf: 'failed' })).toBe('new beside x');
    expect(given(operations).when({ retryOf: 'x' })).toBe('conflict');
  });
});
