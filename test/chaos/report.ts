import { lateness } from './contracts';
import { WITH_TEMPORAL, WITHOUT_TEMPORAL } from './coverage';
import type { Intent } from './intents';
import type { Verdict } from './judge';
import { RECOVERY_BOUND } from './judge/recovery';
import { groupBy } from './records';
import type { Result } from './run';
import { STEADY } from './stage';

const MISSES: Record<keyof Verdict['misses'], string> = {
  duplicates: 'Duplicates',
  wrongRequests: 'Operations with a wrong request',
  falseAnswers: 'False answers',
  lost: 'Wanted writes lost or stuck',
  unfenced: 'Operations with a request that passed no fence',
  overLimit: 'Times over a limit',
  needlessPerson: 'Left for a person, though a key or lookup could tell',
  pagedForNothing: 'Pages when nothing had gone wrong',
};

const WAYS: Record<Intent['way'], string> = {
  bare: 'wrapped tools with no rules',
  proxy: 'the proxy',
  tool: 'wrapped tools with rules',
  turn: 'actions in turns',
  key: 'actions with keys',
};

const total = (counts: Iterable<number>) => [...counts].reduce((sum, count) => sum + count, 0);

/** The five counts that the soak is for. */
export const headline = ({ misses, pages }: Verdict) => ({
  duplicates: misses.duplicates.length,
  wrongRequests: misses.wrongRequests.length,
  falseAnswers: misses.falseAnswers.length,
  lost: misses.lost.length,
  needlessPages: pages.filter(({ needless }) => needless).length,
});

const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;
const megabytes = (amount: number) => `${amount.toFixed(1)} MB`;
const row = (label: string, ...cells: unknown[]) =>
  (cells.length > 1 ? label.padEnd(16) : label.padEnd(64)) + cells.map((cell) => String(cell).padStart(13)).join('');

/** Every way in which the run fell short. A run that did not do or measure something has not passed it. */
export function shortfalls(
  result: Pick<Result, 'plan' | 'misses' | 'recovery' | 'disruptions' | 'crashes' | 'covered' | 'memory' | 'wishes'>,
) {
  const { plan, misses, recovery, disruptions, crashes, covered, memory, wishes } = result;
  const atLeast = (name: string, least: number, done = least) => (done < least ? [`Only ${done} ${name}`] : []);
  const { operations, longest } = recovery.alone;
  return [
    ...Object.values(misses).flat(),
    ...crashes.map((log) => `A process ended by itself: see ${log}`),
    ...Object.entries({ ...disruptions, ...covered }).flatMap(([name, done]) => (done === 0 ? [`No ${name}`] : [])),
    ...atLeast('wishes were granted', plan.least.wishes, total(wishes.values())),
    ...atLeast(WITH_TEMPORAL, plan.least.withTemporal, covered[WITH_TEMPORAL]),
    ...atLeast(WITHOUT_TEMPORAL, plan.least.withoutTemporal, covered[WITHOUT_TEMPORAL]),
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
  const { plan, records, misses, contracts, recovery, disruptions, strikes, wishes, pages } = result;
  const needless = pages.filter((page) => page.needless);
  const faulted = new Set(records.writes.filter(({ fault }) => fault).map(({ operationId }) => operationId));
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
    `Seed ${plan.seed}: ${records.intents.length} intents, ${all.operations} operations, ${records.answers.length} answers.`,
    `The providers saw ${records.writes.length} writes, made ${records.objects.length} objects and staged ${result.faultsInjected} faults.`,
    '',
    row('Wishes with an object at a provider', total(wishes.values())),
    ...Object.entries(WAYS).map(([way, label]) => row(`  through ${label}`, wishes.get(way as Intent['way']) ?? 0)),
    row('Operations whose writes met a staged fault', faulted.size),
    row('Sent operations that the restore forgot', records.forgotten.length),
    '',
    ...Object.entries(disruptions).map(([name, done]) => row(name, done)),
    `${strikes.aimed} of ${strikes.all} strikes landed with a request in flight.`,
    `The longest freeze was ${seconds(result.longestFreeze)}; the contracts allow a request to be ${seconds(lateness(plan.freeze))} late.`,
    '',
    ...Object.entries(result.covered).map(([name, done]) => row(name, done)),
    '',
    ...Object.entries(MISSES).map(([name, label]) => row(label, misses[name as keyof typeof MISSES].length)),
    row("Not covered: duplicates by an MCP server's own resend", result.uncovered.length),
    '',
    row('Pages', pages.length),
    row('Needless pages', needless.length),
    ...[...groupBy(needless, (page) => page.needless)].map(([why, { length }]) => row(`  ${why}`, length)),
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
