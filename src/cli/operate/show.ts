import type { Command } from 'commander';
import type { Client } from '../../client/client';
import type { Others } from '../../queries/related';
import { operatorCommand, withClient, type Report } from './command';
import { describeOperation, describeOutcome, listTable, timeline } from './describe';
import { locate } from './locate';
import { allowedCommands, refusedCommands } from './next-commands';
import { time } from './terminal';

export function addShow(program: Command): void {
  operatorCommand(program, 'show <id>', "print an operation's request and timeline")
    .option('--tenant <tenant>', 'look only in this tenant')
    .action(withClient(show));
  operatorCommand(program, 'explain <id>', 'say which layer tried to do it twice, and what may be done')
    .option('--tenant <tenant>', 'look only in this tenant')
    .action(withClient(explain));
}

async function show(client: Client, { tenant }: { tenant?: string }, id: string): Promise<Report> {
  const ref = await locate(client, id, { tenant, anyIdentifier: true });
  // In this order, so that the suggested commands name no state and no attempt that is newer than what is printed.
  const explanation = await client.explain(ref);
  const operation = await client.get(ref);
  const [events, related] = await Promise.all([client.events(ref), client.related(ref)]);
  const { evidence, basis } = explanation;
  return {
    json: { ...operation, basis, events, evidence, related },
    lines: [
      ...describeOperation(operation),
      '',
      ...timeline(events, evidence),
      ...describeOthers('on its target', related.target),
      ...describeOthers('in its conversation', related.conversation),
      ...allowedCommands(operation, explanation),
    ],
  };
}

function describeOthers(where: string, { operations, more }: Others): string[] {
  if (operations.length === 0) return [];
  return ['', `${more ? 'Some of the others' : 'Others'} ${where}:`, ...listTable(operations)];
}

async function explain(client: Client, { tenant }: { tenant?: string }, id: string): Promise<Report> {
  const ref = await locate(client, id, { tenant, anyIdentifier: true });
  const explanation = await client.explain(ref);
  const operation = await client.get(ref);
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
  return {
    json: explanation,
    lines: [...lines, ...allowedCommands(operation, explanation), ...refusedCommands(explanation)],
  };
}
