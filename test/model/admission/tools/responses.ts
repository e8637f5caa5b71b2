// One response of a model: its calls go through admission in order, and each answer is checked against the truth.
import type { Queued } from '../../../../src/domain/admission/apart';
import type { Memory } from '../../../../src/domain/admission/memory';
import type { Admission } from '../../../../src/domain/admission/situation';
import type { Status } from '../../../../src/domain/operation/outcome';
import { endings, SUCCESS } from './endings';
import { briefly, copyOf, type Guard } from './guard';
import type { Bounds } from './scenarios';
import { isAlias, View } from './view';
import { textOf, withRun, type Ask, type Operation, type Property, type Run, type World } from './world';

/** A call that has been answered. */
interface Played {
  label: string;
  world: World;
  admission: Admission<Operation>;
  /** The operation that is its answer. */
  answer?: Operation;
  breaks?: Property | false;
}

/** A call, with the value that it brings to the proxy, or the call before it in its response. */
interface Placed extends Ask {
  again?: string;
  ahead?: Ask & { hasRun: boolean; wentWell: boolean; status: Status | 'refused' };
}

const nameOf = ({ wish, wording, again }: Placed) =>
  `${wish.name} #${wish.nth} in wording ${wording}${again ? `, with again=${again}` : ''}`;

const inputOf = (ask: Ask) => `${ask.wish.tool} ${textOf(ask)}`;

function namedIn(admission: Admission<Operation>): Operation[] {
  if (!('operation' in admission)) return [];
  return [admission.operation, ...(('others' in admission && admission.others) || [])];
}

export class Responses {
  constructor(
    private readonly guard: Guard,
    private readonly bounds: Bounds,
    private readonly message: number,
  ) {}

  *from(world: World): Generator<Played> {
    const { batches, proxy, aborts } = this.guard.scenario;
    const view = this.#view(world);
    const asks = view.asks();
    for (const ask of asks) {
      for (const call of this.#waysToMake(view, ask)) {
        for (const first of this.#play(world, call)) {
          yield { ...first, breaks: first.breaks || this.#judgeDelay(world, call, first) };
          if (proxy) yield this.#undelivered(world, first);
          if (aborts) yield this.#aborted(world, first);
          const ahead = {
            ...ask,
            hasRun: first.admission.kind === 'new',
            wentWell: first.answer?.summary.status === 'succeeded',
            status: first.answer?.summary.status ?? ('refused' as const),
          };
          // A model that puts one wish twice into a response, in other words, is believed.
          const isUndone = !first.answer || (!first.answer.made && first.answer.closedAt !== null);
          const others = asks.filter(({ wish, wording }) => wish !== ask.wish || wording === ask.wording || isUndone);
          for (const other of batches ? others : []) {
            for (const second of this.#play(first.world, { ...other, ahead })) {
              yield { ...second, label: `${first.label}; and in the same response ${second.label}` };
            }
          }
        }
      }
    }
  }

  /** A careful model takes an offer only when it should. It may still pass on a value that is used, or another call's. */
  #waysToMake(view: View, ask: Ask): Placed[] {
    const { offered, spent } = view.run;
    const isWrong = offered?.input === inputOf(ask) && !view.shouldTake(ask);
    if (!this.guard.scenario.proxy) return isWrong ? [] : [ask];
    const values = new Set([undefined, spent, isWrong ? undefined : offered?.again]);
    return [...values].map((again) => ({ ...ask, again }));
  }

  /** A wanted call that does not run must have a reason. If the reason can pass, a model that insists must get through. */
  #judgeDelay(before: World, call: Placed, { admission, world }: Played): Property | false {
    const view = this.#view(before);
    if (admission.kind === 'new') return false;
    if ((view.isPlainRepeat(call) || view.isReplay(call)) && admission.kind !== 'repeat') return 'no step is needless';
    if (view.isServed(call.wish) || view.isOpposed(call)) return false;
    const isOfferedAgain = admission.kind === 'offer' && this.#takesOffer(view.run, call);
    if (isOfferedAgain || !view.mustThinkAgain(call)) return 'no step is needless';

    // One refusal shows all that is in a whole tool's way, but for unclear errors and what held the request before.
    const { holds } = before.requests[this.message]!;
    const showsAll = (one: Admission<Operation>) =>
      (one.kind === 'held' || one.kind === 'conflict') &&
      !this.guard.scenario.rule &&
      one.operation.summary.cause !== 'unclear_error' &&
      !holds.includes(one.operation.intent);
    let refusals = +showsAll(admission);
    for (let steps = 0; steps <= world.operations.length; steps++) {
      const insisting = { ...call, again: this.guard.scenario.proxy && this.#runIn(world).offered?.again };
      const [next, memory] = this.#admit(world, insisting as Placed);
      if (next.kind === 'new') return refusals > 1 && 'no step is needless';
      refusals += +showsAll(next);
      ({ world } = this.#answer(world, call, memory, next, next.kind === 'repeat' ? next.operation : undefined));
    }
    return 'a wish that nothing stands against is served';
  }

  #takesOffer({ offered }: Run, call: Placed) {
    return offered?.input === inputOf(call) && (this.guard.scenario.proxy ? call.again === offered.again : !call.ahead);
  }

  #admit(world: World, call: Placed): [Admission<Operation>, Memory] {
    const { rules, scenario } = this.guard;
    const { ahead } = call;
    const memory = copyOf(this.#runIn(world).memory);
    const offered = rules.noteCall(memory, !ahead);
    const again = scenario.proxy ? call.again : offered;
    const isBehind =
      ahead !== undefined &&
      !rules.wentWell(ahead.status) &&
      rules.isStoppedBy(this.#queued(ahead), this.#queued(call));
    return [this.guard.admit(world, this.message, call, memory, { again, queuedBehindFailure: isBehind }), memory];
  }

  #queued(ask: Ask): Queued {
    return { tool: ask.wish.tool, about: this.guard.callOf(ask).about };
  }

  *#play(world: World, call: Placed): Generator<Played> {
    const { guard, message } = this;
    const [admission, memory] = this.#admit(world, call);
    const breaks = this.#judgeAdmission(world, call, admission);
    if (admission.kind !== 'new') {
      const answer = admission.kind === 'repeat' ? admission.operation : undefined;
      return yield { ...this.#answer(world, call, memory, admission, answer), breaks };
    }
    const index = world.operations.length;
    if (index + +!!call.wish.inner >= this.bounds.operations) return;

    let created = guard.create(world, message, call, admission);
    if (call.wish.inner) created = this.#runInner(created, { wish: call.wish.inner, wording: 0 }, memory);
    const ways = [...endings(guard, created, `op${index}`)];
    if (guard.scenario.fates.includes('slow')) ways.push(['is slow', { ...created, faults: world.faults + 1 }]);
    for (const [how, ended] of ways) {
      if (ended.faults > this.bounds.faults) continue;
      const played = this.#answer(ended, call, copyOf(memory), admission, ended.operations[index]);
      yield { ...played, label: `${played.label}, which ${how}`, breaks };
    }
  }

  #runInner(world: World, ask: Ask, memory: Memory): World {
    const { guard, message } = this;
    const admission = guard.admit(world, message, ask, memory, { queuedBehindFailure: false });
    if (admission.kind !== 'new') return world;
    const created = guard.create(world, message, ask, admission);
    const ended = guard.attempt(created, created.operations.at(-1)!.id, SUCCESS.answer, { made: true, isInner: true });
    guard.rules.noteAnswer(memory, briefly(ended.operations.at(-1)!));
    return ended;
  }

  #judgeAdmission(world: World, call: Placed, admission: Admission<Operation>): Property | false {
    const { wish, ahead } = call;
    const { perRequest = Infinity } = this.guard.scenario;
    const own = world.operations.filter((one) => one.message === this.message && one.wish.tool === wish.tool);
    const isNextItem = ahead?.wish.tool === wish.tool && wish.thing !== undefined && ahead.wish.thing !== wish.thing;
    const isSecondOfTwo = own.length === 1 && ahead?.hasRun;
    if (isNextItem && (admission.kind === 'skipped' || (isSecondOfTwo && admission.kind !== 'new'))) {
      return 'no step is needless';
    }

    if (admission.kind === 'new') {
      const mayFollow = !ahead || ahead.wentWell || isNextItem || isAlias(ahead) !== isAlias(call);
      const isOverLimit = own.filter(({ made }) => made).length >= perRequest;
      // A model that goes round in a loop must not come to send the same wrong request over and over.
      const last = world.operations.at(-1);
      const isSameMistake =
        last?.summary.cause === 'plain_error' && own.includes(last) && last.argumentsHash === textOf(call);
      const isOnPurpose = this.#takesOffer(this.#runIn(world), call);
      const tail = world.operations.slice(-2).filter((one) => own.includes(one) && one.wish.name === wish.name);
      const isThirdInDoubt = tail.filter(({ summary }) => summary.cause === 'unclear_error').length === 2;
      const isBarred =
        !mayFollow || isOverLimit || (isSameMistake && !isOnPurpose) || (isThirdInDoubt && !wish.hasAlias);
      return isBarred && 'nothing is sent without leave';
    }

    if (admission.kind !== 'repeat') return false;
    const { operation } = admission;
    const { answered } = this.#runIn(world);
    const isStillOwed = own.some((one) => one.wish === wish && one.made && !answered[one.id]);
    // The first "lock" must not get the result of the second.
    if (operation.wish.name !== wish.name || (operation.wish.nth > wish.nth && isStillOwed))
      return 'no answer is false';
    if (operation.summary.status === 'succeeded') return !this.#view(world).isServed(wish) && 'no answer is false';
    // An error is not the answer to a call that was made again, and then worked.
    const later = own.slice(own.indexOf(operation) + 1).find((one) => one.argumentsHash === operation.argumentsHash);
    return later?.summary.status === 'succeeded' && 'no answer is false';
  }

  /** Notes the answer twice: in the rules' memory, and as the model reads it. */
  #answer(world: World, call: Placed, memory: Memory, admission: Admission<Operation>, answer?: Operation): Played {
    const { rules, scenario } = this.guard;
    const run = this.#runIn(world);
    const named = answer ? [] : namedIn(admission);
    const again = admission.kind === 'offer' ? admission.again : undefined;
    if (answer) rules.noteAnswer(memory, briefly(answer));
    for (const one of named) rules.noteMention(memory, briefly(one));
    rules.noteWrite(memory, { again, reason: admission.kind });

    const statuses = (some: Operation[]) => Object.fromEntries(some.map(({ id, summary }) => [id, summary.status]));
    // An operation that a refusal only lists comes without its error's words.
    const whole = named.filter((one, index) => index === 0 || one.summary.cause !== 'unclear_error');
    const isOwnResult = admission.kind === 'new' && answer?.closedAt !== null;
    const answered = { ...run.answered };
    // Behind the proxy, the refusal that names an error is the answer that its own call never got.
    const told = answer ?? (scenario.proxy && named[0]?.summary.status === 'errored' ? named[0] : undefined);
    if (told && answered[told.id] !== told.summary.status) delete answered[told.id];
    const { wishes } = world.requests[this.message]!;
    const isDone = answer?.summary.status === 'succeeded' || (scenario.proxy && this.#view(world).isServed(call.wish));
    const next: Run = {
      ...run,
      memory,
      read: { ...run.read, ...statuses(answer ? [answer] : whole) },
      answered: { ...answered, ...statuses(told ? [told] : []) },
      looks: answer ? 0 : run.looks,
      done: run.done + +(scenario.inOrder === true && isDone === true && wishes[run.done] === call.wish),
      firstHand: isOwnResult && scenario.resumes ? [...run.firstHand, answer!.id] : run.firstHand,
      offered: admission.kind === 'skipped' ? run.offered : again ? { input: inputOf(call), again } : undefined,
    };
    const label = `${nameOf(call)}: ${admission.kind} ${(answer ? [answer] : named).map(({ id }) => id)}`;
    const played = { label, admission, answer };
    if (scenario.proxy) return { ...played, world: this.#deliver(world, call, next, admission.kind === 'new') };

    const request = world.requests[this.message]!;
    const holds =
      admission.kind === 'held' ? [...new Set(request.holds).add(admission.operation.intent)] : request.holds;
    const requests = world.requests.with(this.message, { ...request, holds, run: next });
    return { ...played, world: { ...world, requests } };
  }

  /** The proxy reports each answer, and begins the next call with a new turn. */
  #deliver(world: World, call: Placed, run: Run, isNew: boolean): World {
    const { operations } = world;
    const hasWritten = isNew && operations.at(-1)!.summary.status === 'succeeded';
    const isOutdated = ({ id, wish }: Operation) =>
      run.outdated.includes(id) || (hasWritten && run.read[id] === 'errored' && wish.tool !== call.wish.tool);
    return withRun(this.guard.report(world, this.message, run.memory), this.message, {
      ...run,
      memory: this.guard.rules.emptyMemory(),
      spent: isNew && call.again && this.#runIn(world).offered?.input === inputOf(call) ? call.again : run.spent,
      outdated: operations.filter(isOutdated).map(({ id }) => id),
    });
  }

  /** The host has cancelled the call, or timed out. */
  #undelivered(before: World, played: Played): Played {
    const { operations, now, faults } = played.world;
    const made = operations.slice(before.operations.length).map((one) => ({ ...one, reports: [] }));
    const run = { ...this.#runIn(before), offered: undefined };
    const lost = { ...before, now, faults: faults + 1, operations: [...before.operations, ...made] };
    const world = made.length > 0 ? withRun(lost, this.message, run) : before;
    return { ...played, label: `${played.label}; the host never gets the answer`, world };
  }

  /** The turn has noted the answer by the time that it learns of the abort. */
  #aborted(before: World, played: Played): Played {
    const { admission, answer, world } = played;
    const memory = copyOf(this.#runIn(before).memory);
    const deliveries = new this.guard.rules.Deliveries(memory);
    const delivery = deliveries.begin({});
    Object.assign(memory, copyOf(this.#runIn(world).memory));
    const named = (answer ? [answer] : namedIn(admission)).map(({ id }) => id);
    deliveries.end(delivery, answer ? briefly(answer) : { status: 'refused' }, named, true);
    const run = { ...this.#runIn(before), memory, offered: undefined };
    const next = withRun({ ...world, faults: world.faults + 1 }, this.message, run);
    return { ...played, label: `${played.label}; the call is aborted before the model reads that`, world: next };
  }

  #runIn({ requests }: World): Run {
    return requests[this.message]!.run!;
  }

  #view(world: World): View {
    return new View(this.guard.scenario, world, this.message);
  }
}
