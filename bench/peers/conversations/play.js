import { randomUUID } from 'node:crypto';
import { generateText, stepCountIs } from 'ai';
import { responsesIn, scriptedModel } from './model.js';

/**
 * Runs a conversation through the AI SDK's loop, behind a started guard. The `stage` has the `tenant`, the bare `tools`,
 * and `prepare(run, index)`, which sets the provider up for a run and gives the model's `understand`.
 * Returns the model's calls, each with its reading of the result, and the number of its steps.
 */
export async function play(conversation, stage, guard) {
  const chats = new Map();
  const played = { calls: [], steps: 0 };
  for (const [index, run] of conversation.runs.entries()) {
    const { user = conversation.user, chat: name = user } = run;
    if (!chats.has(name)) chats.set(name, { conversationId: randomUUID(), messages: [] });
    const chat = chats.get(name);
    const { conversationId, last } = chat;
    if (run.says) {
      if (last?.delivered) chat.messages.push(...last.messages);
      chat.messages.push({ role: 'user', content: run.says });
      chat.requestId = randomUUID();
    }

    const journal = run.resumes === 'journal' ? last.journal : [];
    const request = { tenant: stage.tenant, actor: user, conversationId, requestId: chat.requestId };
    const { tools, onDelivered } = await guard.wrap(stage.tools, request, conversation);
    const result = await generateText({
      model: scriptedModel(stage.prepare(run, index), journal),
      messages: [...chat.messages, ...(run.resumes === 'history' ? last.messages : [])],
      tools,
      stopWhen: stepCountIs(run.ends === 'dies' ? 1 : 100),
    });
    chat.last = { journal, messages: result.responseMessages, delivered: !run.ends };
    if (chat.last.delivered) await onDelivered?.(result);

    played.calls.push(...responsesIn(result.responseMessages).flat());
    played.steps += result.steps.length;
  }
  return played;
}

/**
 * Sets what was wanted beside what the provider made and what the model was told. All three are lists of calls, and
 * `nameOf` gives one name to those that serve one wish.
 */
export function tally({ wanted, made, calls }, nameOf) {
  const wishes = new Map();
  function wishOf(call) {
    const name = nameOf(call);
    if (!wishes.has(name)) wishes.set(name, { wanted: 0, made: 0, readings: [] });
    return wishes.get(name);
  }
  for (const call of wanted) wishOf(call).wanted++;
  for (const call of made) wishOf(call).made++;
  for (const call of calls) wishOf(call).readings.push(call.reading);
  return [...wishes.values()].map(({ wanted, made, readings }) => ({
    made,
    readings,
    duplicates: Math.max(0, made - wanted),
    lost: Math.max(0, wanted - made),
  }));
}

export const total = (items, measure) => items.reduce((sum, item) => sum + item[measure], 0);
