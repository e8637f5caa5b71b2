import type { Status } from '../../domain/operation/outcome';

export type CheckName =
  | 'two workers'
  | 'dropped reply'
  | 'restart before saving'
  | 'changed arguments'
  | 'two identical actions'
  | 'past retention'
  | 'late result';

export const TRIAL_NAMES = [
  'both reach the fence',
  'the connection closes',
  'the request times out',
  'a gateway answers 504',
  'the answer is never recorded',
  'one key, other arguments',
  'two keys, the same arguments',
  "a resend late in the key's window",
  'recovery after the window',
  'the object fails later',
] as const;

/** A trial, as the report and the `trials` option name it. */
export type TrialName = (typeof TRIAL_NAMES)[number];

/** One run of one check. Some checks have several trials. */
export interface TrialResult {
  check: CheckName;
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

export function toReport(
  action: string,
  trials: TrialResult[],
  notRun: Pick<TrialResult, 'check' | 'trial'>[],
): CheckReport {
  const passed = trials.every((trial) => trial.passed);
  const lines = [
    `${action} ${verdict(passed, trials.length, notRun.length)}`,
    ...trials.flatMap(describe),
    ...notRun.map(({ check, trial }) => `  skip  ${check}: ${trial}`),
  ];
  return { action, passed, trials, skipped: notRun.map(({ trial }) => trial), text: lines.join('\n') };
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
