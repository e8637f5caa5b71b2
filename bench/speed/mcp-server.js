import { McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';

const inputSchema = z
  .looseObject({ target: z.string(), note: z.string(), orderId: z.string(), email: z.string() })
  .partial();
const annotations = { readOnlyHint: true };

export const text = (words) => ({ content: [{ type: 'text', text: String(words) }] });

/** It does no work, so that all the difference is Onceward's. */
export function mcpServer() {
  const server = new McpServer({ name: 'bench', version: '1' });
  let runs = 0;
  server.registerTool('read', { inputSchema, annotations }, ({ note }) => text(note));
  server.registerTool('write', { inputSchema }, () => text(++runs));
  server.registerTool('runs', { annotations }, () => text(runs));
  return server;
}
