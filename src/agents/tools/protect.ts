// The one piece of logic behind every `protect`, and behind the MCP proxy.
import type { Action } from '../../domain/action/definition';
import { needsWarning, wasNotRun } from '../../domain/ending/verdicts';
import { OncewardError } from '../../domain/errors';
import { inDoubtAfter, notRun } from '../answers/outcomes';
import type { TurnResult } from '../answers/results';
import type { Turn } from '../turns/turn';
import type { CallOptions, Write } from '../turns/write';
import { toPlain } from './plain';
import { onlyReads, type ProtectedTool } from './rules';
import { notePassedUp, ToolRun, tryRun, type Returned, type ToolCall } from './run';

/** What to hand to the framework: the tool's own value, its own error, or else an answer. */
export type Called<Output> = Returned<Output> | { kind: 'answered'; answer: TurnResult };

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
    return tryRun(() => call.run(call.input));
  }
  const run = new ToolRun(tool, call);
  const answer = await runTool(turn, run);
  const own = run.ownEnding(answer);
  if (own?.kind === 'threw') notePassedUp(own.error);
  return own ?? { kind: 'answered', answer };
}

/** Takes a call through the turn, and gives what is true of it. It never rejects. */
export async function runTool<Output>(turn: Turn, run: ToolRun<Output>): Promise<TurnResult> {
  const { action } = run.tool;
  const answer = await turn.write({
    ...run.call,
    wait: run.call.wait ?? action.policy.timeout + MARGIN,
    action: { ...bind(action, () => run.input.get()), execute: () => run.attempt() },
    readInput: () => run.input.plain,
    isOver: () => run.isOver,
  });
  const { verdict, words = '', interrupted, stoppedResend } = run.latest ?? {};
  if (wasNotRun(verdict, answer)) return notRun();
  if (!verdict || !needsWarning(verdict, answer)) return answer;
  if (interrupted) turn.adviseOnce(action.name, INTERRUPT_ADVICE);
  return inDoubtAfter(answer, { words, partDone: verdict.status === 'unknown' && verdict.partDone, stoppedResend });
}

/** The call as the check for approval takes it, when the tool must not run yet. One that only reads needs none. */
export function writeToApprove({ rule, action }: ProtectedTool, input: unknown, call: CallOptions): Write | undefined {
  if (onlyReads(rule, input)) return undefined;
  const wait = action.policy.timeout + MARGIN;
  return { ...call, wait, action: bind(action, () => input), readInput: () => toPlain(input) };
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
function bind(action: Action, input: () => unknown): Action {
  const { target, key, subjects, lookup } = action;
  return {
    ...action,
    target: () => target(action.untargeted ? undefined : input()),
    key: key && (() => key(input())),
    subjects: subjects && (() => subjects(input())),
    lookup: lookup && ((_payload, context) => lookup(input(), context)),
  };
}
