import type { Actor } from '../../domain/action/definition';
import { typedName } from '../../domain/fields';
import { THE_USER } from '../../domain/operation/erasure';
import { spellingsOf, subjectsOfActor } from '../../domain/subject';
import { addSubjects } from '../../ledger/erasure/erase';
import type { TurnState } from './turn-state';

/**
 * Who a command on this operation is from, when the turn's user gives it. In a shared conversation that may be someone
 * whom the operation does not name yet, and erasing them must reach it.
 */
export async function signAsUser(
  { context: { ledger }, options: { tenant, actor, subjects = [] } }: TurnState,
  operationId: string,
): Promise<{ by: string; user?: string }> {
  const names = [...subjects.flatMap(spellingsOf), ...subjectsOfActor(actor)];
  const hashes = names.map((subject) => ledger.identity.name('subject', tenant, subject));
  await addSubjects(ledger.database, operationId, hashes);
  return { by: THE_USER, user: nameOf(actor) };
}

function nameOf(actor: Actor | undefined): string | undefined {
  const name = typeof actor === 'string' ? actor : (actor?.id ?? actor?.token);
  return typedName.safeParse(typeof name === 'number' ? String(name) : name).data;
}
