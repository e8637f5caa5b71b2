// The advisory locks that keep calls about the same thing from being admitted at once.
import { escapeLiteral } from 'pg';
import { valueOf } from '../../domain/admission/apart';
import type { Database, Queryable } from '../connection/database';
import type { Place, PlacedCall } from './situation';

type Locker = Place & Pick<PlacedCall, 'turn' | 'about' | 'actorHash'>;

export interface Lock {
  name: string;
  shared: boolean;
}

/** Planning admission's statements takes longer than running them, and each has one good plan, by its indexes. */
export const PLAN_ONCE =
  'set local plan_cache_mode = force_generic_plan; set local enable_seqscan = off; set local jit = off';

const wanted = (locks: string): string =>
  `json_to_recordset(${locks}) as wanted(name text, shared boolean), hashtextextended(name, 0) as key`;

const waitFor = (locks: Lock[]): string => `${PLAN_ONCE};
  select case when shared then pg_advisory_xact_lock_shared(key) else pg_advisory_xact_lock(key) end, onceward.durable()
  from ${wanted(escapeLiteral(JSON.stringify(locks)))}`;

/** Takes those of the locks in `$1` that are free, and leaves the others' names for {@link BUSY_LOCKS}. */
export const TRY_LOCKS = `select from set_config('onceward.busy', array(select name from ${wanted('$1')}
  where not case when shared then pg_try_advisory_xact_lock_shared(key) else pg_try_advisory_xact_lock(key) end)::text, true)`;

/**
 * A later statement must not simply try again: a lock that it won would be younger than its snapshot. Outside the
 * transaction that took the locks, this is an error.
 */
export const BUSY_LOCKS = `current_setting('onceward.busy')::text[]`;

/** Runs `work` in a transaction that keeps other calls about the same thing waiting. */
export function underPlaceLock<T>(database: Database, place: Locker, work: (tx: Queryable) => Promise<T>): Promise<T> {
  return database.transaction(work, waitFor(locksOf(place)));
}

/**
 * The arguments have a lock of their own, because two versions of an action may give them different targets.
 * Everyone locks in the same order.
 */
export function locksOf({ tenant, argumentsHash, targets, turn, about, actorHash }: Locker): Lock[] {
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

/** One transaction's locks do not keep its own calls apart, so of those that want the same lock only the first is let in. */
export function withoutClashes<Wanting extends { locks: Lock[] }>(all: readonly Wanting[]): Wanting[] {
  const isShared = new Map<string, boolean>();
  return all.filter(({ locks }) => {
    if (locks.some(({ name, shared }) => isShared.has(name) && !(shared && isShared.get(name)))) return false;
    for (const { name, shared } of locks) isShared.set(name, shared);
    return true;
  });
}
