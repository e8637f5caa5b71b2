import type { Status, Summary } from '../domain/operation/outcome';
import type { Queryable } from './database';
import { RETRIED_AS } from './read';

export interface Filter {
  tenant?: string;
  action?: string;
  status?: Status;
  needsOperator?: boolean;
  /** The inbox: what awaits approval or needs an operator, longest waiting first. */
  needsPerson?: boolean;
  /** An operation ID, a tool-call ID, or a provider's request or object ID. */
  identifier?: string;
  conversation?: string;
}

export interface ListedRow {
  id: string;
  tenant: string;
  action: string;
  summary: Summary;
  retriedAs: string | null;
  createdAt: number;
  updatedAt: number;
  waitingSince: number | null;
  cursor: string;
}

export const CURSOR = /^\d{1,15}-\d{1,18}$/;

/** The conditions of a filter on `onceward.operations o`. Their values are added to `values`. */
export function conditions(filter: Filter, values: unknown[]): string {
  const bind = (value: unknown): string => `$${values.push(value)}`;
  const where = ['true'];
  for (const column of ['tenant', 'action', 'status', 'conversation'] as const) {
    if (filter[column] !== undefined) where.push(`o.${column} = ${bind(filter[column])}`);
  }
  if (filter.needsPerson !== undefined) where.push(`o.person_since is ${filter.needsPerson ? 'not null' : 'null'}`);
  if (filter.needsOperator !== undefined) {
    const needed = `(o.person_since is not null and o.status <> 'awaiting_approval')`;
    where.push(filter.needsOperator ? needed : `not ${needed}`);
  }
  if (filter.identifier !== undefined) {
    const value = `${bind(filter.identifier)}::text`;
    where.push(`o.id = any(array(select operation_id from onceward.identifiers where value = ${value}) || ${value})`);
  }
  return where.join(' and ');
}

/** A page of operations: the inbox oldest first, anything else newest first. */
export function list(db: Queryable, filter: Filter, limit: number, cursor?: string): Promise<ListedRow[]> {
  const values: unknown[] = [limit];
  const inbox = filter.needsPerson || filter.needsOperator;
  let where = conditions(filter, values);
  if (cursor) {
    const [since, seq] = cursor.split('-');
    where += inbox
      ? ` and (o.person_since, o.seq) > (onceward.at($${values.push(since)}), $${values.push(seq)})`
      : ` and o.seq < $${values.push(seq)}`;
  }
  return db.query(
    `select o.id, o.tenant, o.action, o.summary, ${RETRIED_AS}, onceward.ms(o.created_at) as "createdAt",
       onceward.ms(o.updated_at) as "updatedAt", onceward.ms(o.person_since) as "waitingSince",
       coalesce(onceward.ms(o.person_since), 0)::bigint || '-' || o.seq as cursor
     from onceward.operations o where ${where}
     order by ${inbox ? 'o.person_since, o.seq' : 'o.seq desc'} limit $1`,
    values,
  );
}
