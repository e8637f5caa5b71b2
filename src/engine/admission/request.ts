// Which request of a user a call belongs to.
import { asAnothers, isFromOtherChat, isRedelivery, namesPerson } from '../../domain/admission/requests';
import type { Admitted } from '../../ledger/admission/entry';
import { readFull, type Envelope } from '../../ledger/operations/requests';
import { KnownRequest } from '../../ledger/turns/request';
import { adviseOnce } from '../advice';
import type { Context } from '../context';
import type { Call, Origin } from './call';

const SHARED_ID_ADVICE =
  "A write was stopped because another conversation has used the same requestId, and no actor shows whether one person is behind both. Make each requestId unique in its tenant, such as the conversation's ID and the message's number, or pass an actor.";

function personOf({ ledger }: Context, caller: Origin & { isForAnyone?: boolean }): string | undefined {
  return namesPerson(caller) ? ledger.identity.actor(caller.tenant, caller.actor) : undefined;
}

type Asking = Origin & { conversationId: string; requestId: string; isForAnyone?: boolean };

/** The request of a turn that `began` at this time, on the monotonic clock. */
export function requestOf(context: Context, asking: Asking, began: number): KnownRequest {
  const { ledger } = context;
  const { tenant, conversationId, requestId } = asking;
  return new KnownRequest(ledger, tenant, {
    conversation: ledger.identity.name('conversation', tenant, conversationId),
    request: ledger.identity.name('request', tenant, requestId),
    actorHash: personOf(context, asking),
    began,
  });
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
