import type { Outcome } from 'onceward';
import type { ProviderObject, ProviderRequest } from 'onceward/testing';
import type { Event } from '../../src/domain/operation/events';
import type { ContractName } from './contracts';

/** What one call returned or threw. All times are on this machine's clock, which is also the ledger's. */
export interface Answer {
  target: string;
  /** The call reused its key with other arguments. */
  changed?: boolean;
  askedAt: number;
  answeredAt: number;
  outcome?: Outcome;
  thrown?: string;
}

/** What the ledger holds of an operation. */
export interface Entry {
  contract: ContractName;
  outcome: Outcome;
  events: Event[];
}

/** What the providers know. */
export interface Truth {
  objects: ProviderObject[];
  writes: ProviderRequest[];
  deadKeys: Set<string>;
}

export interface Kill {
  at: number;
  /** Nothing else went wrong until the operations that were under way had come to rest. */
  alone: boolean;
}

/** All that a run leaves for the judge. */
export interface Records extends Truth {
  targets: string[];
  answers: Answer[];
  entries: Entry[];
  kills: Kill[];
  endedAt: number;
}
