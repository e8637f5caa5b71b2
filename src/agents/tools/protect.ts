// The one piece of logic behind every `protect`, and behind the MCP proxy.
import { types } from 'node:util';
import { needsWarning, wasNotRun } from '../../domain/ending/verdicts';
import { OncewardError } from '../../domain/errors';
import { inDoubtAfter, notRun } from '../answers/outcomes';
import type { TurnResult } from '../answers/results';
import { ObservedCall } from '../observing/call';
import { followGenerator } from '../observing/generators';
import type { Turn } from '../turns/turn';
import type { CallOptions, Write } from '../turns/write';
import { toPlain } from './plain';
import { bind, onlyReads, type ProtectedTool } from './rules';
import { notePassedUp, ToolRun, tryRun, type Returned, type ToolCall } from './run';

/** What to hand to the framework: the tool's own value, its own error, or else an answer. */
export type Called<Output> = Returned<Output> | { kind: 'answered'; answer: TurnResult };

/** Time for the ledger to record an answer that came at the deadline. */
const MARGIN = 5000;

const READ_ADVICE = "A tool's `read` rule threw, so the call was taken for a write. Fix that function.";

const INTERRUPT_ADVICE =
  'A tool paused its run after it had sent a write. A paused tool runs again from its start, and would write twice, so the call is in doubt instead. Call interrupt() or suspend() before any write.';

/** Runs a tool as a write of the turn, unless its rule says that this call only reads. It never rejects. */
export async function callTool<Output>(
  turn: Turn,
  tool: ProtectedTool,
  call: ToolCall<Output>,
): Promise<Called<Output>> {
  if (isLook(turn, tool, call.input)) return tryRun(() => call.run(call.input));
  const run = new ToolRun(tool, call);
  if (turn.observed) {
    const observed = new ObservedCall(turn.observed, run);
    const returned = await observed.enter(() => tryRun(() => call.run(call.input)));
    observed.end(returned);
    return returned;
  }
  const answer = await runTool(turn, run);
  const own = run.ownEnding(answer);
  if (own?.kind === 'threw') notePassedUp(own.error);
  return own ?? { kind: 'answered', answer };
}

/**
 * For a turn that only observes, and a tool that may stream. It gives or throws just what the tool does, and as soon.
 * A generator's call ends when its own caller has read it.
 */
export function observeTool(turn: Turn, tool: ProtectedTool, call: ToolCall<unknown>): unknown {
  if (!turn.observed || isLook(turn, tool, call.input)) return call.run(call.input);
  const observed = new ObservedCall(turn.observed, new ToolRun(tool, call));
  function gave(value: unknown): unknown {
    if (types.isGeneratorObject(value)) return followGenerator(value, observed);
    observed.end({ kind: 'returned', value });
    return value;
  }
  function threw(error: unknown): never {
    observed.end({ kind: 'threw', error });
    throw error;
  }

  try {
    const output = observed.enter(() => {
      const own = call.run(call.input);
      // A query builder does its work when it is awaited, which must be inside the call.
      return isThenable(own) ? Promise.resolve(own) : own;
    });
    return types.isPromise(output) ? output.then(gave, threw) : gave(output);
  } catch (error) {
    return threw(error);
  }
}

const isThenable = (value: unknown): boolean => typeof Object(value).then === 'function';

function isLook(turn: Turn, { rule, action }: ProtectedTool, input: unknown): boolean {
  const reads = onlyReads(rule, input, () => turn.adviseOnce(action.name, READ_ADVICE));
  if (reads) turn.noteLook();
  return reads;
}

/** Takes a call through the turn, and gives what is true of it. It never rejects. */
export async function runTool<Output>(turn: Turn, run: ToolRun<Output>): Promise<TurnResult> {
  const { action } = run.tool;
  const answer = await turn.write({
    action: { ...bind(action, () => run.input.get()), execute: () => run.attempt() },
    readInput: () => run.input.plain,
    ...run.call,
    wait: run.call.wait ?? action.policy.timeout + MARGIN,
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
  return { ...call, wait, action: bind(action, () => input), readInput: () => toPlain(input).snapshot };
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
