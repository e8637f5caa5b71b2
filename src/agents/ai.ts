import type { z } from 'zod';
import type { Action } from '../domain/action/definition';
import type { Refusal, StatusReport, TurnResult } from './results';
import { toTools, unchecked, type STATUS_TOOL, type ToolResult, type Unchecked } from './tools';
import type { Turn } from './turn';

export { protect, type Rules } from './protected/ai';

/** Spelt out, because the SDK's own type differs between its versions and between its two module formats. */
export type AiTool<Input = unknown, Output = ToolResult> = {
  description: string;
  inputSchema: Unchecked<Input>;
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

/** What `generateText` and `streamText` return, in versions 6 and 7. */
interface Run {
  finishReason: string | PromiseLike<string>;
}

/** The actions and the status tool, for the `tools` of `generateText` or `streamText`. */
export function oncewardTools<Actions extends Action = Action>(
  turn: Turn,
  actions: readonly Actions[],
): AiTools<Actions>;
export function oncewardTools(turn: Turn, actions: readonly Action[]): Record<string, AiTool> {
  return Object.fromEntries(
    toTools(actions).map(({ name, description, parameters, run }): [string, AiTool] => [
      name,
      {
        description,
        inputSchema: unchecked(parameters),
        execute: (input, { toolCallId, messages }) => run(turn, input, { toolCallId, history: messages }),
      },
    ]),
  );
}

/** Call it once the user has the text. A run that failed or ran out of steps told them nothing, and finishes nothing. */
export async function finishTurn(turn: Turn, result: Run): Promise<void> {
  const reason = await Promise.resolve(result.finishReason).catch(() => 'error');
  if (reason === 'stop') await turn.finish();
}

/**
 * Wraps the stream or response that goes to the user, and finishes the turn if they read it to its end.
 * The SDK's `onFinish` cannot tell: it also fires when the server drains a stream that the user has left.
 */
export function finishWhenRead(turn: Turn, result: Run, response: Response): Response;
export function finishWhenRead<Chunk>(turn: Turn, result: Run, stream: ReadableStream<Chunk>): ReadableStream<Chunk>;
export function finishWhenRead(turn: Turn, result: Run, reply: Response | ReadableStream): Response | ReadableStream {
  if (!('getReader' in reply)) return new Response(reply.body && finishWhenRead(turn, result, reply.body), reply);
  const reader = reply.getReader();
  let left = false;
  return new ReadableStream(
    {
      async pull(controller) {
        const { done, value } = await reader.read();
        if (left) return;
        if (!done) return controller.enqueue(value);
        // Before the close, so that a user who writes back at once is not held.
        await finishTurn(turn, result);
        if (!left) controller.close();
      },
      cancel(reason) {
        left = true;
        return reader.cancel(reason);
      },
    },
    // No reading ahead: the end is reached only when the user's side asks for it.
    { highWaterMark: 0 },
  );
}
