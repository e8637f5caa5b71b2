import type { ClientOptions } from '../client/settings';

const EXAMPLES = {
  DATABASE_URL: 'postgres://user:password@host:5432/database',
  TEMPORAL_ADDRESS: 'host:7233',
};

type Name = keyof typeof EXAMPLES;

const WITHOUT_TEMPORAL = ' To go without Temporal, pass --config with a file that exports `{ temporal: false }`.';

/** Production commands guess no server: each setting must be in the config, the environment or Temporal's profile. */
export async function requireSettings(names: Name[], config: ClientOptions = {}, advice = ''): Promise<void> {
  const missing: string[] = [];
  for (const name of names) {
    if (!(await isSet(name, config))) missing.push(`${name} (${EXAMPLES[name]})`);
  }
  if (missing.length === 0) return;
  throw new Error(`Set ${missing.join(' and ')}, or run \`onceward dev\` for local servers.${advice}`);
}

/** For a command that runs no worker, and so can do with PostgreSQL alone if the config says so. */
export async function requireClientSettings(config: ClientOptions): Promise<void> {
  if (config.temporal === false) return requireSettings(['DATABASE_URL'], config);
  const advice = (await isSet('TEMPORAL_ADDRESS', config)) ? '' : WITHOUT_TEMPORAL;
  return requireSettings(['DATABASE_URL', 'TEMPORAL_ADDRESS'], config, advice);
}

export async function isSet(name: Name, config: ClientOptions): Promise<boolean> {
  if (name === 'DATABASE_URL') return Boolean(config.databaseUrl || process.env.DATABASE_URL?.trim());
  const { readProfile } = await import('../client/temporal-settings');
  return Boolean((config.temporal && config.temporal.address) || readProfile().address);
}
