import type { ToolRuntime } from '@langchain/core/tools';
import type { Ending } from '../../domain/ending/evidence';
import { askInChat } from './approval';
import type { Consent } from '../../domain/admission/consent';
import { callTool, cannotRun, outputOf, type Called } from '../tools/protect';
import { defineTools, type ProtectedTool, type Rule } from '../tools/rules';
import { asksInChat, type ApprovalOptions } from '../tools/actions';
import { turnFinder, type Turn } from '../turns/turn';
import { commandAgain, keepable, KeptCommand, original } from './commands';

/** The turn, or for a graph that outlives one request, a function that takes it from the run's context. */
export type TurnSource<Context> = Turn | ((runtime: ToolRuntime<unknown, Context>) => Turn);

/** The parts of a `StructuredTool` that are used. `_call` gets arguments that have passed the schema. */
interface OwnTool<Context> {
  name: string;
  responseFormat?: string;
  _call?(input: unknown, manager: RunManager | undefined, runtime: ToolRuntime<unknown, Context>): unknown;
}

type RunManager = { handleToolEvent?(event: unknown): Promise<void> };

type RuleFor<Tool> = Tool extends { func: (input: infer Input, ...rest: never[]) => unknown } ? Rule<Input> : Rule;

/** A rule for any of these tools, by name. */
export type Rules<Tools extends readonly { name: string }[]> = string extends Tools[number]['name']
  ? Record<string, Rule | undefined>
  : { [Tool in Tools[number] as Tool['name']]?: RuleFor<Tool> };

/**
 * The same tools, each of which now runs as a write of the turn, unless its rule is `'read'`.
 *
 * @example
 * const agent = createAgent({ model, tools: protect(turn, [getOrder, refund], { get_order: 'read' }) });
 */
export function protect<Tools extends readonly { name: string }[] | [], Context = unknown>(
  turn: TurnSource<Context>,
  tools: Tools,
  rules?: NoInfer<Rules<Tools>>,
  options?: ApprovalOptions,
): Tools {
  const turnOf = turnFinder(turn);
  const inChat = asksInChat(options);
  const names = tools.map(({ name }) => name);
  const writes = defineTools(names, rules as Record<string, Rule> | undefined);
  return tools.map((tool) => {
    const write = writes.get(tool.name);
    return write ? wrap(turnOf, write, tool, inChat) : tool;
  }) as unknown as Tools;
}

function wrap<Context>(
  turnOf: (runtime: ToolRuntime<unknown, Context>) => Turn,
  write: ProtectedTool,
  tool: OwnTool<Context>,
  inChat: boolean,
): OwnTool<Context> {
  const { _call: own } = tool;
  if (typeof own !== 'function') throw cannotRun(tool.name);

  const _call: typeof own = async (input, manager, runtime) => {
    const turn = turnOf(runtime);
    const history = (runtime?.state as { messages?: unknown } | undefined)?.messages;
    const call = (consent?: Consent): Promise<Called<unknown>> =>
      callTool(turn, write, {
        input,
        run: async (given) => keepable(await resultOf(await own.call(tool, given, manager, runtime), manager)),
        toolCallId: runtime?.toolCall?.id,
        history,
        signal: runtime?.signal,
        interrupts: isInterrupt,
        unwrap: (ending) => contentOf(ending, tool),
        consent,
      });
    const called = await (inChat && !turn.observed ? askInChat(turn, call) : call());
    if (called.kind !== 'answered') return original(outputOf(called));
    const content = commandAgain(called.answer, runtime?.toolCall, history) ?? JSON.stringify(called.answer);
    return tool.responseFormat === 'content_and_artifact' ? [content, undefined] : content;
  };
  // A copy of the same class, so that LangChain still checks the arguments, calls back and makes the message.
  return Object.assign(Object.create(Object.getPrototypeOf(tool)), tool, { _call });
}

/** A streaming tool does its work as it is read, so it is read here, behind the fence. */
async function resultOf(returned: unknown, manager: RunManager | undefined): Promise<unknown> {
  const generator = returned as AsyncGenerator<unknown, unknown> | undefined;
  if (typeof generator?.next !== 'function') return returned;
  for (;;) {
    const { done, value } = await generator.next();
    if (done) return value;
    // A listener that fails must not stop the tool half way.
    await manager?.handleToolEvent?.(value).catch(() => {});
  }
}

/** What the model will read of a result. A tool may give it with an artifact, or make the message itself. */
function contentOf(ending: Ending, { responseFormat }: Pick<OwnTool<unknown>, 'responseFormat'>): Ending {
  if (ending.result instanceof KeptCommand) return contentOf({ result: ending.result.message }, {});
  const { result } = ending;
  if (responseFormat === 'content_and_artifact' && Array.isArray(result)) return { result: result[0] };
  const { type, status, content } = Object(result) as { type?: string; status?: string; content?: unknown };
  if (type !== 'tool' || content === undefined) return ending;
  const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
  return { result: { isError: status === 'error', content: blocks } };
}

/** LangGraph's `interrupt()` pauses the graph by throwing. Its other control flow may come after an effect. */
function isInterrupt(error: unknown): boolean {
  const { name } = Object(error) as Error;
  return name === 'GraphInterrupt' || name === 'NodeInterrupt';
}
