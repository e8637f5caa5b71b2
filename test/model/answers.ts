// What an attempt's answer must lead to.
import type { AttemptAnswer } from '../../src/domain/operation/commands';
import type { Model } from './model';
import type { Property, Word, World } from './world';

export function wordIn(answer: AttemptAnswer): Word | undefined {
  if (answer.kind === 'success') return answer.processing ? 'processing' : 'succeeded';
  return answer.kind === 'object_failed' ? 'failed' : undefined;
}

export function mishandled(
  model: Model,
  { entry: before }: World,
  { entry: after }: World,
  objectId: string,
): Property | false | undefined {
  // Where the provider answers later, the word that was heard says what the status must be.
  if (model.scenario.answersLater) return false;
  if (after.outcome.effect !== 'happened') return 'a success is never dropped';
  const known = before.state.objects.flatMap(({ id }) => id ?? []);
  if (after.outcome.needsOperator) return false;
  if (known.length > 0 && !known.includes(objectId)) return 'a surprise is flagged';
  const corrected = model.scenario.restore ? 'a false answer after a restore is flagged' : 'a surprise is flagged';
  return model.violated(before.outcome.effect === 'none' && corrected);
}

/** A refusal that was replayed has spoken for every request that had been given up on. */
export function leftInDoubt({ entry, requests }: World, answer: AttemptAnswer): Property | false {
  const speaksForAll =
    answer.kind === 'no_effect' && answer.replayed && new Set(requests.map(({ key }) => key)).size === 1;
  return speaksForAll === true && entry.outcome.status === 'unknown' && 'nobody is paged for nothing';
}

/** A tool's ordinary error pages nobody, and settles no doubt that there was. */
export function misjudgedError(
  { entry: before }: World,
  { entry: after }: World,
  answer: AttemptAnswer,
): Property | false {
  if (answer.kind !== 'errored' || after.outcome.status !== 'errored') return false;
  if (before.outcome.status === 'unknown') return 'doubt is never forgotten';
  return after.outcome.needsOperator && 'nobody is paged for nothing';
}
