import { admit as decideAdmission } from '../domain/admission/admit';
import type { Met, New, Retry, Situation, Skipped } from '../domain/admission/situation';
import { OncewardError } from '../domain/errors';
import { insertClaim, type Claim } from './claim';
import type { Queryable } from './database';
import { GRACE } from './due';
import type { Ledger } from './ledger';
import type { OperationRow } from './read';
import { lockPlace, readMatches, readRetrySituation, readTurnSituation, type PlacedCall } from './situation';
import { hold } from './turns';

/** What is stored if the call turns out to be new. With no `intent`, its place in its turn names it. */
export type Draft = Omit<Claim, 'intent'> & { intent?: string };

export interface Entry {
  call: PlacedCall | (Retry & { failed: OperationRow });
  draft: Draft;
  /** What `readMatches` gave a moment ago, which spares a call that needs no lock from reading it again. */
  matches?: OperationRow[];
  /** The caller's transaction, if the claim is to commit with it. */
  tx?: Queryable;
}

export interface Created extends New<OperationRow> {
  operation: OperationRow;
}

/** What became of a call, and the operation that it made or met. */
export type Admitted = Met<OperationRow> | Created | Skipped;

/** The one way to create an operation: lock, read, ask the rules, and store what they allow. */
export async function admit(ledger: Ledger, entry: Entry): Promise<Admitted> {
  // Losing the race for a name means that its operation is now there, so the second reading finds it.
  const admitted = (await admitOnce(ledger, entry)) ?? (await admitOnce(ledger, { ...entry, matches: undefined }));
  if (admitted) return admitted;
  throw new OncewardError('unavailable', 'This is not the ledger that the client opened: check `tx`, or reconnect.');
}

async function admitOnce(ledger: Ledger, entry: Entry): Promise<Admitted | undefined> {
  const { call, matches, tx } = entry;
  if ('retryOf' in call) {
    return ledger.database.transaction(async (own) =>
      carryOut(ledger, own, entry, await readRetrySituation(own, call.failed)),
    );
  }
  const { turn } = call;
  if (turn) {
    return ledger.database.transaction(async (own) => {
      await lockPlace(own, call);
      return carryOut(ledger, own, entry, await readTurnSituation(own, call, turn));
    });
  }
  // A key needs no lock: the unique index on its intent settles a race.
  const operations = matches ?? (await readMatches(ledger, call, tx));
  return carryOut(ledger, tx ?? ledger.database, entry, { operations });
}

/** Stores what the rules decide. It returns nothing if another caller has just taken the name. */
async function carryOut(
  ledger: Ledger,
  db: Queryable,
  { call, draft, tx }: Entry,
  situation: Situation<OperationRow>,
): Promise<Admitted | undefined> {
  const admission = decideAdmission(situation, call);
  if (admission.kind === 'refused') {
    throw new OncewardError(admission.code, admission.message, {
      operationId: 'retryOf' in call ? call.retryOf : undefined,
    });
  }
  const request = draft.request as string;
  if (admission.kind === 'held') await hold(db, request, draft.targetHash, admission.operation.id);
  if (admission.kind !== 'new') return admission;

  const { follows, ordinal = 0 } = admission;
  const claim: Claim = {
    ...draft,
    intent: draft.intent ?? ledger.identity.turnIntent(request, draft.targetHash, ordinal),
    follows: follows?.id ?? draft.follows,
    fact: { ...draft.fact, needsApproval: draft.fact.needsApproval || follows !== undefined },
  };
  // Nobody may start the workflow before the caller's commit, so the sweeper does as soon as it sees the row.
  const inserted = await insertClaim(ledger, db, claim, tx ? 0 : GRACE);
  if (inserted) ledger.emit('change', inserted.change);
  return inserted && { ...admission, operation: inserted.operation };
}
