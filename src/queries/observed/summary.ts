// The report's first lines, for a reader who knows none of our terms and must decide whether to switch the guard on.
import { count } from '../../domain/count';
import type { ToolCounts } from '../../ledger/lists/observed/counts';
import type { ObservedScope } from '../../ledger/lists/observed/scope';
import type { ObservedFigures } from './figures';

const SWITCH_ON = 'switch it on by removing `observe: true`, or `--observe` from the proxy';

const number = (value: number): string => value.toLocaleString('en');

export function summaryOf(
  scope: ObservedScope,
  total: ObservedFigures,
  { counted, tools, hasAdvice }: { counted: ToolCounts[]; tools: number; hasAdvice: boolean },
): string[] {
  const { calls, stopped, paged, resends, dropped } = total;
  if (calls === 0) return dropped > 0 ? [ofDropped(dropped)] : ofNothing(scope);

  const watched = `Onceward watched ${count(calls, 'call')} of ${scope.tool ?? count(tools, 'tool')}, and let everything run.`;
  const unweighed = counted.reduce((sum, tool) => sum + tool.unweighed, 0);
  const leftToContract = counted.reduce((sum, tool) => sum + tool.leftToContract, 0);
  const ofUnweighed = `It is not known whether the guard would have stopped ${count(unweighed, 'call')}: a process takes a few seconds to work that out. Before \`process.exit\`, it must call \`client.close()\`.`;
  if (unweighed === calls) return [watched, ofUnweighed, ...(dropped > 0 ? [ofDropped(dropped)] : [])];

  const ran = `every ${unweighed > 0 ? 'call that it has checked' : 'call'} would have run`;
  const isQuiet = paged + resends + leftToContract === 0;
  const outcome = stopped > 0 ? ofStopped(total) : `${ran}${isQuiet ? ', and nobody would have been paged' : ''}.`;
  return [
    `${watched} With the guard on, ${outcome}`,
    unweighed > 0 && ofUnweighed,
    paged > 0 && `A person would have been paged about ${count(paged, 'call')} that may or may not have taken effect.`,
    leftToContract > 0 &&
      `It would have left ${count(leftToContract, 'call')} in doubt to a key or a lookup, and paged a person only if that did not settle it.`,
    resends > 0 &&
      `It would have blocked ${count(resends, 'hidden resend')}: a request that an HTTP client sent again by itself, though the first may have arrived.`,
    dropped > 0 && ofDropped(dropped),
    nextStep(total, hasAdvice, scope.tool !== undefined),
  ].filter((sentence) => sentence !== false);
}

function ofNothing({ tenant, tool, since }: ObservedScope): string[] {
  const which = [tool && ` of the tool ${tool}`, tenant && ` for the tenant ${tenant}`].filter(Boolean).join('');
  const when = since === undefined ? '' : ` since ${new Date(since).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
  return [
    `No call${which} has been observed${when}.${which && ' Check the spelling.'}`,
    'To see what the guard would do, without letting it stop anything, pass `observe: true` to `createClient`, or `--observe` to `onceward proxy`. Then let your agent use its wrapped tools.',
  ];
}

function ofStopped({ stopped, repeats, passable }: ObservedFigures): string {
  const refused = stopped - repeats - passable;
  if (refused === stopped) return `it would have refused ${count(stopped, 'call')}.`;
  const kinds = [
    refused > 0 && `${number(refused)} refused`,
    repeats > 0 && `${number(repeats)} not run again, being the same as an earlier one`,
    passable > 0 && `${number(passable)} held only until the model asked again`,
  ];
  return `it would have stopped ${count(stopped, 'call')}: ${kinds.filter(Boolean).join('; ')}.`;
}

function ofDropped(dropped: number): string {
  const whose = dropped === 1 ? 'observation was' : 'observations were';
  return `The report lacks ${count(dropped, 'call')} whose ${whose} dropped. PostgreSQL was away or too slow, or an MCP server could not tell who was calling.`;
}

/** One tool's report says nothing of the others, which the same switch turns on. */
function nextStep({ stopped, paged }: ObservedFigures, hasAdvice: boolean, isOfOneTool: boolean): string | false {
  if (hasAdvice) return 'Before you switch the guard on, see what to change, below.';
  if (isOfOneTool) return false;
  const conditions = [
    stopped > 0 && 'you wanted none of the stopped calls below',
    paged > 0 && 'someone can answer such pages',
  ].filter(Boolean);
  return conditions.length > 0
    ? `If ${conditions.join(', and ')}, ${SWITCH_ON}.`
    : `If these calls are typical, ${SWITCH_ON}.`;
}
