import type { Queryable } from '../../connection/database';
import { statement } from '../../connection/parameters';
import { inScope, neverEnded, NOW, PAGES, type ObservedScope } from './scope';

/** A reply may take this long to reach its user after the tool has ended. */
const TIME_TO_FINISH = `interval '5 minutes'`;
const HAS_ANSWERED = `o.status in ('succeeded', 'errored')`;

/** Each is the number of calls for which its condition holds. */
const CONDITIONS = {
  calls: 'true',
  succeeded: `o.status = 'succeeded'`,
  errors: `o.status in ('errored', 'failed')`,
  inDoubt: `o.status = 'unknown' or ${neverEnded('o')}`,
  paged: PAGES,
  stopped: 'o.stopped is not null',
  unweighed: 'o.stopped is null and o.named is null',
  leftToContract: `o.status = 'unknown' and not o.pages and (o.stopped is null or o.passable)`,
  repeats: `o.stopped = 'repeat'`,
  passable: `o.stopped <> 'repeat' and o.passable`,
  held: `o.stopped in ('repeat', 'conflict', 'held', 'offer', 'approval') and not o.unfinished`,
  heldByUnfinished: 'o.unfinished',
  finished: `${HAS_ANSWERED} and o.finished_at is not null`,
  unfinished: `${HAS_ANSWERED} and o.finished_at is null`,
  longUnfinished: `${HAS_ANSWERED} and o.finished_at is null and o.ended_at < ${NOW} - ${TIME_TO_FINISH}`,
  withKey: 'o.key_seen',
  withoutKey: 'not o.key_seen',
  withRequests: 'o.requests is not null',
  withRead: 'o.read_host is not null',
};

/** What was observed of one tool. */
export interface ToolCounts extends Record<keyof typeof CONDITIONS, number> {
  tool: string;
  /** What its MCP server calls it, if it has one. */
  mcpName: string | null;
  resends: number;
  /** One of its POSTs that seem only to read. */
  read: [host: string, ending: string] | null;
  firstAt: number;
  lastAt: number;
}

const COUNTS = Object.entries(CONDITIONS).map(([name, holds]) => `count(*) filter (where ${holds})::int as "${name}"`);

/** One pass over the observations, with a row for each tool. */
export function countObserved(db: Queryable, scope: ObservedScope): Promise<ToolCounts[]> {
  const [text, values] = statement(
    (bind) => `select o.action as tool, ${COUNTS.join(', ')}, sum(o.resends)::int as resends,
        min(o.mcp_name collate "C") as "mcpName",
        min(array[o.read_host, o.read_ending]) filter (where o.read_host is not null) as read,
        onceward.ms(min(o.at)) as "firstAt", onceward.ms(max(o.at)) as "lastAt"
      from onceward.observations o where ${inScope(scope, bind)} group by o.action`,
  );
  return db.query(text, values);
}

/** How many calls of each tool ran without being recorded. */
export async function countDropped(db: Queryable, scope: ObservedScope): Promise<Map<string, number>> {
  const [text, values] = statement(
    (bind) => `select o.action as tool, sum(o.count)::float8 as dropped
      from onceward.observation_drops o where ${inScope(scope, bind)} group by o.action`,
  );
  const rows = await db.query<{ tool: string; dropped: number }>(text, values);
  return new Map(rows.map(({ tool, dropped }) => [tool, dropped]));
}
