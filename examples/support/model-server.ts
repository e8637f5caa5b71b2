import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

interface Call {
  id: string;
  name: string;
  input: unknown;
}

/** One response of a model: tool calls, or its reply. */
export type Step = Call[] | string;

const PROTOCOLS: Record<string, (calls: Call[], text?: string) => object> = {
  '/responses': (calls, text) => ({
    object: 'response',
    status: 'completed',
    output: text
      ? [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text, annotations: [] }] }]
      : calls.map(({ id, name, input }) => ({
          type: 'function_call',
          id: `fc_${id}`,
          call_id: id,
          name,
          arguments: JSON.stringify(input),
        })),
  }),
  '/chat/completions': (calls, text) => {
    const tool_calls = calls.map(({ id, name, input }) => ({
      type: 'function',
      id,
      function: { name, arguments: JSON.stringify(input) },
    }));
    const message = { role: 'assistant', ...(text ? { content: text } : { content: null, tool_calls }) };
    return { object: 'chat.completion', choices: [{ index: 0, message, finish_reason: text ? 'stop' : 'tool_calls' }] };
  },
  '/v1/messages': (calls, text) => ({
    type: 'message',
    role: 'assistant',
    content: text ? [{ type: 'text', text }] : calls.map((call) => ({ type: 'tool_use', ...call })),
    stop_reason: text ? 'end_turn' : 'tool_use',
  }),
};

/** A scripted model on loopback that speaks OpenAI's and Anthropic's protocols. Each request takes one step off the list. */
export async function startModelServer(steps: Step[]): Promise<{ url: string; requests: unknown[]; stop(): void }> {
  const requests: unknown[] = [];
  const server = createServer(async (request, response) => {
    requests.push(await json(request));
    const [speak, step] = [PROTOCOLS[request.url ?? ''], steps.shift()];
    if (!speak || !step) return void response.writeHead(404).end();
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify(typeof step === 'string' ? speak([], step) : speak(step)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, requests, stop: () => server.close().closeAllConnections() };
}
