import { fakeModel } from '@langchain/core/testing';
import { AIMessage, createAgent } from 'langchain';
import { oncewardTools } from 'onceward/langchain';
import { request, show, withClient } from './support/app.js';
import { calls, prompt, reply, sendEmail } from './support/shop.js';

// The example stays offline even in a shell that has tracing on.
for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_/.test(name)) delete process.env[name];

const model = fakeModel();
for (const { id, name, input } of calls) model.respondWithTools([{ id, name, args: input }]);
model.respond(new AIMessage(reply));

await withClient(async (client) => {
  const turn = client.turn(request);
  const agent = createAgent({ model, tools: oncewardTools(turn, [sendEmail]) });
  const { messages } = await agent.invoke({ messages: [{ role: 'user', content: prompt }] });

  for (const message of messages) if (message.type === 'tool') show(message.content);
  console.log(messages.at(-1)?.text);
  await turn.finish();
});
