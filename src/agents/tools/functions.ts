import { OncewardError } from '../../domain/errors';
import { callTool, observeTool } from './protect';
import type { ToolCall } from './run';
import type { TurnResult } from '../answers/results';
import { defineTools, type Rule } from './rules';
import { liveTurn, type Turn } from '../turns/turn';
import { withGenerators, type Judged } from './generators';

/** What your loop knows of a call. The function gets it too, as its second argument. */
export type FunctionCall = Pick<ToolCall<unknown>, 'toolCallId' | 'history' | 'signal'>;

type ToolFunction<Input = never> = (input: Input, call: FunctionCall) => unknown;

/** A rule for any of these functions, by name. */
export type Rules<Functions extends Record<string, ToolFunction>> = {
  [Name in keyof Functions]?: Rule<Parameters<Functions[Name]>[0], Judged<Awaited<ReturnType<Functions[Name]>>>>;
};

/** Each resolves with the function's own result, or else with an answer for the model. */
export type Protected<Functions extends Record<string, ToolFunction>> = {
  [Name in keyof Functions]: (
    input: Parameters<Functions[Name]>[0],
    call?: FunctionCall,
  ) => Promise<Awaited<ReturnType<Functions[Name]>> | TurnResult>;
};

/**
 * For a loop that calls plain functions. Each now runs as a write of the turn, unless its rule is `'read'`.
 *
 * @example
 * const tools = protect(turn, { getOrder, refund }, { getOrder: 'read' });
 * const output = await tools.refund(input, { toolCallId: block.id, history: messages });
 */
export function protect<Functions extends Record<string, ToolFunction>>(
  turn: Turn,
  functions: Functions,
  rules?: NoInfer<Rules<Functions>>,
): Protected<Functions> {
  liveTurn(turn);
  const writes = defineTools(Object.keys(functions), rules as Record<string, Rule> | undefined);
  const wrapped = Object.entries(functions).map(([name, own]) => {
    if (typeof own !== 'function') throw notAFunction(name);
    const write = writes.get(name);
    async function wrapper(input: never, call: FunctionCall = {}): Promise<unknown> {
      const run = (given: unknown): unknown => own.call(functions, given as never, call);
      if (!write) return run(input);
      const { toolCallId, history, signal } = call;
      if (turn.observed) return observeTool(turn, write, { input, run, toolCallId, history, signal });
      return withGenerators(run, (read) => callTool(turn, write, { input, run: read, toolCallId, history, signal }));
    }
    return [name, wrapper];
  });
  return Object.fromEntries(wrapped);
}

/** Most likely an editor has imported this `protect` in place of a framework's. */
function notAFunction(name: string): OncewardError {
  const entryPoints =
    'onceward/ai, onceward/openai-agents, onceward/langchain, onceward/claude-agent or onceward/mastra';
  const advice = `For a framework's tools, import protect from ${entryPoints}.`;
  return new OncewardError('invalid_input', `${name} is not a function, so it cannot be protected. ${advice}`);
}
