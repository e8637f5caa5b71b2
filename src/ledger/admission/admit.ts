import { setTimeout as sleep } from 'node:timers/promises';
import { admit as decideAdmission } from '../../domain/admission/admit';
import type { Situation } from '../../domain/admission/situation';
import { OncewardError } from '../../domain/errors';
import { LOCK_NOT_AVAILABLE, SERIALIZATION_FAILURE, sqlState, type Queryable } from '../connection/database';
import type { Ledger } from '../ledger';
import type { OperationRow } from '../operations/read';
import { hold } from '../turns/turns';
import { planClaim } from './claim';
import { claimFor, created, unclaimed, type Admitted, type Entry } from './entry';
import { readFacts, situationOf } from './facts';
import { insertOperation } from './insert';
import { underPlaceLock } from './place-lock';
import { readMatches, readRetrySituation } from './situation';
import { admitWithoutWaiting } from './without-waiting';

const LONGEST_PAUSE = 500;

/** The one way to create an operation: ask the rules, and store what they allow while the facts they had still stand. */
export async function admit(ledger: Ledger, entry: Entry): Promise<Admitted> {
  const admitted = await waitingOutOpenClaims(ledger, entry);
  if (admitted.kind === 'new') entry.known?.add(admitted.operation);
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
  const { call, known, matches, tx } = entry;
  const { database } = ledger;
  if ('retryOf' in call) {
    return underPlaceLock(database, call, async (db) =>
      decideAndStore(ledger, db, entry, await readRetrySituation(db, call, call.failed)),
    );
  }
  if (known) {
    const admitted = await admitWithoutWaiting(ledger, entry, call, known);
    if (admitted) return admitted;
    return underPlaceLock(database, call, async (db) =>
      decideAndStore(ledger, db, entry, situationOf(await readFacts(db, call), call)),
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
  entry: Entry,
  situation: Situation<OperationRow>,
): Promise<Admitted | undefined> {
  const { call, draft, first } = entry;
  const admission = decideAdmission(situation, call);
  if (admission.kind === 'held' && 'turn' in call && call.turn) {
    // A whole tool's operations each hold only the calls that are not apart from them, so none replaces another.
    const place = call.turn.untargeted ? admission.operation.intent : draft.targetHash;
    await hold(db, call.turn.request, place, admission.operation.id);
  }
  const claim = claimFor(ledger, entry, admission);
  if (!claim) return unclaimed(entry, admission);
  const { row, inserted } = planClaim(ledger, claim, first);
  const stored = await insertOperation(db, row);
  return stored && created(admission, inserted(stored));
}
