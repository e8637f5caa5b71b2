import { randomUUID } from 'node:crypto';
import { Client, type CallToolResult } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const args = ['--import', 'tsx', 'examples/mcp-server/server.mts'];
const env = { ...process.env, MAIL_USER: randomUUID() };
const host = new Client({ name: 'example-host', version: '1.0.0' });
await host.connect(new StdioClientTransport({ command: process.execPath, args, env }));

function show({ content }: CallToolResult): void {
  for (const block of content) if (block.type === 'text') console.log(block.text);
}

// The host gives up on a slow call, and its model tries again.
const call = { name: 'send_email', arguments: { to: 'ada@example.com', body: 'Your order has shipped.' } };
await host.callTool(call, { timeout: 3000 }).catch((error: Error) => console.log(error.message));
show(await host.callTool(call));
show(await host.callTool({ name: 'count_emails' }));
await host.close();
