import type { Explanation } from '../../queries/inspect';
import { hyphenated } from '../../commands/command';
import type { OperationCommand } from '../../domain/operation/allowed';
import { DECISIONS, type Decision } from '../../domain/operation/events';
import type { Outcome } from '../../domain/operation/outcome';
import { table } from './terminal';

const MEANINGS: Record<Decision, string> = {
  executed: 'You found it at the provider. If you are wrong, the action is lost.',
  not_executed: 'It did not happen: close it as failed. If you are wrong, a retry makes a duplicate.',
  resend: 'It did not happen: send it once more. If you are wrong, that may make a duplicate.',
  abandon: 'Close it without finding out. Nothing more is sent.',
};

/** Nearly every operation allows these commands, so listing them always would bury what a person should do next. */
const OBJECT_REPORTS: OperationCommand[] = ['reportObject', 'confirm', 'reportFailure'];

/** Each command that the operation allows now, to be filled in. */
export function allowedCommands({ operationId, status, attempts, flag }: Outcome, explanation: Explanation): string[] {
  const { refusedDecisions, flagNumber, basis } = explanation;
  const allowed = explanation.allowed.filter((name) => status === 'processing' || !OBJECT_REPORTS.includes(name));
  if (allowed.length === 0) return [];

  const options: Partial<Record<OperationCommand, string>> = {
    reconcile: ` --attempt ${attempts} --decision DECISION --reason TEXT`,
    reportObject: ' --object-id ID --reason TEXT',
    clearFlag: ` --flag-number ${flagNumber} --reason TEXT`,
    reportFailure: ' --reason TEXT',
  };
  const decisions = DECISIONS.map((decision) => {
    const refusal = refusedDecisions[decision];
    return [`    ${decision}`, refusal ? `Not now. ${refusal}` : MEANINGS[decision]];
  });
  const lines = allowed.flatMap((name) => [
    `  onceward ${hyphenated(name)} ${operationId}${options[name] ?? ''} --based-on ${basis}`,
    ...(name === 'reconcile' ? table(decisions) : []),
  ]);
  return ['', flag ? 'Put things right at the provider first. Then you can:' : 'You can:', ...lines];
}

export function refusedCommands({ refused }: Explanation): string[] {
  const rows = Object.entries(refused).map(([name, why]) => [`  ${hyphenated(name)}`, why]);
  return ['', 'These would record nothing:', ...table(rows)];
}
