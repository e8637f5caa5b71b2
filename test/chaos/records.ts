import type { Outcome } from 'onceward';
import type { ProviderObject, ProviderRequest } from '../../src/testing/fake-store';
import type { Event } from '../../src/domain/operation/events';
import type { Role } from './child';
import type { ContractName } from './contracts';
import type { Intent } from './intents';

/** As much of an outcome as can be true or false. A refusal may leave out the object. */
export type Said = Pick<Outcome, 'operationId' | 'status' | 'effect' | 'objectId'>;

/** What one call returned or threw. All times are on this machine's clock, which is also the ledger's. */
export interface Answer {
  target: string;
  /** The call reused its key with other arguments. */
  changed?: boolean;
  /** The words of a model's call. */
  note?: string;
  /** The call did nothing, and `outcome` is of the operation that stood in its way. */
  refused?: string;
  /** By the script, nothing stood in this call's way. */
  mustRun?: boolean;
  tookOffer?: boolean;
  askedAt: number;
  answeredAt: number;
  outcome?: Said;
  thrown?: string;
}

/** What the ledger holds of an operation. */
export interface Entry {
  target: string;
  /** Which of its intent's wishes it is for, from 1, by what the user wanted when its first request arrived. */
  wish: number;
  contract: ContractName;
  outcome: Outcome;
  events: Event[];
}

/** The times are those of a provider that answers later. */
export interface Made extends ProviderObject {
  doneAt?: number;
  failedAt?: number;
  /** When the ledger acknowledged a webhook about the failure. */
  reportedAt?: number;
}

export interface Write extends ProviderRequest {
  contract: ContractName;
  /** Until when a limited provider worked on it. */
  busyUntil?: number;
  /** What the provider did wrong with it. */
  fault?: string;
}

/** What the world outside the ledger knows of operations, by their IDs. */
export interface Truth {
  /** The provider has made its key useless: it stored a failure, or asked for a wait past the key's end. */
  deadKeys: Set<string>;
  /** The provider refused a request for good. */
  refusals: Set<string>;
  /** A wrapped tool's own result reached the user, so the call was never made again. */
  returned: Set<string>;
  /** The provider staged a fault that can leave doubt. */
  troubled: Set<string>;
  /** Its first request arrived once the user wanted a second one. */
  secondWishes: Set<string>;
}

/** The time that a disruption took, with a freeze to its end. */
export interface Outage {
  name: string;
  from: number;
  until: number;
}

export interface Kill {
  at: number;
  /** Nothing else went wrong until the operations that were under way had come to rest. */
  alone: boolean;
}

/** A process's memory just after a full garbage collection, in bytes. */
export interface Sample {
  pid: number;
  role: Role;
  at: number;
  /** How many jobs it has been given so far. */
  jobs: number;
  /** With the buffers outside the heap. */
  heap: number;
  resident: number;
}

/** All that a run leaves for the judge. */
export interface Records extends Truth {
  intents: Intent[];
  objects: Made[];
  writes: Write[];
  answers: Answer[];
  entries: Entry[];
  /** As they stood just before the ledger was restored. */
  forgotten: Entry[];
  kills: Kill[];
  outages: Outage[];
  /** The jobs that no process had seen through by the end. */
  unfinished: string[];
  /** Taken during the storm, from the processes that are never replaced. */
  samples: Sample[];
  endedAt: number;
}

export const first = ({ events }: Entry, ...types: Event['type'][]) => events.find(({ type }) => types.includes(type));

export const eventsOf = <Type extends Event['type']>({ events }: Entry, type: Type) =>
  events.filter((event): event is Extract<Event, { type: Type }> => event.type === type);

export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key) {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
