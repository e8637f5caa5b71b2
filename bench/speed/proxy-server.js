// The MCP server behind the proxy. It does no work, so that all the difference is the proxy's.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const inputSchema = z.object({ target: z.string(), note: z.string(), orderId: z.string(), email: z.string() });
const text = (words) => ({ content: [{ type: 'text', text: words }] });

serveStdio(() => {
  const server = new McpServer({ name: 'bench', version: '1' });
  let made = 0;
  server.registerTool('read', { inputSchema, annotations: { readOnlyHint: true } }, ({ note }) => text(note));
  server.registerTool('write', { inputSchema }, () => text(String(++made)));
  return server;
});
