import type { Command } from 'commander';
import type { Client } from '../../client/client';
import type { ErrorCode } from '../../domain/errors';
import { visibleLine } from '../../domain/visible';
import { startClient } from '../backend';
import { noTemporalOption, readConfig, type ConfigOptions } from '../config';
import { commandLogger } from '../logger';
import { requireServers } from '../required';
import { exitSoon } from '../signals';
import { findLedger } from '../which-ledger';
import { errorLine } from './terminal';

/** What a command has to say. */
export interface Report {
  json: unknown;
  lines: string[];
  /** It ran, but what was asked for is not wholly true. */
  attention?: boolean;
}

const FAILED = 1;
const BAD_INPUT = 2;
const ATTENTION = 5;
const EXIT_CODES: Partial<Record<ErrorCode, number>> = { invalid_input: BAD_INPUT, not_found: 3, conflict: 4 };

export function operatorCommand(program: Command, usage: string, description: string): Command {
  return program
    .command(usage)
    .description(description)
    .option('--json', 'print JSON')
    .option('-c, --config <file>', 'take the connection settings from this file')
    .addOption(noTemporalOption())
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : BAD_INPUT));
}

/** Makes a command's action. `work` gets its own options, and its one argument if it has any. */
export function withClient<Options>(
  work: (client: Client, options: Options, argument: string) => Promise<Report>,
  { needsTemporal = false } = {},
): (this: Command) => Promise<void> {
  return async function () {
    const { json, config, temporal, ...options } = this.opts<ConfigOptions & { json?: boolean }>();
    let client: Client | undefined;
    try {
      client = await connect({ config, temporal }, needsTemporal);
      const report = await work(client, options as Options, this.processedArgs[0] as string);
      const lines = json ? JSON.stringify(report.json, null, 2).split('\n') : report.lines;
      if (lines.length > 0) console.log(lines.map(visibleLine).join('\n'));
      if (report.attention) process.exitCode = ATTENTION;
    } catch (error) {
      console.error(errorLine(error));
      process.exitCode = EXIT_CODES[(error as { code: ErrorCode }).code] ?? FAILED;
    } finally {
      await client?.close();
      // A config may hold a pool open. Exit anyway, once a slow reader such as a pager has all the output.
      if (config !== undefined) process.stdout.on('error', () => {}).write('', exitSoon);
    }
  };
}

/** Only commands that start or signal a workflow need Temporal. The others work while it is down. */
async function connect(given: ConfigOptions, needsTemporal: boolean): Promise<Client> {
  const { options } = await findLedger(await readConfig(given));
  if (needsTemporal) await requireServers(options);
  // The config's logger may write to standard output, where it would mix with the answer.
  const logger = await commandLogger();
  // An operator's machine sends to no provider unless the config asks for that. And it never migrates: a mistyped
  // DATABASE_URL would get a new, empty ledger, which says that nothing needs anyone.
  return (await startClient({ ...options, inline: options.inline ?? false, logger, migrate: false })).client;
}
