// How a command ended, from the fields in which child_process, execa and Python's subprocess say so.
import { field, textField } from './peek';

const EXIT_CODE_FIELDS = ['exitCode', 'exit_code', 'returnCode', 'return_code', 'returncode'];
const STOPPED_FIELDS = ['timedOut', 'timed_out', 'isCanceled', 'isMaxBuffer', 'killed'];

/** 124 is from `timeout`. A shell gives 128 plus the number of SIGINT, SIGABRT, SIGKILL, SIGSEGV or SIGTERM. */
export const KILLED_CODES = [124, 130, 134, 137, 139, 143];

/** It is missing if the value is not about a command, or does not say how it ended. */
export function exitOf(value: unknown): 'clean' | 'failed' | 'killed' | undefined {
  const hasOutput = field(value, 'stdout') !== undefined || field(value, 'cmd') !== undefined;
  // `exec` calls it `code`, and `execSync` calls it `status`.
  const names = hasOutput ? [...EXIT_CODE_FIELDS, 'code', 'status'] : EXIT_CODE_FIELDS;
  const codes = names.map((name) => field(value, name));
  if (!hasOutput && codes.every((code) => code === undefined)) return undefined;

  if (textField(value, 'signal').startsWith('SIG')) return 'killed';
  if (STOPPED_FIELDS.some((name) => field(value, name) === true)) return 'killed';
  const code = codes.find((each, at): each is number => typeof each === 'number' && !isHttpStatus(names[at], each));
  if (code === undefined) return undefined;
  if (code === 0) return 'clean';
  // Python gives a signal as a negative code.
  return code < 0 || KILLED_CODES.includes(code) ? 'killed' : 'failed';
}

/** What a failed command's runner says in its own words, such as that it gave up waiting. */
export function saidBesideOutput(value: unknown): unknown[] {
  const has = (name: string): boolean => field(value, name) !== undefined;
  // Some tools call stderr `error`, and some make it their message.
  const errorIsOutput = !has('stderr') && (has('stdout') || has('output'));
  const outputs = ['stderr', 'stdout'].map((name) => textField(value, name).slice(0, 100).trim()).filter(Boolean);
  return [field(value, 'message'), errorIsOutput ? undefined : field(value, 'error')].filter(
    (said) => typeof said !== 'string' || !outputs.some((output) => said.slice(0, 200).trimStart().startsWith(output)),
  );
}

/** A sandbox's HTTP status may stand beside the command's output. */
function isHttpStatus(name: string | undefined, code: number): boolean {
  return (name === 'status' || name === 'code') && ((code >= 200 && code <= 204) || code > 255);
}
