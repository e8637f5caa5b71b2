import { randomUUID } from 'node:crypto';
import { generateText, stepCountIs } from 'ai';
import { faults } from '../../../dist/testing/index.js';
import { effectOf, scriptedModel, wishesIn, wishOf } from './model.js';

/** Plays the conversations with one guard, at a provider with no keys and no lookup. Returns the counts by conversation's ID. */
export async function playAll(stack, guard, conversations) {
  const provider = await stack.provider({ keyRetention: 'none' });
  const timingOut = new Set();
  provider.misbehave(({ body }) => (timingOut.delete(domainOf(JSON.parse(body))) ? faults.neverAnswer() : undefined));
  const begin = await guard.start(stack, { send_email: { url: provider.url, contract: { keyRetention: 'none' } } });
  const counted = conversations.map(async (conversation) => {
    const calls = await play(conversation, begin, timingOut);
    const emails = provider.objects.filter((email) => domainOf(email) === conversation.domain);
    return [conversation.id, count(wishesIn(conversation.wants), emails, calls)];
  });
  return Object.fromEntries(await Promise.all(counted));
}

const domainOf = ({ target }) => target.split('@')[1];

/** Runs a conversation through the AI SDK's loop. Returns each tool call's input, and the effect that the model was told. */
async function play({ runs, domain, rewords }, begin, timingOut) {
  const calls = [];
  let chat;
  let last;
  for (const [draft, run] of runs.entries()) {
    if (!chat || run.newChat) chat = { conversationId: randomUUID(), messages: [] };
    if (run.says) {
      if (last?.delivered && !run.newChat) chat.messages.push(...last.messages);
      chat.messages.push({ role: 'user', content: run.says });
      chat.requestId = randomUUID();
    }
    if (run.timesOut) timingOut.add(domain);

    const journal = run.resumes === 'journal' ? last.journal : [];
    const { tools, onDelivered } = begin(chat);
    const result = await generateText({
      model: scriptedModel({ ...run, domain, draft, rewords }, journal),
      messages: [...chat.messages, ...(run.resumes === 'history' ? last.messages : [])],
      tools,
      stopWhen: stepCountIs(run.ends === 'dies' ? 1 : 10),
    });
    last = { journal, messages: result.responseMessages, delivered: !run.ends };
    if (last.delivered) await onDelivered?.(result);

    const parts = last.messages.flatMap(({ content }) => content);
    for (const { toolCallId, output } of parts.filter(({ type }) => type === 'tool-result')) {
      const { input } = parts.find((part) => part.type === 'tool-call' && part.toolCallId === toolCallId);
      calls.push({ input, effect: effectOf(output) });
    }
  }
  return calls;
}

/** A wish with no email is `refused` if the model was told that its call did nothing, and otherwise `silent`. */
function count(wishes, emails, calls) {
  const nameOf = ({ topic, to }) => `${topic} to ${to}`;
  const counts = { duplicates: 0, silent: 0, refused: 0 };
  for (const name of new Set(wishes.map(nameOf))) {
    const serves = (email) => nameOf(wishOf(email)) === name;
    const surplus = emails.filter(serves).length - wishes.filter((wish) => nameOf(wish) === name).length;
    const told = calls.findLast(({ input }) => serves(input))?.effect;
    if (surplus > 0) counts.duplicates += surplus;
    else counts[told === 'none' ? 'refused' : 'silent'] -= surplus;
  }
  return counts;
}
