import type { KeptRequest } from '../../../domain/ending/evidence';
import type { Queryable } from '../../connection/database';
import { statement } from '../../connection/parameters';
import { inScope, neverEnded, PAGES, type ObservedScope } from './scope';

/** What the guard would have done in place of running a call. */
export const STOPS = [
  'repeat',
  'conflict',
  'held',
  'offer',
  'approval',
  'skipped',
  'invalid_input',
  'misconfigured',
] as const;
export type Stop = (typeof STOPS)[number];

type RecordedStatus = 'pending' | 'succeeded' | 'errored' | 'failed' | 'unknown';

/** One observation. What is personal is null once it has been erased. */
export interface CallRow {
  id: string;
  tool: string;
  at: number;
  status: RecordedStatus;
  cause: string | null;
  neverEnded: boolean;
  isBehindMcp: boolean;
  conversation: string;
  request: string;
  run: string;
  argumentsHash: string | null;
  targetHash: string | null;
  toolCallId: string | null;
  requests: KeptRequest[] | null;
  envelope: string | null;
  input: string | null;
  inputLength: number | null;
  words: string | null;
  problem: string | null;
  /** How many identifiers its input has. */
  identifiers: number | null;
}

/** A call for which the guard would have made a difference. */
export interface FindingRow {
  tenant: string;
  call: CallRow;
  stopped: Stop | null;
  passable: boolean;
  unfinished: boolean;
  pages: boolean;
  resends: number;
  inWay: CallRow | null;
  /** The status that `inWay` had when this call was made. */
  inWayStatus: RecordedStatus | null;
}

export interface ListedFinding extends FindingRow {
  /** An earlier call of its request would have been stopped too. */
  followsStop: boolean;
  /** How many findings of its tool come after it. */
  after: number;
  cursor: string;
}

const callOf = (row: string, details: string): string => `json_build_object(
  'id', ${row}.id, 'tool', ${row}.action, 'at', onceward.ms(${row}.at), 'status', ${row}.status, 'cause', ${row}.cause,
  'neverEnded', ${neverEnded(row)}, 'conversation', ${row}.conversation, 'request', ${row}.request, 'run', ${row}.run,
  'argumentsHash', ${row}.arguments_hash, 'targetHash', ${row}.target_hash, 'toolCallId', ${row}.tool_call_id,
  'requests', ${row}.requests, 'envelope', ${details}.envelope, 'input', ${details}.input,
  'inputLength', ${details}.input_length, 'words', ${details}.words, 'problem', ${details}.problem,
  'isBehindMcp', ${row}.mcp_name is not null, 'identifiers', cardinality(${details}.about))`;

const FINDING = `o.tenant, ${callOf('o', 'd')} as call, o.stopped, o.passable, o.unfinished, ${PAGES} as pages, o.resends,
  case when w.id is not null then ${callOf('w', 'wd')} end as "inWay", o.in_way_status as "inWayStatus"`;

const JOINS = `left join onceward.observation_details d on d.id = o.id
  left join onceward.observations w on w.id = o.in_way and w.tenant = o.tenant
  left join onceward.observation_details wd on wd.id = w.id`;

export const FINDINGS_CURSOR = /^[01]-\d{1,16}-ob_[\da-f]{32}$/;

/** A cursor has these three. A time is in microseconds there, since calls can share a millisecond. */
const PLACE = `(o.stopped is not null)::int, (extract(epoch from o.at) * 1000000)::bigint, o.id`;

/**
 * Each tool's findings: those that would have been stopped and then the others, each newest first. The tools share the
 * `limit` evenly, so that a busy one cannot hide another's.
 */
export function listFindings(
  db: Queryable,
  scope: ObservedScope,
  page: { tools: string[]; limit: number; cursor?: string },
): Promise<ListedFinding[]> {
  const [text, values] = statement((bind) => {
    const isNext = page.cursor ? `(${PLACE}) < (${page.cursor.split('-').map(bind).join(', ')})` : 'true';
    return `with listed as (
        select o.id, row_number() over of_tool as place, count(*) over (partition by o.action collate "C") as total
        from onceward.observations o
        where ${inScope(scope, bind)} and o.action = any(${bind(page.tools)}) and ${isNext}
          and (o.stopped is not null or o.resends > 0 or ${PAGES})
        window of_tool as (partition by o.action collate "C" order by o.stopped is null, o.at desc, o.id desc)
        order by place, o.id limit ${bind(page.limit)})
      select ${FINDING}, (listed.total - listed.place)::int as after, concat_ws('-', ${PLACE}) as cursor,
        coalesce((select true from onceward.observations e
          where e.request = o.request and e.at < o.at and e.stopped is not null limit 1), false) as "followsStop"
      from listed join onceward.observations o on o.id = listed.id ${JOINS} order by listed.place`;
  });
  return db.query(text, values);
}

export interface HeldRow extends FindingRow {
  inWay: CallRow;
  /** For a conflict: how many calls its run made on its target. */
  madeInRun: number | null;
}

/** Each tool's latest calls that an earlier call would have held, for another reason than an unfinished turn. */
export function sampleHeld(db: Queryable, scope: ObservedScope, tools: string[], each: number): Promise<HeldRow[]> {
  const [text, values] = statement(
    (bind) => `select ${FINDING},
        case when o.stopped = 'conflict' then (select count(*)::int from onceward.observations e
          where e.request = o.request and e.run = o.run and e.target_hash = o.target_hash) end as "madeInRun"
      from unnest(${bind(tools)}::text[]) as tool
      cross join lateral (
        select * from onceward.observations o
        where ${inScope(scope, bind)} and o.action = tool and o.stopped <> 'skipped' and not o.unfinished
        order by o.at desc limit ${bind(each)}) o
      ${JOINS} where w.id is not null`,
  );
  return db.query(text, values);
}
