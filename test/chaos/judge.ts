import type { Outcome } from 'onceward';
import type { ProviderObject } from 'onceward/testing';
import type { Event, Stalled } from '../../src/domain/operation/events';
import { isClosed } from '../../src/domain/operation/outcome';
import { AMOUNT, CONTRACTS, DECLARED, RETRY, TIMEOUT } from './contracts';
import type { Answer, Entry, Records, Truth } from './records';

export const RECOVERY_BOUND = TIMEOUT + 30_000;

const first = ({ events }: Entry, ...types: Event['type'][]) => events.find(({ type }) => types.includes(type));
const closing = (entry: Entry) => first(entry, 'attempt_succeeded', 'lookup_found', 'closed');
const wasUncertain = (entry: Entry) => first(entry, 'attempt_uncertain', 'attempt_expired') !== undefined;
const settledAlone = (entry: Entry) => isClosed(entry.outcome) && !first(entry, 'decision_recorded');

export const objectsOf = ({ objects }: Truth, operationId: string) =>
  objects.filter((object) => object.operationId === operationId);

/**
 * What could have settled an operation that was handed to a person, if anything. A key was live if, at the hand-over,
 * one more back-off and attempt fitted in the part of its window that the rules use.
 */
export function missedMeans(entry: Entry, truth: Truth): string | undefined {
  const { operationId } = entry.outcome;
  const { keyRetention, lookup, provesAbsence } = DECLARED[entry.contract];
  const decidedAt = first(entry, 'decision_recorded')?.at ?? Infinity;
  const made = objectsOf(truth, operationId).some(({ createdAt }) => createdAt < decidedAt);
  if (provesAbsence || (lookup && made)) return 'a lookup';

  // A cancellation forbids the resend.
  if (truth.deadKeys.has(operationId) || first(entry, 'barred')) return undefined;
  const handedAt = first(entry, 'operator_needed')?.at ?? Infinity;
  const attempts = entry.events.filter((event) => event.type === 'attempt_started').filter(({ at }) => at <= handedAt);
  const keyBegan = attempts.find(({ key }) => key === attempts.at(-1)!.key)?.at ?? 0;
  const resendDeadline = handedAt + RETRY.maxDelay + TIMEOUT;
  return resendDeadline <= keyBegan + keyRetention * 0.9 ? 'a live key' : undefined;
}

function whyFalse({ changed, thrown, outcome, askedAt, answeredAt }: Answer, made: ProviderObject[]) {
  if (thrown === 'unavailable') return undefined;
  if (changed) return thrown === 'conflict' ? undefined : 'changed arguments were not refused';
  if (!outcome) return `a good call threw ${thrown}`;

  if (outcome.effect === 'happened') {
    const named = made.find(({ id }) => id === outcome.objectId);
    if (!named || named.createdAt > answeredAt) return `said that it happened, but ${outcome.objectId} was not made`;
    return named.amount === AMOUNT ? undefined : `${named.id} was made with other arguments`;
  }
  // Closed, "none" is for ever. Awaiting approval, it speaks of the past.
  const against = made.find(({ createdAt }) => isClosed(outcome) || createdAt < askedAt);
  return outcome.effect === 'none' && against ? `said ${outcome.status}, but ${against.id} was made` : undefined;
}

function falseAnswers(records: Records) {
  const { answers, entries, endedAt } = records;
  const targets = new Map(answers.map(({ outcome, target }) => [outcome?.operationId, target]));
  const last = (outcome: Outcome): Answer => {
    return { target: targets.get(outcome.operationId)!, outcome, askedAt: endedAt, answeredAt: endedAt };
  };
  return [...answers, ...entries.map(({ outcome }) => last(outcome))].flatMap((answer) => {
    const made = objectsOf(records, answer.outcome?.operationId ?? '').filter(({ target }) => target === answer.target);
    const why = whyFalse(answer, made);
    return why ? [`${answer.target} ${answer.outcome?.operationId ?? ''}: ${why}`] : [];
  });
}

function lost({ targets, answers, entries }: Records) {
  const claims = new Map(entries.map(({ outcome, events }) => [outcome.operationId, events[0]!.at]));
  // A claim younger than an answer was made again by a caller's repeat.
  const forgotten = answers
    .filter(({ outcome, answeredAt }) => outcome && (claims.get(outcome.operationId) ?? Infinity) > answeredAt)
    .map(({ outcome }) => `${outcome!.operationId}: accepted, then missing from the ledger`);
  const accepted = new Set(answers.filter(({ outcome }) => outcome).map(({ target }) => target));
  return [
    ...new Set(forgotten),
    ...entries
      .filter(({ outcome }) => !isClosed(outcome))
      .map(({ outcome }) => `${outcome.operationId}: still ${outcome.status} at the end`),
    ...targets.filter((target) => !accepted.has(target)).map((target) => `${target}: never accepted`),
  ];
}

/**
 * For each operation under way at a kill, whichever worker had it: the time until it closed, or until it was handed to a
 * person if it never closed without one. Nothing is subtracted for other outages.
 */
function recoveries({ kills, entries, endedAt }: Records, alone: boolean) {
  const times = kills
    .filter((kill) => kill.alone === alone)
    .flatMap(({ at }) =>
      entries.flatMap((entry) => {
        const [closedAt = endedAt, handedAt = endedAt] = [closing(entry)?.at, first(entry, 'operator_needed')?.at];
        const underWay = entry.events[0]!.at <= at && Math.min(closedAt, handedAt) > at;
        const restedAt = settledAlone(entry) ? closedAt : handedAt;
        // Time for which the provider had asked every operation to wait is not the kill's doing.
        const askedToWait = entry.events
          .filter((event) => event.type === 'stalled' && event.why === 'retry_after')
          .map((event) => Math.min((event as Stalled).until ?? 0, restedAt) - Math.max(event.at, at))
          .reduce((longest, waited) => Math.max(longest, waited), 0);
        return underWay ? [restedAt - at - askedToWait] : [];
      }),
    )
    .sort((a, b) => a - b);
  return { operations: times.length, median: times[times.length >> 1] ?? 0, longest: times.at(-1) ?? 0 };
}

/** Sets every answer that was ever given against the providers' own records. */
export function judge(records: Records) {
  const { targets, objects, writes, entries } = records;
  const misses = {
    duplicates: targets.flatMap((target) => {
      const made = objects.filter((object) => object.target === target);
      return made.slice(1).map(({ id, operationId }) => `${target} ${operationId}: ${id} repeats ${made[0]!.id}`);
    }),
    falseAnswers: falseAnswers(records),
    lost: lost(records),
    unfenced: [...new Set(writes.map(({ operationId }) => operationId))].flatMap((id) => {
      const sent = writes.filter(({ operationId }) => operationId === id).length;
      const attempts = entries.find(({ outcome }) => outcome.operationId === id)?.outcome.attempts ?? 0;
      return sent > attempts ? [`${id}: ${sent} requests for ${attempts} attempts`] : [];
    }),
    needlessPerson: entries.flatMap((entry) => {
      const means = first(entry, 'operator_needed') && !settledAlone(entry) && missedMeans(entry, records);
      return means ? [`${entry.outcome.operationId}: ${means} could have settled it`] : [];
    }),
  };
  const contracts = CONTRACTS.map((contract) => {
    const own = entries.filter((entry) => entry.contract === contract);
    const uncertain = own.filter(wasUncertain);
    const settled = uncertain.filter(settledAlone);
    // A late lookup or answer may settle an operation that had already asked for a person.
    const afterAsking = settled.filter((entry) => first(entry, 'operator_needed')).length;
    return { contract, operations: own.length, uncertain: uncertain.length, settled: settled.length, afterAsking };
  });
  return { misses, contracts, recovery: { alone: recoveries(records, true), storm: recoveries(records, false) } };
}

export type Verdict = ReturnType<typeof judge>;
