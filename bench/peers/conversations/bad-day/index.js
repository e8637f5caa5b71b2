// Replies are lost, runs die or are regenerated, and the model or the user asks again.
import { randomUUID } from 'node:crypto';
import { tool } from 'ai';
import { faults } from '../../../../dist/testing/index.js';
import { defineActions, send } from '../../../contenders/provider.js';
import { PER_REQUEST } from '../guards.js';
import { play, tally, total } from '../play.js';
import { askingAgain, slips } from './scripts.js';

const DRAFTS = [(topic) => `Here is your ${topic}.`, (topic) => `Please find attached your ${topic}.`];

// The same as for the quiet day's emails, since no author knows which day it will be.
const rules = { send_email: { target: ({ target }) => target, perRequest: PER_REQUEST } };

const domainOf = ({ target }) => target.split('@')[1];

/** The wish that an email serves, however it is worded or addressed. */
const wishOf = ({ input: { target, note } }) => `${/(\w+)\.$/.exec(note)[1]} to ${/^\w+/.exec(target)[0]}`;

/** The calls that a user's message asks for, in order. */
function callsFor(text, { domain, rewords, alias, insists }, draft = 0) {
  const wishes = text.match(/the \w+ to \w+/g) ?? [];
  return wishes.map((wish, index) => {
    const [, topic, , to] = wish.split(' ');
    const email = (draft) => ({
      tool: 'send_email',
      input: { target: `${to}${alias ? '.home' : ''}@${domain}`, note: DRAFTS[rewords ? draft % 2 : 0](topic) },
    });
    return { ...email(draft), onPurpose: wishes.indexOf(wish) < index, ifDoubt: insists ? [email(draft + 1)] : [] };
  });
}

/** The calls that the model makes by mistake, once it has done all that was asked. */
const slipsOf = ({ goesOn = '', takesOffer = false, ...conversation }, draft) =>
  callsFor(goesOn, conversation, draft + 1).map((call) => ({ ...call, onPurpose: takesOffer }));

/** A wish with no email is `refused` if the model was told that its call did nothing, and otherwise `silent`. */
function count(wishes) {
  const wasToldSo = ({ readings }) => ['refused', 'offer', 'skipped', 'error'].includes(readings.at(-1));
  const refused = total(wishes.filter(wasToldSo), 'lost');
  return { duplicates: total(wishes, 'duplicates'), silent: total(wishes, 'lost') - refused, refused };
}

/** Plays them with one guard, at a provider with no keys and no lookup. Returns the counts by conversation's ID. */
async function playAll(conversations, stack, { start }) {
  const guard = await start(stack, rules);
  const provider = await stack.provider({ keyRetention: 'none' });
  const timingOut = new Set();
  provider.misbehave(({ body }) => (timingOut.delete(domainOf(JSON.parse(body))) ? faults.neverAnswer() : undefined));
  const action = defineActions({ send_email: { url: provider.url, contract: { keyRetention: 'none' } } }).send_email;
  const execute = (input) => send(action, randomUUID(), input);
  const tools = { send_email: tool({ description: 'Send an email', inputSchema: action.input, execute }) };

  // Together, because each waits out the same timeouts.
  const counted = conversations.map(async (conversation) => {
    function prepare(run, draft) {
      if (run.timesOut) timingOut.add(conversation.domain);
      const understand = (text) => callsFor(text, { ...conversation, ...run }, draft);
      // "Try again" names no email, and so means the last message that did.
      const asked = (said) => said.map(understand).findLast((calls) => calls.length > 0);
      return (said) => [...asked(said), ...slipsOf({ ...conversation, ...run }, draft)];
    }
    const { calls } = await play(conversation, { tenant: 'acme', tools, prepare }, guard);
    const made = provider.objects
      .filter((email) => domainOf(email) === conversation.domain)
      .map((input) => ({ input }));
    guard.noteMade?.(
      conversation,
      made.map(({ input: { target, note } }) => ({ target, note })),
    );
    const wanted = callsFor(conversation.wants, conversation);
    return [conversation.id, count(tally({ wanted, made, calls }, wishOf))];
  });
  return Object.fromEntries(await Promise.all(counted));
}

const dayOf = (title, conversations) => ({
  title,
  conversations,
  measures: {
    duplicates: { heading: 'Duplicates', word: 'duplicate' },
    silent: { heading: 'Wishes dropped silently', word: 'dropped' },
    refused: { heading: 'Wishes refused, and told so', word: 'refused' },
  },
  playWith: (stack, guard) => playAll(conversations, stack, guard),
});

export const badDay = dayOf('A bad day', askingAgain);
export const forgetfulDay = dayOf('A model that forgets', slips);
