import type { Command } from 'commander';
import { z } from 'zod';
import type { Client } from '../../client/client';
import { count } from '../../domain/count';
import { shorten } from '../../domain/preview';
import { columnsFor } from '../../queries/observed/figures';
import type { Finding, ObservedCall } from '../../queries/observed/findings';
import { observedFields, type Observed, type ObservedRequest, type ObservedTool } from '../../queries/observed/report';
import { operatorCommand, withClient, type Report } from './command';
import { addFields } from './fields';
import { table, time } from './terminal';

const WIDEST = 100;
const LONGEST_INPUT = 240;
const LONGEST_NAME = 60;
const LABEL_WIDTH = 14;

export function addObserved(program: Command): void {
  const command = operatorCommand(program, 'observed', 'report what the guard would have done to observed calls');
  addFields(command, z.object(observedFields), { arguments: [] }).action(withClient(observed));
}

async function observed(client: Client, request: ObservedRequest): Promise<Report> {
  const report = await client.observed(request);
  const paragraphs = [
    report.summary.flatMap((sentence) => wrap(sentence)),
    toolTable(report),
    ...adviceOf(report),
    ...report.tools.flatMap(findingsOf),
  ];
  const lines = paragraphs.filter((lines) => lines.length > 0).flatMap((lines) => ['', ...lines]);
  return { json: report, lines: lines.slice(1) };
}

/** Breaks prose between words. Lines after the first are indented as far as `lead` is long. */
function wrap(text: string, lead = ''): string[] {
  const width = Math.max(20, Math.min(process.stdout.columns || WIDEST, WIDEST) - lead.length);
  const lines = text.match(new RegExp(`\\S.{0,${width - 2}}(?= |$)|[^ ]+`, 'gs')) ?? [];
  return lines.map((line, index) => (index === 0 ? lead : ' '.repeat(lead.length)) + line);
}

function toolTable({ tools, total, moreTools, firstAt, lastAt }: Observed): string[] {
  if (tools.length === 0) return [];
  const columns = columnsFor(total);
  const rows = tools.map((tool) => [
    shorten(tool.tool, LONGEST_NAME),
    ...columns.map(({ figure }) => tool[figure].toLocaleString('en')),
  ]);
  const lines = table([['TOOL', ...columns.map(({ heading }) => heading.toUpperCase())], ...rows]);
  if (moreTools > 0) lines.push(`Not shown: ${count(moreTools, 'more tool')}. Raise --limit, or name one with --tool.`);
  if (firstAt !== undefined && lastAt !== undefined) lines.push(`From ${time(firstAt)} to ${time(lastAt)}.`);
  return lines;
}

function adviceOf({ advice }: Observed): string[][] {
  if (advice.length === 0) return [];
  return [
    ['WHAT TO CHANGE'],
    ...advice.map(({ message, code }, index) => [...wrap(message, `${index + 1}. `), `      ${code}`]),
    wrap(
      'A rule goes among those that you pass to `protect`, or under `tools` in the config of the proxy. After a change, add --since to leave out the calls before it.',
    ),
  ];
}

function findingsOf({ tool, findings, moreFindings, cursor }: ObservedTool): string[][] {
  const more = `Not shown: ${count(moreFindings, 'more call')}. Add --tool ${quoted(tool)} --cursor ${cursor}`;
  return [...findings.map(describeFinding), cursor ? [more] : []];
}

/** As one word for a shell. */
const quoted = (text: string): string => (/^[\w.:/-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

const label = (text: string): string => `  ${text}`.padEnd(LABEL_WIDTH + 2);

function describeFinding({ tenant, call, inWay, headline, why, told, differsIn = [] }: Finding): string[] {
  return [
    `${call.tool}: ${headline}`,
    ...wrap(why, label('Why')),
    ...describeCall('This call', call, `tenant ${tenant}, ${placeOf(call)}`),
    ...(inWay ? describeCall('In its way', inWay, placeBeside(inWay, call)) : []),
    ...(differsIn.length > 0
      ? wrap(differsIn.map((name) => shorten(name, LONGEST_NAME)).join(', '), label('Differs in'))
      : []),
    ...wrap(told, label('Model is told')),
  ];
}

/** An MCP host need not name its conversations or messages. */
function placeOf({ erased, conversationId, requestId }: ObservedCall): string {
  if (erased) return 'an erased conversation';
  const conversation = conversationId === undefined ? 'over MCP' : `conversation ${conversationId}`;
  return requestId === undefined ? conversation : `${conversation}, message ${requestId}`;
}

function placeBeside(inWay: ObservedCall, call: ObservedCall): string {
  const place = call.requestId !== undefined && placeOf(inWay) === placeOf(call) ? 'the same message' : placeOf(inWay);
  return inWay.tool === call.tool ? place : `tool ${inWay.tool}, ${place}`;
}

function describeCall(title: string, call: ObservedCall, place: string): string[] {
  return [`${label(title)}${time(call.at)}, ${place}`, label('') + inputOf(call), ...wrap(call.ending, label(''))];
}

function inputOf({ erased, input, inputStart, inputLength }: ObservedCall): string {
  if (erased) return '(Its input was erased.)';
  const json = inputStart ?? (JSON.stringify(input) as string | undefined) ?? '(No input was kept.)';
  if (json.length <= LONGEST_INPUT) return json;
  return `${shorten(json, LONGEST_INPUT)} (${count(inputLength ?? json.length, 'character')}: --json has more)`;
}
