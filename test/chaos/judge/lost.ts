import { isClosed } from '../../../src/domain/operation/outcome';
import { wishesOf, type Intent } from '../intents';
import { eventsOf, groupBy, type Entry } from '../records';
import type { Indexed } from '.';

/** A user asks until the wish is granted. A backend takes no for an answer, if the no came from outside Onceward. */
function isExcused({ way, habit }: Intent, entry: Entry, run: Indexed) {
  const { operationId, status, error, attempts } = entry.outcome;
  if (way !== 'key' || habit === 'retry') return false;
  if (status === 'cancelled') return habit === 'cancel';
  if (error?.code === 'rejected') return run.refusals.has(operationId);
  const decided = eventsOf(entry, 'decision_recorded').at(-1);
  if (error?.code === 'not_executed') return decided?.decision === 'not_executed';
  // A person's resend is one more attempt, and the provider may turn that away too.
  if (error?.code === 'attempts_exhausted') return decided?.decision === 'resend' && attempts > decided.attempt;
  return run.madeBy(operationId).some(({ failedAt }) => failedAt !== undefined);
}

function dropped(run: Indexed) {
  const ofWish = groupBy(run.entries, ({ target, wish }) => `${target}/${wish}`);
  const isGranted = ({ outcome }: Entry) => run.madeBy(outcome.operationId).some(({ failedAt }) => !failedAt);
  return run.intents.flatMap((intent) =>
    Array.from({ length: wishesOf(intent) }, (_, index) => index + 1).flatMap((wish) => {
      const entries = ofWish.get(`${intent.target}/${wish}`) ?? [];
      // One that is still open is reported as that.
      const isServed = (entry: Entry) => isGranted(entry) || !isClosed(entry.outcome) || isExcused(intent, entry, run);
      return entries.some(isServed) ? [] : [`${intent.target}, wish ${wish}: never granted`];
    }),
  );
}

/** A user who insists may get the write in the end, but one who believes the refusal does not. */
function refusedForNothing(run: Indexed) {
  return run.answers.flatMap(({ target, refused, mustRun, outcome }) => {
    const holder = run.entryOf(outcome?.operationId)?.target ?? target;
    const isNeedless = refused && (mustRun || holder !== target);
    return isNeedless ? [`${target}: refused because of ${outcome?.operationId}, which was not in its way`] : [];
  });
}

/**
 * A wanted write is lost if it has no object at the end, unless it was cancelled or the provider or the operator ended it.
 * Also counted: a refusal with nothing in the way, an accepted operation that the ledger lacks, and one that never closes.
 */
export function lost(run: Indexed) {
  // A claim younger than an answer was made again by a caller's repeat. Only a restore excuses that.
  const forgotten = run.answers
    .filter(({ outcome, answeredAt }) => {
      const entry = run.entryOf(outcome?.operationId);
      const claim = entry && (run.beforeRestore(outcome?.operationId) ?? entry).events[0]!;
      return outcome && (claim?.at ?? Infinity) > answeredAt;
    })
    .map(({ outcome }) => `${outcome!.operationId}: accepted, then missing from the ledger`);
  return [
    ...new Set(forgotten),
    ...run.entries
      .filter(({ outcome }) => !isClosed(outcome))
      .map(({ target, outcome }) => `${target} ${outcome.operationId}: still ${outcome.status} at the end`),
    ...dropped(run),
    ...refusedForNothing(run),
    ...run.unfinished.map((name) => `${name}: never seen through`),
  ];
}
