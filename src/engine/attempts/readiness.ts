import type { Action, Caller } from '../../domain/action/definition';
import { fingerprintOf } from '../../domain/action/fingerprint';
import { checkPayload, type PayloadCheck } from '../../domain/action/payload';
import type { Clearance } from '../../domain/operation/commands';
import type { Stall } from '../../domain/operation/events';
import { countUnresolved } from '../../ledger/operations/open';
import type { IntactRow } from '../../ledger/operations/requests';
import type { Context } from '../context';
import { callerOf, type Ready } from './runner';
import { TIMED_OUT, within } from '../deadline';
import type { Blocked } from './record';

/** Runs a step of the action that comes before the fence, where a failure is a stall and leaves no doubt. */
async function beforeFence<T>(action: Action, why: Stall, step: () => T | Promise<T>): Promise<{ value: T } | Blocked> {
  try {
    const value = await within(action.policy.timeout, () => step());
    return value === TIMED_OUT ? { why, details: { message: 'it timed out' } } : { value };
  } catch (error) {
    // Only the name: a secret store's message may quote the secret.
    return { why, details: { message: error instanceof Error ? error.name : undefined } };
  }
}

export function prepare(
  action: Action,
  row: Pick<IntactRow, 'tenant' | 'envelope'>,
): Promise<{ value: unknown } | Blocked> {
  return beforeFence(action, 'prepare_failed', () => action.prepare?.(callerOf(row)));
}

/** What this process's version of the action makes of the frozen arguments. A schema that throws makes nothing. */
export async function comparePayload(action: Action, row: IntactRow): Promise<PayloadCheck> {
  const frozen = { arguments: row.arguments ?? row.payload, payload: row.payload, schemaHash: row.schemaHash };
  const checked = await beforeFence(action, 'schema_mismatch', () => checkPayload(action.input, frozen));
  return 'why' in checked ? { kind: 'different' } : checked.value;
}

/** Asks the action everything that the fence needs to know. The rules weigh the answers there. */
export async function getReady(context: Context, action: Action, row: IntactRow): Promise<Ready | Blocked> {
  const check = await comparePayload(action, row);
  if (check.kind === 'different') return { why: 'schema_mismatch' };
  const payload = check.kind === 'new_defaults' ? check.payload : row.payload;
  const newDefaults = check.kind === 'new_defaults' ? { schema: fingerprintOf(action.input), payload } : undefined;
  const judged = { schema: row.schemaHash ?? undefined, newDefaults };

  const caller = (): Caller<unknown> => ({
    tenant: row.tenant,
    actor: callerOf(row).actor,
    input: JSON.parse(payload),
  });
  const permission = await beforeFence(
    action,
    'authorize_failed',
    () => !action.authorize || action.authorize(caller()),
  );
  if ('why' in permission) return permission;
  if (!permission.value) return { clearance: { ...judged, authorized: false }, payload };

  let needsApproval: Clearance['needsApproval'] = false;
  if (action.needsApproval && row.summary.attempts === 0) {
    const unresolved = await countUnresolved(context.ledger.database, row.targetHash);
    const asked = await beforeFence(action, 'needs_approval_failed', () =>
      action.needsApproval?.({ ...caller(), unresolved }),
    );
    needsApproval = 'why' in asked ? 'threw' : Boolean(asked.value);
  }

  const prepared = await prepare(action, row);
  if ('why' in prepared) return prepared;
  return { clearance: { ...judged, authorized: true, needsApproval }, payload, prepared: prepared.value };
}
