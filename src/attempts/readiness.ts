import type { Action } from '../domain/action/definition';
import type { CommandOf } from '../domain/operation/commands';
import type { Stall } from '../domain/operation/events';
import type { Envelope, IntactRow } from '../ledger/requests';
import { TIMED_OUT, within } from './deadline';

type Stalled = CommandOf<'stall'>;

export interface Ready {
  authorized: boolean;
  prepared?: unknown;
}

export const stall = (why: Stall, message?: string): Stalled => ({ type: 'stall', why, details: { message } });

/** Runs a step of the action that comes before the fence, where a failure is a stall and leaves no doubt. */
async function beforeFence<T>(action: Action, why: Stall, step: () => T | Promise<T>): Promise<{ value: T } | Stalled> {
  try {
    const value = await within(action.policy.timeout, step);
    return value === TIMED_OUT ? stall(why, 'it timed out') : { value };
  } catch (error) {
    // Only the name: a secret store's message may quote the secret.
    return stall(why, error instanceof Error ? error.name : undefined);
  }
}

export function prepare(action: Action, { tenant }: IntactRow): Promise<{ value: unknown } | Stalled> {
  return beforeFence(action, 'prepare_failed', () => action.prepare?.({ tenant }));
}

/** Everything that must hold before an attempt, apart from the ledger's own rules. */
export async function getReady(action: Action, row: IntactRow): Promise<Ready | Stalled> {
  // The outcome of this parse is thrown away: the payload was parsed once, at the claim.
  const accepted = await beforeFence(action, 'schema_mismatch', () =>
    action.input.parseAsync(JSON.parse(row.arguments ?? row.payload)),
  );
  if ('why' in accepted) return accepted;

  const permission = await beforeFence(action, 'authorize_failed', () => {
    if (!action.authorize) return true;
    const { actor } = JSON.parse(row.envelope) as Envelope;
    return action.authorize({ tenant: row.tenant, actor, input: JSON.parse(row.payload) });
  });
  if ('why' in permission) return permission;
  if (!permission.value) return { authorized: false };

  const prepared = await prepare(action, row);
  return 'why' in prepared ? prepared : { authorized: true, prepared: prepared.value };
}
