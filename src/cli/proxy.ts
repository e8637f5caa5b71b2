import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Client } from '../client/client';
import type { Settings } from '../client/settings';
import { messageOf } from '../domain/errors';
import { startClient, startWorker, type Backend } from './backend';
import { configOption, findConfig, HOOKS, readConfig, type Config } from './config';
import { orDevSettings } from './dev-settings';
import { note } from './operate/terminal';
import { hasTemporal, requireDatabase } from './required';
import { exitSoon, stopRequested } from './signals';
import { addCallerOptions, callerOf, takeStdout, type CallerOptions } from './stdio';

interface Options extends CallerOptions {
  url?: string;
  only?: string[];
  config?: string;
}

/** How long the last records may take, once the server has stopped. */
const CLOSE_TIMEOUT = 3000;

/** How often a worker for hooks is tried again while the ledger is down. */
const RECONNECT_EVERY = 30_000;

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
    .addOption(configOption('tools'));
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
  const ledger = connectLazily(settings, config);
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
function connectLazily(settings: Settings, config: Config): { connect(): Promise<Client>; close(): Promise<void> } {
  // With Temporal, its workers call the hooks. The actions are left out, because a host may kill the proxy at any time.
  const runsHooks = !settings.temporal && HOOKS.some((hook) => config[hook]);
  const options = { ...config, ...settings, actions: [] };
  let worker: Backend | undefined;
  let client: Promise<Client> | undefined;

  async function open(): Promise<Client> {
    try {
      // First, so that no write ends before its hook is subscribed. Its own client would close at a signal, too early.
      if (runsHooks) worker ??= await startWorker(options);
      return (await startClient(options)).client;
    } catch (error) {
      client = undefined;
      settings.logger.warn({ error: messageOf(error) }, 'The ledger cannot be reached. No write is sent until it can');
      throw error;
    }
  }

  const connect = (): Promise<Client> => (client ??= open());
  const tryToConnect = (): void => void connect().catch(() => {});
  // Now, so that a wrong DATABASE_URL is in the host's log before the first write.
  tryToConnect();
  if (runsHooks) setInterval(tryToConnect, RECONNECT_EVERY).unref();
  return {
    connect,
    async close() {
      await client?.then((opened) => opened.close()).catch(() => {});
      // A slow hook is not waited for. It is called again at the next start.
      void worker?.stop().catch(() => {});
    },
  };
}
