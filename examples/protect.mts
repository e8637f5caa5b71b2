import { generateText, stepCountIs, tool } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { z } from 'zod';
import { createClient } from 'onceward';
import { finishTurn, protect } from 'onceward/ai';
import { request, show } from './support/app.js';
import { calls, outbox, prompt, reply } from './support/shop.js';

// A tool that knows nothing of Onceward.
const send_email = tool({
  description: 'Send an email to a customer',
  inputSchema: z.object({ to: z.email(), body: z.string() }),
  async execute({ to }) {
    outbox.push(to);
    return { status: 'succeeded', message: 'Done.' };
  },
});

const rest = { usage: { inputTokens: {}, outputTokens: {} } as never, warnings: [] };
const model = new MockLanguageModelV4({
  doGenerate: [
    ...calls.map(({ id, name, input }) => ({
      content: [{ type: 'tool-call' as const, toolCallId: id, toolName: name, input: JSON.stringify(input) }],
      finishReason: { unified: 'tool-calls' as const, raw: undefined },
      ...rest,
    })),
    { content: [{ type: 'text', text: reply }], finishReason: { unified: 'stop', raw: undefined }, ...rest },
  ],
});

// The tool runs in this process, so there is no worker.
const client = await createClient({ temporal: false });
const turn = client.turn(request);
// With a target, one request writes to each customer once, however the email is worded.
const tools = protect(turn, { send_email }, { send_email: { target: ({ to }) => to.toLowerCase() } });
const result = await generateText({ model, prompt, tools, stopWhen: stepCountIs(10) });

for (const { output } of result.steps.flatMap((step) => step.toolResults)) show(output);
console.log(result.text);
await finishTurn(turn, result);
await client.close();
console.log(`Emails sent: ${outbox.length}`);
