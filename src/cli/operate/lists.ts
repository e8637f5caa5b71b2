import type { Command } from 'commander';
import ms from 'ms';
import { z } from 'zod';
import type { Client } from '../../client/client';
import { inboxFields, type InboxRequest } from '../../queries/inbox';
import { describeNoSuch, listFields, type ListRequest } from '../../queries/list';
import { overviewFields, type Figures, type Settled } from '../../queries/overview';
import { count } from '../../commands/answer';
import { operatorCommand, withClient, type Report } from './command';
import { describePause, listTable } from './describe';
import { addFields } from './fields';
import { note, table, time } from './terminal';

interface Scope {
  tenant?: string;
}

export function addLists(program: Command): void {
  const add = (name: string, description: string, fields: z.ZodRawShape, given: string[] = []): Command =>
    addFields(operatorCommand(program, name, description), z.object(fields), { arguments: given });

  add('list', 'list or search operations', listFields, ['search']).action(withClient(list));
  add('inbox', 'list what needs a person, most urgent first, with totals', inboxFields).action(withClient(inbox));
  add('overview', 'count operations, duplicates stopped and doubts settled', overviewFields).action(
    withClient(overview),
  );
  add('pauses', 'list what is paused', overviewFields).action(withClient(pauses));
}

const more = (cursor?: string): string[] => (cursor ? ['', `There are more: add --cursor ${cursor}`] : []);

async function notePauses(client: Client, { tenant }: Scope): Promise<void> {
  for (const pause of await client.pauses(tenant === undefined ? {} : { tenant })) note(describePause(pause));
}

async function list(client: Client, request: ListRequest, search?: string): Promise<Report> {
  const page = await client.list({ ...request, search });
  await notePauses(client, request);
  if (page.incomplete) note('The search index is still being built, so operations that match may be missing.');
  const none = page.incomplete ? 'No match so far. Try again in a minute.' : 'No operation matches.';
  const lines =
    page.operations.length > 0 ? listTable(page.operations) : [describeNoSuch(page.noSuch, request) ?? none];
  return { json: page, lines: [...lines, ...more(page.cursor)] };
}

async function inbox(client: Client, request: InboxRequest): Promise<Report> {
  const found = await client.inbox(request);
  await notePauses(client, request);
  const misspelt = describeNoSuch(found.noSuch, request);
  if (misspelt) return { json: found, lines: [misspelt] };
  if (found.total === 0) {
    const whose = request.tenant === undefined ? '' : ` of ${request.tenant}`;
    return { json: found, lines: [`Nothing${whose} needs a person.`] };
  }

  const totals = found.totals.map(({ need, action, count, oldestSince }) => [need, action, count, time(oldestSince)]);
  const lines = [
    `Waiting for a person: ${count(found.total, 'operation')}.`,
    ...table([['NEED', 'ACTION', 'COUNT', 'OLDEST SINCE'], ...totals]),
    '',
    ...(found.operations.length > 0 ? listTable(found.operations) : ['None of them matches.']),
  ];
  return { json: found, lines: [...lines, ...more(found.cursor)] };
}

const describeSettled = ({ count, meanTime }: Settled): string =>
  meanTime === undefined ? String(count) : `${count}, in ${ms(meanTime, { long: true })} on average`;

const MEASURES: Record<string, (figures: Figures) => string | number> = {
  Operations: ({ operations }) => operations,
  "Duplicates stopped: an agent's loop": ({ stopped }) => stopped.agent_loop,
  'Duplicates stopped: a replay': ({ stopped }) => stopped.replay,
  'Duplicates stopped: a second delivery': ({ stopped }) => stopped.delivery,
  'Doubts settled without a person': ({ settled }) => describeSettled(settled.withoutPerson),
  'Doubts settled with a person': ({ settled }) => describeSettled(settled.withPerson),
};

async function overview(client: Client, scope: Scope): Promise<Report> {
  const found = await client.overview(scope);
  const misspelt = describeNoSuch(found.noSuch, scope);
  if (misspelt) return { json: found, lines: [misspelt] };
  if (found.incomplete) note('The ledger is still being counted, so these figures may be too low.');
  const rows = Object.entries(MEASURES).map(([label, read]) => [label, read(found.day.total), read(found.week.total)]);
  return {
    json: found,
    lines: [...table([['', 'LAST DAY', 'LAST WEEK'], ...rows]), '', `Doubts still open: ${found.openDoubts}`],
  };
}

async function pauses(client: Client, scope: Scope): Promise<Report> {
  const all = await client.pauses(scope);
  const misspelt = describeNoSuch((await client.list({ ...scope, limit: 1 })).noSuch, scope);
  return { json: all, lines: all.length > 0 ? all.map(describePause) : [misspelt ?? 'Nothing is paused.'] };
}
