import { isReply, type LastStep } from '../../domain/admission/responses';
import { isAnswer } from '../answers/results';
import { liveTurn, type Turn } from '../turns/turn';

/** What `generateText` and `streamText` return, in versions 6 and 7. */
interface Run {
  steps: Step[] | PromiseLike<Step[]>;
}

interface Step {
  finishReason: string;
  text: string;
  content: Part[];
}

interface Part {
  type: string;
  toolName?: string;
  toolCallId?: string;
  providerExecuted?: boolean;
  output?: unknown;
}

/** Call it once the user has the reply. It finishes the turn only if the run ended by answering. */
export async function finishTurn(turn: Turn, result: Run): Promise<void> {
  liveTurn(turn);
  const steps = await Promise.resolve(result.steps).catch(() => []);
  const last = steps.at(-1);
  if (last && isReply(readStep(last))) await turn.finish();
}

/** A finish reason can only show that a step was cut short: some vendors say `stop` after a tool call. */
function readStep({ finishReason, text, content }: Step): LastStep {
  const wasCutShort = finishReason !== 'stop' && finishReason !== 'tool-calls';
  const isStopped = content.some(({ type }) => type === 'tool-approval-request' || type === 'tool-error');
  const made = content.filter(({ type, providerExecuted }) => type === 'tool-call' && !providerExecuted);
  const calls: LastStep['calls'] = made.map(({ toolCallId, toolName = '' }) => {
    const part = content.find((one) => one.type === 'tool-result' && one.toolCallId === toolCallId);
    return { tool: toolName, result: part && (isAnswer(part.output) ? 'answer' : 'own') };
  });
  return { isUnfinished: wasCutShort || isStopped, text, calls };
}

/**
 * Wraps the stream or response that goes to the user, and finishes the turn if they read it to its end.
 * The SDK's `onFinish` cannot tell: it also fires when the server drains a stream that the user has left.
 */
export function finishWhenRead(turn: Turn, result: Run, response: Response): Response;
export function finishWhenRead<Chunk>(turn: Turn, result: Run, stream: ReadableStream<Chunk>): ReadableStream<Chunk>;
export function finishWhenRead(turn: Turn, result: Run, reply: Response | ReadableStream): Response | ReadableStream {
  liveTurn(turn);
  if (!('getReader' in reply)) return new Response(reply.body && finishWhenRead(turn, result, reply.body), reply);
  const reader = reply.getReader();
  let left = false;
  return new ReadableStream(
    {
      async pull(controller) {
        const { done, value } = await reader.read();
        if (left) return;
        if (!done) return controller.enqueue(value);
        // Before the close, so that a user who writes back at once is not held.
        await finishTurn(turn, result);
        if (!left) controller.close();
      },
      cancel(reason) {
        left = true;
        return reader.cancel(reason);
      },
    },
    // No reading ahead: the end is reached only when the user's side asks for it.
    { highWaterMark: 0 },
  );
}
