// The file in which `onceward dev` tells programs and the other commands where its servers are.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import type { ClientOptions } from '../client/settings';
import { DATA, forgetOtherTemporal, type LocalSettings } from './local-servers';
import { note } from './operate/terminal';
import { hasDatabase } from './required';

export const DEV_SETTINGS = join(DATA, 'env');

export type DevSettings = LocalSettings | { databaseUrl: string; temporal: false };

/** Returns the text that it wrote. */
export function saveDevSettings({ databaseUrl, temporal }: DevSettings, taskQueue?: string): string {
  let text = `DATABASE_URL=${databaseUrl}\n`;
  if (temporal) text += `TEMPORAL_ADDRESS=${temporal.address}\nTEMPORAL_NAMESPACE=${temporal.namespace}\n`;
  if (taskQueue) text += `ONCEWARD_TASK_QUEUE=${taskQueue}\n`;
  writeFileSync(DEV_SETTINGS, text, { mode: 0o600 });
  return text;
}

/** If no database is named and `onceward dev` has run in this folder, its servers are used. */
export function orDevSettings<Options extends ClientOptions>(given: Options): Options {
  if (hasDatabase(given) || !existsSync(DEV_SETTINGS)) return given;
  note(`Using the servers of \`onceward dev\`, from ${DEV_SETTINGS}.`);
  forgetOtherTemporal();
  const saved = parseDevSettings(readFileSync(DEV_SETTINGS, 'utf8'));
  return { ...given, ...saved, temporal: given.temporal !== false && saved.temporal };
}

export function parseDevSettings(text: string): ClientOptions {
  // Node 20's parser loses the variable that follows a byte order mark or a line of spaces.
  const lines = text.split(/[\r\n]/).map((line) => line.trim());
  const saved = parseEnv(lines.filter(Boolean).join('\n')) as NodeJS.Dict<string>;
  const address = saved.TEMPORAL_ADDRESS;
  return {
    databaseUrl: saved.DATABASE_URL,
    temporal: address ? { address, namespace: saved.TEMPORAL_NAMESPACE || undefined } : false,
    taskQueue: saved.ONCEWARD_TASK_QUEUE || undefined,
  };
}
