import { invalid } from '../domain/errors';
import { decisionFields, toReconcile } from '../domain/fields';
import { write } from '../ledger/write';
import type { Progress, Visit } from '../workflows/protocol';
import { drive, type Dependencies } from '../attempts/context';

/** Puts signalled decisions through the ledger's rules, then returns the next step. */
export async function advance(deps: Dependencies, visit: Visit, decisions: unknown[]): Promise<Progress> {
  for (const decision of decisions) {
    const fields = decisionFields.safeParse(decision);
    const message = fields.success
      ? (await write(deps.ledger, visit.operationId, [await toReconcile(fields.data)], visit.seen))?.refusal
      : invalid('decision', fields.error).message;
    // A signal has no reply, so the timeline is where its sender learns why.
    if (message) await drive(deps, visit, [{ type: 'refuse_decision', message }]);
  }
  return drive(deps, visit, []);
}
