// A list's filter and a row's place in it travel in the address, so that they outlast a decision, Back and a new tab.
import { z } from 'zod';
import type { Client } from '../../../client/client';
import { NEEDS, type InboxFilter } from '../../../queries/inbox';
import type { ListRequest } from '../../../queries/list';
import type { Token } from '../../../ledger/tokens';
import { readRequest } from '../../../commands/request';
import { STATUSES } from '../../../domain/operation/outcome';
import { scopeOf } from '../../access';
import { onCode } from '../../problem';
import { pathOf, withoutStop, withQuery, type Query } from '../format';

const LISTS = {
  inbox: { path: '/console', label: 'Inbox', fields: ['tenant', 'action', 'need', 'cursor'] },
  all: {
    path: '/console/operations',
    label: 'Back to the list',
    fields: ['q', 'tenant', 'action', 'status', 'flagged', 'since', 'until', 'cursor'],
  },
};

/** These may really end in a stop or a bracket. */
const FREE_TEXT = ['q', 'tenant', 'action'];

export type ListName = keyof typeof LISTS;

/** The part of an address that says which rows a list shows. */
export function viewOf(list: ListName, query: Query): Query {
  const fields = LISTS[list].fields.map((field) => {
    const value = query[field]?.trim() ?? '';
    return [field, FREE_TEXT.includes(field) ? value : withoutStop(value)];
  });
  return Object.fromEntries(fields.filter(([, value]) => value)) as Query;
}

export const listUrl = (list: ListName, view: Query): string => withQuery(LISTS[list].path, view);

export const rowUrl = (list: ListName, view: Query, row: { operationId: string; cursor: string }): string =>
  withQuery(pathOf(row.operationId), { list, ...view, at: row.cursor });

const listOf = (query: Query): ListName => (query.list === 'all' ? 'all' : 'inbox');

/** The part of an operation's address that says where it was opened from. */
export const placeOf = (query: Query): Query => ({ list: query.list, ...viewOf(listOf(query), query), at: query.at });

const choices = z.object({ need: z.enum(NEEDS).optional(), status: z.enum(STATUSES).optional() });

export const inboxFilter = (token: Token, { tenant, action, need }: Query): InboxFilter => ({
  ...scopeOf(token, tenant),
  action,
  need: readRequest(choices, { need }).need,
});

export const listFilter = (token: Token, { q, tenant, action, status, flagged, since, until }: Query): ListRequest => ({
  ...scopeOf(token, tenant),
  search: q,
  action,
  status: readRequest(choices, { status }).status,
  flagged: flagged ? true : undefined,
  since,
  until,
});

/** Where an operation's page leads: back to its list, and to the row after it. */
export interface Navigation {
  label: string;
  back: string;
  next?: string;
}

/** An operation that was opened from no list, as from an alert, leads on through the inbox. */
export function findNavigation(client: Client, token: Token, query: Query, operationId: string): Promise<Navigation> {
  // A link that was cut short where it was pasted still opens its operation.
  const fromInbox = onCode('invalid_input', () => navigationFrom(client, token, {}, operationId));
  return navigationFrom(client, token, query, operationId).catch(fromInbox);
}

async function navigationFrom(client: Client, token: Token, query: Query, operationId: string): Promise<Navigation> {
  const list = listOf(query);
  const view = viewOf(list, query);
  const cursor = withoutStop(query.at ?? '') || undefined;
  const next =
    list === 'inbox'
      ? await client.nextInInbox({ ...inboxFilter(token, view), operationId, cursor })
      : (await client.list({ ...listFilter(token, view), cursor, limit: 1 })).operations[0];
  return {
    label: LISTS[list].label,
    // The fragment names the row to focus, and the row after it in case this operation has left the list.
    back: `${listUrl(list, view)}#${[operationId, next?.operationId].filter(Boolean).join(',')}`,
    next: next && rowUrl(list, view, next),
  };
}
