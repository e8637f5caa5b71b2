// Plays the browser and the payment provider. With `npm start` running in another terminal:
//   node --env-file=.onceward/env --import tsx examples/support-chat/main.mts
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { DefaultChatTransport, isToolUIPart, readUIMessageStream } from 'ai';
import { createWorker, type Worker } from 'onceward/worker';
import { scriptedModel } from './model.mjs';
import { chat, followUp, refundArrived, type ChatMessage, type Post } from './server.mjs';
import { notes, refund, refunds } from './shop.mjs';

const chats = new EventEmitter();
const post: Post = async (chatId, { text }) => void chats.emit(chatId, text);

const worker: Worker = await createWorker({
  actions: [refund],
  taskQueue: 'example-support-chat',
  onSettled: (operation) => followUp(worker.client, post, operation),
});
void worker.run();

const chatId = randomUUID();
const model = scriptedModel(`order-${chatId.slice(0, 8)}`);
// What `useChat` sends with. Here its requests go straight to the route.
const transport = new DefaultChatTransport<ChatMessage>({
  api: 'http://localhost/api/chat',
  fetch: (url, init) => chat(worker.client, model, new Request(url, init)),
});

async function send(asked: ChatMessage, resumed?: ChatMessage): Promise<ChatMessage> {
  const messages = resumed ? [asked, resumed] : [asked];
  const request = { chatId, messages, messageId: undefined, abortSignal: undefined };
  const stream = await transport.sendMessages({ ...request, trigger: 'submit-message' });
  let reply = structuredClone(resumed);
  for await (const latest of readUIMessageStream<ChatMessage>({ stream, message: reply })) reply = latest;
  return reply as ChatMessage;
}

const text = 'My lamp arrived broken. Please refund it.';
const asked: ChatMessage = { id: randomUUID(), role: 'user', parts: [{ type: 'text', text }] };
console.log(`User: ${text}`);
const paused = await send(asked);
console.log(`Shop: ${paused.metadata?.questions.join(' ')}`);

console.log('User: Yes (a double click sends it twice)');
for (const part of paused.parts.filter(isToolUIPart)) {
  if (part.state !== 'approval-requested') continue;
  Object.assign(part, { state: 'approval-responded', approval: { ...part.approval, approved: true } });
}
const [reply] = await Promise.all([send(asked, paused), send(asked, paused)]);
console.log(`Shop: ${reply.parts.findLast((part) => part.type === 'text')?.text}`);

const followed = once(chats, chatId);
for (const { id } of refunds) await refundArrived(worker.client, id);
console.log(`Shop, later: ${await followed}`);

await worker.shutdown();
console.log(`Notes: ${notes.length}. Refunds: ${refunds.length}.`);
