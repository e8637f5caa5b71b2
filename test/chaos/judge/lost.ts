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

export function lost(run: Indexed) {
  // A claim younger than an answer was made again by a caller's repeat.
  const forgotten = run.answers
    .filter(({ outcome, answeredAt }) => {
      return outcome && (run.entryOf(outcome.operationId)?.events[0]!.at ?? Infinity) > answeredAt;
    })
    .map(({ outcome }) => `${outcome!.operationId}: accepted, then missing from the ledger`);
  return [
    ...new Set(forgotten),
    ...run.entries
      .filter(({ outcome }) => !isClosed(outcome))
      .map(({ target, outcome }) => `${target} ${outcome.operationId}: still ${outcome.status} at the end`),
    ...dropped(run),
    ...run.unfinished.map((name) => `${name}: never seen through`),
  ];
}
