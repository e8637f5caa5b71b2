import { OncewardError } from '../../domain/errors';
import { isAnswer } from '../answers/results';
import { defineAnnotatedTools } from '../tools/annotations';
import { callTool, cannotRun, outputOf } from '../tools/protect';
import type { ProtectedTool, Rule } from '../tools/rules';
import { turnFinder, type Turn } from '../turns/turn';
import { forgetResponse, historyOf } from './history';
import { classOf, executeParsed, withExecute, type Context, type MastraTool } from './tool';

/** What a tool's context always has. */
interface Run {
  requestContext: { get(key: string): unknown };
}

/** The turn, or for an agent that outlives one request, a function that takes it from the tool's context. */
export type TurnSource = Turn | ((context: Run) => Turn);

type RuleFor<Tool> = Tool extends { execute?: (input: infer Input, context: never) => unknown } ? Rule<Input> : Rule;

/** A rule for any of these tools, under its key. */
export type Rules<Tools> = { [Name in keyof Tools]?: RuleFor<Tools[Name]> };

/** A tool suspends by returning, where a turn expects a pause to be thrown. */
class Suspended extends Error {
  constructor(readonly output: unknown) {
    super('The tool suspended its run');
  }
}

/**
 * The same tools, each of which now runs as a write of the turn, unless its rule is `'read'` or it has `readOnlyHint`.
 *
 * @example
 * const shop = protect(turn, { getOrder, refund }, { getOrder: 'read' });
 * const result = await agent.generate(prompt, { toolsets: { shop } });
 */
export function protect<Tools extends Record<string, object>>(
  turn: TurnSource,
  tools: Tools,
  rules?: NoInfer<Rules<Tools>>,
): Tools {
  const turnOf = turnFinder(turn);
  if (Array.isArray(tools)) throw new OncewardError('invalid_input', 'Invalid tools: expected an object, not a list.');
  const own = tools as Record<string, MastraTool>;
  const annotations = new Map(Object.entries(own).map(([name, tool]) => [name, tool?.mcp?.annotations]));
  const writes = defineAnnotatedTools(annotations, rules as Record<string, Rule> | undefined);
  const wrapped = [...writes].map(([name, write]) => [name, wrap(turnOf, write, name, own[name] as MastraTool)]);
  return { ...tools, ...Object.fromEntries(wrapped) };
}

function wrap(turnOf: (context: Run) => Turn, write: ProtectedTool, name: string, tool: MastraTool): MastraTool {
  if (typeof tool?.execute !== 'function') throw cannotRun(name);
  const Tool = classOf(tool);
  if (!Tool) throw notFromCreateTool(name);

  const wrapped = withExecute(Tool, tool, (input, context) =>
    call(turnOf(context as Run), write, tool, input, context),
  );
  const { toModelOutput } = tool;
  if (toModelOutput) {
    wrapped.toModelOutput = (output) =>
      isAnswer(output) ? { type: 'json', value: JSON.parse(JSON.stringify(output)) } : toModelOutput.call(tool, output);
  }
  return wrapped;
}

async function call(
  turn: Turn,
  write: ProtectedTool,
  tool: MastraTool,
  input: unknown,
  context: Context,
): Promise<unknown> {
  const { agent, runId, abortSignal } = context;
  let isSuspended = false;
  onSuspend(context, () => (isSuspended = true));

  const called = await callTool(turn, write, {
    input,
    async run(given) {
      const output = await executeParsed(tool, given, context);
      if (isSuspended) throw new Suspended(output);
      return output;
    },
    toolCallId: agent?.toolCallId || undefined,
    history: agent?.getMessages && historyOf(turn, runId, agent.getMessages()),
    signal: abortSignal,
    // In a stream, `suspend` itself may throw.
    interrupts: () => isSuspended,
  });
  if (isSuspended) forgetResponse(turn, runId);
  return called.kind === 'threw' && called.error instanceof Suspended ? called.error.output : outputOf(called);
}

/** Where `suspend` is depends on who runs the tool. Mastra has made these objects for this one call. */
function onSuspend(context: Context, listener: () => void): void {
  for (const holder of [context, context.agent, context.workflow]) {
    const suspend = holder?.suspend;
    if (!suspend) continue;
    holder.suspend = (...given) => {
      listener();
      return suspend(...given);
    };
  }
}

function notFromCreateTool(name: string): OncewardError {
  const advice =
    'Pass what createTool returned, and not a copy. For a tool of the AI SDK, use protect from onceward/ai.';
  return new OncewardError('invalid_input', `${name} is not a Mastra tool, so it cannot be protected. ${advice}`);
}
