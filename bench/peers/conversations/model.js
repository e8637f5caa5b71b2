import { randomUUID } from 'node:crypto';
import { MockLanguageModelV4 } from 'ai/test';

const DRAFTS = [(topic) => `Here is your ${topic}.`, (topic) => `Please find attached your ${topic}.`];
const REPLIES = { happened: 'Sent.', none: 'Not sent.', possible: 'Not confirmed.' };

/** The emails that a user's message asks for, in order. */
export const wishesIn = (text) => [...text.matchAll(/the (\w+) to (\w+)/g)].map(([, topic, to]) => ({ topic, to }));

/** The wish that an email serves, however it is worded or addressed. */
export const wishOf = ({ target, note }) => ({ topic: /(\w+)\.$/.exec(note)[1], to: /^\w+/.exec(target)[0] });

/** How the model reads a tool's result: an error is doubt, and a value is a success unless it says otherwise. */
export const effectOf = ({ type, value }) => (type.startsWith('error') ? 'possible' : (value.effect ?? 'happened'));

/**
 * A model for one run. It is not told whose tools it has: it reads the user's last wishes and the results since then from
 * its prompt. Its responses are appended to `journal`, and those that are there already are replayed first.
 */
export function scriptedModel({ domain, draft, rewords, insists, alias }, journal) {
  function respond(prompt) {
    const asked = prompt.filter(({ role }) => role === 'user').map(({ content }) => wishesIn(content[0].text));
    const sinceAsked = prompt.slice(prompt.findLastIndex(({ role }) => role === 'user'));
    const results = sinceAsked.filter(({ role }) => role === 'tool').flatMap(({ content }) => content);
    const effects = results.map(({ output }) => effectOf(output));
    const reply = [];
    // "Try again" names no email, and so means the last message that did.
    for (const wish of asked.findLast((wishes) => wishes.length > 0)) {
      let effect = effects.shift();
      if (!effect) return call(wish, draft);
      if (effect === 'possible' && insists) effect = effects.shift();
      if (!effect) return call(wish, draft + 1);
      reply.push(REPLIES[effect]);
    }
    return { type: 'text', text: reply.join(' ') };
  }

  function call({ topic, to }, draft) {
    const note = DRAFTS[rewords ? draft % DRAFTS.length : 0](topic);
    const input = JSON.stringify({ target: `${to}${alias ? '.home' : ''}@${domain}`, note });
    return { type: 'tool-call', toolCallId: `call_${randomUUID()}`, toolName: 'send_email', input };
  }

  let step = 0;
  return new MockLanguageModelV4({
    async doGenerate({ prompt }) {
      const part = (journal[step++] ??= respond(prompt));
      const finishReason = { unified: part.type === 'text' ? 'stop' : 'tool-calls' };
      return { content: [part], finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
    },
  });
}
