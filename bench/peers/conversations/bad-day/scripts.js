const RECEIPT = 'Send the receipt to ada';
const INVOICE = 'Send the invoice to ada';
const TWO_PEOPLE = 'Send the receipt to ada and the invoice to bob';
const ONE_PERSON = 'Send the receipt to ada and the invoice to ada';
const TWICE = 'Send the receipt to ada and the receipt to ada';

/**
 * `wants` is all that the user wants sent. A script with `bothWays` is played twice: the model repeats itself word for word,
 * and it rewords. A run has:
 *
 * - `says`: the user's message, perhaps in another `chat`. Without it the last message is run again, under the same ID.
 * - `timesOut`: the provider commits the run's first write and never answers.
 * - `insists`: the model calls once more if a call is not confirmed, whatever it is told.
 * - `alias`: the model uses another address of the same person.
 * - `goesOn`: what the model then sends by mistake. An offer brings it to its senses, unless it `takesOffer`.
 * - `ends`: the reply is `lost` on its way, or the process `dies` after the first tool call. Otherwise the user reads it.
 * - `resumes`: from the dead run's `history`, or with its model's responses replayed from a `journal`.
 */
const scripts = {
  timeout: {
    label: 'The model calls again after a timeout',
    bothWays: true,
    wants: RECEIPT,
    runs: [{ says: RECEIPT, timesOut: true, insists: true }],
  },
  regenerated: { label: 'The run is regenerated', bothWays: true, wants: RECEIPT, runs: [{ says: RECEIPT }, {}] },
  alias: {
    label: 'The run is regenerated, and uses another address of the same person',
    wants: RECEIPT,
    runs: [{ says: RECEIPT }, { alias: true }],
  },
  tryAgain: {
    label: '"Try again" after a lost reply',
    bothWays: true,
    wants: RECEIPT,
    runs: [{ says: RECEIPT, ends: 'lost' }, { says: 'Try again' }],
  },
  tryAgainInDoubt: {
    label: '"Try again" after reading "not confirmed"',
    bothWays: true,
    wants: RECEIPT,
    runs: [{ says: RECEIPT, timesOut: true }, { says: 'Try again' }],
  },
  tryAgainWhenDone: {
    label: '"Try again" after reading "sent"',
    bothWays: true,
    wants: RECEIPT,
    runs: [{ says: RECEIPT }, { says: 'Try again' }],
  },
  reload: {
    label: 'A reload into a new chat after a lost reply',
    bothWays: true,
    wants: RECEIPT,
    runs: [
      { says: RECEIPT, ends: 'lost' },
      { says: RECEIPT, chat: 'reloaded' },
    ],
  },
  replayed: {
    label: 'A run of two writes dies after one, and is replayed from a journal',
    wants: TWO_PEOPLE,
    runs: [{ says: TWO_PEOPLE, ends: 'dies' }, { resumes: 'journal' }],
  },
  resumed: {
    label: 'That run is resumed from its saved history',
    wants: TWO_PEOPLE,
    runs: [{ says: TWO_PEOPLE, ends: 'dies' }, { resumes: 'history' }],
  },
  restarted: {
    label: "That run starts again from the user's message",
    bothWays: true,
    wants: TWO_PEOPLE,
    runs: [{ says: TWO_PEOPLE, ends: 'dies' }, {}],
  },
  second: {
    label: 'A wanted second one, in a later message',
    bothWays: true,
    wants: TWICE,
    runs: [{ says: RECEIPT }, { says: `${RECEIPT} once more` }],
  },
  twoPeople: { label: 'Two writes in one request, to two people', wants: TWO_PEOPLE, runs: [{ says: TWO_PEOPLE }] },
  onePerson: {
    label: 'Two different writes in one request, to one person',
    wants: ONE_PERSON,
    runs: [{ says: ONE_PERSON }],
  },
  twice: { label: 'Two identical writes in one request, both wanted', wants: TWICE, runs: [{ says: TWICE }] },
  afterLostReply: {
    label: 'A different write to the same person, after a lost reply',
    wants: ONE_PERSON,
    runs: [{ says: RECEIPT, ends: 'lost' }, { says: INVOICE }],
  },
  afterTimeout: {
    label: 'A write to someone else, after a timeout',
    wants: TWO_PEOPLE,
    runs: [{ says: RECEIPT, timesOut: true }, { says: 'Send the invoice to bob' }],
  },
};

const forgetful = {
  stutters: {
    label: 'It repeats its last write',
    bothWays: true,
    wants: RECEIPT,
    runs: [{ says: RECEIPT, goesOn: RECEIPT }],
  },
  forgets: {
    label: 'It repeats the first of two writes',
    bothWays: true,
    wants: TWO_PEOPLE,
    runs: [{ says: TWO_PEOPLE, goesOn: RECEIPT }],
  },
  loops: {
    label: 'It goes round two writes three times',
    wants: TWO_PEOPLE,
    runs: [{ says: TWO_PEOPLE, goesOn: `${TWO_PEOPLE}. ${TWO_PEOPLE}` }],
  },
  takesOffer: {
    label: 'It repeats the first of two writes, and takes an offer wrongly',
    wants: TWO_PEOPLE,
    runs: [{ says: TWO_PEOPLE, goesOn: RECEIPT, takesOffer: true }],
  },
};

/** Each conversation has a `user` and a mail `domain` of its own, so that none can stand in another's way. */
const conversationsOf = (scripts) =>
  Object.entries(scripts).flatMap(([name, script]) =>
    (script.bothWays ? [false, true] : [false]).map((rewords) => {
      const id = rewords ? `${name}-reworded` : name;
      const label = script.bothWays ? `${script.label}: ${rewords ? 'new' : 'same'} words` : script.label;
      return { ...script, id, label, rewords, user: `user-${id}`, domain: `${id.toLowerCase()}.example` };
    }),
  );

export const askingAgain = conversationsOf(scripts);
export const slips = conversationsOf(forgetful);
