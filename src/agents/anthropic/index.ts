import type Anthropic from '@anthropic-ai/sdk';
import type { Action } from '../../domain/action/definition';
import { loopTools, type LoopOptions, type LoopTools, type ReadOnlyTool } from '../tools/loop';
import type { Turn } from '../turns/turn';

export { readOnlyTool, type LoopTools, type ReadOnlyTool } from '../tools/loop';
export { protect } from '../tools/functions';

/** Spread into a request to ask for one call per response. It replaces nothing: the model can still ask again. */
export const oneCallAtATime = { tool_choice: { type: 'auto', disable_parallel_tool_use: true } } as const;

const CUT_SHORT = new Set<string | null>(['max_tokens', 'model_context_window_exceeded', 'refusal']);

/**
 * The actions, Onceward's own tools and your read-only tools, for a loop on the Messages API. All answers share one message.
 *
 * @example
 * const tools = messagesTools(turn, [refund]);
 * const response = await anthropic.messages.create({ model, max_tokens, messages, tools: tools.definitions });
 * messages.push({ role: 'assistant', content: response.content }, ...(await tools.answer(response)));
 */
export function messagesTools(
  turn: Turn,
  actions: readonly Action[],
  readOnly: readonly ReadOnlyTool[] = [],
  options: LoopOptions = {},
): LoopTools<Anthropic.Tool, Pick<Anthropic.Message, 'content' | 'stop_reason'>, Anthropic.MessageParam> {
  return loopTools(turn, actions, readOnly, options, {
    define: ({ name, description, parameters }) => ({ name, description, input_schema: parameters }),
    calls: ({ content, stop_reason }) =>
      content
        .filter((block) => block.type === 'tool_use')
        .map((block) => ({ ...block, incomplete: CUT_SHORT.has(stop_reason) && block === content.at(-1) })),
    reply(answers) {
      const content = answers.map(({ id, text }) => ({ type: 'tool_result', tool_use_id: id, content: text }) as const);
      return content.length > 0 ? [{ role: 'user', content }] : [];
    },
  });
}
