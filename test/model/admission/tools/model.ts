import type { Rules } from '../../rules';
import type { Move } from '../../search';
import { decisions, endings } from './endings';
import { copyOf, Guard } from './guard';
import { Responses } from './responses';
import type { Bounds, Scenario } from './scenarios';
import { objectsFor } from './view';
import type { Wish } from './wishes';
import { withRun, type Property, type Run, type World } from './world';

type Step = Move<World, Property>;

/** Everything that can happen to some messages whose wishes go through wrapped tools. */
export class Model {
  readonly start: World = { now: 1, operations: [], requests: [], heard: [], faults: 0 };
  readonly #guard: Guard;

  constructor(
    private readonly rules: Rules,
    private readonly scenario: Scenario,
    private readonly bounds: Bounds,
  ) {
    this.#guard = new Guard(rules, scenario);
  }

  moves(world: World): Step[] {
    const moves = [...this.#nextMessage(world), ...this.#operationMoves(world)];
    for (const message of world.requests.keys()) moves.push(...this.#runMoves(world, message));
    return moves.filter(([, { faults }]) => faults <= this.bounds.faults);
  }

  broken = (world: World): Property | undefined => {
    const wished = world.requests.flatMap(({ wishes }) => wishes);
    for (const { wish, made, wasLost, isInner, summary } of world.operations) {
      if (summary.status === 'succeeded' && !made) return 'no answer is false';
      if (this.rules.needsPerson(summary) && !wasLost) return 'nobody is paged without doubt';
      // A wish that is made again is wanted only once the model has come to it.
      const calledFor = world.operations.filter((one) => one.wish.name === wish.name).map((one) => one.wish.nth);
      const isWished = isInner || wished.some(({ name }) => name === wish.name);
      if (!isWished || objectsFor(world, wish) > Math.max(...calledFor)) return 'never more objects than wishes';
    }
    return undefined;
  };

  *#nextMessage(world: World): Generator<Step> {
    const { now, requests, operations, heard } = world;
    const message = this.scenario.messages[requests.length];
    if (!message) return;
    const toldOf = ({ name }: Wish) =>
      operations.filter(
        ({ id, wish, made }) =>
          made &&
          wish.name === name &&
          heard.some((one) => one.id === id && !['pending', 'unknown'].includes(one.status)),
      ).length;
    // Once the user has been told that it happened, or may have, asking again is a new wish. Until then it is the old one.
    const wishes = message.wishes.filter((wish) => requests.length === 0 || toldOf(wish) === wish.nth - 1);
    const request = { wishes, firstSeenAt: now, holds: [], knew: heard, run: this.#freshRun() };
    const label = `in ${message.chat} the user asks for ${wishes.map(({ name }) => name)} (message ${requests.length})`;
    if (wishes.length === 0) return;
    const ended = requests.map((earlier) => ({ ...earlier, run: undefined }));
    yield [label, { ...world, now: now + 1, requests: [...ended, request] }];
    if (!requests.some(({ run }) => run)) return;
    const overlapping = { ...world, now: now + 1, faults: world.faults + 1, requests: [...requests, request] };
    yield [`${label}, while a run goes on`, overlapping];
  }

  *#operationMoves(world: World): Generator<Step> {
    for (const one of world.operations) {
      if (one.summary.status === 'unknown') yield* decisions(this.#guard, world, one);
      if (one.summary.status !== 'pending') continue;
      for (const [how, next] of endings(this.#guard, world, one.id)) yield [`${one.id} ${how}`, next];
    }
  }

  *#runMoves(world: World, message: number): Generator<Step> {
    const { run } = world.requests[message]!;
    const name = `the run of message ${message}`;
    const withFault = (next: Run) => withRun({ ...world, faults: world.faults + 1 }, message, next);
    const hasBegun = !run || Object.keys(run.read).length > 0;
    if (hasBegun && !this.scenario.proxy) {
      yield [`${name} is regenerated`, withFault(this.#freshRun())];
      if (run) yield [`${name} delivers its reply`, this.#finish(world, message, run)];
      if (run && this.scenario.resumes) yield [`${name} is resumed from its history`, withFault(this.#resumed(run))];
    }
    if (!run) return;
    if (this.scenario.looks && run.looks < 2) {
      const memory = copyOf(run.memory);
      this.rules.noteLook(memory);
      yield [`${name} looks`, withRun(world, message, { ...run, memory, looks: run.looks + 1, offered: undefined })];
    }
    for (const { label, world: next, breaks } of new Responses(this.#guard, this.bounds, message).from(world)) {
      yield [`${name} calls for ${label}`, next, breaks];
    }
  }

  #freshRun(): Run {
    return { memory: this.rules.emptyMemory(), read: {}, answered: {}, firstHand: [], outdated: [], done: 0, looks: 0 };
  }

  /** What `agents/history.ts` reads. A tool's own result names no operation, only its call. */
  #resumed(run: Run): Run {
    const memory = { ...this.rules.emptyMemory(), answeredCalls: new Set(run.firstHand), offer: run.offered?.again };
    for (const [operationId, status] of Object.entries(run.read)) {
      if (run.firstHand.includes(operationId)) continue;
      memory.shown.set(operationId, status);
      if (run.answered[operationId]) this.rules.noteHistory(memory, { operationId, status: run.answered[operationId] });
    }
    return { ...run, memory };
  }

  #finish(world: World, message: number, run: Run): World {
    const { chat } = this.scenario.messages[message]!;
    const news = Object.entries(run.read)
      .map(([id, status]) => ({ chat, id, status }))
      .filter(
        ({ id, status }) => !world.heard.some((one) => one.chat === chat && one.id === id && one.status === status),
      );
    const reported = this.#guard.report(world, message, run.memory);
    return withRun({ ...reported, heard: [...world.heard, ...news] }, message, undefined);
  }
}
