// How a wrapped tool's call ended, judged by evidence: what the tool said, and what it was seen to send.
import type { ToolError } from '../operation/events';
import type { Outcome, Status } from '../operation/outcome';
import { claimsSuccess, complaintIn, isMarkedAsError } from './complaint';
import type { Complaint, Ending, SeenWrite } from './evidence';

export interface Evidence {
  ending: Ending;
  input: unknown;
  writes: readonly SeenWrite[];
  /** The tool itself threw `NoEffectError` or `UncertainError`. */
  said?: 'no_effect' | 'uncertain';
  /** What it threw is the framework's way to pause. The tool is run again later, from its start. */
  interrupted?: boolean;
  /** What its `noEffect` rule says of this ending. It is missing if there is no such rule. */
  noEffect?: boolean;
  /** Its rules show that its author would rather be asked than have us guess. */
  isStrict: boolean;
}

export type Verdict =
  { status: 'succeeded' | 'failed' } | { status: 'errored'; why: ToolError } | { status: 'unknown'; partDone?: true };

/** The first of these rules that applies decides. */
export function judge(evidence: Evidence): Verdict {
  const { writes, said, interrupted, noEffect } = evidence;
  const complaint = interrupted ? undefined : complaintOf(evidence);
  const has = (fate: SeenWrite['fate']): boolean => writes.some((write) => write.fate === fate);

  const wentWrong = complaint !== undefined || interrupted || noEffect;
  if (has('unsure') || (has('in_flight') && wentWrong)) return { status: 'unknown' };
  if (said) return { status: said === 'no_effect' ? 'failed' : 'unknown' };

  if (complaint && has('accepted')) return { status: 'unknown', partDone: true };
  // A tool that pauses has not complained of a refusal, so a 200 held none.
  if (interrupted && (has('accepted') || has('answered'))) return { status: 'unknown', partDone: true };
  // `noEffect` may know of a refusal inside the last write's 200. It says nothing of the writes before that.
  if (noEffect && writes.slice(0, -1).some(({ fate }) => fate === 'accepted'))
    return { status: 'unknown', partDone: true };

  if (interrupted || noEffect) return { status: 'failed' };
  // With a `noEffect` rule nothing is guessed.
  if (noEffect === false) return { status: complaint ? 'unknown' : 'succeeded' };
  if (complaint === 'cut_off') return { status: 'unknown' };

  const refusal = refusalOf(writes);
  // The tool may have ignored the refusal. Or it saved a row that we cannot see, and only its webhook was refused.
  const isContradicted = refusal && !complaint && claimsSuccess(evidence.ending.result, evidence.input);
  const why = isContradicted ? 'unclear_error' : (refusal ?? (complaint && (`${complaint}_error` as const)));
  if (why === 'unclear_error' && evidence.isStrict) return { status: 'unknown' };
  return why ? { status: 'errored', why } : { status: 'succeeded' };
}

/**
 * What a tool has said of itself by its error. The `NoEffectError` of an inner tool, which it only lets through, says
 * nothing of what it has done. Errors are known by name, because it may have been built on another copy of this package.
 */
export function saidBy(error: unknown, isFromInnerTool: boolean): Evidence['said'] {
  const { name } = Object(error) as Error;
  if (name === 'UncertainError') return 'uncertain';
  return name === 'NoEffectError' && !isFromInnerTool ? 'no_effect' : undefined;
}

function complaintOf({ ending, input, noEffect }: Evidence): Complaint['kind'] | undefined {
  if (noEffect === undefined) return complaintIn(ending, input)?.kind;
  return 'error' in ending || isMarkedAsError(ending.result) ? 'unclear' : undefined;
}

/** The kind of error, if the tool made writes and every one that was answered was refused. */
function refusalOf(writes: readonly SeenWrite[]): ToolError | undefined {
  const ended = writes.filter(({ fate }) => fate !== 'in_flight');
  if (ended.length === 0 || !ended.every(({ fate }) => fate === 'refused' || fate === 'not_taken')) return undefined;
  if (ended.length < writes.length) return 'unclear_error';
  return ended.every(({ fate }) => fate === 'not_taken') ? 'not_taken' : 'plain_error';
}

/** The fate of a call that a tool made of another wrapped tool or of an action, as one of the outer tool's writes. */
export function fateOfCall(
  { status, error }: { status: Status | 'refused'; error?: Outcome['error'] },
  callerOnly = false,
): SeenWrite['fate'] {
  if (status === 'refused' || status === 'failed' || status === 'cancelled') return 'refused';
  if (status === 'errored') {
    if (error?.code === 'unclear_error') return 'answered';
    return error?.code === 'not_taken' ? 'not_taken' : 'refused';
  }
  // An action that is accepted goes on without its caller, and its own doubt is settled by a worker.
  if (!callerOnly || status === 'succeeded' || status === 'processing') return 'accepted';
  return status === 'awaiting_approval' ? 'refused' : 'unsure';
}
