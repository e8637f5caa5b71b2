import type { Command } from '../../src/domain/operation/commands';
import { gatesOf, type Gates } from '../../src/domain/operation/gates';
import type { Decision, Event, Stall } from '../../src/domain/operation/events';
import { applyCommands } from '../../src/domain/operation/apply';
import { noticesFor } from '../../src/domain/operation/outcome';
import type { Policy } from '../../src/domain/action/policy';
import {
  advance,
  answer,
  cancel,
  DAY,
  decision,
  doubt,
  fence,
  given,
  HOUR,
  keyed,
  keyless,
  lookup,
  lost,
  MINUTE,
  policy,
  provable,
  recheck,
  rejected,
  restore,
  searchable,
  SECOND,
  SETTLED,
  succeeded,
  TIMEOUT,
  type Beat,
} from '../support/story';

describe('the fence', () => {
  test('records the number, key, deadline and token', () => {
    expect(given(keyed, 5).when(fence()).events).toMatchObject([
      { type: 'attempt_started', attempt: 1, key: 'op', deadline: 5 + TIMEOUT, token: 't1' },
    ]);
  });

  test('checks the rules again, whatever was planned', () => {
    expect(given(keyed, ...doubt, MINUTE).when(advance).step).toEqual({ kind: 'execute', attempt: 2 });
    expect(given(keyed, ...doubt, HOUR).when(fence('t2')).types).toEqual(['operator_needed']);
    expect(given(keyed, ...doubt).when(fence('t2')).types).toEqual([]);
    expect(given({ needsApproval: true }).when(fence()).types).toEqual([]);
  });

  test('stops an operation that is no longer authorized, or whose predecessor succeeded after all', () => {
    expect(given(keyed).when(fence('t1', {}, false))).toMatchObject({ status: 'failed', cause: 'not_authorized' });
    expect(given(keyed).when(fence('t1', { superseded: true }))).toMatchObject({ attempts: 0, cause: 'superseded' });
  });

  test('spends nothing while paused, and records the pause once', () => {
    const paused = fence('t1', { paused: true });
    expect(given(keyed).when(paused, MINUTE, paused)).toMatchObject({ types: ['stalled'], step: { kind: 'sleep' } });
    expect(given(keyed, paused).when(fence()).types).toEqual(['attempt_started']);
  });

  test("takes only the token's holder at its word, once", () => {
    expect(given(keyed, fence('another')).when(rejected()).types).toEqual([]);
    expect(given(keyed, fence(), succeeded()).when(succeeded()).types).toEqual([]);
  });
});

describe('in flight', () => {
  test('no other attempt starts, and whoever finds it sleeps until its deadline', () => {
    expect(given(keyed, fence()).when(fence('t2'))).toMatchObject({
      types: [],
      step: { kind: 'sleep', until: TIMEOUT },
    });
    expect(given(keyed, fence()).when(TIMEOUT, advance)).toMatchObject({
      types: ['attempt_expired'],
      status: 'unknown',
    });
  });

  test('only success closes it', () => {
    expect(given(keyed, fence()).when(cancel).status).toBe('pending');
    expect(given(keyed, fence()).when(decision('abandon')).refusal).toMatch('in flight');
    expect(given(keyed, fence(), cancel).when(succeeded())).toMatchObject({
      status: 'succeeded',
      needsOperator: false,
    });
    expect(given(keyed, fence(), cancel).when(rejected()).status).toBe('cancelled');
  });
});

describe('doubt', () => {
  test('a rejection without doubt is final unless retryable, and retries are bounded', () => {
    expect(given(keyless, fence()).when(rejected())).toMatchObject({ status: 'failed', cause: 'rejected' });
    const busy = [1, 2, 3].flatMap((n) => [MINUTE, fence(`t${n}`), rejected(n, { retryable: true })]);
    expect(given(keyless).when(...busy)).toMatchObject({ status: 'failed', cause: 'attempts_exhausted', attempts: 3 });
  });

  test('Retry-After lengthens the back-off', () => {
    const { step } = given(keyless, fence()).when(rejected(1, { retryable: true, retryAfter: HOUR }));
    expect(step).toEqual({ kind: 'sleep', until: HOUR });
  });

  test.each<[string, Beat[]]>([
    ['a later rejection', [MINUTE, fence('t2'), rejected(2)]],
    ['a revoked permission', [MINUTE, fence('t2', {}, false)]],
    ['a cancellation', [cancel]],
    ['used-up retries', [MINUTE, fence('t2'), rejected(2), MINUTE, fence('t3'), rejected(3)]],
    ['a month going by', [30 * DAY, advance]],
  ])('outlasts %s', (_, beats) => {
    expect(given(keyed, ...doubt).when(...beats).status).toBe('unknown');
  });

  test('a late rejection clears only its own attempt', () => {
    const expired = [fence(), TIMEOUT, advance];
    expect(given(keyless, ...expired).when(rejected())).toMatchObject({ status: 'failed', needsOperator: false });
    expect(given(keyed, ...expired, MINUTE, fence('t2'), lost(2)).when(rejected(1)).status).toBe('unknown');
  });

  test('a rejection after the SDK sent the write twice speaks for the last one alone', () => {
    const twice = answer(1, { kind: 'no_effect', retryable: false }, 2);
    expect(given(keyless, fence()).when(twice).status).toBe('unknown');
  });
});

describe('the next step with doubt', () => {
  const both = policy({ keyRetention: HOUR }, { hasLookup: true });

  test('is first a lookup, after every attempt, and a throw counts as tried', () => {
    expect(given(both).when(...doubt).step.kind).toBe('lookup');
    expect(given(both, ...doubt).when(lookup('found')).status).toBe('succeeded');
    expect(given(both, ...doubt, MINUTE).when(lookup('failed')).step.kind).toBe('execute');
    expect(given(both, ...doubt, MINUTE, lookup('absent')).when(fence('t2'), lost(2)).step.kind).toBe('lookup');
    expect(given(both, ...doubt).when(lookup('absent', { basis: 1 })).step.kind).toBe('lookup');
  });

  test('is then a resend under the same key, with its deadline in the first nine tenths of the window', () => {
    const last = 0.9 * HOUR - TIMEOUT;
    expect(given(keyed, ...doubt, last).when(fence('t2')).events).toMatchObject([{ attempt: 2, key: 'op' }]);
    expect(given(keyed, ...doubt, last + 1).when(fence('t2'))).toMatchObject({ attempts: 1, cause: 'key_expired' });
  });

  test('counts the window from the first attempt under the key', () => {
    const story = [fence(), rejected(1, { retryable: true }), 50 * MINUTE, fence('t2'), lost(2), 5 * MINUTE];
    expect(given(keyed, ...story).when(fence('t3'))).toMatchObject({ attempts: 2, cause: 'key_expired' });
  });

  test('is no resend without keys, or under a spent one', () => {
    expect(given(keyless).when(...doubt)).toMatchObject({
      cause: 'no_keys',
      needsOperator: true,
      step: { kind: 'wait' },
    });
    expect(given(keyed, fence()).when(lost(1, { keySpent: true })).cause).toBe('key_spent');
  });

  test("follows the stricter of the frozen contract and today's", () => {
    const today = (policy: Policy): Command => ({ type: 'adopt_policy', policy });
    expect(given(keyed, ...doubt, MINUTE).when(today(keyless), fence('t2')).attempts).toBe(1);
    expect(given(keyless, today(keyed), ...doubt, MINUTE).when(fence('t2')).attempts).toBe(1);
    expect(given(searchable, today(provable), ...doubt, DAY).when(lookup('absent')).status).toBe('unknown');
  });

  test('changes the key only without doubt, when it is spent or expired', () => {
    const next = (...story: Beat[]) => given(keyed, fence(), ...story).when(fence('t2')).events[0];
    expect(next(rejected(1, { retryable: true }), MINUTE)).toMatchObject({ key: 'op' });
    expect(next(rejected(1, { retryable: true, keySpent: true }), MINUTE)).toMatchObject({ key: 'op-2' });
    expect(next(rejected(1, { retryable: true }), HOUR)).toMatchObject({ key: 'op-2' });
  });

  test('waits out absenceProvenAfter, and trusts only a lookup begun after it', () => {
    const provenAt = TIMEOUT + 5 * MINUTE;
    const waiting = [...doubt, lookup('absent')];
    expect(given(provable).when(...waiting).step).toEqual({ kind: 'sleep', until: provenAt });
    expect(given(provable, ...waiting, provenAt).when(lookup('absent', { startedAt: provenAt - 1 })).status).toBe(
      'unknown',
    );
    expect(given(provable, ...waiting, provenAt).when(lookup('failed')).status).toBe('unknown');
    expect(given(provable, ...waiting, provenAt).when(lookup('absent'))).toMatchObject({
      status: 'pending',
      step: { kind: 'execute' },
    });
    const failing = Array.from({ length: 4 }, () => [HOUR, lookup('failed')]).flat();
    expect(given(provable, ...doubt).when(...failing).needsOperator).toBe(true);
  });

  test('is otherwise 20 seconds of lookups, then a person, with a bounded number of ever rarer lookups', () => {
    const operation = given(searchable, ...doubt);
    const [times, gaps] = [[] as number[], [] as number[]];
    let so = operation.when(lookup('absent'));
    while (so.step.kind === 'sleep' && !so.needsOperator) {
      times.push(so.step.until / SECOND);
      so = operation.when(so.step.until - so.now, lookup('absent'));
    }
    expect(times).toEqual([1, 3, 7, 15, 20]);
    while (so.step.kind === 'sleep') {
      gaps.push(so.step.until - so.now);
      so = operation.when(gaps.at(-1)!, lookup('absent'));
    }
    expect(so).toMatchObject({ needsOperator: true, step: { kind: 'wait' } });
    expect(gaps).toEqual([...gaps].sort((a, b) => a - b));
    expect(gaps[0]).toBeLessThanOrEqual(2 * SECOND);
    expect(gaps.at(-1)).toBeGreaterThan(DAY);
  });

  test('is no lookup before a rate limit has passed', () => {
    const finding = { kind: 'failed', retryAfter: MINUTE } as const;
    const limited: Command = { type: 'record_lookup', startedAt: 0, basis: 3, finding };
    expect(given(searchable, ...doubt).when(limited, MINUTE, advance).step.kind).toBe('sleep');
    expect(given(searchable, ...doubt).when(limited, 2 * MINUTE, advance).step.kind).toBe('lookup');
  });

  test('goes to a person when no worker can act on it for an hour', () => {
    const stall: Command = {
      type: 'stall',
      why: 'unknown_action',
      gates: { paused: false, prerequisites: 0, superseded: false },
    };
    expect(given(searchable, ...doubt, stall).when(HOUR - 1, stall).needsOperator).toBe(false);
    expect(given(searchable, ...doubt, stall).when(HOUR, stall).needsOperator).toBe(true);
  });

  test('after a recheck is one more resend, only while the key is live', () => {
    const exhausted = [1, 2, 3].flatMap((n) => [MINUTE, fence(`t${n}`), lost(n)]);
    expect(given(keyed, ...exhausted).when(recheck, fence('t4')).events[1]).toMatchObject({ attempt: 4, key: 'op' });
    expect(given(keyed, ...exhausted, HOUR).when(recheck, fence('t4')).attempts).toBe(3);
    expect(given(keyless, ...doubt).when(recheck, fence('t2')).attempts).toBe(1);
  });

  test('after a restore is only a lookup or a decision', () => {
    const strong = policy({ keyRetention: DAY, absenceProvenAfter: 0 }, { hasLookup: true });
    const restored = [restore, HOUR, lookup('absent'), recheck, MINUTE, lookup('absent')];
    expect(given(strong, ...restored).when(fence())).toMatchObject({
      attempts: 0,
      cause: 'restored',
      needsOperator: true,
    });
    expect(given(strong, ...restored).when(decision('resend', 0), lookup('absent'), fence()).attempts).toBe(1);
    expect(given(keyed, cancel).when(restore).status).toBe('unknown');
  });
});

describe('a known success', () => {
  test.each<[string, Beat[], string | undefined]>([
    ['unknown', [], undefined],
    ['abandoned', [decision('abandon')], undefined],
    ['failed by a decision', [decision('not_executed')], 'contradiction'],
    ['resent by a decision', [decision('resend'), fence('t2')], 'contradiction'],
    [
      'confirmed with another object',
      [{ type: 'confirm', source: 'hook', success: { objectId: 'b' } }],
      'second_object',
    ],
    ['confirmed with the same object', [{ type: 'confirm', source: 'hook', success: { objectId: 'a' } }], undefined],
  ])('that comes late overrides an operation that was %s', (_, story, flag) => {
    const then = given(keyless, fence(), SETTLED, advance, ...story).when(succeeded());
    expect([then.status, then.flag, then.needsOperator]).toEqual(['succeeded', flag, flag !== undefined]);
  });

  test('tells the application when it settles, and again when it is flagged', () => {
    const operation = given(keyless, fence(), SETTLED, advance);
    const [unknown, failed, flagged] = [advance, decision('not_executed'), succeeded()].map((c) => operation.when(c));
    expect(noticesFor(unknown, unknown!)).toEqual([]);
    expect(noticesFor(unknown, failed!)).toEqual(['settled']);
    expect(noticesFor(failed, flagged!)).toEqual(['settled', 'needs_person']);
  });
});

describe('decisions', () => {
  test.each<[Decision, string]>([
    ['executed', 'succeeded'],
    ['not_executed', 'failed'],
    ['resend', 'pending'],
    ['abandon', 'abandoned'],
  ])('%s makes it %s', (choice, status) => {
    expect(given(keyless, ...doubt, SETTLED).when(decision(choice)).status).toBe(status);
  });

  test('the first for an attempt wins, a duplicate changes nothing, and a stale one is refused', () => {
    const decided = [...doubt, SETTLED, decision('resend')];
    expect(given(keyless, ...decided).when(decision('executed', 1, 'bob')).refusal).toMatch('already decided');
    const again = given(keyless, ...decided, fence('t2'), lost(2), SETTLED);
    expect(again.when(decision('resend'))).toMatchObject({ types: [], step: { kind: 'wait' } });
    expect(again.when(decision('not_executed', 1, 'bob')).refusal).toMatch('latest is 2');
    expect(given(keyless).when(decision('executed', 0)).refusal).toMatch('no doubt');
  });

  test.each<Decision>(['not_executed', 'resend'])('%s waits for settleTime and one more lookup', (choice) => {
    const waiting = [...doubt, lookup('absent')];
    expect(given(searchable, ...waiting, SETTLED - 1).when(decision(choice)).refusal).toMatch('may still land');
    const decided = [...waiting, SETTLED, decision(choice)];
    expect(given(searchable, ...decided).when(fence('t2'))).toMatchObject({
      status: 'unknown',
      step: { kind: 'lookup' },
    });
    expect(given(searchable, ...decided).when(lookup('absent', { basis: 3 })).status).toBe('unknown');
    expect(given(searchable, ...decided).when(lookup('found'))).toMatchObject({ status: 'succeeded', attempts: 1 });
    expect(given(searchable, ...decided).when(lookup('absent')).types).toContain('decision_applied');
  });

  test('resend is one more attempt, and not for a cancelled operation', () => {
    const resent = given(keyless, ...doubt, SETTLED, decision('resend'), fence('t2'));
    expect(resent.when(rejected(2, { retryable: true })).status).toBe('failed');
    expect(given(keyless, ...doubt, cancel, SETTLED).when(decision('resend')).refusal).toMatch('Nothing more');
  });
});

describe('nothing goes out stale', () => {
  const approve: Command = { type: 'approve', by: 'ada' };

  test('an operation not sent within startWithin fails as expired', () => {
    expect(given(keyed).when(DAY - 1, fence()).attempts).toBe(1);
    expect(given(keyed).when(DAY, fence())).toMatchObject({ attempts: 0, status: 'failed', cause: 'expired' });
  });

  test('the time runs from the approval, which itself expires', () => {
    expect(given({ needsApproval: true }, 6 * DAY).when(approve, fence()).attempts).toBe(1);
    expect(given({ needsApproval: true }, 7 * DAY).when(approve)).toMatchObject({
      cause: 'expired',
      refusal: expect.any(String),
    });
  });

  test('or from the success of the last prerequisite', () => {
    const waiting = () => given({ after: ['first'] }, 3 * DAY);
    expect(waiting().when(fence('t1', { prerequisites: 'open' })).cause).toBe('prerequisites');
    expect(waiting().when(fence('t1', { prerequisites: 3 * DAY })).attempts).toBe(1);
    expect(waiting().when(fence('t1', { prerequisites: DAY })).cause).toBe('expired');
  });
});

const stall = (why: Stall, gates: Partial<Gates> = {}, noWorkerHasAction = false): Command => ({
  type: 'stall',
  why,
  gates: { paused: false, prerequisites: 0, superseded: false, ...gates },
  noWorkerHasAction,
});

describe('a stall', () => {
  test('hides no gate', () => {
    const waiting = () => given({ after: ['first'] });
    expect(waiting().when(stall('prepare_failed', { prerequisites: 'failed' })).cause).toBe('prerequisite_failed');
    expect(waiting().when(stall('unknown_action'), DAY, stall('unknown_action')).cause).toBe('expired');
    expect(given(keyed).when(stall('prepare_failed', { superseded: true })).cause).toBe('superseded');
    expect(given(keyed).when(stall('prepare_failed', { paused: true })).cause).toBe('paused');
  });

  test('whose reasons take turns backs off, adds few events, and still brings doubt to a person', () => {
    const operation = given(searchable, ...doubt);
    let so = operation.when(stall('unknown_action'));
    let events = 0;
    for (let tries = 0; !so.needsOperator && tries < 100; tries++) {
      const pause = so.step.kind === 'sleep' ? so.step.until - so.now : NaN;
      so = operation.when(pause, stall(tries % 2 ? 'unknown_action' : 'schema_mismatch'));
      events += so.events.length;
    }
    expect(so.needsOperator).toBe(true);
    expect(events).toBeLessThan(12);
  });

  test("of a decision's lookup goes back to a person only if no worker has the action", () => {
    const decided = [...doubt, lookup('absent'), SETTLED, decision('not_executed')];
    expect(given(searchable, ...decided).when(stall('unknown_action'), decision('abandon')).refusal).toMatch(
      'already decided',
    );
    const stranded = () => given(searchable, ...decided, stall('unknown_action', {}, true));
    expect(stranded().when(decision('resend'))).toMatchObject({
      needsOperator: true,
      refusal: expect.stringContaining('abandon'),
    });
    expect(stranded().when(decision('abandon')).status).toBe('abandoned');
    expect(stranded().when(lookup('absent'))).toMatchObject({ status: 'failed', needsOperator: false });
  });
});

describe('an execute that outlives its deadline', () => {
  const running = [fence(), TIMEOUT, { type: 'extend_attempt', token: 't1', lease: DAY } as const];

  test('comes to a person if it never ends', () => {
    const lookups = Array.from({ length: 4 }, () => [HOUR, lookup('absent')]).flat();
    expect(given(provable, ...running).when(...lookups)).toMatchObject({ status: 'unknown', needsOperator: true });
  });

  test('is waited for from when it ended, or from when its worker fell silent', () => {
    const ended = [...running, HOUR, lost()];
    expect(given(provable, ...ended, 5 * MINUTE - 1).when(lookup('absent')).status).toBe('unknown');
    expect(given(provable, ...ended, 5 * MINUTE).when(lookup('absent')).status).toBe('pending');
    expect(given(provable, ...running, DAY + 5 * MINUTE).when(lookup('absent')).status).not.toBe('unknown');
  });
});

test('a decision that was accepted before settleTime was raised waits out the new one', () => {
  const raised: Command = { type: 'adopt_policy', policy: policy({ settleTime: HOUR }, { hasLookup: true }) };
  const decided = [...doubt, lookup('absent'), SETTLED, decision('resend')];
  expect(given(searchable, ...decided).when(raised).step).toEqual({ kind: 'sleep', until: TIMEOUT + HOUR });
});

describe('what a history reveals', () => {
  const history = [
    { type: 'claimed', policy: keyed, needsApproval: false, after: [], seq: 1, at: HOUR },
    {
      type: 'attempt_started',
      attempt: 1,
      key: 'op',
      deadline: HOUR + TIMEOUT,
      token: 't1',
      worker: 'w',
      seq: 2,
      at: HOUR,
    },
  ] satisfies Event[];
  const revealed = (now: number, seen?: { seq: number; at: number }) =>
    applyCommands({ operationId: 'op', history, now }, [], seen && { ...seen, claimedAt: 0 }).events.map(
      ({ type }) => type,
    );

  test('a restore, if it lacks the event that the workflow saw', () => {
    expect(revealed(HOUR, { seq: 2, at: HOUR })).toEqual([]);
    expect(revealed(HOUR, { seq: 3, at: HOUR })).toEqual(['restore_detected']);
    expect(revealed(HOUR, { seq: 2, at: 5 })).toEqual(['restore_detected']);
  });

  test('a step of the clock, but not a nudge', () => {
    expect([revealed(HOUR - 500), revealed(HOUR - 2 * SECOND)]).toEqual([[], ['clock_stepped']]);
  });

  test('after a step, an attempt with no doubt behind it takes a new key', () => {
    const refused = [fence(), rejected(1, { retryable: true }), { type: 'detect_clock_step' } as const, MINUTE];
    expect(given(keyed, ...refused).when(fence('t2')).events).toMatchObject([{ key: 'op-2' }]);
  });
});

test('prerequisites are met only when all have succeeded, and have failed once any has closed otherwise or is lost', () => {
  const done = (closedAt: number) => ({ status: 'succeeded', closedAt }) as const;
  const open = { status: 'unknown', closedAt: null } as const;
  const cases = [[done(1), done(2)], [done(1), open], [open, { status: 'abandoned', closedAt: 1 } as const], [null]];
  const judged = cases.map((prerequisites) =>
    gatesOf({ pausedActions: [], earlierGenerations: [], prerequisites }, []),
  );
  expect(judged.map(({ prerequisites }) => prerequisites)).toEqual([2, 'open', 'failed', 'failed']);
});
