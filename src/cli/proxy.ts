import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Transport } from '@modelcontextprotocol/client';
import type { Command } from 'commander';
import type { GivenHeaders } from '../agents/mcp/proxy/upstream';
import type { Settings } from '../client/settings';
import { userKey } from '../local/user-folder';
import { configOption, findConfig, readConfig, type Config } from './config';
import { readHeaders } from './headers';
import { errorLine, note } from './operate/terminal';
import { hasTemporal, requireDatabase } from './required';
import { exitSoon, stopRequested } from './signals';
import { addCallerOptions, callerOf, takeStdout, type CallerOptions } from './stdio';
import { chooseLedger } from './which-ledger';

interface Options extends CallerOptions {
  url?: string;
  header?: string[];
  only?: string[];
  observe?: boolean;
  config?: string;
}

/** How long the last records may take, once the server has stopped. */
const CLOSE_TIMEOUT = 3000;

/** Commander's message, up to the end of the option's name, and then whatever was joined to that. */
const UNKNOWN_OPTION = /(unknown option '(?:--[\w-]*|-.)).*'(?=\n)/s;

export function addProxy(program: Command): void {
  const command = program
    .command('proxy')
    .description('stand in front of an MCP server, and keep its writes from happening twice')
    .usage('[options] -- COMMAND [ARGS...]\n       onceward proxy [options] --url URL')
    .argument('[command...]', 'the command that starts the server')
    .option('--url <url>', 'the address of a streamable HTTP server, in place of a command')
    .option(
      '--header <header>',
      "a header for --url, such as 'Authorization: Bearer ${TOKEN}'; may be repeated",
      (text: string, earlier: string[] = []) => [...earlier, text],
    )
    .option(
      '--only <tools>',
      "the tools that are writes, with commas between, in place of the server's hints",
      readNames,
    )
    .option(
      '--observe',
      'pass every call on as it is, and record what would have been stopped; see `onceward observed`',
    )
    .addOption(configOption('tools'));
  addCallerOptions(command)
    // An unknown option is most likely the server's, and Commander's message would quote its value.
    .configureOutput({ outputError: (text, write) => write(text.replace(UNKNOWN_OPTION, "$1'")) })
    .showHelpAfterError("The proxy's options go before --, and the server's command after it.")
    .action(serve);
}

function readNames(text: string, earlier: string[] = []): string[] {
  const given = text.split(',').map((name) => name.trim());
  return [...earlier, ...given.filter((name) => name !== '')];
}

async function serve(command: string[], options: Options): Promise<void> {
  const protocol = takeStdout();
  const { HostTransport } = await import('../agents/mcp/transports/stdio');
  const host = new HostTransport(process.stdin, protocol);
  const run = await prepare(host, command, options).catch(async (error: unknown) => {
    const { refuseHost } = await import('../agents/mcp/writes/setup');
    if (!process.stdin.isTTY) await refuseHost(host, errorLine(error));
    throw error;
  });
  await run();
  exitSoon();
}

/** Checks the settings, and returns the function that runs the proxy until the host has gone. */
async function prepare(host: Transport, command: string[], options: Options): Promise<() => Promise<void>> {
  const { url, only, config: file = findConfig() } = options;
  const headers = await headersOf(options);
  if ((url === undefined) === (command.length === 0)) {
    throw new Error('Name one server: `onceward proxy -- COMMAND ARGS` or `onceward proxy --url URL`.');
  }
  if (only?.length === 0) throw new Error('--only names no tool, so nothing would be protected.');

  // Copied before the config loads, so that secrets which it adds with dotenv do not reach the server.
  const environment = { ...process.env };
  const config = await readConfig({ config: file });
  const { options: chosen, startLocal } = await chooseLedger(config, { mayCreate: true });
  const settings = await settingsOf(options.observe ? { ...chosen, observe: true } : chosen);
  const { McpProxy } = await import('../agents/mcp/proxy/proxy');
  const { upstreamCommand, upstreamUrl } = await import('../agents/mcp/proxy/upstream');
  const { connectLazily, observeLazily } = await import('./proxy-ledger');

  let wasTrial = false;
  const proxy = new McpProxy({
    ...callerOf(options),
    host,
    upstream:
      url === undefined ? upstreamCommand(command, environment, settings.databaseUrl) : upstreamUrl(url, headers),
    connect: () => ledger.connect(),
    observe: settings.observe,
    rules: config.tools,
    only,
    onChecked({ writes, others }) {
      wasTrial = true;
      note(`${settings.observe ? 'Observed, and not protected' : 'Protected'}: ${writes.join(', ') || 'none'}`);
      note(`Passed through: ${others.join(', ') || 'none'}`);
    },
  });
  // Last, so that a command with a bad setting starts no PostgreSQL.
  const ledger = settings.observe ? observeLazily(settings, startLocal) : connectLazily(settings, config, startLocal);

  return async () => {
    void stopRequested().then(() => proxy.stop());
    try {
      await proxy.run();
      // Whoever checks a set-up by hand sees an install to its end, or why it failed.
      if (wasTrial) await startLocal?.();
    } finally {
      await Promise.race([ledger.close(), sleep(CLOSE_TIMEOUT)]);
    }
  };
}

async function headersOf({ url, header }: Options): Promise<GivenHeaders | undefined> {
  if (header === undefined) return undefined;
  const values = readHeaders(header, process.env);
  if (url === undefined) throw new Error('--header goes with --url. A command gets its secrets from the environment.');
  // With no home to keep a key in, each run counts as another environment, which shows less and never sends more.
  return { values, key: await userKey().catch(() => randomBytes(32)) };
}

/** Temporal is used only if it is set. */
async function settingsOf(options: Config): Promise<Settings> {
  requireDatabase(options);
  const { resolveSettings } = await import('../client/settings');
  return resolveSettings((await hasTemporal(options)) ? options : { ...options, temporal: false });
}
