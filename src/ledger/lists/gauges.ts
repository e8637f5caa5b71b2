import type { Cause, Notice, Status } from '../../domain/operation/outcome';
import type { Queryable } from '../connection/database';
import { NOT_LEASED } from '../jobs/due';

/** Rows that are alike, and the age in seconds of the oldest. */
export interface Group {
  count: number;
  age: number;
}

export interface Gauges {
  open: (Group & { action: string; status: Status; cause: Cause | null })[];
  waiting: (Group & { action: string; need: 'approval' | 'decision' | 'flag' })[];
  overdue: (Group & { queue: string })[];
  pauses: (Group & { action: string })[];
  notices: (Group & { kind: Notice })[];
}

const grouped = (labels: string, since: string, source: string, groups = '1'): string => `coalesce((
  select json_agg(g) from (
    select ${labels}, count(*) as count, extract(epoch from (select onceward.now()) - min(${since})) as age
    from onceward.${source} group by ${groups}) g), '[]')`;

const OVERDUE = `operations where due_at is not null and due_at < (select onceward.now()) and ${NOT_LEASED}`;

const NEED = `case when status = 'awaiting_approval' then 'approval' when summary->>'flag' is null then 'decision' else 'flag' end`;

// Each condition is that of a partial index, so closed operations cost nothing however many there are.
const GAUGES = `select
  ${grouped(`action, status, summary->>'cause' as cause`, 'created_at', 'operations where closed_at is null', '1, 2, 3')} as open,
  ${grouped(`action, ${NEED} as need`, 'person_since', 'operations where person_since is not null', '1, 2')} as waiting,
  ${grouped('task_queue as queue', 'due_at', OVERDUE)} as overdue,
  ${grouped('action', 'paused_at', 'pauses')} as pauses,
  ${grouped('kind', 'queued_at', 'notices')} as notices`;

/** Shorter than Prometheus's default scrape timeout. */
const TIMEOUT = 5000;

/** What is unfinished in the whole ledger. */
export async function readGauges(db: Queryable): Promise<Gauges> {
  return (await db.query<Gauges>(GAUGES, [], TIMEOUT))[0] as Gauges;
}
