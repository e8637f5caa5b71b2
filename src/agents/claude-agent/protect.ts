import { OncewardError } from '../../domain/errors';
import { isError } from '../../domain/mcp/answers';
import type { TurnResult } from '../answers/results';
import { claudesCallId, fitted } from '../mcp/claude';
import { textBlock } from '../mcp/gate';
import { defineAnnotatedTools, type Annotations } from '../tools/annotations';
import { callTool, outputOf } from '../tools/protect';
import type { ProtectedTool, Rule } from '../tools/rules';
import { turnFinder, type Turn } from '../turns/turn';
import { historyOf, type TurnSource } from './hooks';

/** The parts that are used of what the SDK's `tool()` returns. */
interface SdkTool {
  name: string;
  annotations?: Annotations;
  handler(input: never, extra: unknown): Promise<unknown>;
}

/** What MCP gives a handler beside its input. */
interface Extra {
  signal?: AbortSignal;
  _meta?: unknown;
}

/**
 * The same tools, each of which now runs as a write of the turn, unless its rule is `'read'` or it has `readOnlyHint`.
 * Give `query` the hooks of {@link turnHooks} too.
 *
 * @example
 * const shop = createSdkMcpServer({ name: 'shop', tools: protect(turn, [getOrder, refund], { get_order: 'read' }) });
 */
export function protect<Tools extends readonly SdkTool[] | []>(
  turn: TurnSource,
  tools: Tools,
  rules?: Record<string, Rule | undefined>,
): Tools {
  const turnOf = turnFinder<void>(turn);
  requireSdkTools(tools);
  const writes = defineAnnotatedTools(new Map(tools.map(({ name, annotations }) => [name, annotations])), rules);
  return tools.map((tool) => {
    const write = writes.get(tool.name);
    return write ? wrap(turnOf, write, tool) : tool;
  }) as unknown as Tools;
}

function wrap(turnOf: () => Turn, write: ProtectedTool, tool: SdkTool): SdkTool {
  async function handler(input: unknown, extra: Extra | undefined): Promise<unknown> {
    const turn = turnOf();
    const toolCallId = claudesCallId(extra?._meta);
    const called = await callTool(turn, write, {
      input,
      run: (given) => tool.handler(given as never, extra),
      toolCallId,
      history: historyOf(turn, toolCallId),
      signal: extra?.signal,
    });
    return called.kind === 'answered' ? resultFor(called.answer) : outputOf(called);
  }
  return { ...tool, handler };
}

/** The model reads only a result's `content`, so an answer goes there. A repeat's own blocks follow: they may be images. */
function resultFor(answer: TurnResult): { content: unknown[]; isError: boolean } {
  const { content, structuredContent } = Object('result' in answer && answer.result) as Record<string, unknown>;
  // `structuredContent` stays inside the answer: the SDK would show it in place of all the text.
  const blocks = Array.isArray(content)
    ? [textBlock({ ...answer, result: structuredContent }), ...content]
    : [textBlock(answer)];
  return { content: fitted(blocks, answer), isError: isError(answer) };
}

function requireSdkTools(tools: unknown): void {
  if (Array.isArray(tools) && tools.every((tool) => typeof tool?.handler === 'function')) return;
  const advice = 'Protect the tools first, and give them to createSdkMcpServer.';
  throw new OncewardError('invalid_input', `Invalid tools: expected a list of what tool() returns. ${advice}`);
}
