// Commands for production guess no server: each must be named in the config, the environment or Temporal's profile.
import type { ClientOptions } from '../client/settings';

const DATABASE = 'DATABASE_URL (postgres://user:password@host:5432/database)';
const TEMPORAL = 'TEMPORAL_ADDRESS (host:7233)';

export const hasDatabase = (config: ClientOptions): boolean =>
  Boolean(config.databaseUrl || process.env.DATABASE_URL?.trim());

export async function hasTemporal(config: ClientOptions): Promise<boolean> {
  const { configuredAddress } = await import('../client/temporal/settings');
  return Boolean((config.temporal && config.temporal.address) || configuredAddress());
}

function pleaseSet(missing: string, advice = ''): Error {
  const local = 'For local servers, start `onceward dev`, and in its folder run `export $(cat .onceward/env)`.';
  return new Error(`Set ${missing}. ${local}${advice}`);
}

export function requireDatabase(config: ClientOptions = {}, advice?: string): void {
  if (!hasDatabase(config)) throw pleaseSet(DATABASE, advice);
}

/**
 * A command must be told to do with PostgreSQL alone: where Temporal is in use, going without it would skip the check
 * that finds a ledger that was restored from a backup.
 */
export async function requireServers(config: ClientOptions): Promise<void> {
  if (config.temporal === false || (await hasTemporal(config))) return requireDatabase(config);
  const missing = hasDatabase(config) ? TEMPORAL : `${DATABASE} and ${TEMPORAL}`;
  throw pleaseSet(missing, ' If you run no Temporal, pass --no-temporal.');
}
