import type { Actor } from '../domain/action/definition';
import { typedName } from '../domain/fields';

/**
 * An actor's name for an operation's timeline. Erasure leaves the timeline, so an actor that is an object gives only its
 * `id` or its token's name, and none of the personal data that it may hold.
 */
export function authorOf(actor: Actor | undefined): string | undefined {
  const name = typeof actor === 'string' ? actor : (actor?.id ?? actor?.token);
  return typedName.safeParse(typeof name === 'number' ? String(name) : name).data;
}
