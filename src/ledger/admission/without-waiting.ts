// Admission in a turn, with no lock held across the network.
import { admit as decideAdmission } from '../../domain/admission/admit';
import type { Ledger } from '../ledger';
import type { KnownRequest } from '../turns/request';
import { planClaim } from './claim';
import { claimFor, created, unclaimed, type Admitted, type Entry } from './entry';
import { situationOf, type Facts } from './facts';
import type { PlacedCall } from './situation';
import { claimIfUnchanged, type Checked, type Offered } from './unchanged';

/**
 * Decides from what the turn knows and then, if that was wrong, from what the ledger has sent back. It returns nothing if
 * the call must be decided under its place's lock: it is held, others keep changing the facts, or it matters exactly
 * when its request arrived.
 */
export async function admitWithoutWaiting(
  ledger: Ledger,
  entry: Entry,
  call: PlacedCall,
  known: KnownRequest,
): Promise<Admitted | undefined> {
  if (!known.needsNote) await confirmRequest(call, known);
  // A statement says how long ago its request arrived, but cannot allow for its own wait in a pooler. This errs early.
  const arrivedAt = ledger.clock.at(known.position.began);
  let facts = known.likelyFacts();
  let { first } = entry;
  for (const wasRead of [false, true]) {
    const admission = decideAdmission(situationOf(facts, call), call);
    const claim = claimFor(ledger, entry, admission);
    if (wasRead && !claim) return admission.kind === 'held' ? undefined : unclaimed(entry, admission);

    const { digest } = facts;
    const planned = claim && planClaim(ledger, claim, first);
    const checked = await check(ledger, known, { call, arrivedAt, claim: planned && { row: planned.row, digest } });
    if (planned && checked.stored) return created(admission, planned.inserted(checked.stored));
    if (!checked.isOwn) return admitWithoutWaiting(ledger, entry, call, known);
    facts = checked.facts as Facts;
    known.learn(facts);
    ledger.clock.note(facts.now);
    if (hasNewsSinceArrival(facts, known)) return undefined;
    // Then it was most likely the fence that was turned down.
    if (claim && facts.digest === digest) first = undefined;
  }
  return undefined;
}

/** Whether another request's operation has ended or been reported since what may be too early a time of arrival. */
function hasNewsSinceArrival({ operations, firstSeenAt }: Facts, { position }: KnownRequest): boolean {
  const others = operations.filter(({ request }) => request !== position.request);
  const times = others.flatMap(({ closedAt, reports = [] }) => [closedAt ?? 0, ...reports.map(({ at }) => at)]);
  return times.some((at) => at >= firstSeenAt);
}

function check({ database }: Ledger, known: KnownRequest, offered: Offered): Promise<Checked> {
  if (!known.needsNote) return claimIfUnchanged(database, offered);
  const checked = claimIfUnchanged(database, { ...offered, note: known.position });
  known.noteSent(checked);
  return checked;
}

/** Gives a call the name under which its request's operations are kept. Another person may have used the same ID. */
export async function confirmRequest({ turn }: Pick<PlacedCall, 'turn'>, known?: KnownRequest): Promise<void> {
  if (!turn || !known) return;
  await known.noted();
  turn.request = known.position.request;
}
