import { setTimeout as sleep } from 'node:timers/promises';
import { Option, type Command } from 'commander';
import type { Client } from '../client/client';
import type { Settings } from '../client/settings';
import { findConfig, loadConfig, type Config } from './config';
import { orDevSettings } from './operate/connect';
import { isSet, requireSettings } from './required';
import { exitSoon, stopRequested } from './signals';
import { takeStdout } from './stdout';

interface Options {
  url?: string;
  only?: string[];
  config?: string;
  tenant: string;
  actor?: string;
  wait?: string;
}

/** How long the last records may take, once the server has stopped. */
const CLOSING = 3000;

export function addProxy(program: Command): void {
  program
    .command('proxy')
    .description('stand in front of an MCP server, and keep its writes from happening twice; needs DATABASE_URL')
    .usage('[options] -- COMMAND [ARGS...]\n       onceward proxy [options] --url URL')
    .argument('[command...]', 'the command that starts the server')
    .option('--url <url>', 'the address of a streamable HTTP server, in place of a command')
    .option('--only <tools>', "the tools that are writes, with commas between, in place of the server's hints", names)
    .option('-c, --config <file>', 'the file that exports { tools } (default: onceward.config.ts, .js or .mjs, if any)')
    .addOption(new Option('--tenant <name>', 'the tenant that it acts for').env('ONCEWARD_TENANT').default('default'))
    .option('--actor <name>', 'who is calling; each actor has a conversation of their own')
    .option('--wait <duration>', 'how long a call waits before it answers pending (default: 20s)')
    // An unknown option is most likely the server's, and Commander's message would quote its value.
    .configureOutput({ outputError: (text, write) => write(text.replace(/(unknown option '[^=']*)=.*'/, "$1'")) })
    .action(serve);
}

function names(text: string, earlier: string[] = []): string[] {
  const given = text.split(',').map((name) => name.trim());
  return [...earlier, ...given.filter((name) => name !== '')];
}

async function serve(command: string[], options: Options): Promise<void> {
  const { url, only, config: file = findConfig(), tenant, actor, wait } = options;
  if ((url === undefined) === (command.length === 0)) {
    throw new Error('Name one server: `onceward proxy -- COMMAND ARGS` or `onceward proxy --url URL`.');
  }
  if (only?.length === 0) throw new Error('--only names no tool, so nothing would be protected.');

  const protocol = takeStdout();
  // Before the config can add to it, as with dotenv.
  const environment = { ...process.env };
  const config: Partial<Config> = file === undefined ? {} : await loadConfig(file);
  const settings = await settingsOf(config);
  const { StdioServerTransport } = await import('@modelcontextprotocol/server/stdio');
  const { McpProxy } = await import('../agents/proxy/proxy');
  const { upstreamCommand, upstreamUrl } = await import('../agents/proxy/upstream');

  const host = new StdioServerTransport(process.stdin, protocol, { maxBufferSize: Infinity });
  const upstream = url === undefined ? upstreamCommand(command, environment, settings.databaseUrl) : upstreamUrl(url);
  const ledger = connectLazily(settings);
  // The same conversation as `onceward mcp`.
  const caller = { tenant, actor, credential: `stdio:${actor ?? ''}` };
  const proxy = new McpProxy({ ...caller, host, upstream, connect: ledger.connect, rules: config.tools, only, wait });

  // Now, so that a wrong DATABASE_URL is in the host's log before the first write.
  ledger.connect().catch(() => {});
  void stopRequested().then(() => proxy.stop());
  try {
    await proxy.run();
  } finally {
    await Promise.race([ledger.close(), sleep(CLOSING)]);
  }
  exitSoon();
}

/** Temporal is used only if it is set. */
async function settingsOf(config: Partial<Config>): Promise<Settings> {
  const options = orDevSettings(config);
  await requireSettings(['DATABASE_URL'], options);
  const { resolveSettings } = await import('../client/settings');
  return resolveSettings((await isSet('TEMPORAL_ADDRESS', options)) ? options : { ...options, temporal: false });
}

/** A ledger that is away must stop writes and nothing else, so each request tries it again. */
function connectLazily(settings: Settings): { connect(): Promise<Client>; close(): Promise<void> } {
  let client: Promise<Client> | undefined;
  async function open(): Promise<Client> {
    const [{ createClient }, { messageOf }] = await Promise.all([
      import('../client/client'),
      import('../domain/errors'),
    ]);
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
