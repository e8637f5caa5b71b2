// What the guard would have done to the calls that a client with `observe` has watched.
import { z } from 'zod';
import { parse } from '../../domain/errors';
import { typedName } from '../../domain/fields';
import type { Moment } from '../../domain/moment';
import type { Context } from '../../engine/context';
import { observerOf } from '../../engine/observing/observer';
import { FINDINGS_CURSOR, listFindings, type ListedFinding } from '../../ledger/lists/observed/calls';
import { countDropped, countObserved, type ToolCounts } from '../../ledger/lists/observed/counts';
import { cursorField, filterFields, momentField, readPeriod } from '../list';
import { adviceFor, mayNeedChange, type Advice } from './advice';
import { figuresOf, sumOf, type ObservedFigures } from './figures';
import { findingOf, type Finding } from './findings';
import { summaryOf } from './summary';

export interface ObservedRequest {
  /** All tenants unless one is named. */
  tenant?: string;
  tool?: string;
  /** Only calls made at this time or later. */
  since?: Moment;
  /** The most tools, and the most findings, to list. The default is 20, and the most 1,000. */
  limit?: number;
  /** A tool's `cursor`. It needs that `tool` too. */
  cursor?: string;
}

export interface ObservedTool extends ObservedFigures {
  tool: string;
  /** Its calls for which the guard would have made a difference: first those that it would have stopped, newest first. */
  findings: Finding[];
  /** How many more findings there are. Ask for them with `tool` and `cursor`. */
  moreFindings: number;
  cursor?: string;
}

export interface Observed {
  /** What it all comes to, in a few sentences. */
  summary: string[];
  /** Of all tools, listed or not. */
  total: ObservedFigures;
  /** What to change in the listed tools before the guard is switched on. */
  advice: Advice[];
  /** Those that need a look come first. */
  tools: ObservedTool[];
  /** How many tools the `limit` left out. */
  moreTools: number;
  /** When the first call and the last were made. They are absent if there were none. */
  firstAt?: number;
  lastAt?: number;
}

export const observedFields = {
  tenant: filterFields.tenant,
  tool: typedName.optional().describe('Only this tool'),
  since: momentField.optional().describe('Only calls made then or later, such as 2026-06-01, yesterday or 2h'),
  limit: z.int().min(1).max(1000).default(20).describe('The most tools and calls to list, up to 1000 (default: 20)'),
  cursor: cursorField(FINDINGS_CURSOR),
};

const observedSchema = z
  .strictObject(observedFields)
  .refine(({ tool, cursor }) => cursor === undefined || tool !== undefined, {
    path: ['cursor'],
    error: 'needs the tool that it came with',
  });

export async function observed(context: Context, request: ObservedRequest): Promise<Observed> {
  const { database } = context.ledger;
  const { tenant, tool, since, limit, cursor } = parse(observedSchema, request, 'filter');
  // A client that observes has a moment's calls yet to store.
  await observerOf(context)?.flush();
  const scope = { tenant, tool, since: (await readPeriod(context, since))?.since };
  const [counted, dropped] = await Promise.all([countObserved(database, scope), countDropped(database, scope)]);

  const all = inOrder(counted, dropped);
  const listed = all.slice(0, limit);
  const tools = listed.map(({ tool }) => tool);
  const counts = counted.filter(({ tool }) => tools.includes(tool));
  const [advice, findings] = await Promise.all([
    adviceFor(context, scope, counts),
    listFindings(database, scope, { tools, limit, cursor }),
  ]);

  const total = sumOf(all);
  return {
    summary: summaryOf(scope, total, { counted, tools: all.length, hasAdvice: advice.length > 0 }),
    total,
    advice,
    tools: listed.map((figures) => ({ ...figures, ...pageOf(figures.tool, findings) })),
    moreTools: all.length - listed.length,
    ...(counted.length > 0 && {
      firstAt: counted.reduce((first, { firstAt }) => Math.min(first, firstAt), Infinity),
      lastAt: counted.reduce((last, { lastAt }) => Math.max(last, lastAt), 0),
    }),
  };
}

/** The tools that a reader must not miss come first. A tool may be known only by its calls that were dropped. */
function inOrder(counted: ToolCounts[], dropped: Map<string, number>): (ObservedFigures & { tool: string })[] {
  const counts = new Map(counted.map((one) => [one.tool, one]));
  const toChange = new Set(counted.filter(mayNeedChange).map(({ tool }) => tool));
  const names = [...new Set([...counts.keys(), ...dropped.keys()])].sort();
  return names
    .map((tool) => ({ tool, ...figuresOf(counts.get(tool), dropped.get(tool)) }))
    .sort(
      (a, b) =>
        Number(toChange.has(b.tool)) - Number(toChange.has(a.tool)) ||
        b.stopped - a.stopped ||
        b.paged + b.resends - (a.paged + a.resends) ||
        b.calls - a.calls,
    );
}

function pageOf(tool: string, rows: ListedFinding[]): Pick<ObservedTool, 'findings' | 'moreFindings' | 'cursor'> {
  const own = rows.filter(({ call }) => call.tool === tool);
  const { after = 0, cursor } = own.at(-1) ?? {};
  return { findings: own.map(findingOf), moreFindings: after, ...(after > 0 && { cursor }) };
}
