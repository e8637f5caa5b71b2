/* eslint-disable @typescript-eslint/no-explicit-any -- what a model was sent is read as its vendor would read it */
// The real Claude Agent SDK and the program that it starts, with a scripted model on loopback.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type * as Sdk from '@anthropic-ai/claude-agent-sdk';
import { protect, turnHooks } from 'onceward/claude-agent';
import { startModelServer, type Step } from '../../../examples/support/model-server';
import { scriptedClaude } from '../../../examples/support/scripted-claude';
import type { Loop } from './loops';
import { importUnsandboxed } from './unsandboxed';

export const claude = { sdk: undefined as unknown as typeof Sdk, home: '' };

beforeAll(async () => {
  claude.sdk = await importUnsandboxed('@anthropic-ai/claude-agent-sdk');
  claude.home = mkdtempSync(join(tmpdir(), 'onceward-claude-'));
});
afterAll(() => rmSync(claude.home, { recursive: true, maxRetries: 5 }));

export function says(value: unknown) {
  const text = typeof value === 'string' ? value : JSON.stringify(value ?? null);
  return { content: [{ type: 'text' as const, text }] };
}

/** The SDK may add notes of its own to a result's text, on later lines. */
function read({ content }: any) {
  const text: string = typeof content === 'string' ? content : content[0].text;
  try {
    return JSON.parse(text.split('\n')[0]!);
  } catch {
    return text;
  }
}

/** The options for a server named `shop` that has these tools. */
export const shopWith = (tools: Sdk.SdkMcpToolDefinition<any>[], timeout?: number): Sdk.Options => ({
  mcpServers: { shop: claude.sdk.createSdkMcpServer({ name: 'shop', tools, timeout }) },
});

/** Runs a query to its end. `blocks` are the results in the model's last request, and `shown` is what they say. */
export async function runClaude(options: Sdk.Options, steps: Step[], onStart?: (query: Sdk.Query) => void) {
  const named = steps.map((step) =>
    typeof step === 'string' ? step : step.map((call) => ({ ...call, name: `mcp__shop__${call.name}` })),
  );
  const model = await startModelServer(named);
  const all = { ...scriptedClaude(model.url, claude.home), allowedTools: ['mcp__shop__*'], ...options };
  const query = claude.sdk.query({ prompt: 'Send it', options: all });
  onStart?.(query);
  let result: Sdk.SDKResultMessage | undefined;
  let error: unknown;
  try {
    for await (const message of query) if (message.type === 'result') result = message;
  } catch (thrown) {
    error = thrown;
  } finally {
    model.stop();
  }
  const messages: any[] = (model.requests.at(-1) as any)?.messages ?? [];
  const blocks = messages.flatMap(({ content }) => content).filter(({ type }) => type === 'tool_result');
  return { result, error, blocks, shown: blocks.map(read) };
}

export const claudeLoop: Loop = async (turn, { tools, input, rules }, steps) => {
  const own = Object.entries(tools).map(([name, execute]) =>
    claude.sdk.tool(name, 'Sends', input as any, async (given, extra: any) => says(await execute(given, extra.signal))),
  );
  const options = { ...shopWith(protect(turn, own, rules)), hooks: turnHooks(turn) };
  const { shown, error } = await runClaude(options, [...steps, 'Sent.']);
  if (error) throw error;
  return shown;
};
