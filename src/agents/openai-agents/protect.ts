import type { FunctionTool, RunContext } from '@openai/agents';
import type { Ending } from '../../domain/ending/evidence';
import { askInChat } from './approval';
import { callTool, cannotRun, outputOf, writeToApprove } from '../tools/protect';
import { isAnswer } from '../answers/results';
import { defineTools, type ProtectedTool, type Rule } from '../tools/rules';
import { tryRun } from '../tools/run';
import { asksInChat, type ApprovalOptions } from '../tools/actions';
import { turnFinder, type Turn } from '../turns/turn';
import type { Write } from '../turns/write';
import { CaughtError, throwIfCaught, timeoutOf } from './errors';
import { pastGuardrails, watchGuardrails } from './guardrails';
import { parseInput } from './input';
import { nameOf } from './internals';

/** The turn, or for an agent that outlives one request, a function that takes it from the run's context. */
export type TurnSource<Context> = Turn | ((run: Pick<RunContext<Context>, 'context'>) => Turn);

/**
 * The same tools, each of which now runs as a write of the turn, unless its rule is `'read'`.
 *
 * @example
 * const agent = new Agent({ name: 'Support', tools: protect(turn, [getOrder, refund], { get_order: 'read' }) });
 */
export function protect<Tools extends readonly { type: string; name: string }[] | [], Context = unknown>(
  turn: TurnSource<Context>,
  tools: Tools,
  rules?: Record<string, Rule | undefined>,
  options?: ApprovalOptions,
): Tools {
  const turnOf = turnFinder(turn);
  const inChat = asksInChat(options);
  const writes = defineTools(tools.map(nameOf), rules);
  return tools.map((tool) => {
    const write = writes.get(nameOf(tool));
    return write ? wrap(turnOf, write, tool as FunctionTool<Context>, inChat) : tool;
  }) as unknown as Tools;
}

function wrap<Context>(
  turnOf: (run: RunContext<Context>) => Turn,
  write: ProtectedTool,
  tool: FunctionTool<Context>,
  inChat: boolean,
): FunctionTool<Context> {
  if (typeof tool.invoke !== 'function') throw cannotRun(tool.name);
  const { customDataExtractor } = tool;

  // The runner finds a tool's parser by its `invoke`, so it now hands over arguments that are not parsed.
  const needsApproval: typeof tool.needsApproval = async (context, sent, callId) => {
    const parsed = await parseInput(tool, JSON.stringify(sent));
    return parsed.success && tool.needsApproval(context, parsed.value as typeof sent, callId);
  };
  async function writeOf(text: string, toolCallId?: string): Promise<Write | undefined> {
    const parsed = await parseInput(tool, text);
    return parsed.success ? writeToApprove(write, parsed.value, { toolCallId }) : undefined;
  }
  const chat = inChat ? askInChat({ name: nameOf(tool), turnOf, writeOf, ownNeed: needsApproval }) : undefined;

  return {
    ...tool,
    needsApproval,
    ...chat?.hooks,

    async invoke(context, text, details = {}) {
      const invoke = (): Promise<unknown> => tool.invoke(context, text, details);
      const parsed = await parseInput(tool, text);
      parsed.attachTo?.(details);
      // The SDK answers bad arguments in its own way, and does not run the tool.
      if (!parsed.success) return invoke();

      watchGuardrails(this, turnOf);
      const turn = turnOf(context);
      let running: Promise<unknown> | undefined;
      const run = (input: unknown): Promise<unknown> => {
        parsed.attachTo?.(details, input);
        return (running = throwIfCaught(tool.name, invoke));
      };
      let called = await callTool(turn, write, {
        input: parsed.value,
        run: tool.timeoutMs === undefined ? run : (input) => Promise.race([run(input), timeoutOf(details.signal)]),
        toolCallId: details.toolCall?.callId,
        signal: details.signal,
        unwrap: originalOf,
        consent: chat?.consentFor(this, context, details.toolCall?.callId),
      });
      // An observed call is judged at its timeout too, but the runner gets only what the tool gives.
      if (turn.observed) called = await tryRun(() => running);
      if (called.kind === 'answered') return pastGuardrails(this, called.answer);
      return called.kind === 'threw' && called.error instanceof CaughtError ? called.error.output : outputOf(called);
    },

    customDataExtractor:
      customDataExtractor && ((call) => (isAnswer(call.output) ? undefined : customDataExtractor(call))),
  };
}

function originalOf(ending: Ending): Ending {
  return ending.error instanceof CaughtError ? { error: ending.error.original ?? ending.error } : ending;
}
