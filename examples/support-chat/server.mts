import { convertToModelMessages, stepCountIs, streamText, type LanguageModel, type UIMessage } from 'ai';
import type { Client, Operation } from 'onceward';
import { finishWhenRead, oncewardTools, protect, recordDenials } from 'onceward/ai';
import { add_note, refund } from './shop.mjs';

export type ChatMessage = UIMessage<{ questions: string[] }>;

/** In an application this comes from the session, which must also show that the chat is this user's. */
const user = { tenant: 'acme', actor: 'ada' };

/** The route that `useChat` posts to, with a new message or with the answer to a question. */
export async function chat(client: Client, model: LanguageModel, request: Request): Promise<Response> {
  const { id, messages } = (await request.json()) as { id: string; messages: ChatMessage[] };
  // An answer is no new message, so the run that it resumes keeps its request.
  const requestId = messages.findLast(({ role }) => role === 'user')?.id ?? '';
  const turn = client.turn({ ...user, conversationId: id, requestId });
  const tools = { ...oncewardTools(turn, [refund], { approval: 'chat' }), ...protect(turn, { add_note }) };

  const history = await recordDenials(await convertToModelMessages(messages, { tools }), tools);
  const result = streamText({ model, tools, messages: history, stopWhen: stepCountIs(10) });
  const response = result.toUIMessageStreamResponse({
    originalMessages: messages,
    messageMetadata: ({ part }) =>
      part.type === 'finish' ? { questions: turn.questions.map(({ message }) => message) } : undefined,
  });
  return finishWhenRead(turn, result, response);
}

/** The provider's webhook. A real one checks its signature first. */
export async function refundArrived(client: Client, objectId: string): Promise<void> {
  await client.confirm({ tenant: user.tenant, objectId, source: 'webhook' });
}

/** Adds a message to a chat, unless it has one with that ID: a hook may be called twice. */
export type Post = (chatId: string, message: { id: string; text: string }) => Promise<void>;

/** The `onSettled` hook: it tells the user how a refund ended that the provider had taken. */
export async function followUp(client: Client, post: Post, operation: Operation): Promise<void> {
  const { operationId, action, status, conversationId, objectId } = operation;
  if (action !== refund.name || !conversationId || !objectId) return;
  const text = status === 'succeeded' ? 'Your refund has arrived.' : 'Your refund did not go through as planned.';
  await post(conversationId, { id: `${operationId}/${status}`, text });
  await client.markReported({ tenant: operation.tenant, operationId, status });
}
