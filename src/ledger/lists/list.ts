import type { Status } from '../../domain/operation/outcome';
import type { Queryable } from '../connection/database';
import type { SeqRange } from '../derived/figures';
import { NEEDS } from './inbox';
import { LISTED, readListed, type ListedOperation } from './listed';
import type { Match } from '../admission/matches';
import { statement, type Bind } from '../connection/parameters';

export interface Filter {
  tenant?: string;
  action?: string;
  status?: Status;
  needsOperator?: boolean;
  /** What awaits approval or needs an operator, longest waiting first. */
  needsPerson?: boolean;
  /** An operation ID, a tool-call ID, or a provider's request or object ID. */
  identifier?: string;
  conversation?: string;
}

export interface Query extends Filter {
  flagged?: boolean;
  /** Bounds on when it was claimed, both included. */
  since?: number;
  until?: number;
  /** Where the operations of that period are known to lie. */
  seqs?: SeqRange;
  /** It must meet one of these. */
  matches?: Match[];
}

export const CURSOR = /^\d{1,15}-\d{1,18}$/;

/** A row's `cursor`, from `onceward.operations o`. */
export const PLACE = `coalesce(onceward.ms(o.person_since), 0)::bigint || '-' || o.seq as cursor`;

const FLAGGED = `exists (select from onceward.waiting where seq = o.seq and need = ${NEEDS.indexOf('flag')})`;

/** The conditions of a filter on `onceward.operations o`. */
export function conditions(filter: Filter, bind: Bind): string {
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

function narrowing({ flagged, since, until, seqs }: Query, bind: Bind): string[] {
  const where: string[] = [];
  if (flagged !== undefined) where.push(flagged ? FLAGGED : `not ${FLAGGED}`);
  if (seqs) where.push(`o.seq between ${bind(seqs.first)} and ${bind(seqs.last)}`);
  // `coalesce` hides these from the planner. It would count the period twice, expect few rows, and sort them all.
  if (since !== undefined) where.push(`coalesce(o.created_at >= onceward.at(${bind(since)}), false)`);
  if (until !== undefined) where.push(`coalesce(o.created_at < onceward.at(${bind(until + 1)}), false)`);
  return where;
}

/** A page of operations: longest waiting first if they must need a person, and otherwise newest first. */
export function list(db: Queryable, query: Query, limit: number, cursor?: string): Promise<ListedOperation[]> {
  return readListed(db, ...statement((bind) => selectPage(query, limit, cursor, bind)));
}

function selectPage(query: Query, limit: number, cursor: string | undefined, bind: Bind): string {
  const byWait = query.needsPerson || query.needsOperator;
  const where = [conditions(query, bind), ...narrowing(query, bind)];
  if (cursor) {
    const [since, seq] = cursor.split('-');
    where.push(
      byWait ? `(o.person_since, o.seq) > (onceward.at(${bind(since)}), ${bind(seq)})` : `o.seq < ${bind(seq)}`,
    );
  }
  const order = `order by ${byWait ? 'o.person_since, o.seq' : 'o.seq desc'} limit ${bind(limit)}`;

  // Each way to match gives a page of its own, from its own index, and the page is the first of all those.
  const pages = query.matches?.map(
    (match) => `(select o.id from onceward.operations o where ${[match(bind), ...where].join(' and ')} ${order})`,
  );
  const chosen = pages ? `o.id = any(array(${pages.join(' union all ')}))` : where.join(' and ');
  return `select ${LISTED}, ${PLACE} from onceward.operations o where ${chosen} ${order}`;
}
