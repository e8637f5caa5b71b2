import type { Client } from '../../client/client';
import { readConfig, type ConfigOptions } from '../config';
import { orDevSettings } from '../dev-settings';
import { commandLogger } from '../logger';
import { requireClientSettings, requireDatabase } from '../required';

interface Connection extends ConfigOptions {
  /** For commands that start or signal a workflow. The others work while Temporal is down. */
  needsTemporal?: boolean;
}

/** Never migrates: a mistyped DATABASE_URL would get a new, empty ledger, which says that nothing needs anyone. */
export async function connect({ needsTemporal, ...given }: Connection): Promise<Client> {
  const options = orDevSettings(await readConfig(given));
  if (needsTemporal) await requireClientSettings(options);
  else requireDatabase(options);
  const { createClient } = await import('../../client/client');
  // The config's logger may write to standard output, where it would mix with the answer.
  const logger = await commandLogger();
  // An operator's machine sends to no provider unless the config asks for that.
  return createClient({ ...options, inline: options.inline ?? false, logger, migrate: false });
}
