import { admit } from '../domain/admission/admit';
import { parse } from '../domain/errors';
import { name } from '../domain/fields';
import { claim } from '../ledger/claim';
import { readFull } from '../ledger/requests';
import { hold, lockSituation, readByArguments, readOwn } from '../ledger/turns';
import { claimKey, meetKey, type Accepted } from '../client/accept';
import { authorize, consult, parseCall, toClaim, type Call, type ParsedCall } from '../client/call';
import type { OperationRow } from '../ledger/read';
import type { Context } from '../client/context';

/** Where in a conversation a call is made. The first two are keyed hashes. */
export interface Position {
  conversation: string;
  request: string;
  ask: boolean;
  /** When the turn began, on the monotonic clock. */
  began: number;
  queuedBehindFailure: boolean;
}

export interface Admitted extends Accepted {
  /** The closed operation because of which a person is asked about this new one. */
  follows?: OperationRow;
}

/** Finds or claims the operation for a model's call. It returns nothing if the call is skipped. */
export async function admitCall(context: Context, frozen: Call, position: Position): Promise<Admitted | undefined> {
  const call = await parseCall(context, frozen).catch((error: unknown) => repeatOr(error, context, frozen, position));
  if ('kind' in call) return call;
  const { action, payload } = call;
  if (!action.key) return admitByTarget(context, call, position);

  const key = parse(name, await consult('invalid_input', 'key', () => action.key?.(payload)), 'key');
  const keyed = { key, conversation: position.conversation };
  const met = await meetKey(context, call, keyed);
  if ('kind' in met) return met;
  return position.queuedBehindFailure ? undefined : claimKey(context, met, keyed);
}

/** A repeat stays one even if the schema now rejects it, as it does a date that has passed. */
async function repeatOr(error: unknown, { ledger }: Context, call: Call, position: Position): Promise<Accepted> {
  const operation = await readByArguments(ledger.database, position, call.action.name, call.argumentsHash);
  if (!operation) throw error;
  const frozen = await readFull(ledger.database, operation.id);
  await authorize(call, JSON.parse(frozen?.payload ?? call.argumentsText));
  return { kind: 'repeat', operation };
}

async function admitByTarget(context: Context, call: ParsedCall, position: Position): Promise<Admitted | undefined> {
  const { ledger } = context;
  const { conversation, request, began } = position;
  const place = { conversation, request, targetHash: call.targetHash };
  const question = { ...call, ...position };
  await authorize(call, call.payload);

  // A repeat stays one whatever else happens, so it needs no lock.
  const glance = admit({ own: await readOwn(ledger.database, place) }, question);
  if (glance.kind === 'repeat') return glance;

  // The action's own code runs before the lock is taken.
  const wanted = await toClaim(context, ledger.database, call);
  return ledger.database.transaction(async (tx) => {
    const situation = await lockSituation(tx, place, { sharedTarget: call.action.sharedTarget ?? false, began });
    const admission = admit(situation, question);
    if (admission.kind === 'skipped') return undefined;
    if (admission.kind === 'held') await hold(tx, place, admission.operation.id);
    if (admission.kind !== 'new' && admission.kind !== 'ask') return admission;

    const follows = admission.kind === 'ask' ? admission.operation : undefined;
    const intent = ledger.identity.turnIntent(request, call.targetHash, situation.own.length);
    const fact = { ...wanted.fact, needsApproval: wanted.fact.needsApproval || follows !== undefined };
    const operation = await claim(ledger, tx, {
      ...wanted,
      intent,
      conversation,
      request,
      follows: follows?.id ?? null,
      fact,
    });
    if (!operation) throw new Error('This is not the ledger that the client opened');
    return { kind: 'new', operation, follows };
  });
}
