import type { Command } from 'commander';
import type { Client } from '../../client/client';
import { operatorCommand, refuse, withClient, type Report } from './command';
import { describePause } from './describe';
import { author, byOption, locate, withFilter, type Filter } from './options';
import { count, table } from './terminal';

export function addOutage(program: Command): void {
  operatorCommand(program, 'pause <action>', 'stop new attempts of an action, without spending any')
    .option('--tenant <tenant>', 'only for this tenant')
    .option('--force', 'even if no operation has this action or tenant yet')
    .addOption(byOption())
    .action(withClient(pause));
  operatorCommand(program, 'resume <action>', 'lift a pause')
    .option('--tenant <tenant>', 'the tenant that the pause named')
    .action(withClient(resume));
  operatorCommand(program, 'pauses', 'list what is paused').action(withClient(pauses));
  withFilter(operatorCommand(program, 'recheck [operation-id]', 'look up again, and resend only where that is safe'))
    .option('--all', 'every open operation')
    .addOption(byOption())
    .action(withClient(recheck));
}

async function pause(client: Client, options: { tenant?: string; by?: string }, action: string): Promise<Report> {
  const paused = await client.pause({ ...options, action, by: author(options) });
  return { json: paused, lines: [describePause(paused), 'Attempts in flight will finish, and lookups go on.'] };
}

async function resume(client: Client, options: { tenant?: string }, action: string): Promise<Report> {
  const resumed = await client.resume({ ...options, action });
  const { woken, stillPaused } = resumed;
  return {
    json: resumed,
    lines: [`Lifted the pause and woke ${count(woken, 'operation')}.`, ...stillPaused.map(describePause)],
    attention: stillPaused.some(({ tenant }) => tenant === undefined || options.tenant === undefined),
  };
}

async function pauses(client: Client): Promise<Report> {
  const all = await client.pauses();
  return { json: all, lines: all.length > 0 ? all.map(describePause) : ['Nothing is paused.'] };
}

async function recheck(client: Client, options: Filter & { all?: boolean; by?: string }, id?: string): Promise<Report> {
  const { all, by: _, ...filter } = options;
  const narrowed = id !== undefined || Object.keys(filter).length > 0;
  if (!narrowed && !all) refuse('invalid_input', 'Name an operation, a filter such as --action, or --all.');

  const ref = id === undefined ? {} : await locate(client, id, filter);
  const counts = await client.recheck({ ...filter, ...ref, by: author(options) });
  if (narrowed && counts.matched === 0) refuse('not_found', 'No open operation matches, so nothing was rechecked.');
  const lines = [
    `${count(counts.matched, 'open operation')} matched.`,
    ...table([
      ['', counts.rechecked, 'in doubt: workers will look up again, and resend under the same key where that is safe'],
      ['', counts.needDecision, 'in doubt, with no lookup and no safe resend: they need a decision'],
      ['', counts.woken, 'not in doubt: workers will compare them with their workflows'],
    ]),
    'Follow it with: onceward list --status unknown',
  ];
  return { json: counts, lines: [...lines, ...(await client.pauses()).map(describePause)] };
}
