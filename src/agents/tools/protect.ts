// The one piece of logic behind every `protect`, and behind the MCP proxy.
import type { Action } from '../../domain/action/definition';
import type { Duration } from '../../domain/duration';
import { OncewardError } from '../../domain/errors';
import { toPlain } from './plain';
import type { TurnResult } from '../answers/results';
import { inDoubtAfter, notRun } from '../answers/outcomes';
import { onlyReads, type ProtectedTool } from './rules';
import { endingOf, notePassedUp, ToolRun, type Ending, type Runnable } from './run';
import type { Turn } from '../turns/turn';
import type { Write } from '../turns/write';

export interface ToolCall<Output> extends Runnable<Output>, Pick<Write, 'consent' | 'mayResume' | 'proxy'> {
  toolCallId?: string;
  /** The messages from which the model made this call. */
  history?: unknown;
  /** The default is the tool's timeout. Past it the answer is `pending`, and the tool goes on and is recorded. */
  wait?: Duration;
}

type CallOf<Output> = Omit<ToolCall<Output>, 'run'>;

/** What to hand to the framework: the tool's own value, its own error, or else an answer. */
export type Called<Output> = Ending<Output> | { kind: 'answered'; answer: TurnResult };

/** Time for the ledger to record an answer that came at the deadline. */
const MARGIN = 5000;

const READ_ADVICE = "A tool's `read` rule threw, so the call was taken for a write. Fix that function.";

const INTERRUPT_ADVICE =
  'A tool paused its run after it had sent a write. A paused tool runs again from its start, and would write twice, so the call is in doubt instead. Call interrupt() before any write.';

/** Runs a tool as a write of the turn, unless its rule says that this call only reads. It never rejects. */
export async function callTool<Output>(
  turn: Turn,
  tool: ProtectedTool,
  call: ToolCall<Output>,
): Promise<Called<Output>> {
  if (onlyReads(tool.rule, call.input, () => turn.adviseOnce(tool.action.name, READ_ADVICE))) {
    turn.noteLook();
    return endingOf(() => call.run(call.input));
  }
  const run = new ToolRun(tool.rule, call);
  const answer = await runTool(turn, tool, call, run);
  const ending = ownEnding(run, answer);
  if (ending?.kind === 'threw') notePassedUp(ending.error);
  return ending ?? { kind: 'answered', answer };
}

/** Takes a call through the turn, and gives what is true of it. It never rejects. */
export async function runTool<Output>(
  turn: Turn,
  tool: ProtectedTool,
  call: CallOf<Output>,
  run: ToolRun<Output>,
): Promise<TurnResult> {
  const answer = await turn.write(writeFor(tool, call, run));
  const { verdict, words, interrupted, stoppedResend } = run.latest ?? {};
  if (
    words !== undefined &&
    verdict?.status !== 'failed' &&
    answer.effect === 'possible' &&
    answer.status !== 'errored'
  ) {
    if (interrupted) turn.adviseOnce(tool.action.name, INTERRUPT_ADVICE);
    const partDone = verdict?.status === 'unknown' && verdict.partDone;
    return inDoubtAfter(answer, { words, partDone, stoppedResend });
  }
  const unheard = answer.status === 'unknown' && answer.operationId === undefined;
  return unheard && !verdict ? notRun() : answer;
}

/** The tool's own result or error, if that is all that the model needs to know. */
export function ownEnding<Output>({ latest }: ToolRun<Output>, answer?: TurnResult): Ending<Output> | undefined {
  if (!latest) return undefined;
  const { ending, verdict } = latest;
  // A success is true even if the ledger has not recorded it yet. An error does not undo an earlier attempt's doubt.
  if (verdict.status === 'succeeded') return ending;
  if (verdict.status !== 'unknown' && verdict.status === answer?.status) return ending;
  return ending.kind === 'threw' && answer?.status === 'failed' ? ending : undefined;
}

/** A call in the form that a turn takes. Leave `run` out to check for approval, when the tool must not run yet. */
function writeFor<Output>(tool: ProtectedTool, call: CallOf<Output>, run?: ToolRun<Output>): Write {
  const {
    input,
    toolCallId,
    history,
    signal,
    consent,
    mayResume,
    proxy,
    wait = tool.action.policy.timeout + MARGIN,
  } = call;
  return {
    action: bind(tool, () => (run ? run.input.get() : input), run),
    readInput: () => (run ? run.input.plain : toPlain(input)),
    toolCallId,
    history,
    signal,
    wait,
    consent,
    mayResume,
    proxy,
    isOver: () => run?.isOver ?? true,
  };
}

/** The call as the check for approval takes it. One that only reads needs none. */
export function writeToApprove(tool: ProtectedTool, call: CallOf<unknown>): Write | undefined {
  return onlyReads(tool.rule, call.input) ? undefined : writeFor(tool, call);
}

/** What a framework gets for a call. The tool's own error is thrown again, as it would have been. */
export function outputOf<Output>(called: Called<Output>): Output | TurnResult {
  if (called.kind === 'threw') throw called.error;
  return called.kind === 'returned' ? called.value : called.answer;
}

/** For a tool that the browser or the model's vendor runs, where no fence can stand in front of it. */
export function cannotRun(name: string): OncewardError {
  const advice = "Leave it out, or give it the rule 'read'.";
  return new OncewardError('invalid_input', `${name} has no execute function, so it cannot be protected. ${advice}`);
}

/** The action for one call. Its functions get the input as the tool sees it, and not the JSON that is frozen. */
function bind<Output>({ action }: ProtectedTool, input: () => unknown, run?: ToolRun<Output>): Action {
  const { target, key, subjects, lookup } = action;
  return {
    ...action,
    target: () => target(action.untargeted ? undefined : input()),
    key: key && (() => key(input())),
    subjects: subjects && (() => subjects(input())),
    lookup: lookup && ((_payload, context) => lookup(input(), context)),
    execute: run ? () => run.attempt() : action.execute,
  };
}
