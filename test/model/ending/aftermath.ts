// What comes of a verdict: what the ledger records, and what the model is given.
import type { Evidence, Verdict } from '../../../src/domain/ending/judge';
import type { ErroredAttempt, NoEffectError } from '../../../src/domain/errors';
import type { Rules } from '../rules';
import type { Property } from './properties';
import type { Word } from './words';

/** The verdict as the ledger learns it, from the error that the attempt ends with. */
export function asRecorded(rules: Rules, evidence: Evidence): { verdict: Verdict; isTriedAgain?: boolean } {
  const verdict = rules.judge(evidence);
  if (verdict.status === 'succeeded') return { verdict };
  const error = rules.errorFor(verdict, evidence, '');
  if (error.name === 'ErroredAttempt') return { verdict: { status: 'errored', why: (error as ErroredAttempt).why } };
  if (error.name !== 'NoEffectError') return { verdict: { ...verdict, status: 'unknown' } };
  return { verdict: { status: 'failed' }, isTriedAgain: (error as NoEffectError).retryable };
}

export function brokenByRetry(verdict: Verdict, isTriedAgain: boolean | undefined, word: Word): Property | undefined {
  const isAskedFor = word.said === 'no_effect' || word.interrupted === true;
  if (verdict.status !== 'failed' || isTriedAgain === isAskedFor) return undefined;
  return isAskedFor ? 'no step is needless' : 'no tool is run again unasked';
}

const operationId = 'op';
const EARLIER_DOUBT = { operationId, status: 'unknown', effect: 'possible' } as const;
const UNANSWERED = { status: 'unknown', effect: 'possible' } as const;
const FAILED = { operationId, status: 'failed', effect: 'none' } as const;
const ERRORED = { operationId, status: 'errored', effect: 'possible' } as const;

/** The turn's answer need not be the verdict: an earlier attempt may be in doubt, or a lookup may have found nothing. */
export function brokenByAnswer(rules: Rules, verdict: Verdict, { ending }: Word): Property | undefined {
  const { status } = verdict;
  const hasThrown = 'error' in ending;
  if (rules.wasNotRun(undefined, EARLIER_DOUBT)) return '"nothing happened" is true';

  for (const answer of [EARLIER_DOUBT, UNANSWERED, status === 'errored' ? ERRORED : FAILED]) {
    if (rules.wasNotRun(verdict, answer)) return '"nothing happened" is true';
    const getsOwn = rules.ownEndingSaysAll(verdict, hasThrown, answer);
    const isWarned = rules.needsWarning(verdict, answer);
    if (status !== 'succeeded' && answer.status === 'unknown') {
      // A model that reads only the tool's error tries again.
      if (getsOwn) return 'what may have been done is not left free to run again';
      if (!isWarned && status !== 'failed') return "doubt comes with the tool's words";
    } else if (status === 'unknown' && !hasThrown) {
      if (getsOwn) return '"done" is true';
    } else if (!getsOwn || isWarned) return 'no step is needless';
  }
  return undefined;
}
