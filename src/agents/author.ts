import type { Actor } from '../domain/action/definition';
import { typedName } from '../domain/fields';

/** An actor's name for a timeline, which erasure leaves. So of an object only the `id` is taken, or a token's name. */
export function authorOf(actor: Actor | undefined): string | undefined {
  const name = typeof actor === 'string' ? actor : (actor?.id ?? actor?.token);
  return typedName.safeParse(typeof name === 'number' ? String(name) : name).data;
}
