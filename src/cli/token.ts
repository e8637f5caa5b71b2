import { Option, type Command } from 'commander';
import type { Client } from '../client/client';
import type { Role } from '../ledger/tokens';
import { OncewardError } from '../domain/errors';
import { startClient } from './backend';
import { readConfig, type ConfigOptions } from './config';
import { operatorCommand, withClient, type Report } from './operate/command';
import { note, table, time } from './operate/terminal';
import { hasDatabase } from './required';

interface CreateOptions {
  name: string;
  role: Role;
  tenant?: string;
  allTenants?: boolean;
}

export function addToken(program: Command): void {
  const token = program.command('token').description('create, list and revoke the tokens of `serve`');
  operatorCommand(token, 'create', 'create a token and print it, this once')
    .requiredOption('--name <name>', 'who holds it: the actor of its calls and the author of its decisions')
    .addOption(new Option('--role <role>', 'what it may do').choices(['agent', 'operator']).makeOptionMandatory())
    .option('--tenant <tenant>', 'the tenant that it acts for')
    .addOption(new Option('--all-tenants', 'for an operator of every tenant').conflicts('tenant'))
    .hook('preAction', (command) => setUpLedger(command.opts()))
    .action(withClient(create));
  operatorCommand(token, 'list', 'list the tokens, without their secrets').action(withClient(list));
  operatorCommand(token, 'revoke <id>', 'stop a token and its console sessions at once').action(withClient(revoke));
}

/** `token create` is often the first command that a new ledger sees, so unlike the operator's commands it migrates. */
async function setUpLedger(given: ConfigOptions): Promise<void> {
  const options = await readConfig(given);
  if (hasDatabase(options)) await (await startClient(options)).stop();
}

async function create(client: Client, { name, role, tenant, allTenants }: CreateOptions): Promise<Report> {
  if (tenant === undefined && !allTenants) {
    throw new OncewardError('invalid_input', 'Pass --tenant, or for an operator --all-tenants.');
  }
  const created = await client.tokens.create({ name, role, tenant: tenant ?? null });
  if (process.stderr.isTTY) note(`Created ${created.id}. Keep the token now: only its hash is stored.`);
  return { json: { token: created.token }, lines: [created.token] };
}

async function list(client: Client): Promise<Report> {
  const tokens = await client.tokens.list();
  const rows = tokens.map(({ id, name, role, tenant, createdAt, revokedAt }) => [
    id,
    name,
    role,
    tenant ?? '(all)',
    time(createdAt),
    revokedAt === null ? '' : time(revokedAt),
  ]);
  const heading = ['ID', 'NAME', 'ROLE', 'TENANT', 'CREATED', 'REVOKED'];
  return { json: tokens, lines: tokens.length > 0 ? table([heading, ...rows]) : ['There are no tokens.'] };
}

async function revoke(client: Client, _options: unknown, id: string): Promise<Report> {
  const token = await client.tokens.revoke(id);
  return { json: token, lines: [`Revoked ${token.id}, the token of ${token.name}.`] };
}
