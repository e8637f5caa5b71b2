// What someone would say who had followed the conversation and could count the provider's objects. No rule is asked.
import type { Scenario } from './scenarios';
import type { Wish } from './wishes';
import { textOf, type Ask, type Operation, type Run, type World } from './world';

const isOpen = ({ summary }: Operation) => summary.status === 'pending' || summary.status === 'unknown';
const isSuccess = ({ summary }: Operation) => summary.status === 'succeeded';
const isUnclear = ({ summary }: Operation) => summary.cause === 'unclear_error';
const cameToNothing = ({ summary }: Operation) => summary.status === 'errored' || summary.status === 'failed';
export const isAlias = ({ wish, wording }: Ask) => wish.hasAlias === true && wording === wish.inputs.length - 1;

export const objectsFor = ({ operations }: World, { name }: Wish) =>
  operations.filter(({ wish, made }) => made && wish.name === name).length;

/** One message's run, as it writes a response. */
export class View {
  readonly run: Run;

  constructor(
    private readonly scenario: Scenario,
    private readonly world: World,
    private readonly message: number,
  ) {
    this.run = world.requests[message]!.run!;
  }

  isServed(wish: Wish) {
    return objectsFor(this.world, wish) >= wish.nth;
  }

  /** Every call that the model may make. It forgets, loops and rewords, short of the stated limits. */
  asks(): Ask[] {
    const { wishes } = this.world.requests[this.message]!;
    const { inOrder, looks } = this.scenario;
    const mustLook = looks && this.run.done > 0 && this.run.looks === 0;
    const due = inOrder ? wishes.slice(0, this.run.done + (mustLook ? 0 : 1)) : wishes;
    // A call for a wish cannot be told from a call for the same wish made again.
    const latest = due.filter((wish) => !due.some(({ name, nth }) => name === wish.name && nth > wish.nth));
    const asks = latest.flatMap((wish) => wish.inputs.map((_, wording) => ({ wish, wording })));
    return asks.filter((ask) => !this.#of(ask.wish).some((one) => this.#isBeyondLimits(ask, one)));
  }

  /** Whether a careful model takes an offer: the user still wants the object, and it has checked that there is none. */
  shouldTake({ wish }: Ask) {
    return !this.isServed(wish) && !this.#of(wish).some(isOpen);
  }

  /** Whether anything gives a good reason never to run this call. */
  isOpposed({ wish }: Ask) {
    const { proxy, rule, perRequest = Infinity } = this.scenario;
    const { holds, knew } = this.world.requests[this.message]!;
    const rivals = this.#inScope(wish).filter((one) => this.#mayBeAbout(one, wish));
    const own = rivals.filter((one) => one.message === this.message);
    if (own.filter(isUnclear).length > 1 || own.filter((one) => !cameToNothing(one)).length >= perRequest) return true;

    return rivals.some((one) => {
      const { id, intent, conversation, summary } = one;
      if (isOpen(one)) return true;
      // Behind the proxy every answer is a reply to the user.
      if (proxy || summary.status === 'errored') return summary.status === 'abandoned';
      if (holds.includes(intent)) return true;
      if (summary.status === 'failed') return false;
      if (rule === 'key') return true;
      if (one.message === this.message) return this.run.answered[id] !== 'succeeded';
      const chats = [conversation, this.#chat];
      return !knew.some((heard) => heard.id === id && heard.status === summary.status && chats.includes(heard.chat));
    });
  }

  /** Whether the model has something to learn or to confirm first, which is worth a step. */
  mustThinkAgain(ask: Ask) {
    return this.#inScope(ask.wish).some((one) => {
      const { id, summary } = one;
      const isIdentical = one.argumentsHash === textOf(ask);
      const isOwn = one.message === this.message;
      // Under a key, an error outlasts a later failure, which costs one step.
      if (isOwn && !this.scenario.proxy && this.scenario.rule !== 'key' && this.#wasReplaced(one)) return false;
      if (isOwn && isIdentical && !this.scenario.proxy && this.run.answered[id] !== summary.status) return true;
      const hasHeld = this.world.requests[this.message]!.holds.includes(one.intent);
      if (summary.status === 'failed' && !hasHeld) return false;
      const isNear = hasHeld || one.conversation === this.#chat || this.#mayBeAbout(one, ask.wish);
      const isNews = isNear && !this.#wasShown(one);
      if (isNews || !isOwn) return isNews;
      if (isUnclear(one)) return this.#mayBeAbout(one, ask.wish) && !this.#wasFollowedUp(one);
      return isIdentical && (isSuccess(one) || (summary.cause === 'plain_error' && this.#seenSince(one).length === 0));
    });
  }

  /** Whether the call only says again what the model has just had done. */
  isPlainRepeat(ask: Ask) {
    const last = this.world.operations.findLast((one) => one.message === this.message && !one.isInner);
    const isSame = last?.wish.tool === ask.wish.tool && last.argumentsHash === textOf(ask);
    return (
      !this.scenario.proxy && !this.run.looks && isSame && isSuccess(last) && this.run.answered[last.id] === 'succeeded'
    );
  }

  /** Whether the call is one that its message has made with success, and that this run has yet to meet. */
  isReplay(ask: Ask) {
    const made = this.#of(ask.wish).filter((one) => one.message === this.message && one.argumentsHash === textOf(ask));
    return !this.scenario.proxy && made.some((one) => isSuccess(one) && this.run.answered[one.id] !== 'succeeded');
  }

  /** The limits that the guides state. */
  #isBeyondLimits(ask: Ask, one: Operation) {
    const { proxy, rule } = this.scenario;
    if (rule === 'key' || !(this.isServed(ask.wish) || isOpen(one))) return false;
    // Another name for the same thing passes for another thing, once the model has been shown the first, or in a new chat.
    const isInView = one.made || isOpen(one);
    const isKnown = this.#statusesShown(one).length > 0 || one.conversation !== this.#chat;
    if (!rule && isInView && isKnown && isAlias(ask) !== isAlias(one)) return true;
    if (!one.made) return false;
    // A model that knows of an unclear error, and has moved on since, checks before it tries again.
    if (isUnclear(one)) return this.#wasShown(one) && (one.message !== this.message || this.#wasFollowedUp(one));
    // One that has seen its call succeed, and asks in new words, is believed.
    const seen = (proxy ? this.run.read : this.run.answered)[one.id];
    if (seen === 'abandoned') return proxy === true;
    return !rule && seen === 'succeeded' && ask.wording !== one.wording;
  }

  get #chat() {
    return this.scenario.messages[this.message]!.chat;
  }

  #of({ name }: Wish) {
    return this.world.operations.filter(({ wish }) => wish.name === name);
  }

  /** The same tool's operations, in this chat or by this actor. */
  #inScope({ tool, name }: Wish) {
    const { messages, rule } = this.scenario;
    const { actor } = messages[this.message]!;
    return this.world.operations.filter(({ wish, message, conversation }) => {
      if (wish.tool !== tool || (rule === 'key' && wish.name !== name)) return false;
      return conversation === this.#chat || (actor !== undefined && messages[message]!.actor === actor);
    });
  }

  #mayBeAbout(one: Operation, { name, thing }: Wish) {
    if (one.conversation !== this.#chat) return one.wish.name === name;
    const isOld = this.scenario.upgraded && one.message === 0;
    return isOld || thing === undefined || one.wish.thing === undefined || one.wish.thing === thing;
  }

  #wasReplaced(one: Operation) {
    const { operations } = this.world;
    const isSameCall = (later: Operation) =>
      later.request === one.request && later.wish.tool === one.wish.tool && later.argumentsHash === one.argumentsHash;
    return cameToNothing(one) && !isUnclear(one) && operations.slice(operations.indexOf(one) + 1).some(isSameCall);
  }

  #statusesShown({ id }: Operation) {
    const earlier = this.world.requests[this.message]!.knew.filter((one) => one.id === id && one.chat === this.#chat);
    return [this.run.read[id], ...earlier.map(({ status }) => status)].filter((status) => status !== undefined);
  }

  #wasShown(one: Operation) {
    const shown = this.#statusesShown(one);
    return one.summary.status === 'errored' ? shown.includes('errored') : shown.length > 0;
  }

  /** The later writes of this message that the run has seen succeed, after it saw how this one ended. */
  #seenSince(one: Operation) {
    const { operations } = this.world;
    const later = operations.slice(operations.indexOf(one) + 1);
    const order = Object.keys(this.run.answered);
    const seenLater = order.slice(order.indexOf(one.id) + 1);
    return later.filter(
      ({ id, message }) => message === this.message && this.run.answered[id] === 'succeeded' && seenLater.includes(id),
    );
  }

  /** The next item of a batch is no follow-up. */
  #wasFollowedUp(error: Operation) {
    return this.#seenSince(error).some((one) => one.wish.tool !== error.wish.tool || this.#mayBeAbout(one, error.wish));
  }
}
