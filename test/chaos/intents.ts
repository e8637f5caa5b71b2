import { CONTRACTS, type ContractName } from './contracts';
import { dice, type Plan } from './plan';

/** Workers serve one task queue. The other has only inline callers with `temporal: false`. */
export type Lane = 'served' | 'inline';

/** What a backend does besides calling once. With `queued` it only submits, and another process carries on. */
type Habit = 'twice' | 'in_transaction' | 'changed' | 'cancel' | 'approve' | 'retry' | 'queued';

/** What happens in a conversation besides one message and one call. See `user.ts`. */
type Script = 'reworded' | 'regenerated' | 'try_again' | 'reload' | 'second';

/** One thing that is wanted once, or twice under the script `second`. */
export interface Intent {
  /** It is also the key, where there is one. */
  target: string;
  dollars: number;
  tenant: string;
  lane: Lane;
  /** The intents of a batch begin together, in one process, as those that a consumer fetches from a queue do. */
  batch: number;
  contract: ContractName;
  /** A backend's call with a key, a model's call of an action, or its call of a wrapped tool. */
  way: 'key' | 'turn' | 'tool';
  habit?: Habit | Script;
}

export const wishesOf = ({ habit }: Intent) => (habit === 'second' ? 2 : 1);

export const SERVED_TENANT = 'served';

/** A `Retry-After` stops one tenant's action, so with a single tenant the bulk of the run would stand still. */
const INLINE_TENANTS = 50;

const ORDINARY = CONTRACTS.filter((name) => name !== 'later' && name !== 'limited');
const OF_TOOLS = ['keys', 'stored_500s', 'lagging_lookup', 'proven_absence', 'nothing'] as const;
const OF_TOOLS_WITH_TARGET = OF_TOOLS.filter((name) => name !== 'nothing');

type Card = [way: Intent['way'], habit: Intent['habit'], contracts: readonly ContractName[]];

/** How many of each kind are in a deck: of 40 where workers serve, and of 200 elsewhere, before the plan's padding. */
const DECKS: [served: number, inline: number, ...Card][] = [
  [8, 96, 'key', undefined, ORDINARY],
  [3, 8, 'key', 'twice', ORDINARY],
  [2, 1, 'key', 'in_transaction', ORDINARY],
  [2, 4, 'key', 'changed', ORDINARY],
  [2, 2, 'key', 'cancel', ORDINARY],
  [2, 2, 'key', 'approve', ORDINARY],
  [2, 1, 'key', 'retry', ORDINARY],
  [2, 10, 'key', 'queued', ['new_units']],
  [1, 6, 'key', 'queued', ['new_default']],
  [2, 7, 'key', undefined, ['later']],
  [1, 1, 'key', 'retry', ['later']],
  [2, 6, 'key', undefined, ['limited']],
  [1, 12, 'turn', undefined, ORDINARY],
  [1, 2, 'turn', 'reworded', ORDINARY],
  [1, 4, 'turn', 'regenerated', ORDINARY],
  [1, 3, 'turn', 'try_again', ORDINARY],
  [1, 3, 'turn', 'reload', ORDINARY],
  [1, 4, 'turn', 'second', ORDINARY],
  [1, 12, 'tool', undefined, OF_TOOLS],
  [1, 2, 'tool', 'reworded', OF_TOOLS],
  [1, 4, 'tool', 'regenerated', OF_TOOLS],
  [1, 3, 'tool', 'try_again', OF_TOOLS],
  // Without a `target`, a tool holds only its own conversation.
  [0, 3, 'tool', 'reload', OF_TOOLS_WITH_TARGET],
  [1, 4, 'tool', 'second', OF_TOOLS],
];

/** Deals whole decks, so that even a short run has every kind. */
function deal({ seed, padding, batchSize }: Plan, lane: Lane, count: number): Intent[] {
  const { roll, pick, shuffle } = dice(seed);
  const deck = DECKS.flatMap(([served, inline, ...card]) =>
    Array<Card>(lane === 'served' ? served : inline).fill(card),
  );
  if (lane === 'inline') deck.push(...Array<Card>(padding).fill(['key', undefined, ORDINARY]));
  const isLimited = ([, , contracts]: Card) => contracts.includes('limited');
  const [burst, others] = [deck.filter(isLimited), deck.filter((card) => !isLimited(card))];
  const decks = Array.from({ length: Math.ceil(count / deck.length) }, (_, index) => [
    ...burst,
    ...shuffle(`deck/${lane}/${index}`, others),
  ]);
  return decks
    .flat()
    .slice(0, count)
    .map(([way, habit, contracts], index) => {
      const target = `${lane}-${index}`;
      const tenant = lane === 'served' ? SERVED_TENANT : `tenant-${index % INLINE_TENANTS}`;
      const dollars = 1 + Math.floor(roll(`dollars/${target}`) * 1000);
      const batch = lane === 'served' ? index : Math.floor(index / batchSize);
      return { target, dollars, tenant, lane, batch, contract: pick(`contract/${target}`, contracts), way, habit };
    });
}

export function intentsOf(plan: Plan): Record<Lane, Intent[]> {
  const served = Math.min(plan.served, Math.floor(plan.operations / 2));
  return { served: deal(plan, 'served', served), inline: deal(plan, 'inline', plan.operations - served) };
}
