import { simulateReadableStream } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';

type Part = Awaited<ReturnType<MockLanguageModelV4['doStream']>>['stream'] extends ReadableStream<infer P> ? P : never;

const finish = (unified: 'stop' | 'tool-calls'): Part => ({
  type: 'finish',
  finishReason: { unified, raw: undefined },
  usage: { inputTokens: {}, outputTokens: {} } as never,
});

const call = (toolName: string, input: object): Part[] => [
  { type: 'tool-call', toolCallId: crypto.randomUUID(), toolName, input: JSON.stringify(input) },
  finish('tool-calls'),
];

const say = (delta: string): Part[] => [
  { type: 'text-start', id: 'text' },
  { type: 'text-delta', id: 'text', delta },
  { type: 'text-end', id: 'text' },
  finish('stop'),
];

/** A model that needs no network: it adds a note, asks for the refund, and says that it is under way. */
export function scriptedModel(order: string): MockLanguageModelV4 {
  const steps = [call('add_note', { text: 'The lamp arrived broken.' }), call('refund', { order, dollars: 90 })];
  return new MockLanguageModelV4({
    doStream: async () => ({
      stream: simulateReadableStream({ chunks: steps.shift() ?? say('Your refund is on its way.') }),
    }),
  });
}
