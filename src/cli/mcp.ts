import { once } from 'node:events';
import { Option, type Command } from 'commander';
import type { Client } from '../client/client';
import { configOption, loadConfig, type Config } from './config';
import { requireClientSettings } from './required';
import { exitSoon, stopRequested } from './signals';
import { takeStdout } from './stdout';

interface Options {
  config?: string;
  tenant: string;
  actor?: string;
  wait?: string;
  approval?: 'chat';
  worker: boolean;
}

interface Backend {
  client: Client;
  /** Settles only once it has stopped. */
  running: Promise<void>;
  stop(): Promise<void>;
}

export function addMcp(program: Command): void {
  program
    .command('mcp')
    .description('serve the actions as MCP tools over stdio; needs DATABASE_URL and TEMPORAL_ADDRESS')
    .addOption(configOption())
    .addOption(new Option('--tenant <name>', 'the tenant that it acts for').env('ONCEWARD_TENANT').default('default'))
    .option('--actor <name>', 'who is calling, for `authorize`; each actor has a conversation of their own')
    .option('--wait <duration>', 'how long a call waits before it answers pending (default: 20s)')
    .addOption(new Option('--approval <where>', "ask the host's user about what needs approval").choices(['chat']))
    .option('--no-worker', 'leave the actions to workers that run elsewhere')
    .action(serve);
}

async function serve({ config: file, tenant, actor, wait, approval, worker }: Options): Promise<void> {
  const protocol = takeStdout();
  const config = await loadConfig(file);
  await requireClientSettings(config);
  const { serveStdio, StdioServerTransport } = await import('@modelcontextprotocol/server/stdio');
  const { createMcpServer } = await import('../agents/mcp');
  const { client, running, stop } = await (worker ? withWorker(config) : withoutWorker(config));

  // Nothing of this process or machine goes into the name, so the conversation survives a restart.
  const options = {
    client,
    actions: config.actions,
    tenant,
    actor,
    wait,
    approval,
    credential: `stdio:${actor ?? ''}`,
  };
  // A bad action or option must stop the command, not fail the host's first request.
  createMcpServer(options);
  const server = serveStdio(() => createMcpServer(options), {
    transport: new StdioServerTransport(process.stdin, protocol),
  });

  await Promise.race([once(process.stdin, 'end'), stopRequested(), running]);
  await server.close();
  await stop();
  exitSoon();
}

async function withWorker(config: Config): Promise<Backend> {
  // There can be no worker without Temporal, so each call takes its own steps.
  if (config.temporal === false) return withoutWorker({ inline: true, ...config });
  const { createOwnWorker } = await import('./own-worker');
  const worker = await createOwnWorker(config);
  return { client: worker.client, running: worker.run(), stop: () => worker.shutdown() };
}

async function withoutWorker(config: Config): Promise<Backend> {
  const { createClient } = await import('../client/client');
  const client = await createClient(config);
  return { client, running: new Promise(() => {}), stop: () => client.close() };
}
