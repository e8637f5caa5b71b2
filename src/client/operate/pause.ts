import { z } from 'zod';
import { OncewardError, parse } from '../../domain/errors';
import { typedName } from '../../domain/fields';
import { openOperations, wake } from '../../ledger/open';
import { addPause, isUsed, readPauses, recentActions, removePause } from '../../ledger/pauses';
import type { Pause, Scope } from '../../ledger/pauses';
import type { Context } from '../context';
import { filterFields } from '../inspect';

export type { Pause, Scope };

export interface PauseRequest extends Scope {
  by: string;
  /** Pauses an action or a tenant that has no operation yet. Without it, that is taken for a misspelling. */
  force?: boolean;
}

export interface Resumed {
  /** Operations that were waiting on the pause. */
  woken: number;
  /** The action's other pauses, which still hold. */
  stillPaused: Pause[];
}

const scopeSchema = z.strictObject({ action: typedName, tenant: filterFields.tenant });
const pauseSchema = scopeSchema.extend({ by: typedName, force: z.boolean().optional() });
// Accepted so that one object serves both calls.
const resumeSchema = pauseSchema.partial({ by: true });

export const describeScope = ({ action, tenant }: Scope): string =>
  `${action} for ${tenant === undefined ? 'all tenants' : `tenant ${tenant}`}`;

export async function pause({ ledger: { database }, logger }: Context, request: PauseRequest): Promise<Pause> {
  const { by, force, ...scope } = parse(pauseSchema, request, 'request');
  const refuse = (unused: string, hint = ''): OncewardError =>
    new OncewardError(
      'not_found',
      `Nothing was paused: no operation has ${unused}.${hint} If it is new, pass --force, or \`force\` in code.`,
    );
  if (!force && !(await isUsed(database, 'action', scope.action))) {
    const known = (await recentActions(database)).join(', ') || 'none';
    throw refuse(`the action ${scope.action}`, ` Recent actions: ${known}.`);
  }
  if (!force && scope.tenant !== undefined && !(await isUsed(database, 'tenant', scope.tenant))) {
    throw refuse(`the tenant ${scope.tenant}`);
  }
  const paused = await addPause(database, scope, by);
  logger.info({ ...scope, by }, 'paused');
  return paused;
}

export async function resume({ ledger: { database }, logger }: Context, request: Scope): Promise<Resumed> {
  const { by, force: _, ...scope } = parse(resumeSchema, request, 'request');
  const removed = await removePause(database, scope);
  const others = await readPauses(database);
  if (!removed) {
    const paused = others.map(describeScope).join('; ') || 'nothing';
    throw new OncewardError('not_found', `There is no pause of ${describeScope(scope)}. Paused: ${paused}.`);
  }
  logger.info({ ...scope, by }, 'resumed');

  const stillPaused = others.filter(({ action }) => action === scope.action);
  const isFree = (tenant: string): boolean => !stillPaused.some((other) => (other.tenant ?? tenant) === tenant);
  let woken = 0;
  for await (const page of openOperations(database, scope)) {
    const ids = page.filter(({ tenant, summary }) => summary.cause === 'paused' && isFree(tenant)).map(({ id }) => id);
    await wake(database, ids);
    woken += ids.length;
  }
  return { woken, stillPaused };
}

export const pauses = ({ ledger }: Context): Promise<Pause[]> => readPauses(ledger.database);
