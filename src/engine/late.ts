// A provider's reports that come outside any attempt, such as by webhook.
import { namesOf, type Action } from '../domain/action/definition';
import { toIdentifier } from '../domain/action/receipt';
import { OncewardError } from '../domain/errors';
import type { Command, Report } from '../domain/operation/commands';
import { dropExpired, findMissed, findOrKeep, readKept, spendKept } from '../ledger/operations/kept';
import { write } from '../ledger/operations/write';
import { find, type Context } from './context';
import { intervene, type Intervention } from './intervene';

/** What a report is about. It has at least one of the two IDs. */
export interface Subject {
  tenant: string;
  operationId?: string;
  objectId?: string;
  action?: string;
}

/**
 * Records a report with its operation. If no operation has the object yet, the report is kept and nothing is returned.
 * `reportFor` is given the operation's action, if that is known.
 */
export async function deliver(
  context: Context,
  about: Subject,
  reportFor: (action?: Action) => Promise<Report>,
): Promise<Intervention | undefined> {
  const operationId = about.operationId ?? (await ownerOf(context, about, await reportFor()));
  if (operationId === undefined) return undefined;

  const ref = { tenant: about.tenant, operationId };
  const { action } = await find(context, ref);
  if (about.action !== undefined && !namesFor(context, about.action).includes(action)) {
    throw new OncewardError('conflict', `The action of ${operationId} is ${action}, not ${about.action}.`, {
      operationId,
    });
  }
  return intervene(context, ref, await reportFor(context.actions.get(action)));
}

/** The one operation that has the object. If there is none yet, the report has been kept. */
async function ownerOf(
  context: Context,
  { tenant, objectId, action }: Subject,
  report: Report,
): Promise<string | undefined> {
  const actions = action === undefined ? [] : namesFor(context, action);
  const object = { tenant, objectId: toIdentifier(objectId) as string, actions };
  const owners = await findOrKeep(context.ledger.database, object, report);
  if (owners.length <= 1) return owners[0];
  const advice = action === undefined ? 'Give the action or the operationId.' : 'Give the operationId.';
  const message = `Several operations have this objectId: ${owners.join(', ')}. ${advice}`;
  throw new OncewardError('conflict', message);
}

function namesFor({ actions }: Context, name: string): string[] {
  const action = actions.get(name);
  return action ? namesOf(action) : [name];
}

/**
 * A worker's job: applies the kept reports that the write which named their object did not, and drops old ones.
 * 0.1 does not look for them, and above read committed a write can miss one that comes in the same instant.
 */
export async function applyMissedReports({ ledger, waker }: Context): Promise<boolean> {
  const { database } = ledger;
  await dropExpired(database);
  const missed = await findMissed(database);
  // All are read first: a report that two operations could claim must reach both before it is spent.
  const found = await Promise.all(missed.map(({ operationId, objectId }) => readKept(database, operationId, objectId)));
  for (const [index, { operationId }] of missed.entries()) {
    const kept = found[index];
    if (!kept) continue;
    const commands = kept.reports
      .filter(({ isSpent }) => !isSpent)
      .map((report): Command => ({ type: 'apply_kept', ...report }));
    const written = await write(ledger, operationId, commands);
    if (written?.events.length) await waker.signal(operationId);
    await spendKept(database, kept);
  }
  return missed.length > 0;
}
