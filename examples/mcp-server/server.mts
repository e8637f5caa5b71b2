import { setTimeout as sleep } from 'node:timers/promises';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';
import { createClient } from 'onceward';
import { protect } from 'onceward/mcp';

const client = await createClient({ temporal: false });
/** Stands in for the mail provider. */
const outbox: string[] = [];

function createServer(): McpServer {
  const server = new McpServer({ name: 'mail', version: '1.0.0' });
  // The one line. Over HTTP, leave the actor out, and it comes from each request's authInfo.
  protect(client, server, { actor: process.env.MAIL_USER });

  const inputSchema = z.object({ to: z.email(), body: z.string() });
  server.registerTool('send_email', { inputSchema }, async ({ to }) => {
    outbox.push(to);
    await sleep(4000);
    return { content: [{ type: 'text', text: `Sent to ${to}` }] };
  });
  server.registerTool('count_emails', { annotations: { readOnlyHint: true } }, () => ({
    content: [{ type: 'text', text: `Emails sent: ${outbox.length}` }],
  }));
  return server;
}

serveStdio(createServer);
// This waits for writes in flight, so that their results are recorded.
process.stdin.on('end', () => void client.close());
