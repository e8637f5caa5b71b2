// Which operations have yet to be read. A mark alone would miss some: an operation takes its `seq` when it is inserted
// and appears when it is committed, which in a caller's transaction can be hours later. So each `seq` that is passed
// stays in a range of `onceward.unread`, until its operation has been read or nobody can commit one any more.
import type { Queryable } from '../connection/database';

const MOST_ROWS = 1000;
/** An envelope can have a megabyte of metadata. */
const MOST_BYTES = 2 ** 21;

export interface UnreadOperation {
  seq: number;
  tenant: string;
  hour: number;
  /** Null once erased. */
  envelope: string | null;
  /** Keyed hashes. Only an operation of 0.1 needs its subjects read from them. */
  subjects: string[] | null;
  about: string[] | null;
  conversation: string | null;
  request: string | null;
}

const NEWEST = '(select coalesce(max(seq), 0) from onceward.operations)';
const HAS_OPERATIONS = `coalesce((select min(seq) from onceward.operations where seq >= u.first_seq) <= u.last_seq, false)`;

/** At least as many as there are unread operations, and 0 if there is nothing to do. */
export const UNREAD_COUNT = `greatest(${NEWEST} - (select last_seq from onceward.progress), 0)
  + (select coalesce(sum(last_seq - first_seq + 1), 0) from onceward.unread u where ${HAS_OPERATIONS})`;

const ADVANCE = `
  with added as (
    insert into onceward.unread select last_seq + 1, ${NEWEST} from onceward.progress where last_seq < ${NEWEST}
    returning last_seq
  )
  update onceward.progress set last_seq = added.last_seq from added`;

// A transaction gets its ID an instant after its `seq`. Ten seconds later it has one, and that is below ours.
const SET_HORIZON = `update onceward.unread set horizon = pg_current_xact_id()
  where horizon is null and noticed_at < now() - interval '10s'`;

const DROP_EMPTY = `delete from onceward.unread u
  where horizon < pg_snapshot_xmin(pg_current_snapshot()) and not ${HAS_OPERATIONS}`;

const READ = `
  with newest as (
    select o.* from onceward.unread u, lateral (
      select id, seq, tenant, created_at, case when named_by is null then subjects end as subjects, about, conversation, request
      from onceward.operations
      where seq between u.first_seq and u.last_seq order by seq desc limit ${MOST_ROWS}) o
    order by seq desc limit ${MOST_ROWS}
  ),
  sized as (
    select o.*, r.envelope, count(*) over () as found,
      sum(octet_length(r.envelope)) over (order by seq desc rows unbounded preceding exclude current row) as bytes_before
    from newest o left join lateral (select envelope from onceward.requests where operation_id = o.id limit 1) r on true
  )
  select seq::float8, tenant, onceward.hour(created_at) as hour, envelope, subjects, about, conversation, request, found::int
  from sized where coalesce(bytes_before, 0) < ${MOST_BYTES}`;

/** Replaces each range that has any of the numbers `$1` with the pieces that lie between them. */
const MARK_READ = `
  with touched as (
    delete from onceward.unread where first_seq = any(array(
      select (select max(first_seq) from onceward.unread where first_seq <= seq) from unnest($1::bigint[]) seq))
    returning *
  ),
  edges as (
    select noticed_at, horizon, edge, lead(edge) over (partition by first_seq order by edge) as next
    from touched, unnest(array[first_seq - 1, last_seq + 1] || array(
      select seq from unnest($1::bigint[]) seq where seq between first_seq and last_seq)) edge
  )
  insert into onceward.unread select edge + 1, next - 1, noticed_at, horizon from edges where next > edge + 1`;

/** Takes a batch of unread operations, newest first. Once `tx` commits they are never given out again. */
export async function takeUnread(tx: Queryable): Promise<{ operations: UnreadOperation[]; more: boolean }> {
  await tx.query(`${DROP_EMPTY}; ${SET_HORIZON}; ${ADVANCE}`);
  const operations = await tx.query<UnreadOperation & { found: number }>(READ);
  if (operations.length > 0) await tx.query(MARK_READ, [operations.map(({ seq }) => seq)]);
  const found = operations[0]?.found ?? 0;
  return { operations, more: found === MOST_ROWS || found > operations.length };
}
