import { existsSync, readFileSync } from 'node:fs';
import { parseEnv } from 'node:util';
import type { Client } from '../../client/client';
import type { ClientOptions } from '../../client/settings';
import { loadConfig } from '../config';
import { forgetOtherTemporal } from '../other-temporal';
import { requireClientSettings, requireSettings } from '../required';
import { note } from './terminal';

export interface Connection {
  config?: string;
  /** For commands that start or signal a workflow. The others work while Temporal is down. */
  needsTemporal?: boolean;
}

const DEV_SETTINGS = '.onceward/env';

/** Never migrates: a mistyped DATABASE_URL would get a new, empty ledger, which says that nothing needs anyone. */
export async function connect({ config, needsTemporal }: Connection): Promise<Client> {
  const given: ClientOptions = config === undefined ? {} : await loadConfig(config);
  const options = orDevSettings(given);
  await (needsTemporal ? requireClientSettings(options) : requireSettings(['DATABASE_URL'], options));
  const { createClient } = await import('../../client/client');
  // The config's logger may write to standard output, where it would mix with the answer.
  return createClient({ ...options, logger: undefined, migrate: false }).catch((error: Error) => {
    if (!error.message.includes('onceward migrate')) throw error;
    throw new Error(`${error.message} But first check that DATABASE_URL names the right database.`, { cause: error });
  });
}

/** With no database named, the servers of `onceward dev` are used, if it has run in this folder. */
export function orDevSettings(given: ClientOptions): ClientOptions {
  if (given.databaseUrl || process.env.DATABASE_URL?.trim()) return given;
  return { ...given, ...devSettings(), ...(given.temporal === false && { temporal: false }) };
}

function devSettings(): ClientOptions {
  if (!existsSync(DEV_SETTINGS)) return {};
  note(`Using the servers of \`onceward dev\`, from ${DEV_SETTINGS}.`);
  const saved = parseEnv(readFileSync(DEV_SETTINGS, 'utf8')) as NodeJS.Dict<string>;
  forgetOtherTemporal();
  return {
    databaseUrl: saved.DATABASE_URL,
    temporal: { address: saved.TEMPORAL_ADDRESS, namespace: saved.TEMPORAL_NAMESPACE },
    taskQueue: saved.ONCEWARD_TASK_QUEUE,
  };
}
