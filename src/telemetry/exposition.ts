import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Gauges, Group } from '../ledger/lists/gauges';

/** Counts by action, then by one more label. */
export type Tally = Map<string, Record<string, number>>;
export type Tallies = Record<'events' | 'closed' | 'stopped', Tally>;

/** Names the metrics and writes them as Prometheus text. No label holds a tenant or an ID. */
export class Exposition {
  readonly attempts = new Histogram({
    name: 'onceward_attempt_duration_seconds',
    help: 'Time from the fence to the recorded answer, or to the deadline.',
    labelNames: ['action', 'answer'],
    buckets: [0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300],
    registers: [],
  });

  /** Each scrape has its own registry, so a group that has emptied is gone and two scrapes cannot mix. */
  text({ events, closed, stopped }: Tallies, gauges?: Gauges): Promise<string> {
    const registry = new Registry();
    const registers = [registry];
    registry.registerMetric(this.attempts);

    const counter = (name: string, label: string, tally: Tally, help: string): void => {
      const metric = new Counter({ name: `onceward_${name}_total`, help, labelNames: ['action', label], registers });
      for (const [action, counts] of tally) {
        for (const [value, count] of Object.entries(counts)) metric.inc({ action, [label]: value }, count);
      }
    };
    counter('closed_operations', 'status', closed, 'Operations that this process closed.');
    counter('stopped_calls', 'kind', stopped, 'Repeats, conflicts, holds and lost fences that sent nothing.');
    counter('events', 'type', events, 'Events that this process appended.');

    new Gauge({ name: 'onceward_ledger_up', help: 'Whether the ledger answered.', registers }).set(gauges ? 1 : 0);
    if (!gauges) return registry.metrics();

    const pair = <Row extends Group>(
      name: string,
      labelNames: (keyof Row & string)[],
      rows: Row[],
      what: string,
    ): void => {
      const gauge = (suffix: string, help: string): Gauge =>
        new Gauge<string>({ name: `onceward_${name}${suffix}`, help, labelNames, registers });
      const [counts, ages] = [gauge('', `${what}.`), gauge('_oldest_seconds', `${what}: the age of the oldest.`)];
      for (const row of rows) {
        const labels = Object.fromEntries(labelNames.map((label) => [label, String(row[label] ?? 'none')]));
        counts.set(labels, row.count);
        ages.set(labels, row.age);
      }
    };
    pair('open_operations', ['action', 'status', 'cause'], gauges.open, 'Open operations');
    pair('waiting_operations', ['action', 'need'], gauges.waiting, 'Operations that wait for a person');
    pair('overdue_operations', ['queue'], gauges.overdue, 'Due operations that no sweeper has taken');
    pair('pauses', ['action'], gauges.pauses, 'Pauses in force');
    pair('undelivered_notices', ['kind'], gauges.notices, 'Notices that no hook has accepted yet');
    return registry.metrics();
  }
}
