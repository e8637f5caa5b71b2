import pLimit from 'p-limit';
import { escapeLiteral } from 'pg';
import { valueOf } from '../../domain/admission/apart';
import { batched } from '../connection/batch';
import type { Database, Queryable } from '../connection/database';
import type { Place, PlacedCall } from './situation';

type Locker = Place & Pick<PlacedCall, 'turn' | 'about' | 'actorHash'>;

interface Job {
  locks: Lock[];
  size: number;
  work(tx: Queryable): Promise<unknown>;
}

interface Lock {
  name: string;
  shared: boolean;
}

/** Planning admission's statements takes longer than running them, and each has one good plan, by its indexes. */
const PLAN_ONCE = 'set local plan_cache_mode = force_generic_plan; set local enable_seqscan = off; set local jit = off';

const wanted = (locks: Lock[]): string =>
  `json_to_recordset(${escapeLiteral(JSON.stringify(locks))}) as wanted(name text, shared boolean), hashtextextended(name, 0) as key`;

const waitFor = (locks: Lock[]): string => `${PLAN_ONCE};
  select case when shared then pg_advisory_xact_lock_shared(key) else pg_advisory_xact_lock(key) end, onceward.durable()
  from ${wanted(locks)}`;

const tryFor = (locks: Lock[]): string => `${PLAN_ONCE};
  select onceward.durable(), array(select name from ${wanted(locks)}
    where not case when shared then pg_try_advisory_xact_lock_shared(key) else pg_try_advisory_xact_lock(key) end) as busy`;

const BUSY = Symbol('busy');

/** Runs `work` in a transaction that keeps other calls about the same thing waiting. */
export function underPlaceLock<T>(database: Database, place: Locker, work: (tx: Queryable) => Promise<T>): Promise<T> {
  return database.transaction(work, waitFor(locksOf(place)));
}

/**
 * The same, in a transaction that calls about other things may share. One that would have to wait does so by itself.
 * `size` is that of what `work` stores.
 */
export async function underPlaceLockTogether<T>(
  database: Database,
  place: Locker,
  size: number,
  work: (tx: Queryable) => Promise<T>,
): Promise<T> {
  const result = await together(database, { locks: locksOf(place), size, work });
  return result === BUSY ? underPlaceLock(database, place, work) : (result as T);
}

/**
 * The arguments have a lock of their own, because two versions of an action may give them different targets.
 * Everyone locks in the same order.
 */
function locksOf({ tenant, argumentsHash, targets, turn, about, actorHash }: Locker): Lock[] {
  const sorted = targets.toSorted();
  // Conversations do not hold each other on a shared target, though they do share its one question to a person.
  const shared = turn !== undefined && turn.sharedTarget && !turn.ask;
  return [
    { name: `${tenant}/${argumentsHash}`, shared: false },
    ...sorted.map((name) => ({ name, shared })),
    ...(shared ? sorted.map((target) => ({ name: `${target}/${turn.conversation}`, shared: false })) : []),
    ...(actorHash ? locksOfActor(actorHash, about ?? []) : []),
  ];
}

/** PostgreSQL has room for only so many locks. */
const MOST_LOCKED = 4;

/** An actor's calls in other conversations can hold this one only if they share an identifier, or have its arguments. */
function locksOfActor(actorHash: string, about: readonly string[]): Lock[] {
  if (about.length > MOST_LOCKED) return [{ name: actorHash, shared: false }];
  const values = [...new Set(about.map(valueOf))].sort();
  return [
    { name: actorHash, shared: true },
    ...values.map((value) => ({ name: `${actorHash}/${value}`, shared: false })),
  ];
}

const together = batched(
  (database, jobs: readonly Job[]) => {
    const apart = withoutClashes(jobs);
    async function runFree(tx: Queryable, [row]: unknown[]): Promise<unknown[]> {
      const { busy } = row as { busy: string[] };
      const free = apart.filter(({ locks }) => !locks.some(({ name }) => busy.includes(name)));
      const db = free.length > 1 ? shareable(tx) : tx;
      // Every job ends before the transaction does, so that none goes on to use a connection that has been given back.
      const results = jobs.map((job) => (free.includes(job) ? job.work(db) : Promise.resolve(BUSY)));
      await Promise.allSettled(results);
      return Promise.all(results);
    }
    return (database as Database).transaction(runFree, tryFor(apart.flatMap(({ locks }) => locks)));
  },
  ({ size }) => size,
);

/** One transaction's locks do not keep its own jobs apart, so of those that want the same lock only the first is let in. */
function withoutClashes(jobs: readonly Job[]): Job[] {
  const isShared = new Map<string, boolean>();
  return jobs.filter(({ locks }) => {
    if (locks.some(({ name, shared }) => isShared.has(name) && !(shared && isShared.get(name)))) return false;
    for (const { name, shared } of locks) isShared.set(name, shared);
    return true;
  });
}

function shareable(tx: Queryable): Queryable {
  const inTurn = pLimit(1);
  return {
    query: (text, values, timeout) => inTurn(() => tx.query(text, values, timeout)),
    prepared: (text, values) => inTurn(() => tx.prepared(text, values)),
    isShared: true,
  };
}
