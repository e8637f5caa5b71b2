import { parse } from '../domain/errors';
import { DAY, HOUR } from '../domain/moment';
import type { Stopped } from '../domain/operation/figures';
import { countOpenDoubts, readFigures, type Sums } from '../ledger/derived/figures';
import { readClock } from '../ledger/operations/history';
import { catchUp } from './catch-up';
import type { Context } from '../engine/context';
import { checkNames, tenantSchema, type Page } from './list';
import { advanceAllOverdue } from '../engine/overdue';

export interface OverviewRequest {
  /** All tenants unless one is named. */
  tenant?: string;
}

export interface Settled {
  count: number;
  /** The mean of the milliseconds for which they were `unknown`. It is absent if there were none. */
  meanTime?: number;
}

export interface Figures {
  /** How many were claimed. */
  operations: number;
  /** Calls and executions that met an operation and sent nothing, by the layer that made them. */
  stopped: Stopped;
  /** Doubts that ended. One is with a person if an operator decided it, reported how it ended or had it rechecked. */
  settled: { withoutPerson: Settled; withPerson: Settled };
}

export interface Period {
  total: Figures;
  /** Oldest first. The last is still running. */
  buckets: (Figures & { from: number })[];
}

export interface Overview {
  /** This hour and the 23 before it. */
  day: Period;
  /** Today and the six days before it, in UTC. */
  week: Period;
  /** How many operations are `unknown` now, since whenever. */
  openDoubts: number;
  /** The ledger's clock. */
  now: number;
  /** The ledger is still being counted, so the figures may be too low. */
  incomplete?: true;
  /** No operation has the tenant, which is most likely misspelt. */
  noSuch?: Page['noSuch'];
}

export const overviewFields = tenantSchema.shape;

type Hour = Sums & { from: number };

export async function overview(context: Context, request: OverviewRequest): Promise<Overview> {
  const { database } = context.ledger;
  const { tenant } = parse(tenantSchema, request, 'filter');
  await advanceAllOverdue(context);
  const isCaughtUp = await catchUp(context);
  const now = await readClock(database);
  const hours = await readFigures(database, now - 7 * DAY, tenant);
  return {
    day: periodOf(hours, now, 24, HOUR),
    week: periodOf(hours, now, 7, DAY),
    openDoubts: await countOpenDoubts(database, tenant),
    now,
    ...(!isCaughtUp && { incomplete: true }),
    ...(hours.length === 0 && (await checkNames(context, { tenant }))),
  };
}

/** The `count` buckets of `length` milliseconds that end with the one which holds `now`. */
function periodOf(hours: Hour[], now: number, count: number, length: number): Period {
  const start = now - (now % length) - (count - 1) * length;
  const within = (from: number, span: number): Figures =>
    figuresOf(hours.filter((hour) => hour.from >= from && hour.from < from + span));
  const starts = Array.from({ length: count }, (_, index) => start + index * length);
  return { total: within(start, count * length), buckets: starts.map((from) => ({ from, ...within(from, length) })) };
}

function figuresOf(hours: Hour[]): Figures {
  const sum = (measure: keyof Sums): number => hours.reduce((total, hour) => total + hour[measure], 0);
  const settled = (count: number, time: number): Settled => ({
    count,
    ...(count > 0 && { meanTime: Math.round(time / count) }),
  });
  return {
    operations: sum('operations'),
    stopped: { agent_loop: sum('agent_loop'), replay: sum('replay'), delivery: sum('delivery') },
    settled: {
      withoutPerson: settled(sum('settled_without_person'), sum('time_without_person')),
      withPerson: settled(sum('settled_with_person'), sum('time_with_person')),
    },
  };
}
