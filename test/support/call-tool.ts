import { runTool } from '../../src/agents/tools/protect';
import { defineTool, type ProtectedTool, type ToolRule } from '../../src/agents/tools/rules';
import { ToolRun, type ToolCall } from '../../src/agents/tools/run';
import type { Turn } from '../../src/agents/turns/turn';

export { defineTool, type ToolCall, type ToolRule };

/** A wrapped call, with the ledger's answer beside the tool's own ending, which is all that a framework would get. */
export async function callTool<Output>(turn: Turn, tool: ProtectedTool, call: ToolCall<Output>) {
  const run = new ToolRun(tool, call);
  const answer = await runTool(turn, run);
  return { ...(run.ownEnding(answer) ?? { kind: 'answered' as const }), answer };
}
