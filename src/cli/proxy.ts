import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Client } from '../client/client';
import type { Settings } from '../client/settings';
import { messageOf } from '../domain/errors';
import { findConfig, readConfig, type Config } from './config';
import { orDevSettings } from './dev-settings';
import { note } from './operate/terminal';
import { hasTemporal, requireDatabase } from './required';
import { exitSoon, stopRequested } from './signals';
import { addCallerOptions, callerOf, type CallerOptions } from './stdio-caller';
import { takeStdout } from './stdout';

interface Options extends CallerOptions {
  url?: string;
  only?: string[];
  config?: string;
}

/** How long the last records may take, once the server has stopped. */
const CLOSE_TIMEOUT = 3000;

export function addProxy(program: Command): void {
  const command = program
    .command('proxy')
    .description('stand in front of an MCP server, and keep its writes from happening twice; needs DATABASE_URL')
    .usage('[options] -- COMMAND [ARGS...]\n       onceward proxy [options] --url URL')
    .argument('[command...]', 'the command that starts the server')
    .option('--url <url>', 'the address of a streamable HTTP server, in place of a command')
    .option(
      '--only <tools>',
      "the tools that are writes, with commas between, in place of the server's hints",
      readNames,
    )
    .option(
      '-c, --config <file>',
      'the file that exports { tools } (default: onceward.config.ts, .js or .mjs, if any)',
    );
  addCallerOptions(command)
    // An unknown option is most likely the server's, and Commander's message would quote its value.
    .configureOutput({ outputError: (text, write) => write(text.replace(/(unknown option '[^=']*)=.*'/, "$1'")) })
    .showHelpAfterError("The proxy's options go before --, and the server's command after it.")
    .action(serve);
}

function readNames(text: string, earlier: string[] = []): string[] {
  const given = text.split(',').map((name) => name.trim());
  return [...earlier, ...given.filter((name) => name !== '')];
}

async function serve(command: string[], options: Options): Promise<void> {
  const { url, only, config: file = findConfig() } = options;
  if ((url === undefined) === (command.length === 0)) {
    throw new Error('Name one server: `onceward proxy -- COMMAND ARGS` or `onceward proxy --url URL`.');
  }
  if (only?.length === 0) throw new Error('--only names no tool, so nothing would be protected.');

  const protocol = takeStdout();
  // Copied before the config loads, so that secrets which it adds with dotenv do not reach the server.
  const environment = { ...process.env };
  const config = await readConfig({ config: file });
  const settings = await settingsOf(config);
  const { HostTransport } = await import('../agents/mcp/transports/stdio');
  const { McpProxy } = await import('../agents/mcp/proxy/proxy');
  const { upstreamCommand, upstreamUrl } = await import('../agents/mcp/proxy/upstream');

  const host = new HostTransport(process.stdin, protocol);
  const upstream = url === undefined ? upstreamCommand(command, environment, settings.databaseUrl) : upstreamUrl(url);
  const ledger = connectLazily(settings);
  const proxy = new McpProxy({
    ...callerOf(options),
    host,
    upstream,
    connect: ledger.connect,
    rules: config.tools,
    only,
    onChecked({ writes, others }) {
      note(`Protected: ${writes.join(', ') || 'none'}`);
      note(`Passed through: ${others.join(', ') || 'none'}`);
    },
  });

  // Connect now, so that a wrong DATABASE_URL is in the host's log before the first write.
  ledger.connect().catch(() => {});
  void stopRequested().then(() => proxy.stop());
  try {
    await proxy.run();
  } finally {
    await Promise.race([ledger.close(), sleep(CLOSE_TIMEOUT)]);
  }
  exitSoon();
}

/** Temporal is used only if it is set. */
async function settingsOf(config: Config): Promise<Settings> {
  const options = orDevSettings(config);
  requireDatabase(options);
  const { resolveSettings } = await import('../client/settings');
  return resolveSettings((await hasTemporal(options)) ? options : { ...options, temporal: false });
}

/** While the ledger is down, reads must still pass through the proxy. So a failed connection is tried again on each write. */
function connectLazily(settings: Settings): { connect(): Promise<Client>; close(): Promise<void> } {
  let client: Promise<Client> | undefined;
  async function open(): Promise<Client> {
    const { createClient } = await import('../client/client');
    return createClient(settings).catch((error: unknown) => {
      client = undefined;
      settings.logger.warn({ error: messageOf(error) }, 'The ledger cannot be reached. No write is sent until it can');
      throw error;
    });
  }
  return {
    connect: () => (client ??= open()),
    close: async () => client?.then((opened) => opened.close()).catch(() => {}),
  };
}
