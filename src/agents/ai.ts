import type { z } from 'zod';
import type { Action } from '../domain/action/definition';
import type { Refusal, StatusReport, TurnResult } from './results';
import { liveTurn } from './saved-turn';
import { toTools, unchecked, type STATUS_TOOL, type ToolResult, type Unchecked } from './tools';
import type { Turn } from './turn';

export { finishTurn, finishWhenRead } from './delivery';
export { protect, type Rules } from './protected/ai';

/** Spelt out, because the SDK's own type differs between its versions and between its two module formats. */
export type AiTool<Input = unknown, Output = ToolResult> = {
  description: string;
  inputSchema: Unchecked<Input>;
  strict?: boolean;
  execute(input: unknown, options: { toolCallId: string; messages?: unknown }): Promise<Output>;
};

type ToolFor<One> =
  One extends Action<infer Schema, infer Result> ? AiTool<z.input<Schema>, TurnResult<Result>> : never;

/** A tool under each action's name. If the compiler does not know every name, any name is allowed. */
export type AiTools<Actions extends Action> = string extends Actions['name']
  ? Record<string, AiTool>
  : { [One in Actions as One['name']]: ToolFor<One> } & {
      [STATUS_TOOL]: AiTool<{ operationId?: string }, StatusReport | Refusal>;
    };

/** The actions and the status tool, for the `tools` of `generateText` or `streamText`. */
export function oncewardTools<Actions extends Action = Action>(
  turn: Turn,
  actions: readonly Actions[],
): AiTools<Actions>;
export function oncewardTools(turn: Turn, actions: readonly Action[]): Record<string, AiTool> {
  liveTurn(turn);
  return Object.fromEntries(
    toTools(actions).map(({ name, description, parameters, run }): [string, AiTool] => [
      name,
      {
        description,
        inputSchema: unchecked(parameters),
        // OpenAI's Responses API is strict unless told, and then has the model fill in every optional field.
        strict: false,
        execute: (input, { toolCallId, messages }) => run(turn, input, { toolCallId, history: messages }),
      },
    ]),
  );
}
