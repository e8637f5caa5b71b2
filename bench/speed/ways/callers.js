import { randomUUID } from 'node:crypto';
import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import * as ai from '../../../dist/agents/ai/index.js';
import { messagesTools } from '../../../dist/agents/anthropic/index.js';
import * as langchain from '../../../dist/agents/langchain/index.js';
import * as agents from '../../../dist/agents/openai-agents/index.js';
import { chatTools, responsesTools } from '../../../dist/agents/openai/index.js';

const STATUS_TOOL = 'action_status';

/** Each calls a tool as its framework would. No model is involved. */
const adapters = {
  'AI SDK': (turn, actions, id, name, input) =>
    ai.oncewardTools(turn, actions)[name].execute(input, { toolCallId: id }),
  'OpenAI Agents': (turn, actions, callId, name, input) =>
    named(agents.oncewardTools(turn, actions), name).invoke({}, JSON.stringify(input), { toolCall: { callId } }),
  async LangChain(turn, actions, id, name, args) {
    const tool = named(langchain.oncewardTools(turn, actions), name);
    return JSON.parse((await tool.invoke({ type: 'tool_call', id, name, args })).content);
  },
  async 'OpenAI Responses'(turn, actions, id, name, input) {
    const output = [{ type: 'function_call', call_id: id, name, arguments: JSON.stringify(input) }];
    return JSON.parse((await responsesTools(turn, actions).answer({ output }))[0].output);
  },
  async 'OpenAI Chat'(turn, actions, id, name, input) {
    const message = { tool_calls: [{ type: 'function', id, function: { name, arguments: JSON.stringify(input) } }] };
    return JSON.parse((await chatTools(turn, actions).answer({ choices: [{ message }] }))[0].content);
  },
  async Anthropic(turn, actions, id, name, input) {
    const response = { content: [{ type: 'tool_use', id, name, input }], stop_reason: 'tool_use' };
    return JSON.parse((await messagesTools(turn, actions).answer(response))[0].content[0].content);
  },
};

const named = (tools, name) => tools.find((tool) => tool.name === name);
const asTools = (callTool) => ({
  call: (id, input) => callTool(id, 'write', input),
  status: async (id, operationId) => (await callTool(id, STATUS_TOOL, { operationId })).operations[0],
});

async function overMcp(stack, transport) {
  const mcp = new McpClient({ name: 'bench', version: '1' });
  await mcp.connect(transport);
  stack.keep({ stop: () => mcp.close() });
  return asTools(async (id, name, input) => {
    const _meta = { 'onceward/requestId': id, 'onceward/conversationId': id };
    return (await mcp.callTool({ name, arguments: input, _meta })).structuredContent;
  });
}

/** Every way in for an agent. `id` names the intent: the key, or the request of a turn. */
export async function callers(stack, { client, actions, tenant, url, authorization, api, command, env }) {
  const [write] = actions;
  const position = (id) => ({ conversationId: id, requestId: id });
  const turn = (id) => client.turn({ tenant, ...position(id) });
  const http = new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit: { headers: { authorization } } });
  const stdio = new StdioClientTransport({ command: process.execPath, args: command('mcp', '--no-worker'), env });
  return {
    Client: {
      call: (key, input) => client.run(write, { tenant, key, input }).catch((error) => ({ status: error.code })),
      status: (_, operationId) => client.wait({ tenant, operationId }),
    },
    Turn: {
      call: (id, input) => turn(id).call(write, input),
      status: async (id, operationId) => (await turn(id).status(operationId))[0],
    },
    ...Object.fromEntries(
      Object.entries(adapters).map(([label, adapter]) => [
        label,
        asTools((id, name, input) => adapter(turn(id), actions, randomUUID(), name, input)),
      ]),
    ),
    HTTP: {
      call: (key, input) =>
        api('operations', { action: 'write', input }, { 'idempotency-key': key, prefer: 'wait=30' }),
      status: (_, operationId) => api(`operations/${operationId}`),
    },
    'HTTP turn': {
      call: async (id, input) =>
        (await api('turns/calls', { ...position(id), calls: [{ action: 'write', input }] }, { prefer: 'wait=30' }))
          .results[0],
      status: async (id, operationId) => (await api('turns/status', { ...position(id), operationId })).results[0],
    },
    'MCP over HTTP': await overMcp(stack, http),
    'MCP over stdio': await overMcp(stack, stdio),
  };
}
