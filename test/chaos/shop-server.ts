// An MCP server on stdio, for the proxy to stand before.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';
import { refund } from './shop';

const url = process.argv[2]!;
const server = new McpServer({ name: 'shop', version: '1' });
const inputSchema = { orderId: z.string(), amount: z.number(), note: z.string() };
const says = (text: string) => ({ content: [{ type: 'text' as const, text }] });

for (const [name, resends] of Object.entries({ refund: 0, refund_with_resends: 2 })) {
  server.registerTool(name, { inputSchema }, async (input, { _meta }) => {
    // An operation's first key is its ID, and with no contract it has no other.
    const operationId = String(_meta?.['onceward/idempotencyKey']);
    const result = await refund(input, { url, operationId, resends }).then(
      (made) => says(JSON.stringify(made)),
      (error: Error) => ({ ...says(error.message), isError: true }),
    );
    return { ...result, _meta: { 'shop/reference': operationId } };
  });
}
server.registerTool('pid', { annotations: { readOnlyHint: true } }, () => says(String(process.pid)));

void server.connect(new StdioServerTransport());
