import { lateness } from './contracts';
import type { Verdict } from './judge';
import { RECOVERY_BOUND } from './judge/recovery';
import type { Result } from './run';
import { STEADY } from './stage';

const MISSES: Record<keyof Verdict['misses'], string> = {
  duplicates: 'Duplicates',
  wrongRequests: 'Operations with a wrong request',
  falseAnswers: 'False answers',
  lost: 'Operations or wishes lost or stuck',
  unfenced: 'Operations with a request that passed no fence',
  overLimit: 'Times over a limit',
  needlessPerson: 'Left for a person, though a key or lookup could tell',
};

const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;
const megabytes = (amount: number) => `${amount.toFixed(1)} MB`;
const row = (label: string, ...cells: unknown[]) =>
  (cells.length > 1 ? label.padEnd(16) : label.padEnd(56)) + cells.map((cell) => String(cell).padStart(13)).join('');

/** Every way in which the run fell short. A run that did not do or measure something has not passed it. */
export function shortfalls(
  result: Pick<Result, 'plan' | 'misses' | 'recovery' | 'disruptions' | 'crashes' | 'covered' | 'memory'>,
) {
  const { plan, misses, recovery, disruptions, crashes, covered, memory } = result;
  const { operations, longest } = recovery.alone;
  return [
    ...Object.values(misses).flat(),
    ...crashes.map((log) => `A process ended by itself: see ${log}`),
    ...Object.entries({ ...disruptions, ...covered }).flatMap(([name, done]) => (done === 0 ? [`No ${name}`] : [])),
    ...STEADY.flatMap((role) => {
      const measured = memory.find((one) => one.role === role);
      if (!measured) return [`The memory of the steady ${role} process was not measured`];
      return (['heap', 'resident'] as const).flatMap((kind) => {
        const growth = measured.late[kind] - measured.early[kind];
        return growth > plan.growth[kind] ? [`The ${role} process's ${kind} memory grew by ${megabytes(growth)}`] : [];
      });
    }),
    ...(plan.loneKills > 0 && operations === 0 ? ['No operation was under way at a lone kill'] : []),
    ...(longest > RECOVERY_BOUND ? [`Recovery took ${seconds(longest)}, over ${seconds(RECOVERY_BOUND)}`] : []),
  ];
}

export function report(result: Result) {
  const { plan, records, misses, contracts, recovery, disruptions, strikes } = result;
  const sum = (field: 'operations' | 'uncertain' | 'settled' | 'afterAsking') =>
    contracts.reduce((total, line) => total + line[field], 0);
  const all = {
    contract: 'all',
    operations: sum('operations'),
    uncertain: sum('uncertain'),
    settled: sum('settled'),
    afterAsking: sum('afterAsking'),
  };
  const timed = ({ operations, median, longest }: Verdict['recovery']['alone']) =>
    operations ? `${operations} operations, median ${seconds(median)}, longest ${seconds(longest)}` : 'not measured';

  return [
    `Seed ${plan.seed}: ${plan.operations} intents, ${all.operations} operations, ${records.answers.length} answers.`,
    `The providers saw ${records.writes.length} writes, made ${records.objects.length} objects and staged ${result.faultsInjected} faults.`,
    '',
    ...Object.entries(disruptions).map(([name, done]) => row(name, done)),
    `${strikes.aimed} of ${strikes.all} strikes landed with a request in flight.`,
    `The longest freeze was ${seconds(result.longestFreeze)}; the contracts allow a request to be ${seconds(lateness(plan.freeze))} late.`,
    '',
    ...Object.entries(result.covered).map(([name, done]) => row(name, done)),
    '',
    ...Object.entries(MISSES).map(([name, label]) => row(label, misses[name as keyof typeof MISSES].length)),
    '',
    row('Contract', 'operations', 'uncertain', 'no person', 'share', 'asked first'),
    ...[...contracts, all].map(({ contract, operations, uncertain, settled, afterAsking }) => {
      const share = uncertain ? `${Math.round((100 * settled) / uncertain)}%` : '-';
      return row(contract, operations, uncertain, settled, share, afterAsking);
    }),
    '"Asked first" had asked for a person when a later lookup or answer settled them.',
    '',
    'From a kill until each operation under way was closed, or else handed to a person:',
    `  with nothing else wrong (at most ${seconds(RECOVERY_BOUND)}): ${timed(recovery.alone)}`,
    `  in the storm, other outages and faults included (no bound): ${timed(recovery.storm)}`,
    '',
    `Memory after a collection, in the storm's second quarter and in its last (the heap may grow by ${megabytes(plan.growth.heap)}, the whole by ${megabytes(plan.growth.resident)}):`,
    ...result.memory.map(({ role, early, late, jobs, jobsBetween }) => {
      const change = (kind: 'heap' | 'resident') => `${kind} ${megabytes(early[kind])} to ${megabytes(late[kind])}`;
      return `  ${role}: ${change('heap')}, ${change('resident')}, over ${jobsBetween} of its ${jobs} jobs`;
    }),
  ].join('\n');
}
