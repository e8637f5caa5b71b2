import type { z } from 'zod';
import type { Action } from '../../domain/action/definition';
import { askInChat } from './approval';
import type { Refusal, StatusReport, TurnResult, Withdrawal } from '../answers/results';
import { toTools, unchecked } from '../tools/actions';
import type { CANCEL_TOOL, STATUS_TOOL, ToolOptions, ToolResult, Unchecked } from '../tools/actions';
import { liveTurn, writeOf, type Turn } from '../turns/turn';

export { recordDenials } from './approval';
export { finishTurn, finishWhenRead } from './delivery';
export { protect } from './protect';

/** Spelt out, because the SDK's own type differs between its versions and between its two module formats. */
export type AiTool<Input = unknown, Output = ToolResult> = {
  description: string;
  inputSchema: Unchecked<Input>;
  strict?: boolean;
  execute(
    input: unknown,
    options: { toolCallId: string; messages?: unknown; abortSignal?: AbortSignal },
  ): Promise<Output>;
};

type ToolFor<One> =
  One extends Action<infer Schema, infer Result> ? AiTool<z.input<Schema>, TurnResult<Result>> : never;

/** Optional, because the cancel tool is offered only where a call can wait for approval. */
type CancelTool = { [CANCEL_TOOL]?: AiTool<{ operationId: string }, Withdrawal> };

/** A tool under each action's name. If the compiler does not know every name, any name is allowed. */
export type AiTools<Actions extends Action> = string extends Actions['name']
  ? Record<string, AiTool>
  : { [One in Actions as One['name']]: ToolFor<One> } & {
      [STATUS_TOOL]: AiTool<{ operationId?: string }, StatusReport | Refusal>;
    } & (typeof CANCEL_TOOL extends Actions['name'] ? unknown : CancelTool);

/**
 * The actions, the status tool and perhaps the cancel tool, for the `tools` of `generateText` or `streamText`.
 *
 * @example
 * const result = await generateText({ model, prompt, tools: oncewardTools(turn, [refund]) });
 */
export function oncewardTools<Actions extends Action = Action>(
  turn: Turn,
  actions: readonly Actions[],
  options?: ToolOptions,
): AiTools<Actions>;
export function oncewardTools(
  turn: Turn,
  actions: readonly Action[],
  options: ToolOptions = {},
): Record<string, AiTool> {
  const tools = toTools(actions, options, liveTurn(turn)).map(({ name, description, parameters, action, run }) => {
    const chat = action && options.approval && askInChat(turn, (input, call) => writeOf(action, input, call));
    const tool: AiTool = {
      description,
      inputSchema: unchecked(parameters),
      // OpenAI's Responses API is strict unless told, and then has the model fill in every optional field.
      strict: false,
      execute(input, { toolCallId, messages, abortSignal: signal }) {
        const consent = chat?.consentFor({ toolCallId, messages });
        return run(turn, input, { toolCallId, history: messages, signal, consent });
      },
    };
    return [name, { ...tool, ...chat?.hooks }];
  });
  return Object.fromEntries(tools);
}
