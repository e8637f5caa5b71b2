import type { Action } from '../../domain/action/definition';
import { fingerprintOf } from '../../domain/action/fingerprint';
import { madeBySameCaller, recognize } from '../../domain/admission/recognize';
import { OncewardError } from '../../domain/errors';
import { subjectsOfActor } from '../../domain/subject';
import { admit } from '../../ledger/admission/admit';
import type { Admitted, Draft } from '../../ledger/admission/entry';
import { confirmRequest } from '../../ledger/admission/without-waiting';
import { readKeys, readMatches, readWithActors } from '../../ledger/admission/situation';
import { outcomeOf, type OperationRow } from '../../ledger/operations/read';
import { readFull, type Envelope } from '../../ledger/operations/requests';
import type { Fenced } from '../attempts/runner';
import { owned, type Context } from '../context';
import { intentsOf, type AdmitOptions, type Call } from './call';
import { authorize, needsApproval, parseCall, type ParsedCall } from './checks';
import { admitAndFence } from './first';
import { heldIfAnothers } from './request';

const RUN_OF_NEW = 20;

export type Accepted = Admitted & { fenced?: Fenced };

/** Takes a call, from `run` or from a turn, through the action's own checks and then through admission. */
export async function admitCall(context: Context, frozen: Call, options: AdmitOptions): Promise<Accepted> {
  const call: Call = Object.assign({ ...frozen }, options);
  call.callerKey = intentsOf(context, frozen, options.key);
  let admitted: Accepted;
  try {
    admitted = await checkAndAdmit(context, call);
    if (call.turn) admitted = await heldIfAnothers(context, call, admitted);
  } catch (error) {
    context.newInARow = 0;
    throw await withEarlier(error, context, call);
  }
  context.newInARow = admitted.kind === 'new' ? context.newInARow + 1 : 0;
  if (admitted.kind === 'skipped') return admitted;
  // An approval in the chat brings the same call several times, which is not evidence of a duplicate.
  if (call.claimIf && admitted.kind !== 'new') return admitted;

  // Evidence, for `explain`, of a call that an operation stopped or sent to a person.
  const kind = admitted.kind === 'new' || admitted.kind === 'offer' ? 'held' : admitted.kind;
  const met = admitted.kind === 'new' ? admitted.follows : admitted.operation;
  if (met)
    context.ledger.emit('sighting', { operationId: met.id, action: met.action, kind, ref: call.toolCallId ?? '' });
  return admitted;
}

// The action's own code all runs here, before any lock is taken.
async function checkAndAdmit(context: Context, unparsed: Call): Promise<Accepted> {
  const { ledger } = context;
  const { action, tenant, tx, after = [], patience, claimIf, known } = unparsed;
  const db = tx ?? ledger.database;

  // The commonest repeat needs one read, and not even a parse.
  const underKey = expectsNew(context, unparsed) ? [] : await readKeys(ledger, unparsed, tx);
  if (!action.authorize) {
    const met = recognize(underKey, unparsed);
    if (met?.kind === 'repeat') return met;
  }

  let call: ParsedCall;
  try {
    call = await parseCall(context, unparsed);
  } catch (error) {
    // Today's schema rejects the arguments, as it does a date that has passed. They may still have been accepted once.
    const met = recognize(await findMatches(context, unparsed), unparsed);
    if (met?.kind !== 'repeat') throw error;
    await authorize(unparsed, (await readFull(db, met.operation.id))?.payload ?? unparsed.argumentsText);
    return met;
  }
  await authorize(call, call.payloadText);

  // In a turn, the claim's own round trip finds a repeat.
  const looksFirst = call.turn ? hasStepsForNew(action) : call.actionKey;
  const matches = looksFirst ? await findMatches(context, call) : underKey;
  const met = recognize(matches, call);
  if (met) return met;

  for (const operationId of after) owned(await readFull(db, operationId), { tenant, operationId });
  const entry = { call, draft: await toDraft(context, call), known, matches, tx, patience, claimIf };
  return call.sendsNow ? admitAndFence(context, action, entry) : admit(ledger, entry);
}

async function findMatches({ ledger }: Context, call: Call): Promise<OperationRow[]> {
  await confirmRequest(call, call.known);
  return readMatches(ledger, call, call.tx);
}

/** Whether the action has steps that must not run for a repeat. */
function hasStepsForNew({ needsApproval, prepare }: Action): boolean {
  return Boolean(needsApproval ?? prepare);
}

/**
 * Whether to skip the read that looks for a repeat. After a run of new calls it is probably wasted, and the insert
 * still meets a key that is taken.
 */
function expectsNew({ newInARow }: Context, { action, sendsNow, turn, after = [] }: Call): boolean {
  if (!sendsNow || turn || newInARow < RUN_OF_NEW) return false;
  return !action.key && !action.formerly && !hasStepsForNew(action) && after.length === 0;
}

/** Adds to a refusal the state of the operation, if any, that the same caller made with the same arguments. */
async function withEarlier(error: unknown, context: Context, call: Call): Promise<unknown> {
  if (!(error instanceof OncewardError)) return error;
  if (error.code !== 'not_authorized' && error.code !== 'invalid_input') return error;

  await confirmRequest(call, call.known);
  const found = madeBySameCaller(await readWithActors(call.tx ?? context.ledger.database, call), call, call.actor);
  return found ? error.naming(outcomeOf(found)) : error;
}

/** What the ledger stores for a call, if it is new. */
async function toDraft(context: Context, call: ParsedCall): Promise<Draft> {
  const { identity } = context.ledger;
  const { action, tenant, key, target, actor, metadata, toolCallId, conversationId, requestId, subjects } = call;
  const { actionKey, callerKey, turn, after = [] } = call;
  const envelope: Envelope = { key, target, actor, toolCallId, metadata, conversationId, requestId };
  if (subjects.length > 0) envelope.subjects = subjects;
  const erasable = [...new Set([...subjects, ...(call.addresses ?? []), ...subjectsOfActor(actor)])];
  return {
    tenant,
    action: action.name,
    taskQueue: context.taskQueue,
    intent: (actionKey ?? callerKey)?.[0],
    generation: 0,
    namedBy: actionKey ? 'action' : callerKey ? 'caller' : 'turn',
    argumentsHash: call.argumentsHash,
    payloadHash: call.payloadHash,
    targetHash: call.targets[0] as string,
    about: call.about,
    actorHash: call.actorHash,
    subjects: erasable.length > 0 ? erasable.map((subject) => identity.name('subject', tenant, subject)) : null,
    conversation: turn?.conversation ?? null,
    request: turn?.request ?? null,
    follows: null,
    envelope: JSON.stringify(envelope),
    payload: call.payloadText,
    arguments: call.argumentsText === call.payloadText ? null : call.argumentsText,
    fact: {
      type: 'claimed',
      policy: action.policy,
      needsApproval: await needsApproval(context, call),
      hasApprovalRule: action.needsApproval !== undefined,
      after,
      toolCallId,
      schema: fingerprintOf(action.input),
    },
  };
}
