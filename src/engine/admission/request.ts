// Which request of a user a call belongs to.
import { areTwoRequests, isFromOtherChat, isRedelivery } from '../../domain/admission/requests';
import type { Admitted } from '../../ledger/admission/admit';
import { readFull, type Envelope } from '../../ledger/operations/requests';
import { hasOperationIn, seeRequest, type FirstSeen } from '../../ledger/turns/turns';
import { adviseOnce } from '../advice';
import type { Origin } from './call';
import type { Context } from '../context';

export interface Caller extends Pick<Origin, 'tenant' | 'actor'> {
  /** The actor is a program that calls for many people, and has named none. */
  isForAnyone?: boolean;
}

interface Position {
  conversation: string;
  request: string;
  began: number;
}

const SHARED_ID_ADVICE =
  "A write was stopped because another conversation has used the same requestId, and no actor shows whether one person is behind both. Make each requestId unique in its tenant, such as the conversation's ID and the message's number, or pass an actor.";

function personOf({ ledger }: Context, { tenant, actor, isForAnyone }: Caller): { actorHash?: string } {
  return actor == null || isForAnyone ? {} : { actorHash: ledger.identity.actor(tenant, actor) };
}

/** Notes a request's arrival. It gives the name under which its operations are kept, and whether it is new. */
export async function noteRequest(context: Context, caller: Caller, position: Position): Promise<FirstSeen> {
  const { database, identity } = context.ledger;
  const { conversation, began } = position;
  const asker = { tenant: caller.tenant, conversation, began, ...personOf(context, caller) };
  const see = async (request: string): Promise<FirstSeen> =>
    (await seeRequest(database, { ...asker, request })) ?? see(request);

  const first = await see(position.request);
  if (!areTwoRequests(first, asker) || (await hasOperationIn(database, first.request, conversation))) return first;
  return see(identity.name('request', caller.tenant, `${first.request} ${asker.actorHash}`));
}

/** Holds a call that would be told of another person's write as if it were its own. */
export async function heldIfAnothers<Result extends Admitted>(
  context: Context,
  admitted: Result,
  caller: Caller,
  turn: Omit<Position, 'began'>,
): Promise<Result | Admitted> {
  if (admitted.kind === 'new' || admitted.kind === 'skipped') return admitted;
  const { operation } = admitted as Exclude<Admitted, { kind: 'skipped' }>;
  if (!isFromOtherChat(operation, turn)) return admitted;

  const stored = await readFull(context.ledger.database, operation.id);
  const { actor } = JSON.parse(stored?.envelope ?? '{}') as Envelope;
  if (isRedelivery(personOf(context, { tenant: caller.tenant, actor }), personOf(context, caller))) return admitted;
  adviseOnce(context, 'requestId', { operationId: operation.id, action: operation.action }, SHARED_ID_ADVICE);
  return admitted.kind === 'repeat' || admitted.kind === 'offer' ? { kind: 'held', operation } : admitted;
}
