import { admit } from '../../domain/admission';
import { parse } from '../../domain/errors';
import { name } from '../../domain/fields';
import { claim } from '../../ledger/claim';
import { hold, lockSituation, readOwn } from '../../ledger/turns';
import { claimKey, meetKey, type Accepted } from '../accept';
import { authorize, consult, toClaim, type ParsedCall } from '../call';
import type { Context } from '../context';

/** Where in a conversation a call is made. The first two are keyed hashes. */
export interface Position {
  conversation: string;
  request: string;
  ask: boolean;
  queuedBehindFailure: boolean;
}

/** Finds or claims the operation for a model's call. It returns nothing if the call is skipped. */
export async function admitCall(context: Context, call: ParsedCall, position: Position): Promise<Accepted | undefined> {
  const { action, payload } = call;
  if (!action.key) return admitByTarget(context, call, position);

  const key = parse(name, await consult('invalid_input', 'key', () => action.key?.(payload)), 'key');
  const keyed = { key, conversation: position.conversation };
  const met = await meetKey(context, call, keyed);
  if ('kind' in met) return met;
  return position.queuedBehindFailure ? undefined : claimKey(context, met, keyed);
}

async function admitByTarget(context: Context, call: ParsedCall, position: Position): Promise<Accepted | undefined> {
  const { ledger } = context;
  const { conversation, request, ask } = position;
  const place = { conversation, request, targetHash: call.targetHash };
  const question = { ...call, ...position };
  await authorize(call, call.payload);

  // A repeat stays one whatever else happens, so it needs no lock.
  const glance = admit({ own: await readOwn(ledger.database, place) }, question);
  if (glance.kind === 'repeat') return glance;

  // The action's own code runs before the lock is taken.
  const wanted = await toClaim(context, ledger.database, call);
  return ledger.database.transaction(async (tx) => {
    const situation = await lockSituation(tx, place, { sharedTarget: call.action.sharedTarget ?? false, ask });
    const admission = admit(situation, question);
    if (admission.kind === 'skipped') return undefined;
    if (admission.kind === 'held') await hold(tx, place, admission.operation.id);
    if (admission.kind !== 'new' && admission.kind !== 'ask') return admission;

    const follows = admission.kind === 'ask' ? admission.operation.id : null;
    const intent = ledger.identity.turnIntent(request, call.targetHash, situation.own.length);
    const fact = { ...wanted.fact, needsApproval: wanted.fact.needsApproval || follows !== null };
    const operation = await claim(ledger, tx, { ...wanted, intent, conversation, request, follows, fact });
    if (!operation) throw new Error('This is not the ledger that the client opened');
    return { kind: 'new', operation };
  });
}
