import { CONTRACTS, type ContractName } from './contracts';
import { dice, type Plan } from './plan';

/**
 * Temporal's workers take what is `served`, and workers with no Temporal what is `polled`. No worker takes the rest:
 * `inline` has actions and tools with rules, and `everyday` has tools with none.
 */
export const LANES = ['served', 'polled', 'inline', 'everyday'] as const;
export type Lane = (typeof LANES)[number];

/**
 * What a backend does besides calling once. With `queued` it only submits, and another process carries on. With
 * `for_workers` no inline caller is ever given it. With `approved_later` the approval comes after the ledger's backup.
 */
type Habit =
  | ('twice' | 'in_transaction' | 'changed' | 'cancel' | 'approve' | 'retry')
  | ('queued' | 'for_workers' | 'approved_later');

/** What happens in a conversation besides one message and one call. See `user.ts` and `model.ts`. */
type Script =
  | ('reworded' | 'regenerated' | 'try_again' | 'reload' | 'second')
  | ('typo' | 'not_found' | 'invalid' | 'throttled' | 'resent');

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
  /**
   * A backend's call with a key, or a model's call: of an action, of a wrapped tool with rules, of one with none, or of an
   * MCP server's tool behind the proxy.
   */
  way: 'key' | 'turn' | 'tool' | 'bare' | 'proxy';
  habit?: Habit | Script;
}

export const wishesOf = ({ habit }: Intent) => (habit === 'second' ? 2 : 1);

export const needsApproval = ({ habit }: Intent) => habit === 'approve' || habit === 'approved_later';

export const losesReply = ({ habit }: Intent) => habit === 'regenerated' || habit === 'try_again' || habit === 'reload';

/** What the model gets wrong in its first call, if anything. */
export function slipOf({ habit, target, dollars }: Intent) {
  if (habit === 'typo') return { target: `${target}O`, dollars };
  if (habit === 'not_found') return { target: `old-${target}`, dollars };
  return habit === 'invalid' ? { target, dollars: -dollars } : undefined;
}

export const withoutSlip = (target: string) => target.replace(/^old-|O$/, '');

export const SERVED_TENANT = 'served';
export const RESTORED_TENANT = 'restored';

/** Each has a proxy of its own. */
export const PROXY_TENANTS = ['proxy-0', 'proxy-1'];

/** A `Retry-After` stops one tenant's action, so with a single tenant the bulk of the run would stand still. */
const TENANTS = 50;

const ORDINARY = CONTRACTS.filter((name) => name !== 'later' && name !== 'limited');
const OF_TOOLS = ['keys', 'stored_500s', 'lagging_lookup', 'proven_absence', 'nothing'] as const;
const OF_TOOLS_WITH_TARGET = OF_TOOLS.filter((name) => name !== 'nothing');
const NOTHING = ['nothing'] as const;

type Card = [way: Intent['way'], habit: Intent['habit'], contracts: readonly ContractName[]];

/** How many of each kind are in a deck: of 40 where there are workers, and of 200 inline, before the plan's padding. */
const DECKS: [workers: number, inline: number, ...Card][] = [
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
  // With no `target` and no identifier in its input, a tool holds another chat only against an identical call.
  [0, 3, 'tool', 'reload', OF_TOOLS_WITH_TARGET],
  [1, 4, 'tool', 'second', OF_TOOLS],
];

/** The same for tools with no rules, in a deck of 40. */
const EVERYDAY: [bare: number, proxy: number, Script | undefined][] = [
  [8, 2, undefined],
  [2, 1, 'typo'],
  [2, 1, 'not_found'],
  [2, 1, 'invalid'],
  [2, 1, 'throttled'],
  [2, 1, 'resent'],
  [2, 1, 'reworded'],
  [2, 1, 'regenerated'],
  [2, 1, 'try_again'],
  [2, 1, 'reload'],
  [2, 1, 'second'],
];

const copies = (count: number, card: Card) => Array<Card>(count).fill(card);

function deckOf(lane: Lane, padding: number): Card[] {
  if (lane === 'everyday') {
    const proxied = Math.floor(padding / 5);
    return [...EVERYDAY, [padding - proxied, proxied, undefined] as const].flatMap(([bare, proxy, script]) => [
      ...copies(bare, ['bare', script, NOTHING]),
      ...copies(proxy, ['proxy', script, NOTHING]),
    ]);
  }
  return [
    ...DECKS.flatMap(([workers, inline, ...card]) => copies(lane === 'inline' ? inline : workers, card)),
    ...copies(padding, ['key', lane === 'inline' ? undefined : 'for_workers', ORDINARY]),
  ];
}

function tenantOf(lane: Lane, way: Intent['way'], index: number) {
  if (way === 'proxy') return PROXY_TENANTS[index % PROXY_TENANTS.length]!;
  return lane === 'served' ? SERVED_TENANT : `${lane}-tenant-${index % TENANTS}`;
}

/** Deals whole decks, so that even a short run has every kind. */
function deal({ seed, intents, padding, batchSize }: Plan, lane: Lane): Intent[] {
  const { roll, pick, shuffle } = dice(seed);
  const deck = deckOf(lane, padding[lane]);
  const isLimited = ([, , contracts]: Card) => contracts.includes('limited');
  const [burst, others] = [deck.filter(isLimited), deck.filter((card) => !isLimited(card))];
  const decks = Array.from({ length: Math.ceil(intents[lane] / deck.length) }, (_, index) => [
    ...burst,
    ...shuffle(`deck/${lane}/${index}`, others),
  ]);
  return decks
    .flat()
    .slice(0, intents[lane])
    .map(([way, habit, contracts], index) => {
      const target = `${lane}-${index}`;
      const tenant = tenantOf(lane, way, index);
      const dollars = 1 + Math.floor(roll(`dollars/${target}`) * 1000);
      const batch = lane === 'served' ? index : Math.floor(index / batchSize);
      return { target, dollars, tenant, lane, batch, contract: pick(`contract/${target}`, contracts), way, habit };
    });
}

/** Half are in the backup, unsent, and half are made after it. Only Temporal's workers send them, so a restore is noticed. */
function aroundRestore({ restored }: Plan): Intent[] {
  const contracts = ['nothing', 'lookup', 'keys'] as const;
  return Array.from({ length: restored }, (_, index) => ({
    ...{ target: `restored-${index}`, dollars: 1 + index, tenant: RESTORED_TENANT, lane: 'served', batch: index },
    ...{ contract: contracts[index % contracts.length]!, way: 'key' },
    habit: index % 2 === 0 ? 'approved_later' : 'for_workers',
  }));
}

export type Workload = Record<Lane | 'restored', Intent[]>;

export function intentsOf(plan: Plan): Workload {
  const lanes = Object.fromEntries(LANES.map((lane) => [lane, deal(plan, lane)])) as Record<Lane, Intent[]>;
  return { ...lanes, restored: aroundRestore(plan) };
}
