import { generateText, stepCountIs } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { finishTurn, oncewardTools } from 'onceward/ai';
import { request, show, withClient } from './support/app.js';
import { calls, prompt, reply, sendEmail } from './support/shop.js';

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

await withClient(async (client) => {
  const turn = client.turn(request);
  const tools = oncewardTools(turn, [sendEmail]);
  const result = await generateText({ model, prompt, tools, stopWhen: stepCountIs(10) });

  for (const { output } of result.steps.flatMap((step) => step.toolResults)) show(output);
  console.log(result.text);
  await finishTurn(turn, result);
});
