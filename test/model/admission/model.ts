import type { Admission, Call } from '../../../src/domain/admission/situation';
import { Ledger } from '../ledger';
import type { Rules } from '../rules';
import type { Move } from '../search';
import { backendMoves } from './backend';
import { conversationMoves } from './conversations';
import { operationMoves, POLICY } from './operations';
import type { Bounds, Scenario } from './scenarios';
import type { Operation, Property, World } from './world';

export type Step = Move<World, Property>;

/** Everything that can happen to the wishes on one target. Admission is shown every operation, whatever the call. */
export class Model {
  readonly ledger: Ledger;
  readonly start: World = {
    ...{ now: 1, operations: [], requests: [], runs: [] },
    ...{ wishes: 0, told: [], interventions: 0, version: 1 },
  };

  constructor(
    readonly rules: Rules,
    readonly scenario: Scenario,
    readonly bounds: Bounds,
  ) {
    this.ledger = new Ledger(rules);
  }

  moves(world: World): Step[] {
    return [...conversationMoves(this, world), ...backendMoves(this, world), ...operationMoves(this, world)];
  }

  /** A wish in some words, as one version of the action reads it. */
  call(wish: string, wording: number, version: 1 | 2): Call {
    const { keyed, deploy, perRequest, cooldown } = this.scenario;
    // Where nothing in the arguments names the wish, a second wish may be identical to the first.
    const named = keyed || deploy === 'key' || perRequest || cooldown;
    const content = `${named ? wish : ''}words${wording}`;
    return {
      argumentsHash: content,
      payloadHash: content,
      targets: [deploy === 'target' && version === 2 ? 'respelt' : 'target'],
      actionKey: keyed || (deploy === 'key' && version === 2) ? [`key${deploy ? version : ''} of ${wish}`] : undefined,
    };
  }

  /** What `ledger/admit.ts` does with a new operation. Nothing is returned if the bounds have no room for it. */
  create(world: World, admission: Admission<Operation> & { kind: 'new' }, draft: Draft): World | undefined {
    if (world.operations.length >= this.bounds.operations) return undefined;
    draft = { ...draft, generation: admission.generation ?? draft.generation };
    const intent = draft.intent ?? `${draft.request} ${draft.targetHash} ${admission.ordinal}`;
    if (world.operations.some((other) => other.intent === intent && other.generation === draft.generation)) {
      throw new Error(`Admission called ${intent} new, and the name is taken`);
    }
    const follows = admission.follows?.id ?? draft.follows;
    // With keys, doubt has a move left when its call ends.
    const wrapped = {
      callerOnly: true,
      contract: { keyRetention: 100, settleTime: 0 },
      retry: { ...POLICY.retry, maxAttempts: 2 },
    } as const;
    const entry = this.ledger.claim({ ...POLICY, ...(this.scenario.callerOnly && wrapped) }, follows !== null);
    const operation: Operation = {
      ...draft,
      ...{ id: `op${world.operations.length}`, intent, follows, entry, summary: this.rules.summarize(entry.state) },
      ...{ createdAt: world.now, closedAt: null, erased: false, reports: [], made: false, saidNone: false },
    };
    return { ...world, now: world.now + 1, operations: [...world.operations, operation] };
  }

  /** Judges a call's answer about an operation that was already there. */
  judgeRepeat({ operations }: World, operation: Operation, wish: string): Property | false {
    if (operation.wish !== wish || neverRan(operation)) return 'no wish is dropped in silence';
    return isFalse(operations, operation) && 'no answer is false';
  }

  /** Judges the refusal of an `authorize` that says no: it must name what these arguments made, if they made anything. */
  judgeRefusal({ operations }: World, call: Call): Property | false {
    const made = operations.some((one) => one.made && one.argumentsHash === call.argumentsHash);
    const named = this.rules.madeBySameCaller(operations, call, undefined);
    return made && (!named || isFalse(operations, named)) && 'no answer is false';
  }

  broken = ({ operations }: World): Property | undefined => {
    for (const one of operations) {
      if (one.summary.status === 'succeeded' && !one.made) return 'no answer is false';
      if (one.saidNone && one.made) return 'no answer is false';
      const twin = (other: Operation) => other !== one && other.made && other.wish === one.wish;
      if (one.made && operations.some((other) => twin(other) && !this.#isStatedLimit(one, other))) {
        return 'never more objects than wishes';
      }
    }
    return undefined;
  };

  /** The limits in docs/guides/identity.md and docs/reference/guarantee.md that the user's own behaviour does not already keep to. */
  #isStatedLimit(a: Operation, b: Operation) {
    const respeltAndReworded = a.targetHash !== b.targetHash && a.argumentsHash !== b.argumentsHash;
    return respeltAndReworded || this.scenario.fates.includes('misjudged');
  }
}

export type Draft = Pick<
  Operation,
  | 'generation'
  | 'namedBy'
  | 'argumentsHash'
  | 'payloadHash'
  | 'targetHash'
  | 'conversation'
  | 'request'
  | 'follows'
  | 'wish'
> & { intent?: string };

/** What `client/draft.ts` makes of a call. */
export function draftOf(call: Call, wish: string): Draft {
  return {
    intent: (call.actionKey ?? call.callerKey)?.[0],
    generation: 0,
    namedBy: call.actionKey ? 'action' : call.callerKey ? 'caller' : 'turn',
    argumentsHash: call.argumentsHash,
    payloadHash: call.payloadHash!,
    targetHash: call.targets[0]!,
    conversation: call.turn?.conversation ?? null,
    request: call.turn?.request ?? null,
    follows: null,
    wish,
  };
}

export const neverRan = ({ summary }: Operation) => summary.status === 'failed' && summary.cause === 'call_over';

/** "Nothing happened" speaks for every generation of an intent. An operator's wrong word is their own. */
export function isFalse(operations: Operation[], answer: Operation) {
  if (answer.entry.outcome.effect !== 'none') return false;
  const known = (one: Operation) => one.made && one.summary.cause !== 'not_executed';
  return operations.some((one) => one.intent === answer.intent && known(one));
}
