import { isClosed } from '../../../src/domain/operation/outcome';
import type { Answer, Made } from '../records';
import type { Indexed } from '.';

function whyNotHappened({ target, outcome, refused, note, askedAt, answeredAt }: Answer, made: Made[], run: Indexed) {
  const { status, objectId } = outcome!;
  const intent = run.intentOf(target);
  // Another conversation is not told the object's ID, and a wrapped tool gives none.
  const isUnnamed =
    objectId === undefined && (refused !== undefined || !['key', 'turn'].includes(intent?.way ?? 'key'));
  const named = made.find(({ id }) => isUnnamed || id === objectId);
  if (!named || named.createdAt > answeredAt) return `said ${status}, but ${objectId} was not made`;
  if (!refused && note !== undefined && named.note !== note) return `said ${status}, but ${named.id} has other words`;
  if (status === 'processing') return undefined;

  const answersLater = intent?.contract === 'later';
  if (answersLater && (named.doneAt ?? Infinity) > answeredAt) return `said ${status}, but ${named.id} was not done`;
  const knownToFail = named.failedAt !== undefined && askedAt >= (named.reportedAt ?? run.endedAt);
  return knownToFail ? `said ${status}, but ${named.id} had failed` : undefined;
}

function whyFalse(answer: Answer, run: Indexed) {
  const { target, changed, thrown, outcome, askedAt, answeredAt } = answer;
  if (thrown === 'unavailable') return undefined;
  if (changed) return thrown === 'conflict' ? undefined : 'changed arguments were not refused';
  if (!outcome) return `a good call threw ${thrown}`;

  const made = run.madeBy(outcome.operationId).filter((object) => object.target === target);
  if (outcome.effect === 'happened' || outcome.status === 'processing') return whyNotHappened(answer, made, run);
  // Closed, "none" is for ever. Awaiting approval, it speaks of the past.
  const against = made
    .filter(({ failedAt = Infinity }) => failedAt > answeredAt)
    .find(({ createdAt }) => isClosed(outcome) || createdAt < askedAt);
  return outcome.effect === 'none' && against ? `said ${outcome.status}, but ${against.id} was made` : undefined;
}

/**
 * A false answer says that something happened when it had not, or that nothing did when something had. A good call that
 * throws gives one too. Every answer to any caller or model is judged, and so is what the ledger says at the end.
 */
export function falseAnswers(run: Indexed) {
  const { answers, entries, endedAt } = run;
  const last = entries.map(({ target, outcome }): Answer => ({
    target,
    outcome,
    askedAt: endedAt,
    answeredAt: endedAt,
  }));
  return [...answers, ...last].flatMap((answer) => {
    const why = whyFalse(answer, run);
    return why ? [`${answer.target} ${answer.outcome?.operationId ?? ''}: ${why}`] : [];
  });
}
