// What to change before the guard is switched on. Each piece needs a cause, so that a quiet report has none.
import { count } from '../../domain/count';
import type { Context } from '../../engine/context';
import { sampleHeld } from '../../ledger/lists/observed/calls';
import type { ToolCounts } from '../../ledger/lists/observed/counts';
import type { ObservedScope } from '../../ledger/lists/observed/scope';
import { literal, pathEndsIn, ruleLine } from './code';
import { remedyFor } from './often-held';

export const ADVICE_KINDS = ['turn_not_finished', 'key_not_sent', 'post_only_reads', 'often_held'] as const;

export interface Advice {
  kind: (typeof ADVICE_KINDS)[number];
  /** The tools that it is about. */
  tools: string[];
  /** What was seen, and what to do. */
  message: string;
  /** The line to write. */
  code: string;
}

/** Fewer than these are a bad day, on which the guard is meant to stop calls. */
const OFTEN = { calls: 5, share: 0.1 };
const FEW_UNFINISHED = 3;
/** How many held calls of a tool are read to find out why. */
const SAMPLE = 20;
const MOST_NAMED = 5;

/** A reply that is lost now and then also leaves its turn unfinished, and rightly so. Behind MCP, no turn is the user's to finish. */
function isRarelyFinished({ finished, unfinished, longUnfinished, heldByUnfinished, mcpName }: ToolCounts): boolean {
  if (mcpName !== null) return false;
  const missing = heldByUnfinished > 0 ? unfinished : longUnfinished;
  return missing > finished && (finished === 0 || missing >= FEW_UNFINISHED);
}

const lacksKey = ({ withKey, withoutKey }: ToolCounts): boolean => withoutKey > 0 && withKey === 0;

const isOftenHeld = ({ held, calls }: ToolCounts): boolean => held >= OFTEN.calls && held >= calls * OFTEN.share;

/** Whether there may be advice on the tool. */
export const mayNeedChange = (tool: ToolCounts): boolean =>
  isRarelyFinished(tool) || lacksKey(tool) || tool.read !== null || isOftenHeld(tool);

export async function adviceFor({ ledger }: Context, scope: ObservedScope, tools: ToolCounts[]): Promise<Advice[]> {
  const sorted = tools.toSorted((a, b) => b.calls - a.calls);
  const oftenHeld = sorted.filter(isOftenHeld);
  const names = oftenHeld.map(({ tool }) => tool);
  const held = names.length > 0 ? await sampleHeld(ledger.database, scope, names, SAMPLE) : [];
  const rarelyFinished = sorted.filter(isRarelyFinished);

  return [
    ...sorted.filter(lacksKey).map(ofMissingKey),
    ...(rarelyFinished.length > 0 ? [ofUnfinished(rarelyFinished)] : []),
    ...sorted.flatMap((counts) => (counts.read ? ofRead(counts, counts.read) : [])),
    ...oftenHeld.flatMap((counts): Advice[] => {
      const { tool } = counts;
      const sample = held.filter(({ call }) => call.tool === tool);
      const remedy = remedyFor(counts, sample, ledger.identity);
      const seen = `${tool} would often be stopped: in ${counts.held.toLocaleString('en')} of ${count(counts.calls, 'call')}.`;
      return remedy
        ? [{ kind: 'often_held', tools: [tool], message: `${seen} ${remedy.message}`, code: remedy.code }]
        : [];
    }),
  ];
}

function ofMissingKey({ tool, withoutKey }: ToolCounts): Advice {
  return {
    kind: 'key_not_sent',
    tools: [tool],
    message: `${tool} has a \`contract\` that promises an idempotency key, but in ${count(withoutKey, 'call')} no request carried that key. After a lost reply the guard would run the tool again, which may make a duplicate. Remove the \`contract\`, or send the key in the way that the provider takes it, such as:`,
    code: `headers: { 'Idempotency-Key': currentAttempt()?.idempotencyKey }`,
  };
}

function ofUnfinished(counts: ToolCounts[]): Advice {
  const tools = counts.map(({ tool }) => tool);
  const others = tools.length - MOST_NAMED;
  const named = tools.slice(0, MOST_NAMED).join(', ') + (others > 0 ? ` and ${count(others, 'other tool')}` : '');
  const calls = counts.reduce((sum, { unfinished }) => sum + unfinished, 0);
  return {
    kind: 'turn_not_finished',
    tools,
    message: `After ${count(calls, 'call')} of ${named}, the turn was never finished. The guard then assumes that the user did not get the reply, and stops what they ask for next. Once each reply has reached the user, call:`,
    code: 'await turn.finish();',
  };
}

/** The rule names the path too, since the tool may well write to the same host. */
function ofRead(counts: ToolCounts, [host, ending]: [string, string]): Advice {
  const { tool, withRead } = counts;
  return {
    kind: 'post_only_reads',
    tools: [tool],
    message: `In ${count(withRead, 'call')}, ${tool} made a POST that seems only to read: one went to ${host}, with a path that ends in \`${ending}\`. The guard counts it as a write, so a failure at or after it would page a person. Only if it changes nothing, add to its rule:`,
    code: ruleLine(counts, `{ harmless: ({ url }) => url.host === ${literal(host)} && ${pathEndsIn(ending)} }`),
  };
}
