// What must hold of a verdict, given what the provider holds. Nothing here looks at the request log.
import type { Verdict } from '../../../src/domain/ending/judge';
import type { Truth } from './truth';
import type { ToolRules, Word } from './words';

export type Property =
  | 'no resend makes a second object'
  | 'no wanted request is stopped'
  | '"done" is true'
  | '"nothing happened" is true'
  | '"a part was done" is true'
  | 'what may have been done is not left free to run again'
  | 'nobody is paged without doubt'
  | 'no tool is run again unasked'
  | "doubt comes with the tool's words"
  | 'no step is needless';

const FREE = 'what may have been done is not left free to run again';

/** Whether a tool and its rules could end like this without lying. */
export function isHonest(truth: Truth, word: Word, { noEffect }: ToolRules): boolean {
  const claimsNothing = word.said === 'no_effect' || noEffect === true;
  if (claimsNothing && (truth.lastMade || (word.unseen && !word.said))) return false;
  if ((word.said === 'no_effect' && truth.made) || (word.interrupted && noEffect)) return false;
  // With a `noEffect`, an error that is neither thrown nor marked is the rule's to name.
  const isAllRefused = truth.hasWrites && !truth.mayBeMade;
  if (noEffect === false && word.isSoft && (word.complains || isAllRefused)) return false;
  if (!truth.lastHoldsRefusal) return true;
  // A stated limit: the tool's own NoEffectError is believed unless a write is seen to be unsure.
  if (word.said === 'no_effect' && truth.mayBeMade && truth.refusals > 1) return false;
  // Only the tool, or its rule, can read a refusal in a 200. In an API that we do not know, only the rule can.
  if (truth.lastHoldsRefusal === 'other API') return noEffect === true && word.isSoft === true;
  return noEffect === true || (word.complains === true && !word.interrupted);
}

export function brokenBy(verdict: Verdict, truth: Truth, word: Word, rules: ToolRules): Property | undefined {
  const complains = word.complains || rules.noEffect;
  const isAllRefused = truth.hasWrites && !truth.mayBeMade && !truth.isOpen && !truth.lastHoldsRefusal;
  // A request that is still on its way is the tool's own business, unless the model is told to try again.
  const mayBeMade = truth.mayBeMade || truth.isOpen;
  // Stated limits: a tool whose every write was refused has written nowhere else, unless it says so. And a complaint
  // straight after a 200 that can hold a refusal is about that refusal.
  const unseen = word.unseen === 'unclear' && isAllRefused ? undefined : word.unseen;
  const isSeenToWrite = mayBeMade && !(truth.restsOnWord && !truth.inDoubt && !truth.isOpen && !word.interrupted);

  switch (verdict.status) {
    case 'succeeded':
      return complains || truth.inDoubt || isAllRefused ? '"done" is true' : undefined;
    case 'failed':
      return mayBeMade || unseen ? '"nothing happened" is true' : undefined;
    case 'errored': {
      if (!complains && truth.made) return 'no step is needless';
      if (word.said || word.interrupted || rules.noEffect) return unseen ? FREE : 'no step is needless';
      if (unseen === 'cut off' || rules.noEffect === false) return FREE;
      if (verdict.why === 'unclear_error') {
        if (rules.isStrict || (isSeenToWrite && (complains || truth.mayBeMade))) return FREE;
        return unseen || mayBeMade ? undefined : 'no step is needless';
      }
      if (isSeenToWrite || unseen || (verdict.why === 'not_taken' && !truth.noneTaken)) return FREE;
      return verdict.why === 'plain_error' && truth.noneTaken ? 'no step is needless' : undefined;
    }
    case 'unknown': {
      // A complaint beside a refused write may be about that write, so a 200 is then taken at its face.
      if (truth.lastHoldsRefusal && truth.refusals > 1) return undefined;
      if (verdict.partDone && !truth.made) return '"a part was done" is true';
      if (truth.inDoubt || truth.isUnproven || (complains && mayBeMade) || unseen === 'cut off') return undefined;
      // Those who wrote rules would rather be asked than have us guess.
      const isUnclear = unseen === 'unclear' || (!truth.mayBeMade && truth.hasWrites && (unseen || truth.isOpen));
      const isUnnamed = rules.noEffect === false && word.complains && !word.said && !word.interrupted;
      const isGuess = rules.isStrict && isUnclear && (complains || !truth.isOpen || truth.refusals > 0);
      return isGuess || isUnnamed ? undefined : 'nobody is paged without doubt';
    }
  }
}
