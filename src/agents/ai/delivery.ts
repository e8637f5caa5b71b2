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

/** Some agents reply through a tool. If that tool has an `execute`, only its name tells it from a run that was cut short. */
const ANSWER_TOOL = /^(final[_-]?)?answer$|^final[_-]?(response|reply|output)$|^(done|finish)$/i;

/** Call it once the user has the reply. It finishes the turn only if the run ended by answering. */
export async function finishTurn(turn: Turn, result: Run): Promise<void> {
  liveTurn(turn);
  const steps = await Promise.resolve(result.steps).catch(() => []);
  const last = steps.at(-1);
  if (last && isReply(last)) await turn.finish();
}

/**
 * Whether a run's last step spoke to the user, having read every result. A vendor's finish reason cannot show that: some
 * say `stop` after a tool call, and an answer tool ends in `tool-calls`. It can only show that the step was cut short.
 */
function isReply({ finishReason, text, content }: Step): boolean {
  if (finishReason !== 'stop' && finishReason !== 'tool-calls') return false;
  if (content.some(({ type }) => type === 'tool-approval-request' || type === 'tool-error')) return false;
  const calls = content.filter(({ type, providerExecuted }) => type === 'tool-call' && !providerExecuted);
  if (calls.length === 0) return text.trim() !== '';
  return calls.every(({ toolCallId, toolName = '' }) => {
    const result = content.find((part) => part.type === 'tool-result' && part.toolCallId === toolCallId);
    return !result || (ANSWER_TOOL.test(toolName) && !isAnswer(result.output));
  });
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
