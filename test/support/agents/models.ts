// Each framework's own test double, scripted in one way.
import { AIMessage } from '@langchain/core/messages';
import { fakeModel } from '@langchain/core/testing';
import { setTracingDisabled } from '@openai/agents';
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing';
import * as ai7 from 'ai';
import * as ai6 from 'ai-6';
import { MockLanguageModelV3 } from 'ai-6/test';
import { MockLanguageModelV4 } from 'ai/test';
import type { Step } from '../../../examples/support/model-server';

setTracingDisabled(true);
Object.assign(process.env, {
  LANGSMITH_TRACING: 'false',
  LANGCHAIN_TRACING_V2: 'false',
  LANGSMITH_TRACING_V2: 'false',
  LANGCHAIN_TRACING: 'false',
});

export type Sdk = typeof ai7;
export const SDKS = [
  ['AI SDK 6', ai6 as unknown as Sdk, MockLanguageModelV3 as unknown as typeof MockLanguageModelV4],
  ['AI SDK 7', ai7, MockLanguageModelV4],
] as const;

export function mockModel(sdk: Sdk, Model: typeof MockLanguageModelV4, steps: (Step | Error)[]) {
  const usage = { inputTokens: {}, outputTokens: {} } as never;
  const next = () => {
    const step = steps.shift()!;
    if (step instanceof Error) throw step;
    const finishReason = { unified: typeof step === 'string' ? 'stop' : 'tool-calls', raw: undefined } as const;
    const calls = typeof step === 'string' ? [] : step;
    const content = calls.map(
      ({ id, name, input }) =>
        ({ type: 'tool-call', toolCallId: id, toolName: name, input: JSON.stringify(input) }) as const,
    );
    return { text: typeof step === 'string' ? step : '', content, finishReason };
  };
  return new Model({
    async doGenerate() {
      const { text, content, finishReason } = next();
      return { content: [{ type: 'text', text }, ...content], finishReason, usage, warnings: [] };
    },
    async doStream() {
      const { text, content, finishReason } = next();
      const words = text.split(' ').map((delta) => ({ type: 'text-delta', id: 't', delta }) as const);
      const chunks = [
        { type: 'text-start', id: 't' } as const,
        ...words,
        { type: 'text-end', id: 't' } as const,
        ...content,
        { type: 'finish', finishReason, usage } as const,
      ];
      return { stream: sdk.simulateReadableStream({ chunks }) };
    },
  });
}

export function agentsModel(steps: Step[]) {
  return new ScriptedModel(
    steps.map((step) =>
      typeof step === 'string'
        ? [assistantMessage(step)]
        : step.map(({ id, name, input }) => functionCall(name, JSON.stringify(input), { callId: id })),
    ),
  );
}

export function langChainModel(steps: Step[]) {
  const model = fakeModel();
  for (const step of steps) {
    if (typeof step === 'string') model.respond(new AIMessage(step));
    else model.respondWithTools(step.map(({ id, name, input }) => ({ id, name, args: input as object })));
  }
  return model;
}
