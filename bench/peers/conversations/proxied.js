// The AI SDK's tools, served by an MCP server behind the proxy.
import { Client as Host, InMemoryTransport } from '@modelcontextprotocol/client';
import { Server } from '@modelcontextprotocol/server';
import { McpProxy } from '../../../dist/agents/mcp/proxy/proxy.js';

const asText = (value) => ({
  content: [{ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) }],
});

async function serve(tools, endings) {
  const server = new Server({ name: 'business', version: '1' }, { capabilities: { tools: {} } });
  const listed = Object.keys(tools).map((name) => ({ name, inputSchema: { type: 'object' } }));
  server.setRequestHandler('tools/list', () => ({ tools: listed }));
  server.setRequestHandler('tools/call', async ({ params: { name, arguments: input, _meta } }) => {
    const toolCallId = _meta['onceward/toolCallId'];
    const ending = tools[name].execute(input, { toolCallId });
    endings.set(toolCallId, ending);
    return ending.then(asText, (error) => ({ ...asText(error.message), isError: true }));
  });
  const [transport, far] = InMemoryTransport.createLinkedPair();
  await server.connect(far);
  return { transport, fingerprint: 'a', label: 'business', redact: (words) => words };
}

/** A proxy for one user, whose host names its chats and not its messages. `wrap(chat)` gives the tools for a run. */
export async function startProxy(stack, client, tools, { tenant, actor, observe }) {
  const endings = new Map();
  const [near, far] = InMemoryTransport.createLinkedPair();
  const upstream = await serve(tools, endings);
  const connect = async () => client;
  const ended = new McpProxy({ host: far, upstream, connect, tenant, actor, credential: actor, observe }).run();
  const host = new Host({ name: 'chat', version: '1' });
  await host.connect(near);
  stack.keep({ stop: () => host.close().then(() => ended) });

  const through =
    (name, chat) =>
    async (input, { toolCallId }) => {
      endings.delete(toolCallId);
      const _meta = { 'onceward/conversationId': chat, 'onceward/toolCallId': toolCallId };
      const { content } = await host.callTool({ name, arguments: input, _meta });
      const answer = content.find(({ text }) => text.includes('"effect"'));
      // The scripted model reads a tool's own value or error, and not MCP's text of it.
      return answer ? JSON.parse(answer.text) : (endings.get(toolCallId) ?? { effect: 'happened', repeat: true });
    };
  const wrap = (chat) =>
    Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, { ...tool, execute: through(name, chat) }]));
  return { wrap };
}
