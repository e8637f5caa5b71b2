import type { KeptReport } from '../../src/domain/operation/commands';
import type { Mark } from '../../src/domain/operation/restore';
import { markText, type Entry } from './ledger';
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
  /** Where the ledger may be restored: its fence, which its sender compares with the ledger as it reports. */
  fence?: Mark;
  /** It has passed the fence, and has not left. */
  unsent?: boolean;
  /** Its sender was stopped, and reports nothing more. */
  stopped?: boolean;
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
  backup?: Pick<World, 'entry' | 'forbidden' | 'toldNone'>;
  /** How often the ledger has been restored. */
  restores?: number;
  /** What Temporal remembers, if the operation has a workflow. */
  workflow?: { seen?: Mark; ended?: 'completed' | 'terminated' };
  /** A report that named only the object, before the operation did. */
  kept?: KeptReport[];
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
  /** Nothing may be sent: it is not yet approved, or it was cancelled, which a restore may have `lost`. */
  forbidden?: 'unapproved' | 'cancelled' | 'lost';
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
  | 'a restore undoes no cancellation'
  | 'a success is never dropped'
  | 'a surprise is flagged'
  | 'a false answer after a restore is flagged'
  | 'every request is the same'
  | 'the order of reports makes no difference'
  | 'nobody is paged for nothing'
  | 'only a flag that was seen is cleared'
  | 'a stale form records nothing'
  | 'no retry goes unapproved while a report stands'
  | 'doubt is never forgotten'
  | 'doubt reaches a person in time'
  | 'waiting costs nothing'
  | 'nothing is stuck';

export type Move = AnyMove<World, Property>;

export function fingerprint(world: World) {
  const { now, entry, backup, objects, lookupsBegun, interventions, toldNone, forbidden } = world;
  let text = `${now}-${world.behind} ${entry.id} ${objects} ${lookupsBegun} ${interventions} ${+!toldNone}${forbidden?.[0]}`;
  if (backup) text += ` b${backup.entry.id}${+!backup.toldNone}${backup.forbidden?.[0]}`;
  if (world.restores !== undefined) {
    const { restores, workflow, requests } = world;
    text += ` r${restores} ${workflow && markText(workflow.seen)}${workflow?.ended}`;
    for (const { fence, unsent, stopped } of requests) text += stopped ? ' s' : ` ${markText(fence)}${+!unsent}`;
  }
  if (world.kept) text += ` k${world.kept[0]!.keptAt}`;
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
