// Which request of a user a call belongs to.
import {
  areTwoRequests,
  asAnothers,
  isFromOtherChat,
  isRedelivery,
  namesPerson,
} from '../../domain/admission/requests';
import type { Admitted } from '../../ledger/admission/admit';
import { readFull, type Envelope } from '../../ledger/operations/requests';
import { hasOperationIn, seeRequest, type FirstSeen } from '../../ledger/turns/turns';
import { adviseOnce } from '../advice';
import type { Context } from '../context';
import type { Call, Origin, Position } from './call';

const SHARED_ID_ADVICE =
  "A write was stopped because another conversation has used the same requestId, and no actor shows whether one person is behind both. Make each requestId unique in its tenant, such as the conversation's ID and the message's number, or pass an actor.";

export function personOf({ ledger }: Context, caller: Origin & { isForAnyone?: boolean }): string | undefined {
  return namesPerson(caller) ? ledger.identity.actor(caller.tenant, caller.actor) : undefined;
}

/** Notes a request's arrival. It gives the name under which its operations are kept, and whether it is new. */
export async function noteRequest({ ledger }: Context, tenant: string, position: Position): Promise<FirstSeen> {
  const { database, identity } = ledger;
  const { conversation, actorHash, began } = position;
  const see = async (request: string): Promise<FirstSeen> =>
    (await seeRequest(database, { tenant, conversation, actorHash, began, request })) ?? see(request);

  const first = await see(position.request);
  if (!areTwoRequests(first, position) || (await hasOperationIn(database, first.request, conversation))) return first;
  return see(identity.name('request', tenant, `${first.request} ${actorHash}`));
}

/** Holds a call that would be told of another person's write as if it were its own. */
export async function heldIfAnothers(context: Context, { tenant, turn }: Call, met: Admitted): Promise<Admitted> {
  if (!turn || met.kind === 'new' || met.kind === 'skipped' || !isFromOtherChat(met.operation, turn)) return met;
  const { id: operationId, action } = met.operation;
  const stored = await readFull(context.ledger.database, operationId);
  const { actor } = JSON.parse(stored?.envelope ?? '{}') as Envelope;
  if (isRedelivery({ actorHash: personOf(context, { tenant, actor }) }, turn)) return met;
  adviseOnce(context, 'requestId', { operationId, action }, SHARED_ID_ADVICE);
  return asAnothers(met);
}
