import type { Bookmark, Dependencies } from '../engine/attempts/dependencies';
import { record, type Recorded } from '../engine/attempts/record';
import { invalid } from '../domain/errors';
import { decisionFields, toReconcile } from '../domain/fields';
import { dropWakeup } from '../ledger/jobs/due';

/** Puts signalled decisions through the ledger's rules, then records what the passing of time has made true. */
export async function advance(deps: Dependencies, bookmark: Bookmark, decisions: unknown[]): Promise<Recorded> {
  for (const decision of decisions) {
    const message = await recordDecision(deps, bookmark, decision);
    // A signal has no reply, so the timeline is where its sender learns why.
    if (message) await record(deps, bookmark, [{ type: 'refuse_decision', message }]);
  }
  const recorded = await record(deps, bookmark);
  if (recorded?.state.closed) await dropWakeup(deps.ledger.database, bookmark.operationId);
  return recorded;
}

/** Returns why the decision was refused, if it was. */
async function recordDecision(deps: Dependencies, bookmark: Bookmark, decision: unknown): Promise<string | undefined> {
  const fields = decisionFields.safeParse(decision);
  if (!fields.success) return invalid('decision', fields.error).message;
  const row = await deps.ledger.read.byId(bookmark.operationId);
  const command = await toReconcile(fields.data, row && deps.actions.get(row.action));
  return (await record(deps, bookmark, [command]))?.refusal;
}
