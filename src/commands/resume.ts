import { z } from 'zod';
import { OncewardError } from '../domain/errors';
import { author } from '../domain/fields';
import type { Queryable } from '../ledger/connection/database';
import { isServed } from '../ledger/lists/served';
import { openOperations, wake } from '../ledger/operations/open';
import { readPauses, removePause, type Pause, type Scope } from '../ledger/limits/pauses';
import { answerSchema, count, type Answer, type Change } from './answer';
import { describeTenants, pauseSchema, scopeSchema } from './pause';
import { defineCommand } from './command';

export interface ResumeRequest extends Scope {
  /** Who is resuming it, for the log. */
  by?: string;
  /** The `since` of the pause that was seen. A later pause is then not lifted, and the call is safe to repeat. */
  since?: number;
}

export interface Resumed extends Answer {
  /** Operations that were waiting on the pause. */
  woken: number;
  /** The action's other pauses that still hold, for this tenant if one was named. */
  stillPaused: Pause[];
}

export const resume = defineCommand({
  name: 'resume',
  summary: 'Lift the pause of exactly this action and tenant',
  role: 'operator',
  schema: scopeSchema.extend({
    by: author.optional(),
    since: z.number().optional().describe('Lift only the pause that has this `since`'),
    // Accepted so that the same request can be given to both `pause` and `resume`.
    force: z.boolean().optional().describe('It has no effect here'),
  }),
  arguments: ['action'],
  answer: answerSchema.extend({ woken: z.int(), stillPaused: z.array(pauseSchema) }),
  async run({ ledger: { database }, logger }, { by, since, force: _, ...scope }): Promise<Resumed> {
    const removed = await removePause(database, scope, since);
    const others = await readPauses(database, scope.tenant);
    const stillPaused = others.filter(({ action }) => action === scope.action);
    const remains = stillPaused.map((other) => `It is still paused for ${describeTenants(other)}, by ${other.by}.`);
    const answer = (change: Change, woken: number, said: string): Resumed => {
      return { stillPaused, woken, change, message: [said, ...remains].join(' '), attention: stillPaused.length > 0 };
    };
    if (!removed) {
      refuseUnlessRepeat(scope, since, others);
      return answer('repeated', 0, 'The pause was already lifted.');
    }

    logger.info({ ...scope, by }, 'resumed');
    const woken = await wakeFreed(database, scope, stillPaused);
    const [lifted, some] = [`Lifted the pause of ${describeScope(scope)}`, count(woken, 'operation')];
    if (woken === 0 || (await isServed(database, scope.action)))
      return answer('recorded', woken, `${lifted}, and woke ${some}.`);
    const waits = `${some} still ${woken === 1 ? 'waits' : 'wait'} for a worker that has the action.`;
    return answer('recorded', woken, `${lifted}. ${waits}`);
  },
});

const describeScope = (scope: Scope): string => `${scope.action} for ${describeTenants(scope)}`;

/** There was no pause to lift. With `since`, the caller saw one, so this is a repeat. Without it, the name may be misspelt. */
function refuseUnlessRepeat(scope: Scope, since: number | undefined, pauses: Pause[]): void {
  if (since === undefined) {
    const paused = pauses.map(describeScope).join('; ') || 'nothing';
    throw new OncewardError('not_found', `There is no pause of ${describeScope(scope)}. Paused: ${paused}.`);
  }
  const later = pauses.find(({ action, tenant }) => action === scope.action && tenant === scope.tenant);
  if (later) throw new OncewardError('conflict', `That pause was lifted, and ${later.by} has paused it again since.`);
}

async function wakeFreed(database: Queryable, scope: Scope, stillPaused: Pause[]): Promise<number> {
  const isFree = (tenant: string): boolean =>
    !stillPaused.some((other) => other.tenant === undefined || other.tenant === tenant);
  let woken = 0;
  for await (const page of openOperations(database, scope)) {
    const ids = page.filter(({ tenant, summary }) => summary.cause === 'paused' && isFree(tenant)).map(({ id }) => id);
    await wake(database, ids);
    woken += ids.length;
  }
  return woken;
}
