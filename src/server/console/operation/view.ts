import { createHash } from 'node:crypto';
import type { Client } from '../../../client/client';
import type { OperationRef } from '../../../engine/context';
import type { Explanation, Operation } from '../../../queries/inspect';
import type { Related } from '../../../queries/related';
import type { Token } from '../../../ledger/tokens';
import type { Pause } from '../../../commands/pause';
import type { Claimed, Event } from '../../../domain/operation/events';
import { isUnderWay, needsPerson } from '../../../domain/operation/outcome';
import { pathOf, withQuery, type Query } from '../format';
import { findNavigation, placeOf, type Navigation } from '../lists/place';

/** Everything that an operation's page shows. */
export interface View {
  token: Token;
  /** The page's own address, with its place in a list. */
  url: string;
  navigation: Navigation;
  operation: Operation;
  events: Event[];
  explanation: Explanation;
  related: Related;
  pause?: Pause;
  /** The operation that this one `follows`. */
  earlier?: Operation;
  /** The failed operation that this one retries. */
  original?: Operation;
  retry?: { operation: Operation; claim: Claimed & Event };
}

export const claimOf = (events: Event[]): Claimed & Event => events[0] as Claimed & Event;

export async function readView(client: Client, token: Token, ref: OperationRef, query: Query): Promise<View> {
  const { tenant, operationId } = ref;
  const other = async (id?: string): Promise<Operation | undefined> =>
    id ? client.get({ tenant, operationId: id }) : undefined;

  // Reading an operation takes its overdue steps, which `explain` would not know of.
  await client.get(ref);
  // In this order, so that a form names no state and no attempt that is newer than what the page shows.
  const explanation = await client.explain(ref);
  const operation = await client.get(ref);
  const [events, related, navigation, pauses, earlier, successor] = await Promise.all([
    client.events(ref),
    client.related(ref),
    findNavigation(client, token, query, operationId),
    client.pauses({ tenant }),
    other(operation.follows),
    other(operation.retriedAs),
  ]);
  const [original, retryEvents] = await Promise.all([
    other(claimOf(events).retryOf),
    successor && client.events({ tenant, operationId: successor.operationId }),
  ]);
  const url = withQuery(pathOf(operationId), placeOf(query));
  const pause = pauses.find(({ action }) => action === operation.action);
  const retry = successor && retryEvents && { operation: successor, claim: claimOf(retryEvents) };
  return { token, url, navigation, operation, events, explanation, related, pause, earlier, original, retry };
}

/** Every object that anyone has named for the operation. */
export function objectsOf(events: Event[]): string[] {
  const named = events.map((event) => ('objectId' in event ? event.objectId : undefined));
  return [...new Set(named)].filter((objectId) => objectId !== undefined);
}

const digest = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('base64url').slice(0, 16);

/**
 * What a page needs to update itself. `version` changes when anything on it does, and `basis` when the facts that its
 * forms depend on do. `every` is the time between checks.
 */
export function watchStateOf(view: View): { basis: string; version: string; every: number } {
  const { operation, events, explanation, earlier, original, retry, related, pause } = view;
  const { status, attempts, needsOperator, payload } = operation;
  const offered = [explanation.allowed, operation.noWorker, explanation.noWorker];
  const basis = digest([explanation.basis, offered, status, attempts, needsOperator, payload, earlier?.status]);
  const others = [original, retry?.operation, ...related.target.operations, ...related.conversation.operations];
  // A wait that ends opens a choice, and changes nothing that a person has gone by.
  const waits = [Object.keys(explanation.refusedDecisions), explanation.mayLandUntil];
  const changedAt = [operation, ...others].map((one) => one?.updatedAt);
  const version = digest([basis, waits, changedAt, events.length, pause]);
  return { basis, version, every: watchInterval(retry && !needsOperator ? retry.operation : operation) };
}

/** Milliseconds between a page's looks at the ledger. Even a closed operation can be retried, overturned or flagged. */
const watchInterval = (operation: Operation): number =>
  isUnderWay(operation) && !needsPerson(operation) ? 2000 : 5000;
