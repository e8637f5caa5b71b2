import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createSdkMcpServer, query, tool, type SDKResultMessage } from '@anthropic-ai/claude-agent-sdk';
import { z } from 'zod';
import { createClient } from 'onceward';
import { finishTurn, protect, turnHooks } from 'onceward/claude-agent';
import { request, show } from './support/app.js';
import { startModelServer } from './support/model-server.js';
import { scriptedClaude } from './support/scripted-claude.js';
import { calls, outbox, prompt, reply } from './support/shop.js';

// A tool that knows nothing of Onceward.
const sendEmail = tool('send_email', 'Send an email', { to: z.email(), body: z.string() }, async ({ to }) => {
  outbox.push(to);
  return { content: [{ type: 'text', text: JSON.stringify({ status: 'succeeded', message: 'Done.' }) }] };
});

const server = await startModelServer([...calls.map((call) => [{ ...call, name: 'mcp__shop__send_email' }]), reply]);
const home = await mkdtemp(join(tmpdir(), 'onceward-example-'));

// The tool runs in this process, so there is no worker.
const client = await createClient({ temporal: false });
const turn = client.turn(request);
// With a target, one request writes to each customer once, however the email is worded.
const tools = protect(turn, [sendEmail], { send_email: { target: ({ to }) => to.toLowerCase() } });
const options = {
  ...scriptedClaude(server.url, home),
  mcpServers: { shop: createSdkMcpServer({ name: 'shop', tools }) },
  allowedTools: ['mcp__shop__*'],
  hooks: turnHooks(turn),
};

let result: SDKResultMessage | undefined;
for await (const message of query({ prompt, options })) {
  if (message.type === 'user') show((message.tool_use_result as { text: string }[])[0]?.text);
  if (message.type === 'result') result = message;
}
if (result?.subtype === 'success') console.log(result.result);
await finishTurn(turn, result);

await client.close();
server.stop();
await rm(home, { recursive: true, maxRetries: 5 });
console.log(`Emails sent: ${outbox.length}`);
