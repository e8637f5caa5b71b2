// An output guardrail runs after `invoke`, and may give the model other words in place of what the tool returned.
import type { FunctionTool, RunContext } from '@openai/agents';
import type { Turn } from '../turn';

type Guarded<Context> = Pick<FunctionTool<Context>, 'outputGuardrails'>;

const watched = new WeakSet<object>();

/** Call it from `invoke`, with the tool that the runner has: the app may have added guardrails to a copy of ours. */
export function watchGuardrails<Context>(
  tool: Guarded<Context> | undefined,
  turnOf: (run: RunContext<Context>) => Turn,
): void {
  if (!tool?.outputGuardrails?.length || watched.has(tool.outputGuardrails)) return;
  tool.outputGuardrails = tool.outputGuardrails.map((guardrail) => ({
    ...guardrail,
    async run(data) {
      let isAllowed = false;
      try {
        const output = await guardrail.run(data);
        isAllowed = (output.behavior?.type ?? 'allow') === 'allow';
        return output;
      } finally {
        if (!isAllowed) await turnOf(data.context).replaced(data.toolCall.callId);
      }
    },
  }));
  watched.add(tool.outputGuardrails);
}
