// What the ledger knows that bears on a write in a turn.
import { ofRequest } from '../../domain/admission/shown';
import type { RequestFacts, Situation } from '../../domain/admission/situation';
import type { Queryable } from '../connection/database';
import { NAMED_BY, type OperationRow } from '../operations/read';
import { digestOf, STAMP } from './digest';
import { withRivals } from './rivals';
import { callsIn, describe, intentsOf, MATCH, namedIntents, type PlacedCall } from './situation';

export interface Facts extends Omit<RequestFacts, 'made'> {
  /** Those of the request, of every action, and any others that may bear on the call. Oldest first. */
  operations: OperationRow[];
  /** It changes with anything here that a rule reads, other than the time. */
  digest: string;
}

const REPORTS = `array(
  select json_build_object('conversation', conversation, 'status', status, 'at', date_part('epoch', at) * 1000) from (
    select o.conversation, o.reported_status as status, o.reported_at as at where o.reported_at is not null
    union all
    select conversation, status, reported_at from onceward.reports where operation_id = o.id) told)`;

const HOLDS = `select h.target_hash as "targetHash", (select intent from onceward.operations o
  where o.id = h.operation_id and o.action = any(c.actions)) from onceward.holds h where h.request = c.request`;

/** A key's intent may have generations in other requests. One that a turn has named has none. */
const OWN_KEYS = `select intent from onceward.operations o
  where o.request = c.request and (${NAMED_BY} <> 'turn' and (o.action = any(c.actions) or o.target_hash = any(c.targets))) is true`;

const WANTED = `${namedIntents('c.keyed')} union all ${OWN_KEYS} union all select unnest(held.intents)`;

/**
 * Each of the calls, with the IDs of the operations that bear on it and their digest. It is one statement, so that an
 * operation which closes meanwhile is seen as either open or unreported. The note of the request may have queued for a
 * connection, so the turn's own start counts too.
 */
export const surveyOf = (calls: string, rivalIntents: string, arrivedAt = 'null'): string => `
  select c.*, t.*, held.holds, found.ids, ${digestOf('found.stamps', 'held.holds')} as digest
  from ${calls},
  lateral (
    select onceward.now() as now, first.conversation as first_conversation,
      least(onceward.now() - c.ago * interval '1 ms', first.first_seen_at, ${arrivedAt}) as first_seen_at
    from (select) one left join onceward.turns first on first.request = c.request offset 0) t,
  lateral (
    select json_agg(hold order by "targetHash") as holds, array_agg(intent) as intents
    from (${HOLDS}) hold where intent is not null) held,
  lateral (
    select array_agg(id) as ids, string_agg(${STAMP}, '' order by seq) as stamps from (
      select * from onceward.operations where request = c.request
      union all
      select * from onceward.operations where intent = any(array(${WANTED} union all ${rivalIntents})) and request is distinct from c.request) o) found`;

/** The {@link Facts} of a surveyed call, `c`. */
export const FACTS = `json_build_object(
  'now', date_part('epoch', c.now) * 1000, 'firstSeenAt', date_part('epoch', c.first_seen_at) * 1000,
  'holds', coalesce(c.holds, '[]'), 'digest', c.digest, 'operations', array(
    select to_json(known) from (
      select ${MATCH}, o.about, o.actor_hash as "actorHash", ${REPORTS} as reports
      from onceward.operations o where o.id = any(c.ids) order by o.seq) known))`;

const readOf = withRivals(
  (rivals) =>
    `with surveyed as materialized (${surveyOf(callsIn('$1'), rivals)}) select ${FACTS} as facts from surveyed c`,
);

/** The caller holds the place's lock. */
export async function readFacts(tx: Queryable, call: PlacedCall): Promise<Facts> {
  const [row] = await tx.prepared<{ facts: Facts }>(readOf([call]), [describe([call])]);
  return (row as { facts: Facts }).facts;
}

/** The facts as `admit` takes them. */
export function situationOf({ operations, now, firstSeenAt, holds }: Facts, call: PlacedCall): Situation<OperationRow> {
  const isOwn = ({ request }: OperationRow): boolean => request === call.turn?.request;
  // The proxy's tool keeps its targets and keys when its server's arguments, and so its name, change.
  const isOfCall = ({ action, targetHash, intent }: OperationRow): boolean =>
    call.actions.includes(action) || call.targets.includes(targetHash) || intentsOf(call).includes(intent);
  return {
    operations: operations.filter((one) => !isOwn(one) || isOfCall(one)),
    request: { now, firstSeenAt, holds, made: call.about ? operations.filter(isOwn).map(ofRequest) : undefined },
  };
}
