import { setTimeout as sleep } from 'node:timers/promises';
import { admit as decideAdmission } from '../../domain/admission/admit';
import type { Match, New, Offer, Retry, Situation, Skipped } from '../../domain/admission/situation';
import { OncewardError } from '../../domain/errors';
import { insertClaim, type FirstFence, type Inserted } from './claim';
import type { Claim } from './insert';
import { LOCK_NOT_AVAILABLE, SERIALIZATION_FAILURE, sqlState, type Queryable } from '../connection/database';
import type { Ledger } from '../ledger';
import { underPlaceLock, underPlaceLockTogether } from './place-lock';
import type { OperationRow } from '../operations/read';
import { sizeOf } from '../operations/requests';
import { readMatches, readRetrySituation, readTurnSituation } from './situation';
import type { Place, PlacedCall } from './situation';
import { hold } from '../turns/turns';

/** What is stored if the call turns out to be new. With no `intent`, its place in its turn names it. */
export type Draft = Omit<Claim, 'intent'> & { intent?: string };

export interface Entry {
  call: PlacedCall | (Retry & Place & { failed: OperationRow });
  draft: Draft;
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

const LONGEST_PAUSE = 500;

/** The one way to create an operation: lock, read, ask the rules, and store what they allow. */
export async function admit(ledger: Ledger, entry: Entry): Promise<Admitted> {
  const admitted = await waitingOutOpenClaims(ledger, entry);
  // A claim in a caller's transaction may yet be rolled back, so its first write announces it.
  if (admitted.kind === 'new' && !entry.tx) ledger.emit('change', admitted.change);
  return admitted;
}

/**
 * A key that is claimed in an open transaction blocks every other insert of that key, and enough of those would take
 * the whole pool. So the insert gives up at once, and the call waits without a connection. The calls that wait try
 * again one at a time.
 */
async function waitingOutOpenClaims(ledger: Ledger, entry: Entry): Promise<Admitted> {
  const deadline = performance.now() + entry.patience;
  let attempt = admitOrFindWinner(ledger, entry);
  for (let pause = 25; ; pause = Math.min(pause * 2, LONGEST_PAUSE)) {
    try {
      return await attempt;
    } catch (cause) {
      // Above read committed, a key that was claimed a moment ago is an error too.
      const metClaim = [LOCK_NOT_AVAILABLE, SERIALIZATION_FAILURE].includes(sqlState(cause) ?? '');
      if (entry.tx || !metClaim) throw cause;
      if (performance.now() > deadline) {
        const message = 'A transaction that is still open has claimed this key. Repeat the call once it has ended.';
        throw new OncewardError('unavailable', message, { cause });
      }
    }
    await sleep(pause);
    attempt = ledger.oneAtATime(() => admitOrFindWinner(ledger, { ...entry, matches: undefined, first: undefined }));
  }
}

async function admitOrFindWinner(ledger: Ledger, entry: Entry): Promise<Admitted> {
  // A claim that was turned down because of its fence may succeed without one. A claim that lost a race finds the
  // winner on the next try.
  const again = (): Promise<Admitted | undefined> =>
    admitOnce(ledger, { ...entry, matches: undefined, first: undefined });
  // What is taken may also be its `seq`, in a ledger that was copied without that sequence.
  const lastTry = (): Promise<Admitted | undefined> =>
    (entry.tx ?? ledger.database).query('select onceward.catch_up_seq()').then(again);
  const admitted = (await admitOnce(ledger, entry)) ?? (await again()) ?? (await lastTry());
  if (admitted) return admitted;
  throw new OncewardError('unavailable', 'This is not the ledger that the client opened: check `tx`, or reconnect.');
}

async function admitOnce(ledger: Ledger, entry: Entry): Promise<Admitted | undefined> {
  const { call, draft, matches, tx } = entry;
  const { database } = ledger;
  if ('retryOf' in call) {
    return underPlaceLock(database, call, async (db) =>
      decideAndStore(ledger, db, entry, await readRetrySituation(db, call, call.failed)),
    );
  }
  if (call.turn) {
    return underPlaceLockTogether(database, call, sizeOf(draft), async (db) =>
      decideAndStore(ledger, db, entry, await readTurnSituation(db, call)),
    );
  }
  // A key needs no lock: the unique index on its intent settles a race.
  const operations = matches ?? (await readMatches(ledger, call, tx));
  return decideAndStore(ledger, tx ?? database, entry, { operations });
}

/** Stores what the rules decide. It returns nothing if another caller has just claimed the same intent. */
async function decideAndStore(
  ledger: Ledger,
  db: Queryable,
  { call, draft, tx, first, claimIf }: Entry,
  situation: Situation<OperationRow>,
): Promise<Admitted | undefined> {
  const admission = decideAdmission(situation, call);
  if (admission.kind === 'refused') {
    const operationId = 'retryOf' in call ? call.retryOf : undefined;
    throw new OncewardError(admission.code, admission.message, { operationId });
  }
  // Only a call in a turn is held, or has no intent of its own.
  const request = draft.request as string;
  if (admission.kind === 'held') {
    // A whole tool's operations each hold only the calls that are not apart from them, so none replaces another.
    const place = 'turn' in call && call.turn?.untargeted ? admission.operation.intent : draft.targetHash;
    await hold(db, request, place, admission.operation.id);
  }
  if (admission.kind !== 'new') return admission;

  const { follows, ordinal = 0, generation = draft.generation } = admission;
  const needsApproval = draft.fact.needsApproval || follows !== undefined;
  if (claimIf?.(needsApproval) === false) return { kind: 'skipped' };
  const claim: Claim = {
    ...draft,
    intent: draft.intent ?? ledger.identity.turnIntent(request, draft.targetHash, ordinal),
    generation,
    follows: follows?.id ?? draft.follows,
    fact: {
      ...draft.fact,
      needsApproval,
      ...(tx && { inTransaction: true }),
    },
  };
  const inserted = await insertClaim(ledger, db, claim, first);
  return inserted && { kind: 'new', follows, ...inserted };
}
