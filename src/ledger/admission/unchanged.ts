// A turn's write in one round trip: lock its place, and store its claim if the facts that it was decided from still stand.
import { batched, isFirstWithId } from '../connection/batch';
import type { Database } from '../connection/database';
import { sizeOf } from '../operations/requests';
import { noting, type Noted } from '../turns/turns';
import { FACTS, surveyOf, type Facts } from './facts';
import { insertingIf, toColumns, type NewRow, type Stored } from './insert';
import { BUSY_LOCKS, locksOf, PLAN_ONCE, TRY_LOCKS, withoutClashes } from './place-lock';
import { withRivals } from './rivals';
import { callsIn, describe, type PlacedCall } from './situation';

export interface Offered {
  call: PlacedCall;
  /** When its request arrived, by this process's estimate of the ledger's clock. No later report is counted. */
  arrivedAt: number;
  /** With none, the facts are only read. */
  claim?: { row: NewRow; digest: string };
  /** There if the request's arrival has yet to be noted. */
  note?: { actorHash?: string };
}

export interface Checked extends Noted {
  stored: Stored | null;
  /** There unless the claim was stored. */
  facts: Facts | null;
}

// A claim that comes with its request's note has assumed that no other conversation has used the request's ID.
const statementFor = withRivals(
  (rivals) => `
  with offered as materialized (
    select c.*, id, expected, "arrivedAt", locks, notes, person from ${callsIn('$4')}
    join json_to_recordset($5)
      as offer(n int, id text, expected text, "arrivedAt" float8, locks text[], notes boolean, person text) using (n)
  ),
  noted as (${noting('(select tenant, request, conversation, person as "actorHash", ago from offered where notes) seen')}),
  surveyed as materialized (
    select s.*, noted.request is not null as "isNow",
      not notes or (s.conversation = coalesce(noted.conversation, first_conversation)) is true as "isOwn"
    from (${surveyOf('offered c', rivals, 'onceward.at(c."arrivedAt")')}) s left join noted on noted.request = s.request
  ),
  ${insertingIf(`g.id = any(array(
    select id from surveyed where digest = expected and "isOwn" and not locks && ${BUSY_LOCKS}))`)}
  select "isNow", "isOwn", to_json(stored) as stored, case when stored.id is null then ${FACTS} end as facts
  from surveyed c left join stored on stored.id = c.id order by n`,
);

/** A claim whose place is locked by another is not stored either, so that nobody waits here. */
export const claimIfUnchanged = batched(
  (database, offered: readonly Offered[]): Promise<Checked[]> => {
    const claims = offered.flatMap(({ call, claim }, n) =>
      claim ? { n, id: claim.row.id, locks: locksOf(call), ...claim } : [],
    );
    const apart = withoutClashes(claims.filter(isFirstWithId));
    const offers = offered.map(({ note, arrivedAt }, n) => {
      const { id, digest: expected, locks } = apart.find((claim) => claim.n === n) ?? {};
      const names = locks?.map(({ name }) => name);
      return { n, id, expected, arrivedAt, locks: names, notes: Boolean(note), person: note?.actorHash };
    });
    const rows = JSON.stringify(apart.map(({ row }) => toColumns(row)));
    const calls = offered.map(({ call }) => call);
    // The facts are read by a statement of their own, whose snapshot is taken once the locks are held.
    return (database as Database).pipeline<Checked>(PLAN_ONCE, () => [
      [TRY_LOCKS, [JSON.stringify(apart.flatMap(({ locks }) => locks))]],
      [statementFor(calls), [rows, apart[0]?.row.ledger, false, describe(calls), JSON.stringify(offers)]],
    ]);
  },
  ({ claim }) => (claim ? sizeOf(claim.row.claim) : 0),
);
