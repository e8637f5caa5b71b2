import { randomUUID } from 'node:crypto';
import { namesOf, type Action } from '../../domain/action/definition';
import type { Commands } from '../../domain/operation/apply';
import { admit } from '../../ledger/admission/admit';
import type { Admitted, Entry } from '../../ledger/admission/entry';
import { mayHaveCommitted } from '../../ledger/connection/database';
import type { Context } from '../context';
import { TIMED_OUT, within } from '../deadline';
import { fenceCommands, recordNotSent } from '../attempts/fence';
import { prepare } from '../attempts/readiness';
import type { Fenced, Ready } from '../attempts/runner';

/** A slower `prepare` must not keep the call from being recorded. It runs again after the claim. */
const QUICK = 100;

/** Admits a call and, if it is new and nothing is in its way, wins its first attempt in the same commit. */
export async function admitAndFence(
  context: Context,
  action: Action,
  entry: Entry,
): Promise<Admitted & { fenced?: Fenced }> {
  const { draft } = entry;
  const ready = await getReadyToClaim(action, entry);
  if (!ready) return admit(context.ledger, entry);

  const token = randomUUID();
  let operationId: string | undefined;
  const commands: Commands = (surroundings, state) => {
    operationId = state.operationId;
    return fenceCommands(context, action, ready, token, surroundings);
  };
  let admitted: Admitted;
  try {
    admitted = await admit(context.ledger, { first: { commands, actions: namesOf(action) }, ...entry });
  } catch (error) {
    if (operationId && mayHaveCommitted(error)) recordNotSent(context, { operationId }, 1, token);
    throw error;
  }
  if (admitted.kind !== 'new') return admitted;
  const { operation, fence } = admitted;
  const attempt = fence?.state.attempts[0];
  if (!fence || !attempt) return admitted;

  const { taskQueue, subjects, fact } = draft;
  const row = {
    taskQueue,
    subjects,
    schemaHash: fact.schema ?? null,
    after: null,
    updatedAt: fence.seen.at,
    ...operation,
  };
  return { fenced: { action, row, ready, attempt, fence }, ...admitted };
}

/** This very action has just parsed and authorized the call, which leaves only `prepare` to ask. */
async function getReadyToClaim(action: Action, { draft }: Entry): Promise<Ready | undefined> {
  const { schema, needsApproval, after } = draft.fact;
  // The claim takes no permit, so an action with a limit goes to the fence by itself.
  if (needsApproval || after.length > 0 || action.limit) return undefined;
  const prepared = action.prepare ? await within(QUICK, () => prepare(action, draft)) : { value: undefined };
  if (prepared === TIMED_OUT || 'why' in prepared) return undefined;
  return { clearance: { schema, authorized: true, needsApproval }, payload: draft.payload, prepared: prepared.value };
}
