// A model that asks again makes a new call with new arguments, so no retry policy or idempotency key can stop it.
import { protect } from '../../agents/protected/functions';
import { currentAttempt, isOncewardAnswer, type Client } from '../../index';
import type { FakeAction } from '../../testing/fake-action';
import { send, TENANT, type TourInput } from './actions';

/** The scripted model. It makes the same two calls whatever it is told, and returns what it was told. */
async function askTwice(tool: (input: TourInput) => Promise<unknown>, target: string): Promise<unknown[]> {
  const outputs: unknown[] = [];
  for (const note of ['The lamp arrived broken', 'Customer reports a damaged lamp']) {
    outputs.push(await tool({ target, note }).catch((error: unknown) => error));
  }
  return outputs;
}

export function rewordUnprotected(ticket: FakeAction, target: string): Promise<unknown> {
  return askTwice((input) => send(ticket, input), target);
}

/** Returns what to say about the two calls. */
export async function rewordWrapped(client: Client, ticket: FakeAction, target: string): Promise<string> {
  const turn = client.turn({ tenant: TENANT, conversationId: `chat-${target}`, requestId: `message-${target}` });
  const tools = protect(
    turn,
    { tour_tool: (input: TourInput) => send(ticket, input, currentAttempt()?.operationId) },
    { tour_tool: { target: (input) => input.target, lookup: ticket.lookup } },
  );
  const outputs = await askTwice(tools.tour_tool, target);
  await turn.finish();
  const [first, second] = outputs.map((output) => (isOncewardAnswer(output) ? output.status : 'sent'));
  return `the wrapped tool: ${first}, by a lookup; the new words: ${second}`;
}
