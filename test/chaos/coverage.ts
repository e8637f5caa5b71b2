import type { Role } from './child';
import type { Fleet } from './fleet';
import { eventsOf, first, type Answer, type Entry, type Records } from './records';

const SENDERS: Role[] = ['worker', 'inline', 'inline-no-temporal', 'inline-alone'];

/** How often each thing that the run is meant to try really happened. */
export function coverage({ intents, entries, answers }: Records, fleet: Pick<Fleet, 'named'>): Record<string, number> {
  const intentOf = new Map(intents.map((intent) => [intent.target, intent]));
  const senders = entries.flatMap((entry) =>
    eventsOf(entry, 'attempt_started').map(({ worker }) => fleet.named(worker)),
  );
  const operations = (test: (entry: Entry) => unknown) => entries.filter(test).length;
  const stalled = (why: string) => operations((entry) => eventsOf(entry, 'stalled').some((event) => event.why === why));
  const refused = (habit: string, test: (answer: Answer) => boolean = () => true) => {
    const own = answers.filter((answer) => answer.refused && intentOf.get(answer.target)!.habit === habit);
    return new Set(own.filter(test).map(({ target }) => target)).size;
  };
  const attemptsBy = (role: Role) => senders.filter((child) => child?.role === role).length;

  return {
    ...Object.fromEntries(SENDERS.map((role) => [`attempts by ${role} processes`, attemptsBy(role)])),
    'attempts by the second version': senders.filter((child) => child?.version === 2).length,
    "operations that met the other version's code": stalled('schema_mismatch'),
    'operations of turns with actions': operations(({ target }) => intentOf.get(target)!.way === 'turn'),
    'operations of wrapped tools': operations(({ outcome }) => outcome.callerOnly),
    'wishes reworded in doubt, and refused': refused('reworded', ({ outcome }) => outcome!.effect === 'possible'),
    'wishes regenerated, and refused': refused('regenerated'),
    'wishes tried again, and held': refused('try_again'),
    'wishes tried again in a new chat, and held': refused('reload'),
    'wanted second ones granted': operations(({ wish, outcome }) => wish === 2 && outcome.status === 'succeeded'),
    retries: operations((entry) => eventsOf(entry, 'claimed')[0]?.retryOf),
    'operations that waited for a limit': stalled('limit'),
    'late results confirmed': operations((entry) => first(entry, 'confirmed')),
    'late failures reported': operations((entry) => first(entry, 'failure_reported')),
  };
}
