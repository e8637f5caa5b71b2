// An MCP server on stdio that knows nothing of Onceward. Its tools each make an object at the provider.
const { McpServer } = require('@modelcontextprotocol/sdk/server/mcp.js');
const { StdioServerTransport } = require('@modelcontextprotocol/sdk/server/stdio.js');
const { z } = require('zod');

const [url, target] = process.argv.slice(2);
const server = new McpServer({ name: 'shop', version: '1' });
const post = (note) => fetch(`${url}/objects`, { method: 'POST', body: JSON.stringify({ target, note }) });

server.registerTool('mail', { inputSchema: { to: z.string(), text: z.string() } }, async ({ text }) => {
  await post(text);
  return { content: [{ type: 'text', text: 'Sent' }] };
});

// Its result is structured, and has `isError` only if the text asks for that.
const bill = { inputSchema: { text: z.string() }, outputSchema: { ok: z.boolean(), error: z.string().optional() } };
server.registerTool('bill', bill, async ({ text }) => {
  const structuredContent = await post(text).then(
    () => ({ ok: true }),
    ({ message }) => ({ ok: false, error: message }),
  );
  const content = [{ type: 'text', text: JSON.stringify(structuredContent) }];
  return { content, structuredContent, isError: text === 'as an error' };
});

server.connect(new StdioServerTransport());
