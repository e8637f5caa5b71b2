import type { Bookmark } from '../domain/operation/restore';
import type { Context } from '../engine/context';
import { record, type Recorded } from '../engine/attempts/record';
import { invalid } from '../domain/errors';
import { decisionFields, toReconcile } from '../domain/fields';
import { dropWakeup } from '../ledger/jobs/due';

/** Puts signalled decisions through the ledger's rules, then records what the passing of time has made true. */
export async function advance(context: Context, bookmark: Bookmark, decisions: unknown[]): Promise<Recorded> {
  for (const decision of decisions) {
    const message = await recordDecision(context, bookmark, decision);
    // A signal has no reply, so the timeline is where its sender learns why.
    if (message) await record(context, bookmark, [{ type: 'refuse_decision', message }]);
  }
  const recorded = await record(context, bookmark);
  if (recorded?.state.closed) await dropWakeup(context.ledger.database, bookmark.operationId);
  return recorded;
}

/** Returns why the decision was refused, if it was. */
async function recordDecision(context: Context, bookmark: Bookmark, decision: unknown): Promise<string | undefined> {
  const fields = decisionFields.safeParse(decision);
  if (!fields.success) return invalid('decision', fields.error).message;
  const row = await context.ledger.read.byId(bookmark.operationId);
  const command = await toReconcile(fields.data, row && context.actions.get(row.action));
  return (await record(context, bookmark, [command]))?.refusal;
}
