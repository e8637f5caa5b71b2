import fc from 'fast-check';
import { fakeAction } from '../../src/testing/fake-action';
import { limitSchema, type Limit } from '../../src/domain/action/limit';
import { gatesOf } from '../../src/domain/operation/gates';
import { summarize, toOutcome } from '../../src/domain/operation/outcome';
import { hasRoom, nextPermit, travelTime, type Permit, type Usage } from '../../src/domain/operation/permits';
import { sharedDelay } from '../../src/domain/operation/timing';
import { isDelayed } from '../../src/domain/operation/waiting';
import { advance, cancel, DAY, doubt, fence, given, HOUR, keyed, MINUTE, policy, SECOND } from '../support/story';

describe('the definition', () => {
  test.each([
    ['10/s', 10, SECOND],
    [' 600 / min ', 600, MINUTE],
    ['100/15m', 100, 15 * MINUTE],
    ['5 per second', 5, SECOND],
    ['5 Requests Per 10 Seconds', 5, 10 * SECOND],
    ['10 req/sec', 10, SECOND],
    ['80 a minute', 80, MINUTE],
    ['500 an hour', 500, HOUR],
    ['3 every 500ms', 3, 500],
    ['10,000/day', 10_000, DAY],
    ['60 rpm', 60, MINUTE],
    ['0.5/s', 1, 2 * SECOND],
    ['2.5/s', 1, 400],
  ])('reads the rate %j', (rate, count, period) => {
    expect(limitSchema.parse({ rate })).toEqual({ rate: { count, period }, per: 'tenant' });
  });

  test.each<[unknown, string]>([
    ...['fast', '10', '/s', '10/', '10/0s', '-1/s', '1,5/s', '10/month', '10/15', '10/s, 100/m', '', 10].map(
      (rate): [unknown, string] => [{ rate }, "limit.rate: expected a rate such as '10/s'"],
    ),
    [{ rate: '0/s' }, 'limit.rate: must be more than zero'],
    [{ concurrency: 0 }, 'limit.concurrency: must be more than zero'],
    [{ concurrency: 1.5 }, 'limit.concurrency: expected a whole number'],
    [{ concurrency: 1, per: 'user' }, 'limit.per'],
    [{ concurrency: 1, rates: '1/s' }, 'rates'],
    [{}, 'limit: needs a concurrency or a rate'],
    [0, 'limit: expected { concurrency: 5 }'],
    ['10/s', "limit: expected { concurrency: 5 } or { rate: '10/s' }"],
  ])('refuses %j, naming the field', (limit, message) => {
    expect(() => fakeAction({ url: '', contract: 'none', limit: limit as never })).toThrow(message);
  });
});

const twoASecond: Limit = { rate: { count: 2, period: SECOND }, per: 'tenant' };
const free: Usage = { limit: twoASecond, last: 0, permits: [], waiting: 0 };
const spent: Usage = { ...free, last: 2, permits: [{ number: 1, arrivesBy: 0, busyUntil: null }] };
const busy: Usage = {
  ...free,
  limit: { concurrency: 1, per: 'tenant' },
  permits: [{ number: 1, arrivesBy: 0, busyUntil: Infinity }],
};
const under = (usage: Usage) => fence('t2', { usage });
const waitingOf = ({ state }: Pick<ReturnType<ReturnType<typeof given>['when']>, 'state'>) =>
  toOutcome('op', summarize(state)).waiting;

describe('a limit', () => {
  test('spends no attempt, makes no doubt, and adds one event however long it lasts', () => {
    const waited = given(keyed).when(under(busy), HOUR, under(busy), HOUR, under(busy));
    expect(waited).toMatchObject({ types: ['stalled'], status: 'pending', attempts: 0, needsOperator: false });
    expect(waitingOf(waited)).toEqual({ why: 'limit', message: expect.stringContaining('limit') });
  });

  test('lets the attempt go once a period has passed since the one a count before it', () => {
    expect(given(keyed, 999).when(under(spent)).types).toEqual(['stalled']);
    expect(given(keyed, 1000).when(under(spent)).types).toEqual(['attempt_started']);
  });

  test('says about when its turn comes, counting those before it', () => {
    expect(waitingOf(given(keyed).when(under(spent)))?.until).toBe(SECOND);
    expect(waitingOf(given(keyed).when(under({ ...spent, waiting: 20 })))?.until).toBe(11 * SECOND);
  });

  test('puts a newcomer behind those who wait, but not one that is in doubt', () => {
    const queue = under({ ...free, waiting: 1 });
    expect(given(keyed).when(queue, queue).types).toEqual(['stalled', 'attempt_started']);
    expect(given(keyed, ...doubt, MINUTE).when(queue).types).toEqual(['attempt_started']);
  });

  test('lets the workflow sleep for minutes, but not past startWithin', () => {
    expect(given(keyed).when(under(busy)).step).toEqual({ kind: 'sleep', until: 5 * MINUTE });
    const hasty = policy({}, { startWithin: MINUTE });
    expect(given(hasty).when(under(busy)).step).toEqual({ kind: 'sleep', until: MINUTE });
    expect(given(hasty, under(busy)).when(MINUTE, advance)).toMatchObject({ status: 'failed', cause: 'expired' });
  });

  test('does not queue what would be refused, and does not stand in the way of a cancellation', () => {
    expect(given(keyed).when(fence('t1', { usage: busy }, false)).cause).toBe('not_authorized');
    expect(given(keyed, under(busy)).when(cancel).status).toBe('cancelled');
  });

  test('pages nobody for doubt that waits, until its key has run out', () => {
    const waiting = () => given(policy({ keyRetention: DAY }), ...doubt, MINUTE, under(busy));
    expect(waiting().when(2 * HOUR, under(busy))).toMatchObject({ status: 'unknown', needsOperator: false });
    expect(waiting().when(DAY, under(free))).toMatchObject({ attempts: 1, cause: 'key_expired' });
  });

  test('is waited out by a turn only while its turn may be near', () => {
    const delayed = (usage: Usage, waited: number) =>
      isDelayed(summarize(given(keyed).when(under(usage)).state), waited, waited);
    expect([delayed(spent, 0), delayed(busy, 0)]).toEqual([false, false]);
    expect([delayed({ ...spent, waiting: 20 }, 0), delayed(spent, 3000), delayed(busy, 3000)]).toEqual([
      true,
      true,
      true,
    ]);
  });
});

describe("another operation's Retry-After", () => {
  const delayed = (delayedUntil: number) => fence('t1', { delayedUntil });

  test('holds the attempt until then, and says so', () => {
    const held = given(keyed).when(delayed(MINUTE));
    expect(waitingOf(held)).toMatchObject({ why: 'retry_after', until: MINUTE });
    const { until } = held.step as { until: number };
    expect(until).toBeGreaterThan(MINUTE);
    expect(until).toBeLessThanOrEqual(1.25 * MINUTE);
    expect(given(keyed, delayed(MINUTE), MINUTE).when(delayed(MINUTE)).types).toEqual(['attempt_started']);
  });

  test('is recorded again only if it has grown', () => {
    const held = given(keyed).when(delayed(MINUTE), SECOND, delayed(MINUTE), delayed(HOUR));
    expect(held.events).toMatchObject([{ until: MINUTE }, { until: HOUR }]);
  });

  test('holds a resend too, unless that would cost it its key', () => {
    const resend = (delayedUntil: number) => given(keyed, ...doubt, MINUTE).when(fence('t2', { delayedUntil }));
    expect(resend(10 * MINUTE)).toMatchObject({ status: 'unknown', cause: 'retry_after', needsOperator: false });
    expect(resend(HOUR).types).toEqual(['attempt_started']);
  });

  test('says that the operation will expire, if it ends too late', () => {
    const held = given(policy({}, { startWithin: MINUTE })).when(delayed(HOUR));
    expect(waitingOf(held)).toMatchObject({ why: 'expiring', until: MINUTE });
    expect(held.step).toEqual({ kind: 'sleep', until: MINUTE });
  });

  test("holds under any of the action's names and no other, for an hour at most", () => {
    const delays = [
      { action: 'old', until: 5 },
      { action: 'other', until: 9 },
    ];
    const around = { pausedActions: [], earlierGenerations: [], prerequisites: [], delays };
    expect(gatesOf(around, ['old', 'new']).delayedUntil).toBe(5);
    expect(sharedDelay(DAY)).toBe(HOUR);
  });
});

describe('many attempts under one limit', () => {
  const TIMEOUT = 8000;
  const limits = fc.record({
    concurrency: fc.integer({ min: 1, max: 4 }),
    rate: fc.record({ count: fc.integer({ min: 1, max: 4 }), period: fc.constantFrom(100, 1000, 10_000) }),
    per: fc.constant('tenant' as const),
  });
  // After `gap`, a fence that may have read the usage some fences ago. Its sender may die before it tells the ledger anything.
  const attempts = fc.record({
    gap: fc.oneof(fc.nat(50), fc.nat(6000)),
    staleBy: fc.nat(2),
    beforeSend: fc.oneof(fc.nat(10), fc.nat(5000)),
    travelShare: fc.nat(100),
    lasts: fc.oneof(fc.nat(10), fc.nat(2500)),
    dies: fc.boolean(),
  });

  test('never show the provider more than the limit, whoever is slow, stale or dead, and its room comes back', () => {
    let [sent, turnedBack] = [0, 0];
    const property = fc.property(limits, fc.array(attempts, { minLength: 30, maxLength: 60 }), (limit, all) => {
      const requests: { arrives: number; ends: number; permitAt(now: number): Permit }[] = [];
      const usageAt = (now: number): Usage => {
        const permits = requests.map(({ permitAt }) => permitAt(now));
        return { limit, last: permits.length, permits, waiting: 0 };
      };
      const reads: Usage[] = [];
      let now = 0;
      for (const { gap, staleBy, beforeSend, travelShare, lasts, dies } of all) {
        now += gap;
        reads.unshift(usageAt(now));
        const usage = reads[staleBy] ?? reads[0]!;
        const taken = nextPermit(usage, { at: now, deadline: now + TIMEOUT });
        if (!hasRoom(usage, now) || taken.number <= requests.length) {
          turnedBack++;
          continue;
        }
        const leaves = now + beforeSend;
        const arrives = leaves + (travelTime(limit) * travelShare) / 100;
        const ends = arrives + lasts;
        const permitAt = (at: number): Permit => {
          if (dies || at < leaves) return taken;
          const arrivesBy = leaves + travelTime(limit);
          return at < ends
            ? { ...taken, arrivesBy }
            : { ...taken, arrivesBy: Math.min(arrivesBy, ends), busyUntil: null };
        };
        requests.push({ arrives, ends, permitAt });
        sent++;
      }

      for (const { arrives: at } of requests) {
        const inPeriod = requests.filter(({ arrives }) => arrives <= at && arrives > at - limit.rate.period + 1e-6);
        expect(inPeriod.length).toBeLessThanOrEqual(limit.rate.count);
        const inFlight = requests.filter(({ arrives, ends }) => arrives <= at && at < ends);
        expect(inFlight.length).toBeLessThanOrEqual(limit.concurrency);
      }
      const later = now + TIMEOUT + 2 * SECOND + limit.rate.period;
      expect(hasRoom(usageAt(later), later)).toBe(true);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
    expect(Math.min(sent, turnedBack)).toBeGreaterThan(1000);
  });
});
