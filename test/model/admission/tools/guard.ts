// What `agents/` and `ledger/` do around the rules: they ask, store, and note what a run was answered.
import type { Memory } from '../../../../src/domain/admission/memory';
import type { Admission, Call, New, TurnCall } from '../../../../src/domain/admission/situation';
import type { AttemptAnswer, Command } from '../../../../src/domain/operation/commands';
import { Ledger } from '../../ledger';
import type { Rules } from '../../rules';
import { POLICY } from '../operations';
import type { Scenario } from './scenarios';
import { textOf, type Ask, type Operation, type World } from './world';

const COOLDOWN = 1000;

export const briefly = ({ id, summary }: Operation) => ({ operationId: id, status: summary.status });

const ofRequest = (one: Operation) => ({
  ...briefly(one),
  callerOnly: true,
  toolCallId: one.id,
  closedAt: one.closedAt,
});

export const copyOf = ({ own, ends, answeredCalls, returned, shown, ...rest }: Memory): Memory => ({
  ...rest,
  ...{ own: new Set(own), ends: new Map(ends), answeredCalls: new Set(answeredCalls) },
  ...{ returned: new Map(returned), shown: new Map(shown) },
});

export class Guard {
  readonly #ledger: Ledger;
  readonly #calls = new Map<object, Call>();

  constructor(
    readonly rules: Rules,
    readonly scenario: Scenario,
  ) {
    this.#ledger = new Ledger(rules);
  }

  /** Names stand in for their hashes. */
  callOf(ask: Ask): Call {
    const { name, tool, thing, inputs } = ask.wish;
    const input = inputs[ask.wording]!;
    if (!this.#calls.has(input)) {
      const { rule } = this.scenario;
      this.#calls.set(input, {
        ...{ argumentsHash: textOf(ask), payloadHash: textOf(ask) },
        targets: [rule === 'target' ? `${tool} ${thing}` : tool],
        actionKey: rule === 'key' ? [`key of ${name}`] : undefined,
        about: this.rules
          .identifiersIn(input)
          .identifiers.map(({ field, value, others = [] }) => [value, field, ...others].join(':')),
      });
    }
    return this.#calls.get(input)!;
  }

  /** Admission is shown every operation of the tool, whatever the call. */
  admit(
    world: World,
    message: number,
    ask: Ask,
    memory: Memory,
    place: Pick<TurnCall, 'again' | 'queuedBehindFailure'>,
  ): Admission<Operation> {
    const { proxy, rule, perRequest = rule === 'target' ? 1 : 100 } = this.scenario;
    const { now, operations } = world;
    const { firstSeenAt, holds, run } = world.requests[message]!;
    const { conversation, request, actorHash } = this.#origin(world, message, ask);
    const { ends: seen, answeredCalls, own, shown, looks } = memory;
    const settings = { untargeted: rule !== 'target', perRequest, cooldown: proxy ? COOLDOWN : 0 };
    const turn: TurnCall = {
      ...{ conversation, request, seen, answeredCalls, own, shown, looks, ...place },
      ...{ ask: false, ...this.rules.settingsOf(settings) },
      proxy: proxy ? { outdated: new Set(run!.outdated) } : undefined,
    };
    const facts = {
      ...{ now, firstSeenAt: proxy ? now : firstSeenAt },
      holds: holds.map((intent) => ({ targetHash: intent, intent })),
      made: operations.filter((one) => one.request === request).map(ofRequest),
    };
    const ofTool = operations.filter(({ wish }) => wish.tool === ask.wish.tool);
    return this.rules.admit({ operations: ofTool, request: facts }, { ...this.callOf(ask), actorHash, turn });
  }

  create(world: World, message: number, ask: Ask, { ordinal, generation = 0 }: Omit<New<Operation>, 'kind'>): World {
    const { argumentsHash, targets, actionKey, about } = this.callOf(ask);
    const { conversation, request, actorHash } = this.#origin(world, message, ask);
    const intent = actionKey?.[0] ?? `${request} ${targets[0]} ${ordinal}`;
    if (world.operations.some((other) => other.intent === intent && other.generation === generation)) {
      throw new Error(`Admission called ${intent} new, and the name is taken`);
    }
    const id = `op${world.operations.length}`;
    const entry = this.#ledger.claim({ ...POLICY, callerOnly: true }, false);
    const isOld = this.scenario.upgraded && message === 0;
    const operation: Operation = {
      ...{ id, intent, generation, namedBy: actionKey ? 'action' : 'turn', toolCallId: id, conversation, request },
      ...{ argumentsHash, payloadHash: argumentsHash, targetHash: targets[0]!, follows: null, erased: false },
      ...(isOld ? { about: null, actorHash: null } : { about, actorHash }),
      ...{ entry, summary: this.rules.summarize(entry.state), createdAt: world.now, closedAt: null, reports: [] },
      ...{ wish: ask.wish, wording: ask.wording, message, made: false },
    };
    return { ...world, now: world.now + 1, operations: [...world.operations, operation] };
  }

  attempt(world: World, id: string, answer: AttemptAnswer, truth: Partial<Operation>): World {
    const gates = this.rules.gatesOf({ pausedActions: [], prerequisites: [], earlierGenerations: [] }, []);
    const commands: Command[] = [
      { type: 'start_attempt', token: 'token', worker: '', authorized: true, gates },
      { type: 'record_answer', attempt: 1, token: 'token', writes: 1, answer },
      { type: 'end_call' },
    ];
    return this.write(world, id, JSON.stringify(answer), commands, truth);
  }

  /** Attempts are made at 0 on the operation's own clock, and people act at 1, after the deadline. */
  write(world: World, id: string, name: string, commands: Command[], truth: Partial<Operation> = {}): World {
    const operations = world.operations.map((one) => {
      if (one.id !== id) return one;
      const { entry } = this.#ledger.write(one.entry, +(commands[0]!.type === 'reconcile'), name, () => commands);
      const closedAt = entry.state.closed ? world.now : null;
      return { ...one, ...truth, entry, summary: this.rules.summarize(entry.state), closedAt };
    });
    return { ...world, now: world.now + 1, operations };
  }

  /** What `Turn.finish` stores. */
  report(world: World, message: number, given: Memory): World {
    const conversation = this.scenario.messages[message]!.chat;
    const memory = copyOf(given);
    for (const one of world.operations) if (one.message === message) this.rules.noteBeforePause(memory, ofRequest(one));
    const operations = world.operations.map((one) => {
      const status = memory.returned.get(one.id);
      const isNoted = one.reports.some((told) => told.conversation === conversation && told.status === status);
      const stands = status === one.summary.status || status === 'pending' || status === 'unknown';
      if (!status || isNoted || !stands) return one;
      return { ...one, reports: [...one.reports, { conversation, status, at: world.now }] };
    });
    return { ...world, now: world.now + 1, operations };
  }

  #origin({ operations }: World, message: number, { wish }: Ask) {
    const { messages, proxy, rule } = this.scenario;
    const { chat, actor } = messages[message]!;
    return {
      conversation: chat,
      request: proxy ? `call${operations.length}` : `message${message}`,
      actorHash:
        this.rules.namesPerson({ actor }) && this.rules.followsPerson({ untargeted: rule !== 'target' })
          ? `${wish.tool} ${actor}`
          : undefined,
    };
  }
}
