import type { Explanation } from '../../client/inspect';
import { hyphenated } from '../../commands/verb';
import type { OperationVerb } from '../../domain/operation/allowed';
import { DECISIONS, type Decision } from '../../domain/operation/events';
import type { Outcome } from '../../domain/operation/outcome';
import { table } from './terminal';

const MEANINGS: Record<Decision, string> = {
  executed: 'You found it at the provider. If you are wrong, the action is lost.',
  not_executed: 'It did not happen: close it as failed. If you are wrong, a retry makes a duplicate.',
  resend: 'It did not happen: send it once more. If you are wrong, that may make a duplicate.',
  abandon: 'Close it without finding out. Nothing more is sent.',
};

/** Each command that the operation allows now, to be filled in. */
export function nextMoves({ operationId, attempts }: Outcome, explanation: Explanation): string[] {
  const { allowed, refusedDecisions, flagNumber } = explanation;
  const options: Partial<Record<OperationVerb, string>> = {
    reconcile: ` --attempt ${attempts} --decision DECISION --reason TEXT`,
    reportObject: ' --object-id ID --reason TEXT',
    clearFlag: ` --flag-number ${flagNumber} --reason TEXT`,
    reportFailure: ' --reason TEXT',
  };
  const decisions = DECISIONS.map((decision) => {
    const refusal = refusedDecisions[decision];
    return [`    ${decision}`, refusal ? `Not now. ${refusal}` : MEANINGS[decision]];
  });
  const moves = allowed.flatMap((verb) => [
    `  onceward ${hyphenated(verb)} ${operationId}${options[verb] ?? ''}`,
    ...(verb === 'reconcile' ? table(decisions) : []),
  ]);
  return ['', 'It allows:', ...moves];
}

export function refusedMoves({ refused }: Explanation): string[] {
  const rows = Object.entries(refused).map(([verb, why]) => [`  ${hyphenated(verb)}`, why]);
  return ['', 'These would record nothing:', ...table(rows)];
}
