import { randomUUID } from 'node:crypto';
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

/** The same message, as the events of Anthropic's streaming protocol. */
function eventsOf({ content, stop_reason, ...message }: Record<string, unknown>): string {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const blocks = (content as { type: string; text?: string; input?: unknown }[]).flatMap((block, index) => {
    const [empty, delta] =
      block.type === 'text'
        ? [{ text: '' }, { type: 'text_delta', text: block.text }]
        : [{ input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(block.input) }];
    return [
      { type: 'content_block_start', index, content_block: { ...block, ...empty } },
      { type: 'content_block_delta', index, delta },
      { type: 'content_block_stop', index },
    ];
  });
  return [
    { type: 'message_start', message: { ...message, id: `msg_${randomUUID()}`, content: [], usage } },
    ...blocks,
    { type: 'message_delta', delta: { stop_reason }, usage },
    { type: 'message_stop' },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join('');
}

/** A scripted model on loopback that speaks OpenAI's and Anthropic's protocols. Each request takes one step off the list. */
export async function startModelServer(steps: Step[]): Promise<{ url: string; requests: unknown[]; stop(): void }> {
  const requests: unknown[] = [];
  const server = createServer(async (request, response) => {
    const speak = PROTOCOLS[request.url!.split('?')[0]!];
    if (!speak) return void response.writeHead(404).end();
    const asked = (await json(request)) as { model: string; stream?: boolean };
    requests.push(asked);
    const step = steps.shift();
    if (!step) return void response.writeHead(404).end();
    const said = { model: asked.model, ...(typeof step === 'string' ? speak([], step) : speak(step)) };
    response.setHeader('content-type', asked.stream ? 'text/event-stream' : 'application/json');
    response.end(asked.stream ? eventsOf(said) : JSON.stringify(said));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, requests, stop: () => server.close().closeAllConnections() };
}
