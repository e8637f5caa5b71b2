import type { Status } from '../../domain/operation/outcome';

/** Each trial, in the order in which they run, and the check that it belongs to. */
export const CHECKS = {
  'both reach the fence': 'two workers',
  'the connection closes': 'dropped reply',
  'the request times out': 'dropped reply',
  'a gateway answers 504': 'dropped reply',
  'the answer is never recorded': 'restart before saving',
  'one key, other arguments': 'changed arguments',
  'two keys, the same arguments': 'two identical actions',
  "a resend late in the key's window": 'past retention',
  'recovery after the window': 'past retention',
  'the object fails later': 'late result',
} as const;

/** A trial, as the report and the `trials` option name it. */
export type TrialName = keyof typeof CHECKS;
export const TRIAL_NAMES = Object.keys(CHECKS) as TrialName[];

/** One run of one check. Some checks have several trials. */
export interface TrialResult {
  check: (typeof CHECKS)[TrialName];
  trial: TrialName;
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
  /** Whether every trial that ran passed. It is a full pass only if `skipped` is empty. */
  passed: boolean;
  trials: TrialResult[];
  /** Trials that apply to the action and did not run: the `trials` option left them out, or no object could be made. */
  skipped: TrialName[];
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

export function toReport(action: string, trials: TrialResult[], skipped: TrialName[]): CheckReport {
  const passed = trials.every((trial) => trial.passed);
  const lines = [
    `${action} ${verdict(passed, trials.length, skipped.length)}`,
    ...trials.flatMap(describe),
    ...skipped.map((trial) => `  skip  ${CHECKS[trial]}: ${trial}`),
  ];
  return { action, passed, trials, skipped, text: lines.join('\n') };
}

function verdict(passed: boolean, ran: number, skipped: number): string {
  if (!passed) return 'failed its checks';
  if (skipped > 0) return `was only partly checked: ${ran} of ${ran + skipped} trials ran, with no failure`;
  return 'passed its checks';
}

function describe({ check, trial, passed, objects, expected, status, problems, notes }: TrialResult): string[] {
  return [
    `  ${passed ? 'ok  ' : 'FAIL'}  ${`${check}: ${trial}`.padEnd(53)} objects ${objects} of ${expected}  ${status ?? ''}`,
    ...[...problems, ...notes.map((note) => `Note: ${note}`)].map((line) => `          ${line}`),
  ];
}
