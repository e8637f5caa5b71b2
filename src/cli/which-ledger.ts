// Which ledger a command uses: the one that is named, or else that of `onceward dev` in this folder, or else the local one.
import { existsSync } from 'node:fs';
import type { ClientOptions } from '../client/settings';
import { userFolder } from '../local/user-folder';
import { DEV_SETTINGS, orDevSettings } from './dev-settings';
import { note } from './operate/terminal';
import { hasDatabase, hasTemporal, requireDatabase } from './required';

export interface Chosen<Options> {
  options: Options;
  /** Only for the local ledger. It starts PostgreSQL, and keeps it running while this process lives. */
  startLocal?: () => Promise<void>;
}

/** Only the proxy may create the local ledger. One made for a reader would say that nothing needs anyone. */
export async function chooseLedger<Options extends ClientOptions>(
  given: Options,
  { mayCreate = false } = {},
): Promise<Chosen<Options>> {
  if (hasDatabase(given) || existsSync(DEV_SETTINGS)) return { options: orDevSettings(given) };
  const sign = await signOfAnotherLedger(given);
  if (sign) throw new Error(`${sign}. Set DATABASE_URL, or remove that setting to use the local ledger.`);

  const { hasUserPostgres, userPostgresUrl } = await import('../local/user-postgres');
  if (!mayCreate && !hasUserPostgres()) return { options: given };
  const { keepUserPostgresRunning } = await import('../local/keep-running');
  const options = { ...given, databaseUrl: userPostgresUrl(), temporal: false };
  note(`Using the local ledger in ${userFolder()}, because DATABASE_URL is not set.`);
  return { options, startLocal: keepUserPostgresRunning({ mayCreate, mayInstall: mayCreate }) };
}

/** For commands that work on a ledger which is already there. */
export async function findLedger<Options extends ClientOptions>(given: Options): Promise<Chosen<Options>> {
  const chosen = await chooseLedger(given);
  requireDatabase(chosen.options, ' There is no local ledger either: `onceward proxy` makes it.');
  await chosen.startLocal?.();
  return chosen;
}

/** Someone who meant to name a ledger must not get the local one, which knows nothing of the calls in theirs. */
async function signOfAnotherLedger(given: ClientOptions): Promise<string | undefined> {
  if ('databaseUrl' in given) return "The config's databaseUrl is empty";
  if (process.env.DATABASE_URL !== undefined) return 'DATABASE_URL is set, but empty';
  const misspelt = Object.keys(process.env).find(looksLikeDatabaseUrl);
  if (misspelt) return `"${misspelt}" is set, which looks like a misspelling of DATABASE_URL`;
  if (given.temporal !== false && (await hasTemporal(given))) return "Temporal's address is set, but no database";
  return undefined;
}

/** Whether a name is one slip of the finger from ours. `DATABASE_URI` is left to the MCP servers that read it. */
export function looksLikeDatabaseUrl(name: string): boolean {
  if (name === 'DATABASE_URI') return false;
  const letters = name.toUpperCase().replace(/^ONCEWARD|[^A-Z\d]/g, '');
  const ours = lessOneLetter('DATABASEURL');
  return lessOneLetter(letters).some((spelling) => ours.includes(spelling));
}

const lessOneLetter = (word: string): string[] => [
  word,
  ...[...word].map((_, at) => word.slice(0, at) + word.slice(at + 1)),
];
