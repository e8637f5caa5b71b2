import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Option } from 'commander';
import type { Rule } from '../agents/tools/rules';
import { messageOf } from '../domain/errors';
import type { WorkerOptions } from '../workers';

/** The default export of `onceward.config.ts`: the options of `createWorker`, and the proxy's rules. */
export type Config = WorkerOptions & { tools?: Record<string, Rule | undefined> };

/** What `--config` and `--no-temporal` set. */
export interface ConfigOptions {
  config?: string;
  temporal?: boolean;
}

export const HOOKS = ['onSettled', 'onNeedsPerson'] as const;

const NAMES = ['onceward.config.ts', 'onceward.config.js', 'onceward.config.mjs'];
const SHAPE = 'export default { actions: [...] }';

// The compiler would turn a plain `import()` into `require`, which cannot load a module with top-level await.
const importModule = new Function('url', 'return import(url)') as (url: string) => Promise<{ default?: unknown }>;

export const configOption = (exports = 'actions'): Option =>
  new Option('-c, --config <file>', `the file that exports { ${exports} } (default: onceward.config.ts, .js or .mjs)`);

export const noTemporalOption = (): Option => new Option('--no-temporal', 'use PostgreSQL alone');

/** The config file in the working directory, if there is one. */
export function findConfig(): string | undefined {
  return NAMES.find((name) => existsSync(name));
}

export function requireConfigFile(): string {
  const file = findConfig();
  if (file !== undefined) return file;
  throw new Error(`There is no ${NAMES[0]} in ${process.cwd()}. Create one with \`${SHAPE}\`, or pass --config.`);
}

/** The config as the command line gives it. With no file there are no actions, which suits wrapped tools and the proxy. */
export async function readConfig({ config: file, temporal }: ConfigOptions): Promise<Config> {
  const config = file === undefined ? { actions: [] } : await loadConfig(file);
  return temporal === false ? { ...config, temporal } : config;
}

async function loadConfig(file: string): Promise<Config> {
  if (!existsSync(file)) throw new Error(`There is no file ${resolve(file)}. Check --config.`);

  // Registers tsx for the whole process. `tsImport` would give the config a second copy of this package, with error classes of its own.
  await importModule(pathToFileURL(require.resolve('tsx')).href);
  const loaded = await importModule(pathToFileURL(file).href).catch((cause: unknown) => {
    throw new Error(`Could not load ${file}: ${messageOf(cause)}`, { cause });
  });

  // In a CommonJS project the default export arrives inside `module.exports`.
  const exported = Object(loaded.default);
  const given = exported.__esModule ? exported.default : exported;
  // A config that only sets options or the proxy's rules needs no actions. One that sets nothing is a mistake.
  const hasOptions = !Array.isArray(given) && Object.keys(given ?? {}).length > 0;
  const config = hasOptions ? { actions: [], ...given } : undefined;
  if (!Array.isArray(config?.actions)) throw new Error(`${file} exports no actions. End it with \`${SHAPE}\`.`);
  if (config.tools !== undefined && (Object(config.tools) !== config.tools || Array.isArray(config.tools))) {
    throw new Error(`Invalid options in ${file}: tools: expected an object that has a rule for each tool's name.`);
  }
  const notHook = HOOKS.find((hook) => config[hook] !== undefined && typeof config[hook] !== 'function');
  if (notHook) throw new Error(`Invalid options in ${file}: ${notHook}: expected a function.`);
  // Here as well as in `createWorker`, because `dev` replaces some options and would hide a mistake in them.
  const { checkOptions } = await import('../client/settings');
  checkOptions(config, `options in ${file}`);
  return config;
}
