import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inputRequired, McpServer, type CallToolResult } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

export interface Shop {
  /** Called for each object that a tool makes. The tool answers once this has ended, with an error if it throws. */
  make(item: string): unknown;
  name?: string;
}

const text = (words: string): CallToolResult => ({ content: [{ type: 'text', text: words }] });

/** An MCP server that knows nothing of Onceward. */
export function createShop({ make, name = 'shop' }: Shop) {
  const server = new McpServer({ name, version: '1' });
  const inputSchema = z.object({ item: z.string() });
  const order = async ({ item }: { item: string }) => {
    await make(item);
    return text(`Ordered ${item}`);
  };
  server.registerTool('order', { inputSchema }, order);
  server.registerTool('note', { inputSchema, annotations: { openWorldHint: false } }, order);
  server.registerTool('look', { inputSchema, annotations: { readOnlyHint: true } }, order);
  server.registerTool('set', { inputSchema, annotations: { idempotentHint: true } }, order);
  server.registerTool('invoice', { inputSchema, outputSchema: z.strictObject({ of: z.string() }) }, async (input) => ({
    ...(await order(input)),
    structuredContent: { of: input.item },
  }));
  const routed = z.object({ item: z.string().meta({ 'x-mcp-header': 'Item' }) });
  server.registerTool('route', { inputSchema: routed }, order);
  server.registerTool('confirm_first', { inputSchema }, (input, { mcpReq }) => {
    if (mcpReq.inputResponses?.sure) return order(input);
    const sure = inputRequired.elicit({ message: 'Sure?', requestedSchema: { type: 'object', properties: {} } });
    return inputRequired({ inputRequests: { sure } });
  });
  return server;
}

// As a program it adds a line, with its process ID, to the file OBJECTS for each object. While OBJECTS.hold is there, it does not answer.
if (require.main === module) {
  const file = process.env.OBJECTS!;
  const make = async (item: string) => {
    appendFileSync(file, `${item} ${process.pid}\n`);
    if (item === 'fail') throw new Error(`Bad login: ${process.argv.slice(2).join(' ')}`);
    while (existsSync(`${file}.hold`)) await sleep(20);
  };
  serveStdio(() => createShop({ make }));
  process.stdin.on('end', () => process.exit());
}
