import type { ClientOptions } from '../client/settings';

const EXAMPLES = {
  DATABASE_URL: 'postgres://user:password@host:5432/database',
  TEMPORAL_ADDRESS: 'host:7233',
};

type Name = keyof typeof EXAMPLES;

/** Production commands guess no server: each setting must be in the config, the environment or Temporal's profile. */
export async function requireSettings(names: Name[], config: ClientOptions = {}): Promise<void> {
  const missing: string[] = [];
  for (const name of names) {
    if (!(await valueOf(name, config))) missing.push(`${name} (${EXAMPLES[name]})`);
  }
  if (missing.length > 0) throw new Error(`Set ${missing.join(' and ')}, or run \`onceward dev\` for local servers.`);
}

async function valueOf(name: Name, config: ClientOptions): Promise<string | undefined> {
  if (name === 'DATABASE_URL') return config.databaseUrl || process.env.DATABASE_URL?.trim();
  const { readProfile } = await import('../client/temporal-settings');
  return (config.temporal && config.temporal.address) || readProfile().address;
}
