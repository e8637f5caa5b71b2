import Anthropic from '@anthropic-ai/sdk';
import { messagesTools, oneCallAtATime } from 'onceward/anthropic';
import { request, show, withClient } from './support/app.js';
import { startModelServer } from './support/model-server.js';
import { calls, prompt, reply, sendEmail } from './support/shop.js';

const server = await startModelServer([...calls.map((call) => [call]), reply]);
const anthropic = new Anthropic({ baseURL: server.url, apiKey: 'none' });

await withClient(async (client) => {
  const turn = client.turn(request);
  const tools = messagesTools(turn, [sendEmail]);
  const messages: Anthropic.MessageParam[] = [{ role: 'user', content: prompt }];
  const settings = { model: 'scripted', max_tokens: 1024, tools: tools.definitions, ...oneCallAtATime };

  for (;;) {
    const message = await anthropic.messages.create({ ...settings, messages });
    const [answer] = await tools.answer(message);
    if (!answer) {
      for (const block of message.content) if (block.type === 'text') console.log(block.text);
      return turn.finish();
    }
    messages.push({ role: 'assistant', content: message.content }, answer);
    for (const { content } of answer.content as Anthropic.ToolResultBlockParam[]) show(content);
  }
}).finally(server.stop);
