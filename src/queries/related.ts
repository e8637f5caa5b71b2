import { parse } from '../domain/errors';
import type { ListedOperation } from '../ledger/lists/listed';
import { othersWith } from '../ledger/lists/related';
import { find, type Context, type OperationRef } from '../engine/context';
import { refSchema } from './inspect';

const MOST = 20;

export interface Others {
  /** At most 20, and none that was erased. */
  operations: ListedOperation[];
  more: boolean;
}

export interface Related {
  /** The same action's other operations on its target: the open ones, then the latest to close. */
  target: Others;
  /** The other operations of its conversation, newest first. */
  conversation: Others;
}

const toOthers = (rows: ListedOperation[]): Others => ({ operations: rows.slice(0, MOST), more: rows.length > MOST });

/** An erased operation has none, because they would show whose it was. */
export async function related(context: Context, request: OperationRef): Promise<Related> {
  const { database } = context.ledger;
  const { id, targetHash, conversation, erased } = await find(context, parse(refSchema, request, 'request'));
  const [onTarget, inConversation] = await Promise.all([
    erased ? [] : othersWith(database, 'target_hash', targetHash, id, MOST + 1),
    erased || !conversation ? [] : othersWith(database, 'conversation', conversation, id, MOST + 1),
  ]);
  return { target: toOthers(onTarget), conversation: toOthers(inConversation) };
}
