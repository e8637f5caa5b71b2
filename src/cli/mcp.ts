import { once } from 'node:events';
import { Option, type Command } from 'commander';
import { startClient, startWorker } from './backend';
import { configOption, noTemporalOption, readConfig, requireConfigFile, type ConfigOptions } from './config';
import { requireServers } from './required';
import { exitSoon, stopRequested } from './signals';
import { addCallerOptions, callerOf, takeStdout, type CallerOptions } from './stdio';

interface Options extends ConfigOptions, CallerOptions {
  approval?: 'chat';
  worker: boolean;
}

export function addMcp(program: Command): void {
  const command = program
    .command('mcp')
    .description('serve the actions as MCP tools over stdio; needs DATABASE_URL, and TEMPORAL_ADDRESS or --no-temporal')
    .addOption(configOption());
  addCallerOptions(command)
    .addOption(new Option('--approval <where>', "ask the host's user about what needs approval").choices(['chat']))
    .option('--no-worker', 'leave the actions to workers that run elsewhere')
    .addOption(noTemporalOption())
    .action(serve);
}

async function serve(options: Options): Promise<void> {
  const protocol = takeStdout();
  const config = await readConfig({ ...options, config: options.config ?? requireConfigFile() });
  await requireServers(config);
  const { serveStdio } = await import('@modelcontextprotocol/server/stdio');
  const { HostTransport } = await import('../agents/mcp/transports/stdio');
  const { readPlainJson } = await import('../agents/mcp/transports/json');
  const { createMcpServer } = await import('../agents/mcp/server');
  const { client, running, stop } = await (options.worker ? startWorker(config) : startClient(config));

  const serverOptions = { client, actions: config.actions, approval: options.approval, ...callerOf(options) };
  // A bad action or option must stop the command now, and not fail the host's first request.
  createMcpServer(serverOptions);
  const server = serveStdio(() => createMcpServer(serverOptions), {
    transport: new HostTransport(process.stdin, protocol, readPlainJson),
  });

  await Promise.race([once(process.stdin, 'end'), stopRequested(), running]);
  await server.close();
  await stop();
  exitSoon();
}
