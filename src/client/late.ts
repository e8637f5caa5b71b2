// Word from a provider that comes outside any attempt, such as a webhook.
import { z } from 'zod';
import { namesOf } from '../domain/action/definition';
import { toIdentifier, toReportedSuccess } from '../domain/action/receipt';
import { OncewardError, parse } from '../domain/errors';
import { objectId, operationId, reason, typedName } from '../domain/fields';
import type { Command, Report } from '../domain/operation/commands';
import { fold } from '../domain/operation/evolve';
import { summarize, type Outcome } from '../domain/operation/outcome';
import { dropExpired, findMissed, findOrKeep, readKept, spendKept } from '../ledger/kept';
import { outcomeOf } from '../ledger/read';
import { write, type Written } from '../ledger/write';
import { find, type Context, type OperationRef } from './context';
import { checkResult } from './result';

/** For a webhook that knows only the provider's ID. */
interface ByObject {
  tenant: string;
  objectId: string;
  /** The action that made the object. Give it if two of the tenant's actions can return the same ID. */
  action?: string;
}

interface ByOperation extends OperationRef {
  objectId?: string;
}

interface Confirmation {
  result?: unknown;
  /** Where the word came from, such as `stripe-webhook`. */
  source: string;
}

interface FailureReport {
  /** Why it failed, in words that the user may be told. */
  reason: string;
  /** Where the word came from, such as `stripe-webhook`. */
  source: string;
}

export interface ConfirmRequest extends ByOperation, Confirmation {}
export interface ConfirmObjectRequest extends ByObject, Confirmation {}
export interface FailureRequest extends ByOperation, FailureReport {}
export interface FailObjectRequest extends ByObject, FailureReport {}

/**
 * What a call changed. `overturned` is a success that is now a failure. `flagged` and `noted` leave the status as it was,
 * with a new flag or without. `nothing` is a repeat, or a confirmation of an object that has failed.
 */
export type LateChange = 'succeeded' | 'failed' | 'overturned' | 'flagged' | 'noted' | 'nothing';

export type LateOutcome = Outcome & { change: LateChange };

/** No operation has this object yet. The report is kept for seven days, and applies once an answer names the object. */
export interface Kept {
  change: 'kept';
  objectId: string;
}

const subject = z.object({
  tenant: typedName,
  operationId: operationId.optional(),
  objectId: objectId.optional(),
  action: typedName.optional(),
  source: typedName,
});
type Subject = z.output<typeof subject>;

const isNamed = ({ operationId, objectId }: Subject): boolean => (operationId ?? objectId) !== undefined;
const UNNAMED = 'give an objectId or an operationId';

export const confirmSchema = subject.extend({ result: z.unknown().optional() }).refine(isNamed, UNNAMED);
export const failureSchema = subject.extend({ reason }).refine(isNamed, UNNAMED);

/** Records that the provider has finished the operation's object. */
export function confirm(context: Context, request: ConfirmRequest): Promise<LateOutcome>;
export function confirm(context: Context, request: ConfirmRequest | ConfirmObjectRequest): Promise<LateOutcome | Kept>;
export async function confirm(
  context: Context,
  request: ConfirmRequest | ConfirmObjectRequest,
): Promise<LateOutcome | Kept> {
  const { result, ...about } = parse(confirmSchema, request, 'request');
  return deliver(context, about, async (action) => {
    const receipt = { objectId: about.objectId, result };
    const success = await toReportedSuccess(receipt, action === undefined ? undefined : context.actions.get(action));
    return { type: 'confirm', source: about.source, success };
  });
}

/** Records that the operation's object came to nothing, even if it had succeeded. */
export function reportFailure(context: Context, request: FailureRequest): Promise<LateOutcome>;
export function reportFailure(
  context: Context,
  request: FailureRequest | FailObjectRequest,
): Promise<LateOutcome | Kept>;
export async function reportFailure(
  context: Context,
  request: FailureRequest | FailObjectRequest,
): Promise<LateOutcome | Kept> {
  const { reason, ...about } = parse(failureSchema, request, 'request');
  const report: Report = {
    type: 'report_failure',
    source: about.source,
    objectId: toIdentifier(about.objectId),
    reason,
  };
  return deliver(context, about, async () => report);
}

/** `reportFor` is given the operation's action, if that is known. */
async function deliver(
  context: Context,
  about: Subject,
  reportFor: (action?: string) => Promise<Report>,
): Promise<LateOutcome | Kept> {
  const operationId = about.operationId ?? (await ownerOf(context, about, await reportFor()));
  if (operationId === undefined) return { change: 'kept', objectId: about.objectId as string };

  const ref = { tenant: about.tenant, operationId };
  const { action } = await find(context, ref);
  if (about.action !== undefined && !namesFor(context, about.action).includes(action)) {
    throw new OncewardError('conflict', `The action of ${operationId} is ${action}, not ${about.action}.`, {
      operationId,
    });
  }
  const written = await writeAndWake(context, operationId, [await reportFor(action)]);
  if (written?.refusal) throw new OncewardError('conflict', written.refusal, { operationId });
  const row = await checkResult(await find(context, ref), context.actions.get(action));
  return { ...outcomeOf(row), change: changeOf(written) };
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

async function writeAndWake(
  { ledger, workflows }: Context,
  id: string,
  commands: Command[],
): Promise<Written | undefined> {
  const written = await write(ledger, id, commands);
  if (written?.events.length) await workflows.bestEffort(workflows.signal(id));
  return written;
}

function changeOf(written: Written | undefined): LateChange {
  if (!written?.events.some(({ type }) => type === 'confirmed' || type === 'failure_reported')) return 'nothing';
  const { state, events, snapshot } = written;
  const before = summarize(fold(state.operationId, snapshot.history.slice(0, -events.length))).status;
  const after = summarize(state).status;
  if (after !== before && after === 'succeeded') return 'succeeded';
  if (after !== before && after === 'failed') return before === 'succeeded' ? 'overturned' : 'failed';
  return events.some(({ type }) => type === 'flagged') ? 'flagged' : 'noted';
}

/**
 * A worker's chore: applies the kept reports that the write which named their object did not, and drops old ones.
 * 0.1 does not look for them, and above read committed a write can miss one that comes in the same instant.
 */
export async function applyMissedReports(context: Context): Promise<boolean> {
  const { database } = context.ledger;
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
    await writeAndWake(context, operationId, commands);
    await spendKept(database, kept);
  }
  return missed.length > 0;
}
