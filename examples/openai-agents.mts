import { Agent, run, setTracingDisabled } from '@openai/agents';
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing';
import { oncewardTools } from 'onceward/openai-agents';
import { request, show, withClient } from './support/app.js';
import { calls, prompt, reply, sendEmail } from './support/shop.js';

setTracingDisabled(true);
const model = new ScriptedModel([
  ...calls.map(({ id, name, input }) => [functionCall(name, input, { callId: id })]),
  [assistantMessage(reply)],
]);

await withClient(async (client) => {
  const turn = client.turn(request);
  const agent = new Agent({ name: 'Support', model, tools: oncewardTools(turn, [sendEmail]) });
  const result = await run(agent, prompt);

  for (const item of result.newItems) if (item.type === 'tool_call_output_item') show(item.output);
  console.log(result.finalOutput);
  await turn.finish();
});
