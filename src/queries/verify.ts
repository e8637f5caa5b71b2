import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../domain/errors';
import type { Event } from '../domain/operation/events';
import { evolve, fold } from '../domain/operation/evolve';
import { isClosed, needsPerson, summarize } from '../domain/operation/outcome';
import { toEvents } from '../ledger/operations/history';
import { countOperations, scan, type Projected } from '../ledger/lists/scan';
import type { Context } from '../engine/context';

const LISTED = 1000;

/** A summary that 0.1 wrote lacks these, and is still true. */
const UNKNOWN_TO_0_1 = ['backoff', 'withdrawnIn'];

export interface VerifyRequest {
  /** Called after each batch. */
  onProgress?(progress: { checked: number; total: number }): void;
}

export interface Difference {
  field: 'status' | 'summary' | 'version' | 'closed_at' | 'person_since' | 'events' | 'row';
  stored: unknown;
  /** What the events say. */
  expected: unknown;
}

export interface Mismatch {
  operationId: string;
  tenant?: string;
  differences: Difference[];
}

export interface Verified {
  checked: number;
  mismatched: number;
  /** The first 1,000. */
  mismatches: Mismatch[];
}

export async function verify({ ledger: { database } }: Context, { onProgress }: VerifyRequest): Promise<Verified> {
  const total = await countOperations(database);
  const report: Verified = { checked: 0, mismatched: 0, mismatches: [] };
  const note = (found: Mismatch): void => {
    report.checked++;
    if (found.differences.length > 0 && ++report.mismatched <= LISTED) report.mismatches.push(found);
  };
  for await (const { operations, orphans } of scan(database)) {
    for (const row of operations) note({ operationId: row.id, tenant: row.tenant, differences: compare(row) });
    for (const id of orphans) note({ operationId: id, differences: [{ field: 'row', stored: null, expected: id }] });
    onProgress?.({ checked: report.checked, total: Math.max(total, report.checked) });
  }
  return report;
}

function compare(row: Projected): Difference[] {
  try {
    const events = toEvents(row.events ?? []);
    const gap = events.findIndex(({ seq }, index) => seq !== index + 1);
    if (gap >= 0) throw new Error(`Event ${gap + 1} is missing`);
    return refold(row, events).filter(({ stored, expected }) => !isDeepStrictEqual(stored, expected));
  } catch (error) {
    return [{ field: 'events', stored: messageOf(error), expected: 'an unbroken history' }];
  }
}

function refold(row: Projected, events: Event[]): Difference[] {
  let state = fold(row.id, events.slice(0, 1));
  let summary = summarize(state);
  const movedAt = [{ status: summary.status, at: events[0]?.at }];
  const neededAt = needsPerson(summary) ? [events[0]?.at] : [];
  for (const event of events.slice(1)) {
    const before = summary;
    state = evolve(state, event);
    summary = summarize(state);
    if (summary.status !== before.status) movedAt.push({ status: summary.status, at: event.at });
    if (needsPerson(summary) && !needsPerson(before)) neededAt.push(event.at);
  }
  // A need or a status that ends and returns within one write keeps its earlier time, and events do not show where writes end.
  const personSince = neededAt.find((at) => at === row.personSince) ?? neededAt.at(-1);
  const closedAt = movedAt.find(({ status, at }) => status === summary.status && at === row.closedAt) ?? movedAt.at(-1);
  const stored = { ...(row.summary as object) };
  const fields = Object.entries(summary).filter(([field]) => field in stored || !UNKNOWN_TO_0_1.includes(field));
  return [
    { field: 'status', stored: row.status, expected: summary.status },
    { field: 'summary', stored, expected: Object.fromEntries(fields) },
    { field: 'version', stored: row.version, expected: state.version },
    { field: 'closed_at', stored: row.closedAt, expected: isClosed(summary) ? closedAt?.at : null },
    { field: 'person_since', stored: row.personSince, expected: needsPerson(summary) ? personSince : null },
  ];
}
