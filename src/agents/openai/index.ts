import type OpenAI from 'openai';
import type { Action } from '../../domain/action/definition';
import { loopTools, type LoopOptions, type LoopTools, type ReadOnlyTool } from '../tools/loop';
import type { Turn } from '../turns/turn';

export { readOnlyTool, type LoopTools, type ReadOnlyTool } from '../tools/loop';
export { protect } from '../tools/functions';

/** Spread into a request to ask for one call per response. It replaces nothing: the model can still ask again. */
export const oneCallAtATime = { parallel_tool_calls: false } as const;

/**
 * The actions, Onceward's own tools and your read-only tools, for a loop on the Responses API.
 *
 * @example
 * const tools = responsesTools(turn, [refund]);
 * const response = await openai.responses.create({ model, input, tools: tools.definitions });
 * const outputs = await tools.answer(response);
 */
export function responsesTools(
  turn: Turn,
  actions: readonly Action[],
  readOnly: readonly ReadOnlyTool[] = [],
  options: LoopOptions = {},
): LoopTools<
  OpenAI.Responses.FunctionTool,
  Pick<OpenAI.Responses.Response, 'output'>,
  OpenAI.Responses.ResponseInputItem.FunctionCallOutput
> {
  return loopTools(turn, actions, readOnly, options, {
    // Strict mode would reject a schema with an optional field.
    define: ({ name, description, parameters }) => ({ type: 'function', name, description, parameters, strict: false }),
    calls: ({ output }) =>
      output
        .filter((item) => item.type === 'function_call')
        .map(({ call_id, name, arguments: input, status }) => ({
          id: call_id,
          name,
          input,
          incomplete: status === 'incomplete',
        })),
    reply: (answers) => answers.map(({ id, text }) => ({ type: 'function_call_output', call_id: id, output: text })),
  });
}

/** The same for Chat Completions. It answers the first choice. */
export function chatTools(
  turn: Turn,
  actions: readonly Action[],
  readOnly: readonly ReadOnlyTool[] = [],
  options: LoopOptions = {},
): LoopTools<
  OpenAI.ChatCompletionFunctionTool,
  Pick<OpenAI.ChatCompletion, 'choices'>,
  OpenAI.ChatCompletionToolMessageParam
> {
  return loopTools(turn, actions, readOnly, options, {
    define: ({ name, description, parameters }) => ({ type: 'function', function: { name, description, parameters } }),
    calls: ({ choices: [choice] }) =>
      (choice?.message.tool_calls ?? []).map((call, index, all) => {
        const { name, arguments: input } =
          call.type === 'custom' ? { ...call.custom, arguments: call.custom.input } : call.function;
        return { id: call.id, name, input, incomplete: choice?.finish_reason === 'length' && index === all.length - 1 };
      }),
    reply: (answers) => answers.map(({ id, text }) => ({ role: 'tool', tool_call_id: id, content: text })),
  });
}
