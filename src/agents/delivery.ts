import type { Turn } from './turn';

/** What `generateText` and `streamText` return, in versions 6 and 7. */
interface Run {
  finishReason: string | PromiseLike<string>;
}

/** Call it once the user has the text. A run that failed or ran out of steps told them nothing, and finishes nothing. */
export async function finishTurn(turn: Turn, result: Run): Promise<void> {
  const reason = await Promise.resolve(result.finishReason).catch(() => 'error');
  if (reason === 'stop') await turn.finish();
}

/**
 * Wraps the stream or response that goes to the user, and finishes the turn if they read it to its end.
 * The SDK's `onFinish` cannot tell: it also fires when the server drains a stream that the user has left.
 */
export function finishWhenRead(turn: Turn, result: Run, response: Response): Response;
export function finishWhenRead<Chunk>(turn: Turn, result: Run, stream: ReadableStream<Chunk>): ReadableStream<Chunk>;
export function finishWhenRead(turn: Turn, result: Run, reply: Response | ReadableStream): Response | ReadableStream {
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
