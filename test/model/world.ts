import type { Entry } from './ledger';
import type { Move as AnyMove } from './search';

/** One attempt, from the fence on. Its sender may report at any later time, again, or never: that is a crash. */
export interface Request {
  attempt: number;
  key: string;
  deadline: number;
  /** The object that the provider made for it, or replayed. */
  object?: number;
  /** Its sender was told that it did nothing, so it will not land. */
  refused?: boolean;
  report?: string;
  /** Which version of the payload it carried. */
  payload?: string;
}

export interface Lookup {
  startedAt: number;
  /** Nothing has happened since it began that calls for a new one. */
  current: boolean;
  mayMiss: boolean;
}

/** The ledger, and all that is true whatever the ledger thinks. */
export interface World {
  now: number;
  /** How far the ledger's clock is behind the true time. */
  behind: number;
  entry: Entry;
  backup?: Entry;
  requests: Request[];
  /** The request that made each object. */
  objects: number[];
  /** The provider's memory. */
  keys: Record<string, { since: number; object?: number }>;
  lookups: Lookup[];
  lookupsBegun: number;
  interventions: number;
  /** A caller has been told `failed` or `cancelled`. */
  toldNone?: boolean;
  /** Nothing may be sent: it is not yet approved, or it was cancelled. */
  forbidden?: 'unapproved' | 'cancelled';
}

export type Property =
  | 'never two objects'
  | 'none means none for ever'
  | 'happened means one'
  | 'nothing is sent without leave'
  | 'a success is never dropped'
  | 'a surprise is flagged'
  | 'every request is the same'
  | 'nothing is stuck';

export type Move = AnyMove<World, Property>;

export function fingerprint(world: World) {
  const { now, entry, backup, objects, lookupsBegun, interventions, toldNone, forbidden } = world;
  let text = `${now}-${world.behind} ${entry.id} ${backup?.id} ${objects} ${lookupsBegun} ${interventions} ${+!toldNone}${forbidden?.[0]}`;
  for (const { attempt, key, deadline, object = '', report = '', payload = '' } of world.requests) {
    text += `|${attempt}${key} ${deadline} ${object} ${report}${payload}`;
  }
  for (const [key, { since, object = '' }] of Object.entries(world.keys)) text += `|${key} ${since} ${object}`;
  for (const { startedAt, current, mayMiss } of world.lookups) text += `/${startedAt} ${+current}${+mayMiss}`;
  return text;
}
