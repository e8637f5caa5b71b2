import { again, unvaried, type Wish } from './wishes';
import * as wishes from './wishes';

export interface Bounds {
  operations: number;
  /** Lost replies, slow calls, unclear errors, and runs that are regenerated or resumed. */
  faults: number;
}

/** How a call may end, beside a success. After `unclear` and `lost` there may be an object, or not. */
export type Fate = 'plain' | 'not taken' | 'failed' | 'unclear' | 'lost' | 'slow';

export interface Message {
  chat: string;
  actor?: string;
  wishes: Wish[];
}

export interface Scenario {
  name: string;
  quick: Bounds;
  deep: Bounds;
  /** They arrive in this order, at any time. A wish that an earlier one had is asked for again. */
  messages: Message[];
  fates: Fate[];
  /** Each wish is wanted only once the one before it is done. */
  inOrder?: boolean;
  /** A response may have two calls. */
  batches?: boolean;
  resumes?: boolean;
  /** An answer may never reach the model. */
  aborts?: boolean;
  /** The tool has a `read` rule, and the model looks at each result before it goes on. */
  looks?: boolean;
  /** Each call is a request of its own, and its answer is reported as it is delivered. */
  proxy?: boolean;
  /** The first message's operations were stored by 0.2. */
  upgraded?: boolean;
  rule?: 'key' | 'target';
  perRequest?: number;
}

type Limits = [operations: number, faults: number];

const bounds = ([operations, faults]: Limits): Bounds => ({ operations, faults });

function scenario<Name extends string>(
  name: Name,
  [quick, deep]: [Limits, Limits],
  messages: Message[],
  fates: Fate[],
  more: Partial<Scenario> = {},
) {
  return { ...more, name, quick: bounds(quick), deep: bounds(deep), messages, fates };
}

const says = (...wanted: Wish[]): Message => ({ chat: 'A', actor: 'ada', wishes: wanted });
const elsewhere = (actor: string | undefined, ...wanted: Wish[]): Message => ({ chat: 'B', actor, wishes: wanted });

const { refund, renamed, otherRefund, theirRefund, detailed, note, lock, unlock, post, otherPost, ticket } = wishes;
const plainRefund = unvaried(refund);
const ERRORS: Fate[] = ['plain', 'not taken', 'failed'];

// prettier-ignore
export const scenarios = [
  scenario('a quiet day', [[2, 0], [4, 0]], [says(refund, otherRefund), says(again(refund), note)], ['plain', 'not taken']),
  scenario('two orders', [[2, 1], [2, 2]], [says(renamed, otherRefund)], ['lost', 'slow', 'plain']),
  scenario('three orders', [[3, 0], [3, 1]], [says(plainRefund, otherRefund), says(wishes.thirdRefund)], ['lost']),
  scenario('aborted calls', [[2, 1], [3, 2]], [says(renamed), says(refund)], ['unclear'], { aborts: true }),
  scenario('asking again', [[2, 1], [2, 2]], [says(renamed), says(renamed, otherRefund)], ['lost', 'slow']),
  scenario('asking again after an error', [[2, 1], [3, 2]], [says(plainRefund, otherRefund), says(plainRefund, otherRefund)], ['slow', 'unclear']),
  scenario('one response', [[2, 0], [2, 1]], [says(renamed, otherRefund, note)], ['plain', 'slow'], { batches: true }),
  scenario('a bad address', [[2, 0], [3, 0]], [says(wishes.misaddressed, wishes.mailAda)], ['plain'], { batches: true }),
  scenario('errors and corrections', [[2, 1], [3, 1]], [says(refund, note)], ERRORS),
  scenario('unclear errors', [[3, 1], [3, 2]], [says(refund, otherRefund, note)], ['unclear']),
  scenario('undo and redo', [[4, 1], [6, 2]], [says(lock, unlock, again(lock), again(unlock))], ['not taken'], { inOrder: true }),
  scenario('redo after another tool', [[3, 1], [4, 2]], [says(plainRefund, note, again(plainRefund))], ['plain', 'lost'], { inOrder: true, resumes: true }),
  scenario('redo after a look', [[3, 1], [4, 3]], [says(lock, again(lock))], [], { inOrder: true, looks: true }),
  scenario('a loop', [[3, 1], [4, 3]], [says(plainRefund, otherRefund)], [], { batches: true }),
  scenario('a tool inside a tool', [[3, 1], [4, 2]], [says(wishes.refundAndNote)], []),
  scenario('a new chat', [[2, 1], [3, 1]], [says(detailed), elsewhere('ada', detailed, otherRefund)], ['lost', 'unclear']),
  scenario('back from a new chat', [[2, 0], [2, 1]], [says(plainRefund), elsewhere('ada', plainRefund), says(renamed)], ['lost']),
  scenario('a new chat, no identifiers', [[2, 1], [3, 3]], [says(unvaried(post)), elsewhere('ada', unvaried(post))], ['lost']),
  scenario('a new chat, other words', [[2, 1], [3, 3]], [says(unvaried(post)), elsewhere('ada', otherPost)], ['lost']),
  scenario('tickets of one team', [[2, 1], [3, 3]], [says(ticket(1)), elsewhere('ada', ticket(2))], ['lost']),
  scenario('another actor', [[2, 1], [3, 2]], [says(refund), elsewhere('bob', theirRefund)], ['lost']),
  scenario('no actor', [[2, 1], [3, 2]], [{ chat: 'A', wishes: [refund] }, elsewhere(undefined, theirRefund)], ['lost']),
  scenario('addresses', [[2, 1], [3, 2]], [says(wishes.mailAda, wishes.mailBob)], ['lost']),
  scenario('phone numbers', [[2, 1], [3, 2]], [says(wishes.textAda, wishes.textBob)], ['lost']),
  scenario('hard to tell apart', [[2, 0], [2, 1]], [says(post, wishes.byEitherField, wishes.archive)], ['lost']),
  scenario('hard to match', [[2, 0], [2, 2]], [says(wishes.pay, wishes.invite)], ['lost']),
  scenario('stored by 0.2', [[2, 1], [2, 2]], [says(refund), says(refund, otherRefund)], ['lost'], { upgraded: true }),
  scenario('a key', [[2, 1], [3, 1]], [says(refund), says(refund)], ['plain', 'failed'], { rule: 'key' }),
  scenario('a target', [[2, 0], [2, 1]], [says(renamed), says(renamed)], ['plain', 'lost'], { rule: 'target' }),
  scenario('two for a request', [[4, 0], [5, 2]], [says(lock, unlock, again(lock))], ['plain'], { inOrder: true, perRequest: 2 }),
  scenario('the proxy', [[2, 1], [3, 1]], [says(refund, otherRefund, note)], ['plain', 'not taken', 'unclear'], { proxy: true }),
  scenario('the proxy, in doubt', [[2, 1], [3, 2]], [says(renamed, otherRefund)], ['lost', 'slow'], { proxy: true }),
  scenario('the proxy, many words', [[2, 1], [3, 3]], [says(wishes.wordy)], ['unclear', 'plain'], { proxy: true }),
  scenario('the proxy, twice over', [[4, 1], [5, 3]], [says(lock, again(lock), unlock, again(unlock))], ['plain'], { proxy: true, inOrder: true }),
];

export type ScenarioName = (typeof scenarios)[number]['name'];
