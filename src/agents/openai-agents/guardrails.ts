// An output guardrail runs after `invoke`, and may give the model other words in place of what the tool returned.
import type { FunctionTool, RunContext } from '@openai/agents';
import { isAnswer } from '../answers/results';
import type { Turn } from '../turns/turn';

type Guarded<Context> = Pick<FunctionTool<Context>, 'outputGuardrails'>;

/** The app's own guardrail behind each of ours. Tools are wrapped anew for each request, and it outlives them. */
const originals = new WeakMap<object, object>();
const hasRejected = new WeakSet<object>();

/** Call it from `invoke`, with the tool that the runner has: the app may have added guardrails to a copy of ours. */
export function watchGuardrails<Context>(
  tool: Guarded<Context> | undefined,
  turnOf: (run: RunContext<Context>) => Turn,
): void {
  if (!tool?.outputGuardrails?.some((guardrail) => !originals.has(guardrail))) return;
  tool.outputGuardrails = tool.outputGuardrails.map((guardrail) => {
    if (originals.has(guardrail)) return guardrail;
    const run: typeof guardrail.run = async (data) => {
      let isAllowed = false;
      try {
        const output = await guardrail.run(data);
        isAllowed = (output.behavior?.type ?? 'allow') === 'allow';
        return output;
      } finally {
        if (!isAllowed) hasRejected.add(guardrail.run);
        if (!isAllowed) await turnOf(data.context).replaced(data.toolCall.callId);
      }
    };
    const watched = { ...guardrail, run };
    originals.set(watched, guardrail.run);
    return watched;
  });
}

/** A refusal that quoted what a guardrail rejects would be rejected too, and the model would never learn of the call. */
export function pastGuardrails<Context, Output>(tool: Guarded<Context> | undefined, output: Output): Output {
  const isStrict = tool?.outputGuardrails?.some((guardrail) => hasRejected.has(originals.get(guardrail) ?? guardrail));
  if (!isStrict || !isAnswer(output) || !output.earlier) return output;
  const { operationId, status, effect } = output.earlier;
  return { ...output, earlier: { operationId, status, effect } };
}
