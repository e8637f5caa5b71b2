import type { Command } from 'commander';
import type { Client } from '../../client/client';
import { listSchema, type ListRequest } from '../../client/inspect';
import { operatorCommand, withClient, type Report } from './command';
import { describeOperation, describeOutcome, describePause, nextMoves, timeline } from './describe';
import { addFields } from './fields';
import { locate, tenantOption } from './options';
import { note, table, time } from './terminal';

export function addInspection(program: Command): void {
  const lists = operatorCommand(program, 'list', 'list operations, or search by any of the three identifiers');
  addFields(lists, listSchema, { arguments: ['identifier'] }).action(withClient(list));
  operatorCommand(program, 'show <id>', "print an operation's request and timeline")
    .addOption(tenantOption())
    .action(withClient(show));
  operatorCommand(program, 'explain <id>', 'say which layer tried to do it twice, and what may be done')
    .addOption(tenantOption())
    .action(withClient(explain));
  operatorCommand(program, 'pauses', 'list what is paused')
    .option('--tenant <tenant>', 'only what holds for this tenant')
    .action(withClient(pauses));
}

async function list(client: Client, request: ListRequest, identifier?: string): Promise<Report> {
  const [page, pauses] = await Promise.all([client.list({ ...request, identifier }), client.pauses()]);
  for (const pause of pauses) note(describePause(pause));
  const rows = page.operations.map((operation) => [
    operation.operationId,
    operation.tenant,
    operation.action,
    operation.status,
    operation.attempts,
    time(operation.createdAt),
    operation.waitingSince === undefined ? undefined : time(operation.waitingSince),
    operation.flag ?? (operation.retriedAs ? `retried as ${operation.retriedAs}` : operation.error?.code),
  ]);
  const head = ['OPERATION', 'TENANT', 'ACTION', 'STATUS', 'ATTEMPTS', 'CREATED', 'NEEDS PERSON SINCE', 'WHY'];
  const lines = rows.length > 0 ? table([head, ...rows]) : ['No operation matches.'];
  return { json: page, lines: page.cursor ? [...lines, '', `There are more: add --cursor ${page.cursor}`] : lines };
}

async function show(client: Client, { tenant }: { tenant?: string }, id: string): Promise<Report> {
  const ref = await locate(client, id, { tenant, anyIdentifier: true });
  // First, so that the attempt which is offered for a decision is in the timeline.
  const operation = await client.get(ref);
  const [events, explanation] = await Promise.all([client.events(ref), client.explain(ref)]);
  const { evidence } = explanation;
  return {
    json: { ...operation, events, evidence },
    lines: [...describeOperation(operation), '', ...timeline(events, evidence), ...nextMoves(operation, explanation)],
  };
}

async function explain(client: Client, { tenant }: { tenant?: string }, id: string): Promise<Report> {
  const ref = await locate(client, id, { tenant, anyIdentifier: true });
  const [operation, explanation] = await Promise.all([client.get(ref), client.explain(ref)]);
  const { findings, keyWindow, now } = explanation;
  const leads = findings.flatMap(({ layer, summary, toolCallIds, next }) => [
    `${layer}: ${summary}`,
    ...(toolCallIds?.length ? [`  Tool calls: ${toolCallIds.join(', ')}`] : []),
    `  ${next}`,
  ]);
  const lines = [...describeOutcome(operation), '', ...(leads.length > 0 ? leads : ['Nothing tried to do it twice.'])];
  if (keyWindow && operation.status === 'unknown') {
    lines.push(`The key's window ${now < keyWindow.until ? 'ends' : 'ended'} at ${time(keyWindow.until)}.`);
  }
  return { json: explanation, lines: [...lines, ...nextMoves(operation, explanation)] };
}

async function pauses(client: Client, scope: { tenant?: string }): Promise<Report> {
  const all = await client.pauses(scope);
  return { json: all, lines: all.length > 0 ? all.map(describePause) : ['Nothing is paused.'] };
}
