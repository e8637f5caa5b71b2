import { tool as claudeTool } from '@anthropic-ai/claude-agent-sdk';
import { tool as langChainTool } from '@langchain/core/tools';
import { createTool } from '@mastra/core/tools';
import { Client as Host } from '@modelcontextprotocol/client';
import { InMemoryTransport } from '@modelcontextprotocol/server';
import { RunContext, tool as agentsTool } from '@openai/agents';
import { z } from 'zod';
import * as ai from '../../../dist/agents/ai/index.js';
import * as claude from '../../../dist/agents/claude-agent/index.js';
import * as langchain from '../../../dist/agents/langchain/index.js';
import * as mastra from '../../../dist/agents/mastra/index.js';
import * as mcp from '../../../dist/agents/mcp/index.js';
import * as agents from '../../../dist/agents/openai-agents/index.js';
import { createClient, protect } from '../../../dist/index.js';
import { mcpServer, text } from '../mcp-server.js';
import { connectHost } from '../proxy.js';

process.env.MASTRA_TELEMETRY_DISABLED = '1';

const name = 'own';
const description = 'A tool that the agent already had';
const anything = { type: 'object', properties: {}, required: [], additionalProperties: true };

/** How each framework defines a tool and calls it. No model is involved. */
const frameworks = {
  'a function': { protect, define: (own) => ({ own }), call: ({ own }, _, input) => own(input) },
  'AI SDK': {
    protect: ai.protect,
    define: (execute) => ({ own: { execute } }),
    call: ({ own }, toolCallId, input) => own.execute(input, { toolCallId, messages: [] }),
  },
  'OpenAI Agents': {
    protect: agents.protect,
    define: (execute) => [agentsTool({ name, description, parameters: anything, strict: false, execute })],
    call: ([own], _, input) => own.invoke(new RunContext(), JSON.stringify(input)),
  },
  LangChain: {
    protect: langchain.protect,
    define: (own) => [langChainTool(own, { name, description, schema: anything })],
    call: ([own], _, input) => own.invoke(input),
  },
  'Claude Agent SDK': {
    protect: claude.protect,
    define: (own) => [claudeTool(name, description, {}, async () => text(await own()))],
    call: ([own], id, input) => own.handler(input, { _meta: { 'claudecode/toolUseId': id } }),
  },
  Mastra: {
    protect: mastra.protect,
    define: (execute) => ({ own: createTool({ id: name, description, inputSchema: z.looseObject({}), execute }) }),
    call: ({ own }, toolCallId, input) => own.execute(input, { agent: { toolCallId, messages: [] } }),
  },
};

/** A tool that does nothing but count its runs. */
export function countingTool() {
  let runs = 0;
  return { own: async () => `run ${++runs}`, runs: () => runs };
}

async function inFramework({ protect, define, call }, options) {
  const client = options && (await createClient({ ...options, temporal: false }));
  const { own, runs } = countingTool();
  const tools = define(own);
  const turn = (id) => client.turn({ tenant: 'acme', actor: `user-${id}`, conversationId: id, requestId: id });
  return {
    call: (id, input) => call(client ? protect(turn(id), tools) : tools, id, input),
    runs,
    close: () => client?.close(),
  };
}

const overMcp = (host) => ({
  call: (id, input) => host.callTool({ name: 'write', arguments: input, _meta: { 'onceward/requestId': id } }),
  runs: async () => Number((await host.callTool({ name: 'runs' })).content[0].text),
  close: () => host.close(),
});

async function inMcpServer(_, options) {
  const client = options && (await createClient({ ...options, temporal: false }));
  const [server, host] = [mcpServer(), new Host({ name: 'bench', version: '1' })];
  if (client) mcp.protect(client, server, { actor: 'ada' });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), host.connect(near)]);
  return { ...overMcp(host), close: () => host.close().then(() => client?.close()) };
}

/**
 * Every way to wrap a tool. Each opens with `{ databaseUrl, observe }`, or unguarded with no options, and gives
 * `call(id, input)`, where `id` names the request, `runs()` and `close()`.
 */
export const wrapped = {
  ...Object.fromEntries(
    Object.entries(frameworks).map(([label, framework]) => [
      `\`protect\`, ${label}`,
      (_, options) => inFramework(framework, options),
    ]),
  ),
  '`protect`, an MCP server': inMcpServer,
  'The proxy': async (stack, options) => overMcp(await connectHost(stack, options)),
};
