import OpenAI from 'openai';
import { oneCallAtATime, responsesTools } from 'onceward/openai';
import { request, show, withClient } from './support/app.js';
import { startModelServer } from './support/model-server.js';
import { calls, prompt, reply, sendEmail } from './support/shop.js';

const server = await startModelServer([...calls.map((call) => [call]), reply]);
const openai = new OpenAI({ baseURL: server.url, apiKey: 'none' });

await withClient(async (client) => {
  const turn = client.turn(request);
  const tools = responsesTools(turn, [sendEmail]);
  const input: OpenAI.Responses.ResponseInput = [{ role: 'user', content: prompt }];

  for (;;) {
    const response = await openai.responses.create({
      model: 'scripted',
      input,
      tools: tools.definitions,
      ...oneCallAtATime,
    });
    const answers = await tools.answer(response);
    if (answers.length === 0) {
      console.log(response.output_text);
      return turn.finish();
    }
    input.push(...(response.output as OpenAI.Responses.ResponseInput), ...answers);
    for (const { output } of answers) show(output);
  }
}).finally(server.stop);
