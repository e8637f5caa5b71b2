import type { Queryable } from '../connection/database';
import { ERASE_BATCH } from './erase';

/** No process is expected to hold an observation back for longer. */
const FORGET_ERASURES = `delete from onceward.observation_erasures where at < onceward.now() - interval '7 days'`;

/** Erases the observations that name any of these subjects, and those that any process has yet to store. */
export async function eraseObservations(db: Queryable, subjects: string[]): Promise<number> {
  await db.query(FORGET_ERASURES);
  await db.query(
    `insert into onceward.observation_erasures select distinct unnest($1::text[]), (select onceward.now()) order by 1
     on conflict (subject) do update set at = excluded.at`,
    [subjects],
  );
  const sql = `delete from onceward.observation_details where subjects is not null and subjects && $1::text[]
    returning onceward.durable()`;
  return (await db.query(sql, [subjects])).length;
}

const PRUNE = `
with page as (
  select id, at from onceward.observations o
  where at <= onceward.at($1) and at >= $3 and (at, id) > ($3, $4) and ($2::text is null or tenant = $2)
  order by at, id limit ${ERASE_BATCH * 4}
), gone as (delete from onceward.observation_details where id = any(array(select id from page)) returning 1)
select id, at::text, (select count(*)::int from gone) as erased from page order by page.at desc, id desc limit 1`;

/** Erases the observations of calls that were made by `cutoff`, a page at a time. */
export async function pruneObservations(db: Queryable, cutoff: number, tenant?: string): Promise<number> {
  await db.query(FORGET_ERASURES);
  let total = 0;
  type Page = { id: string; at: string; erased: number };
  let last: Page | undefined = { id: '', at: '-infinity', erased: 0 };
  while (last) {
    total += last.erased;
    const pages: Page[] = await db.query(PRUNE, [cutoff, tenant, last.at, last.id]);
    last = pages[0];
  }
  return total;
}
