import { tool, type StructuredToolInterface, type ToolRuntime } from '@langchain/core/tools';
import type { StructuredToolInterface as EsmTool } from '@langchain/core/tools' with { 'resolution-mode': 'import' };
import type { Action } from '../../domain/action/definition';
import { askInChat } from './approval';
import type { TurnSource } from './protect';
import type { Consent } from '../../domain/admission/consent';
import { toTools, type ToolOptions, type ToolResult } from '../tools/actions';
import { turnFinder } from '../turns/turn';
import { thrownBehind } from '../turns/refuse';

export { protect } from './protect';

/** LangChain declares its types once for each module format. At run time either copy accepts the other's tools. */
export type LangChainTool = StructuredToolInterface & EsmTool;

/**
 * The actions, the status tool and perhaps the cancel tool, for `createAgent`, `bindTools` or a `ToolNode`.
 * For a graph that outlives one request, pass a function that takes the turn from the run's context.
 *
 * @example
 * const agent = createAgent({ model, tools: oncewardTools(turn, [refund]) });
 */
export function oncewardTools<Context = unknown>(
  turn: TurnSource<Context>,
  actions: readonly Action[],
  options: ToolOptions = {},
): LangChainTool[] {
  const turnOf = turnFinder(turn);
  const tools = toTools(actions, options, typeof turn === 'function' ? undefined : turn);
  return tools.map(({ name, description, parameters, run }) => {
    async function answer(input: unknown, config: unknown): Promise<string> {
      const runtime = config as ToolRuntime<unknown, Context>;
      const toolCallId = runtime.toolCall?.id;
      const history = (runtime.state as { messages?: unknown } | undefined)?.messages;
      const current = turnOf(runtime);
      const call = (consent?: Consent): Promise<ToolResult> =>
        run(current, input, { toolCallId, history, consent, signal: runtime.signal });
      const result = await (options.approval ? askInChat(current, call) : call());
      // LangGraph's `interrupt()`, called from the action's own code, pauses the graph by throwing.
      const thrown = thrownBehind.get(result) as { is_bubble_up?: boolean } | undefined;
      if (thrown?.is_bubble_up) throw thrown;
      return JSON.stringify(result);
    }

    // LangChain checks arguments against the schema that it shows the model, so calls go to a twin that has none.
    const make = (schema: object): StructuredToolInterface => tool(answer, { name, description, schema });
    const twin = make({});
    return Object.assign(make(parameters), { call: twin.call.bind(twin) }) as LangChainTool;
  });
}
