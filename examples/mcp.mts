import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { request, show } from './support/app.js';
import { calls } from './support/shop.js';

// With the package installed, a host's command is `npx onceward mcp`.
const args = ['--import', 'tsx', 'src/cli/main.ts', 'mcp', '--config', 'examples/support/onceward.config.ts'];
const env = process.env as Record<string, string>;
const host = new Client({ name: 'example-host', version: '1.0.0' });
await host.connect(new StdioClientTransport({ command: process.execPath, args, env }));

// The ID of the user's message tells a repeat from a second wish.
const _meta = { 'onceward/requestId': request.requestId };
for (const { name, input } of calls) {
  const result = await host.callTool({ name, arguments: input, _meta });
  show(result.structuredContent);
}
await host.close();
