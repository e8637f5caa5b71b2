import type { Config } from './config';

const SETTINGS = {
  DATABASE_URL: { example: 'postgres://user:password@host:5432/database', in: (config: Given) => config.databaseUrl },
  TEMPORAL_ADDRESS: { example: 'host:7233', in: (config: Given) => config.temporal?.address },
};

type Given = Partial<Config>;

/** Production commands guess no server: each setting must be in the environment or the config. */
export function requireSettings(names: (keyof typeof SETTINGS)[], config: Given = {}): void {
  const missing = names.filter((name) => !SETTINGS[name].in(config) && !process.env[name]?.trim());
  if (missing.length === 0) return;
  const settings = missing.map((name) => `${name} (${SETTINGS[name].example})`).join(' and ');
  throw new Error(`Set ${settings}, or run \`onceward dev\` for local servers.`);
}
