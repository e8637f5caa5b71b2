// Whether two calls of one tool are about different things, by their identifiers.
import type { Status } from '../operation/outcome';
import { MOST_IDENTIFIERS } from './identifiers';

/**
 * A call's identifiers, each as `value:field` in keyed hashes, and then any other spellings of its value. It is null where
 * nobody knows them: for an action, after an erasure, and for an operation that 0.2 stored.
 */
export type About = readonly string[] | null | undefined;

export const valueOf = (identifier: string): string => identifier.slice(0, identifier.indexOf(':'));
const fieldOf = (identifier: string): string => identifier.split(':')[1] as string;
const spellingsOf = (identifier: string): string[] => identifier.split(':').toSpliced(1, 1);

const isWhole = (about: About): about is readonly string[] => about != null && about.length <= MOST_IDENTIFIERS;

/** Some field has an identifier in both, and no identifier is in both. When in doubt, they are not apart. */
export function areApart(a: About, b: About): boolean {
  if (!isWhole(a) || !isWhole(b)) return false;
  const fields = new Set(a.map(fieldOf));
  return b.some((one) => fields.has(fieldOf(one))) && !shareAny(a, b);
}

function shareAny(a: readonly string[], b: readonly string[]): boolean {
  const values = new Set(a.flatMap(spellingsOf));
  return b.flatMap(spellingsOf).some((value) => values.has(value));
}

/** Whether one of the calls has identifiers, and all of them are among the other's. */
export function areAlike(a: About, b: About): boolean {
  return isAmong(a, b) || isAmong(b, a);
}

/** Each needs a match of its own, or ticket 1 of team 1 would be among ticket 2 of team 1. */
function isAmong(some: About, all: About): boolean {
  if (!some?.length || !all) return false;
  const unmatched = all.map(valueOf);
  return some.every((one) => {
    const index = unmatched.indexOf(valueOf(one));
    if (index >= 0) unmatched.splice(index, 1);
    return index >= 0;
  });
}

/** A call in a turn's queue. It has `about` only if its tool has no `target`. */
export interface Queued {
  tool?: string;
  about?: About;
}

/** Whether the calls behind this one may go ahead. Not after `processing`, which may yet fail. */
export const wentWell = (status: Status | 'refused'): boolean => status === 'succeeded';

/**
 * "You were refunded" must not go out behind a refund that failed. But one bad address does not stop nineteen others,
 * even if it is so bad that it is no identifier.
 */
export function isStoppedBy(failed: Queued, queued: Queued): boolean {
  if (failed.tool !== queued.tool || !isWhole(failed.about) || !isWhole(queued.about)) return true;
  return queued.about.length === 0 || shareAny(failed.about, queued.about);
}
