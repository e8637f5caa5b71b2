import { z } from 'zod';
import { OncewardError } from '../domain/errors';
import { author, typedName } from '../domain/fields';
import type { Queryable } from '../ledger/connection/database';
import { addPause, isUsed, recentActions, type Pause, type Scope } from '../ledger/limits/pauses';
import { answerSchema, NOTHING_RECORDED, type Answer } from './answer';
import { defineCommand } from './command';

export type { Pause, Scope };

export interface PauseRequest extends Scope {
  /** Who is pausing it. Operators see this name. */
  by: string;
  /** Whether to pause an action or a tenant that has no operation yet. By default that is refused as a misspelling. */
  force?: boolean;
}

export type Paused = Pause & Answer;

export const scopeSchema = z.strictObject({
  action: typedName,
  // Leaving it out means all tenants, but a tenant that is `undefined` by accident must not.
  tenant: typedName.exactOptional().describe('The tenant. Without one, all tenants'),
});

export const pauseSchema = z.object({
  action: z.string(),
  tenant: z.string().optional().describe('Missing if it holds for all tenants'),
  by: z.string(),
  since: z.number(),
  callerOnly: z.literal(true).optional().describe('Its calls are turned away and do not wait, as with a wrapped tool'),
}) satisfies z.ZodType<Pause>;

export const describeTenants = ({ tenant }: Scope): string =>
  tenant === undefined ? 'all tenants' : `tenant ${tenant}`;

/** What becomes of a call while the pause holds. */
export const describeCalls = ({ callerOnly }: Pause): string =>
  callerOnly
    ? 'New calls are turned away and do not run. None is kept for later: the caller must make it again.'
    : 'New requests wait, and are not sent.';

export const pause = defineCommand({
  name: 'pause',
  summary: 'Stop new attempts of an action, without spending any',
  role: 'operator',
  schema: scopeSchema.extend({
    by: author,
    force: z.boolean().optional().describe('Even if no operation has this action or tenant yet'),
  }),
  arguments: ['action'],
  answer: pauseSchema.extend(answerSchema.shape),
  async run({ ledger: { database }, logger }, { by, force, ...scope }, confinedTo): Promise<Paused> {
    if (!force) await refuseMisspelt(database, scope, confinedTo);
    const { isNew, pause: paused } = await addPause(database, scope, by);
    const state = `${scope.action} is paused for ${describeTenants(scope)}`;
    if (!isNew && paused.by !== by) {
      const message = `${NOTHING_RECORDED} ${state} already, by ${paused.by}.`;
      return { ...paused, change: 'none', message, attention: false };
    }
    if (isNew) logger.info({ ...scope, by }, 'paused');
    const message = `${state}. ${describeCalls(paused)} The pause stops no attempt in flight, and no lookup.`;
    return { ...paused, change: isNew ? 'recorded' : 'repeated', message, attention: false };
  },
});

/** Pausing a misspelt name would stop nothing, while the operator believed that sending had stopped. */
async function refuseMisspelt(database: Queryable, { action, tenant }: Scope, confinedTo?: string): Promise<void> {
  const advice = 'If it is new, pass --force, or `force` in code.';
  if (!(await isUsed(database, { action, tenant: confinedTo }))) {
    const known = (await recentActions(database, tenant)).join(', ') || 'none';
    throw new OncewardError('not_found', `No operation has the action ${action}. Recent actions: ${known}. ${advice}`);
  }
  if (tenant !== undefined && !(await isUsed(database, { tenant }))) {
    throw new OncewardError('not_found', `No operation has the tenant ${tenant}. ${advice}`);
  }
}
