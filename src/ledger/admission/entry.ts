// A call on its way into the ledger, and what the rules' answer makes of it.
import type { Admission, Match, New, Offer, Retry, Skipped } from '../../domain/admission/situation';
import { OncewardError } from '../../domain/errors';
import type { Queryable } from '../connection/database';
import type { Ledger } from '../ledger';
import type { OperationRow } from '../operations/read';
import type { KnownRequest } from '../turns/request';
import type { FirstFence, Inserted } from './claim';
import type { Claim } from './insert';
import type { Place, PlacedCall } from './situation';

/** What is stored if the call turns out to be new. With no `intent`, its place in its turn names it. */
export type Draft = Omit<Claim, 'intent'> & { intent?: string };

export interface Entry {
  call: PlacedCall | (Retry & Place & { failed: OperationRow });
  draft: Draft;
  /** There for a call in a turn. */
  known?: KnownRequest;
  /** What `readMatches` gave a moment ago, which spares a call that needs no lock from reading it again. */
  matches?: OperationRow[];
  /** The caller's transaction, if the claim is to commit with it. */
  tx?: Queryable;
  /** How long to wait for another caller's transaction that has claimed the same key. */
  patience: number;
  first?: FirstFence;
  /** Whether to store a call that the rules find new. If not, it is skipped. */
  claimIf?(needsApproval: boolean): boolean;
}

type Created = New<OperationRow> & Inserted;

/** What became of a call, and the operation that it made or met. */
export type Admitted = Match<OperationRow> | Offer<OperationRow> | Created | Skipped;

/** What to store, if the call is new and its caller wants it. */
export function claimFor(
  { identity }: Ledger,
  { call, draft, tx, claimIf }: Entry,
  admission: Admission<OperationRow>,
): Claim | undefined {
  if (admission.kind !== 'new') return undefined;
  const { follows, ordinal = 0, generation = draft.generation } = admission;
  const needsApproval = draft.fact.needsApproval || follows !== undefined;
  if (claimIf?.(needsApproval) === false) return undefined;
  const request = ('turn' in call && call.turn?.request) || draft.request;
  return {
    ...draft,
    request,
    // Only a call in a turn has no intent of its own.
    intent: draft.intent ?? identity.turnIntent(request as string, draft.targetHash, ordinal),
    generation,
    follows: follows?.id ?? draft.follows,
    fact: { ...draft.fact, needsApproval, ...(tx && { inTransaction: true }) },
  };
}

export function created(admission: Admission<OperationRow>, inserted: Inserted): Admitted {
  return { kind: 'new', follows: (admission as New<OperationRow>).follows, ...inserted };
}

/** The answer for a call of which nothing is stored. */
export function unclaimed({ call }: Entry, admission: Admission<OperationRow>): Admitted {
  if (admission.kind === 'new') return { kind: 'skipped' };
  if (admission.kind !== 'refused') return admission;
  const operationId = 'retryOf' in call ? call.retryOf : undefined;
  throw new OncewardError(admission.code, admission.message, { operationId });
}
