import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { z } from 'zod';
import { createClient } from 'onceward';
import { finishTurn, protect } from 'onceward/mastra';
import { request, show } from './support/app.js';
import { startModelServer } from './support/model-server.js';
import { calls, outbox, prompt, reply } from './support/shop.js';

process.env.MASTRA_TELEMETRY_DISABLED = '1';

// A tool that knows nothing of Onceward.
const send_email = createTool({
  id: 'send-email',
  description: 'Send an email to a customer',
  inputSchema: z.object({ to: z.email(), body: z.string() }),
  async execute({ to }) {
    outbox.push(to);
    return { status: 'succeeded', message: 'Done.' };
  },
});

const server = await startModelServer([...calls.map((call) => [call]), reply]);
const model = { id: 'local/scripted', url: server.url, apiKey: 'none' } as const;
const agent = new Agent({ id: 'support', name: 'Support', instructions: 'Help the customer.', model });

// The tool runs in this process, so there is no worker.
const client = await createClient({ temporal: false });
const turn = client.turn(request);
// With a target, one request writes to each customer once, however the email is worded.
const shop = protect(turn, { send_email }, { send_email: { target: ({ to }) => to.toLowerCase() } });
const result = await agent.generate(prompt, { toolsets: { shop } });

for (const { payload } of result.toolResults) show(payload.result);
console.log(result.text);
await finishTurn(turn, result);
await client.close();
server.stop();
console.log(`Emails sent: ${outbox.length}`);
