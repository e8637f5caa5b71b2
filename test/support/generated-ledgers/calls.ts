// Seeded calls from a small world, so that they often meet. Names stand in for keyed hashes, which keeps a failure readable.
import { createHash } from 'node:crypto';
import type { Known } from '../../../src/domain/admission/situation';
import type { PlacedCall } from '../../../src/ledger/admission/situation';

export class Dice {
  readonly #bytes: Buffer;
  #used = 0;

  constructor(seed: number) {
    this.#bytes = createHash('shake256', { outputLength: 65_536 }).update(String(seed)).digest();
  }

  chance = (share: number) => this.#next() < share * 256;
  pick = <const T>(choices: readonly T[]): T => choices[this.#next() % choices.length]!;
  some = <T>(choices: readonly T[], share: number): T[] => choices.filter(() => this.chance(share));

  #next(): number {
    return this.#bytes.readUInt8(this.#used++);
  }
}

export const MINUTE = 60_000;

/** One version of the action. */
export interface Version {
  /** Its name, and then those that it had before. */
  names: string[];
  kind: 'action' | 'tool' | 'untargeted tool';
  proxy: boolean;
  keyed: boolean;
  /** How it spells its targets. */
  spelling: string;
  sharedTarget: boolean;
  perRequest: number;
  cooldown: number;
}

/** A deploy may rename the action, and change any of its settings. */
export function nextVersion({ chance, pick }: Dice, last?: Version): Version {
  const names = last?.names ?? ['refund'];
  const kind = last && chance(0.8) ? last.kind : pick(['action', 'tool', 'untargeted tool', 'untargeted tool']);
  return {
    names: last && chance(0.3) ? [`refund${names.length}`, ...names] : names,
    kind,
    proxy: kind !== 'action' && chance(0.4),
    keyed: chance(0.25),
    spelling: pick(['', '', '#']),
    sharedTarget: chance(0.25),
    perRequest: pick(kind === 'action' ? [1, 1, 3] : [1, 3, Infinity]),
    cooldown: pick([0, 0, 5 * MINUTE, 60 * MINUTE]),
  };
}

export interface Message {
  conversation: string;
  request: string;
  actor?: string;
}

/** An order, one of its lines, and some words. Most calls are one of these, so that many are identical. */
const FAVOURITES = [
  [1, 0, 'b'],
  [1, 0, 'b'],
  [1, 0, 'B'],
  [2, 0, 'a'],
] as const;

export function nextCall(dice: Dice, version: Version, message: Message | undefined, known: Known[]): PlacedCall {
  const { chance, pick, some } = dice;
  const { names, kind, keyed, spelling, perRequest, cooldown } = version;
  const untargeted = kind === 'untargeted tool';
  const [order, line, words] = pick(
    chance(0.6) ? FAVOURITES : [[pick([1, 2, 3]), pick([0, 1, 7]), pick(['a', 'b', 'B'])]],
  );
  const intents = (key: string) => names.map((name) => `${name} key ${key}`);
  const identifiers = chance(0.1) ? [] : [`${order}:order`, ...(line ? [`${line}:line`] : [])];
  const targets = names.map((name) => `${name} on ${untargeted ? name : spelling + order}`);

  const ids = (operations: Known[]) => new Set(operations.map(({ id }) => id));
  const statuses = (operations: Known[]) => new Map(operations.map(({ id, summary }) => [id, summary.status]));
  const own = known.filter(({ request }) => request === message?.request);
  const seen = some(own, pick([0, 0.7, 1, 1]));
  const ownKey = keyed ? `${spelling}${order}` : undefined;
  return {
    tenant: 'acme',
    actions: names,
    argumentsHash: `${identifiers} ${order} ${words}`,
    // An action's schema makes one payload of two wordings.
    payloadHash: `${identifiers} ${order} ${kind === 'action' ? words.toLowerCase() : words}`,
    targets,
    about: kind === 'action' ? undefined : identifiers,
    actorHash: untargeted && !version.sharedTarget && message?.actor ? `${message.actor} ${targets[0]}` : undefined,
    actionKey: ownKey === undefined ? undefined : intents(ownKey),
    callerKey: message || (keyed && chance(0.5)) ? undefined : intents(pick([`${order}`, 'k', 'l', 'm'])),
    turn: message && {
      conversation: message.conversation,
      request: message.request,
      // Its note in the ledger then says when it began.
      began: performance.now() + MINUTE,
      ask: chance(0.25),
      queuedBehindFailure: chance(0.05),
      seen: statuses(seen),
      own: ids(seen),
      shown: statuses([...seen, ...some(known, pick([0, 0, 0.7, 1]))]),
      looks: pick([undefined, undefined, undefined, 1]),
      proxy: version.proxy
        ? { outdated: ids(some(known, 0.1)), told: statuses(some(known, pick([0, 0.8]))) }
        : undefined,
      untargeted,
      sharedTarget: version.sharedTarget || untargeted,
      perRequest,
      cooldown,
    },
  };
}

/** The call before its arguments are parsed, or if they cannot be. */
export function unparsed(call: PlacedCall): PlacedCall {
  return { ...call, payloadHash: undefined, targets: [], actorHash: undefined, actionKey: call.actionKey && [] };
}
