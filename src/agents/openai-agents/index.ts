import type { FunctionTool, RunContext } from '@openai/agents';
import type { Action } from '../../domain/action/definition';
import { askInChat } from './approval';
import { pastGuardrails, watchGuardrails } from './guardrails';
import { toTools, type ToolOptions } from '../tools/actions';
import { turnFinder, writeOf, type Turn } from '../turns/turn';

export { recordDenials } from './approval';
export { protect } from './protect';

/**
 * The actions, the status tool and perhaps the cancel tool, for an agent's `tools`.
 * For an agent that outlives one request, pass a function that takes the turn from the run's context.
 *
 * @example
 * const agent = new Agent({ name: 'Support', tools: oncewardTools(turn, [refund]) });
 */
export function oncewardTools<Context = unknown>(
  turn: Turn | ((run: RunContext<Context>) => Turn),
  actions: readonly Action[],
  options: ToolOptions = {},
): FunctionTool<Context>[] {
  const turnOf = turnFinder(turn);
  const tools = toTools(actions, options, typeof turn === 'function' ? undefined : turn);
  return tools.map(({ name, description, parameters, action, run }) => {
    const chat =
      action &&
      options.approval &&
      askInChat({ name, turnOf, writeOf: (text, toolCallId) => writeOf(action, text, { toolCallId }) });
    return {
      type: 'function',
      name,
      description,
      parameters: parameters as FunctionTool['parameters'],
      // Strict mode would reject a schema with an optional field.
      strict: false,
      needsApproval: async () => false,
      isEnabled: async () => true,
      ...chat?.hooks,
      async invoke(context, input, details) {
        const toolCallId = details?.toolCall?.callId;
        const consent = chat?.consentFor(this, context, toolCallId);
        const tool = this as FunctionTool<Context>;
        watchGuardrails(tool, turnOf);
        return pastGuardrails(
          tool,
          await run(turnOf(context), input, { toolCallId, consent, signal: details?.signal }),
        );
      },
    };
  });
}
