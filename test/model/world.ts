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
  /** It was given the refusal that the provider had stored under its key. */
  replayed?: boolean;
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

export type Word = 'processing' | 'succeeded' | 'failed';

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
  keys: Record<string, { since: number; object?: number; refused?: boolean }>;
  lookups: Lookup[];
  lookupsBegun: number;
  interventions: number;
  /** A caller has been told `failed` or `cancelled`. */
  toldNone?: boolean;
  /** Nothing may be sent: it is not yet approved, or it was cancelled. */
  forbidden?: 'unapproved' | 'cancelled';
  /** With a provider that answers later: the furthest that any word given to the ledger has put the object. */
  heard?: Word;
  /** An operator abandoned it, knowing that it was processing. */
  givenUp?: boolean;
  flagsRaised?: number;
  /** What an operator's page shows, and how many flags had really been raised when it was opened. */
  page?: { flagNumber: number; flagsRaised: number };
  /** Each operator's open page: the state that it names, and whether it shows what is no longer so. */
  forms?: Record<string, { basedOn: string; stale: boolean }>;
  /** The operators whose report of the object stands, and `another` if one has seen a second. */
  standing?: string[];
  /** When the operation that this one retries was reported as done. */
  disputedAt?: number;
}

export type Property =
  | 'never two objects'
  | 'none means none for ever'
  | 'happened means one'
  | 'nothing is sent without leave'
  | 'a success is never dropped'
  | 'a surprise is flagged'
  | 'every request is the same'
  | 'the order of reports makes no difference'
  | 'nobody is paged for nothing'
  | 'only a flag that was seen is cleared'
  | 'a stale form records nothing'
  | 'no retry goes unapproved while a report stands'
  | 'doubt is never forgotten'
  | 'waiting costs nothing'
  | 'nothing is stuck';

export type Move = AnyMove<World, Property>;

export function fingerprint(world: World) {
  const { now, entry, backup, objects, lookupsBegun, interventions, toldNone, forbidden } = world;
  let text = `${now}-${world.behind} ${entry.id} ${backup?.id} ${objects} ${lookupsBegun} ${interventions} ${+!toldNone}${forbidden?.[0]}`;
  if (world.heard) text += `${world.heard}${+!world.givenUp}`;
  if (world.forms) text += JSON.stringify([world.forms.ada, world.forms.bob, world.standing]);
  if (world.disputedAt !== undefined) text += `d${world.disputedAt}`;
  if (world.flagsRaised) text += ` ${world.flagsRaised} ${world.page?.flagNumber} ${world.page?.flagsRaised}`;
  for (const { attempt, key, deadline, object = '', report = '', payload = '', refused, replayed } of world.requests) {
    text += `|${attempt}${key} ${deadline} ${object} ${report}${payload}${refused ? 'r' : ''}${replayed ? 'r' : ''}`;
  }
  for (const [key, { since, object = '', refused }] of Object.entries(world.keys))
    text += `|${key} ${since} ${refused ? 'r' : object}`;
  for (const { startedAt, current, mayMiss } of world.lookups) text += `/${startedAt} ${+current}${+mayMiss}`;
  return text;
}
