import { ROOT } from '../support/command';
import type { Role } from './child';
import type { Fleet } from './fleet';
import type { Intent } from './intents';
import { eventsOf, first, type Answer, type Entry, type Records } from './records';

const INLINE_SENDERS: Role[] = ['inline', 'inline-no-temporal', 'inline-alone'];

export const WITH_TEMPORAL = "attempts by today's Temporal workers";
export const WITHOUT_TEMPORAL = 'attempts by workers with no Temporal';

/** How often each thing that the run is meant to try really happened. */
export function coverage(records: Records, fleet: Pick<Fleet, 'named'>): Record<string, number> {
  const { intents, entries, forgotten, answers, outages } = records;
  const intentOf = new Map(intents.map((intent) => [intent.target, intent]));
  // A wrapped tool's attempt is its caller's, even in a worker's process.
  const senders = [...entries, ...forgotten]
    .filter(({ outcome }) => !outcome.callerOnly)
    .flatMap((entry) => eventsOf(entry, 'attempt_started').map(({ worker }) => fleet.named(worker)));
  const migratedAt = outages.find(({ name }) => name === 'migration')?.from ?? 0;
  const isBy = (way: Intent['way'], { target }: { target: string }) => intentOf.get(target)!.way === way;
  const operations = (test: (entry: Entry) => unknown) => entries.filter(test).length;
  const stalled = (why: string) => operations((entry) => eventsOf(entry, 'stalled').some((event) => event.why === why));
  const refused = (habit: string, test: (answer: Answer) => boolean = () => true) => {
    const own = answers.filter((answer) => answer.refused && intentOf.get(answer.target)!.habit === habit);
    return new Set(own.filter(test).map(({ target }) => target)).size;
  };
  const attemptsBy = (role: Role) => senders.filter((child) => child?.role === role && child.source === ROOT).length;
  const errors = (way: Intent['way']) => operations((entry) => isBy(way, entry) && entry.outcome.status === 'errored');

  return {
    [WITH_TEMPORAL]: attemptsBy('worker'),
    [WITHOUT_TEMPORAL]: attemptsBy('worker-no-temporal'),
    'attempts by inline callers': INLINE_SENDERS.reduce((sum, role) => sum + attemptsBy(role), 0),
    'attempts by release 0.2': senders.filter((child) => child && child.source !== ROOT).length,
    'operations open at the migration': operations(
      ({ events }) => events[0]!.at < migratedAt && events.at(-1)!.at > migratedAt,
    ),
    'operations whose restore was noticed': operations((entry) => first(entry, 'restore_detected')),
    'attempts by the second version': senders.filter((child) => child?.version === 2).length,
    "operations that met the other version's code": stalled('schema_mismatch'),
    'operations of turns with actions': operations((entry) => isBy('turn', entry)),
    'operations of wrapped tools with rules': operations((entry) => isBy('tool', entry)),
    'ordinary errors of wrapped tools': errors('bare'),
    'ordinary errors behind the proxy': errors('proxy'),
    'hidden resends stopped': operations((entry) =>
      eventsOf(entry, 'attempt_uncertain').some(({ requests }) => requests?.some(({ stopped }) => stopped)),
    ),
    'offers taken': answers.filter(({ tookOffer }) => tookOffer).length,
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
