import type { Status } from '../../domain/operation/outcome';

export type CheckName =
  | 'two workers'
  | 'dropped reply'
  | 'restart before saving'
  | 'changed arguments'
  | 'two identical actions'
  | 'past retention';

/** One run of one check. Some checks have several trials. */
export interface TrialResult {
  check: CheckName;
  trial: string;
  passed: boolean;
  /** New objects, by `countObjects`. */
  objects: number;
  expected: number;
  /** Calls of `execute`. */
  attempts: number;
  /** How the operation ended. `unknown` is safe: it would wait for an operator. */
  status?: Status;
  problems: string[];
  /** What is not wrong, but limits what the trial shows. */
  notes: string[];
}

export interface CheckReport {
  action: string;
  passed: boolean;
  trials: TrialResult[];
  /** The same, to read. */
  text: string;
}

/** Thrown by `checkAction` when a check fails or cannot be made. Its message is the report. */
export class CheckFailedError extends Error {
  override readonly name = 'CheckFailedError';

  constructor(readonly report: CheckReport) {
    super(report.text);
  }
}

export function toReport(action: string, trials: TrialResult[]): CheckReport {
  const passed = trials.every((trial) => trial.passed);
  const lines = trials.flatMap(({ check, trial, passed, objects, expected, status, problems, notes }) => [
    `  ${passed ? 'ok  ' : 'FAIL'}  ${`${check}: ${trial}`.padEnd(53)} objects ${objects} of ${expected}  ${status ?? ''}`,
    ...[...problems, ...notes.map((note) => `Note: ${note}`)].map((line) => `          ${line}`),
  ]);
  return {
    action,
    passed,
    trials,
    text: [`${action} ${passed ? 'passed' : 'failed'} its checks`, ...lines].join('\n'),
  };
}
