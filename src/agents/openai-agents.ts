import type { FunctionTool, RunContext } from '@openai/agents';
import type { Action } from '../domain/action/definition';
import { turnFinder } from './saved-turn';
import { toTools } from './tools';
import type { Turn } from './turn';

export { protect } from './protected/openai-agents';

/**
 * The actions and the status tool, for an agent's `tools`.
 * For an agent that outlives one request, pass a function that takes the turn from the run's context.
 */
export function oncewardTools<Context = unknown>(
  turn: Turn | ((run: RunContext<Context>) => Turn),
  actions: readonly Action[],
): FunctionTool<Context>[] {
  const turnOf = turnFinder(turn);
  return toTools(actions).map(({ name, description, parameters, run }) => ({
    type: 'function',
    name,
    description,
    parameters: parameters as FunctionTool['parameters'],
    // Strict mode would reject a schema with an optional field.
    strict: false,
    needsApproval: async () => false,
    isEnabled: async () => true,
    invoke: (context, input, details) => run(turnOf(context), input, { toolCallId: details?.toolCall?.callId }),
  }));
}
