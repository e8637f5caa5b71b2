import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Client as Host } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { createDatabase } from '../../dist/local/database.js';
import { toolInput } from '../support/load.js';
import { figure, table, target } from '../support/report.js';
import { takingTurns } from '../support/timing.js';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

// Random, so that PostgreSQL cannot compress it away, and just under the ledger's limit.
const largeNote = Array.from({ length: 29_000 }, () => randomUUID()).join('');

const payloads = [
  { size: '180 bytes', input: toolInput, rounds: 1000 },
  { size: '1 MiB', input: (target) => ({ ...toolInput(target), note: largeNote }), rounds: 25 },
];

/** An MCP host that is connected to the benchmark's server: through the proxy, if there is a database. */
export async function connectHost({ folder, keep }, { databaseUrl, observe } = {}) {
  const server = path('proxy-server.js');
  const options = ['--actor', 'ada', ...(observe ? ['--observe'] : [])];
  const proxied = [path('../../dist/cli/main.js'), 'proxy', ...options, '--', process.execPath, server];
  const [args, env] = databaseUrl ? [proxied, { DATABASE_URL: databaseUrl }] : [[server], {}];
  const host = new Host({ name: 'bench', version: '1' });
  await host.connect(new StdioClientTransport({ command: process.execPath, args, env, cwd: folder }));
  keep({ stop: () => host.close() });
  await host.listTools();
  return host;
}

/** A refusal would be quick, and measure nothing. */
export async function callTool(host, params) {
  const { content, isError } = await host.callTool(params);
  if (isError || content[0].text.startsWith('{')) throw new Error(`A ${params.name} ended as ${content[0].text}`);
}

/** What `onceward proxy` adds to a call, with no Temporal. A read sends its payload back, and a write does not. */
export async function proxy(stack) {
  const { url } = await createDatabase(stack.postgres.url);
  const hosts = [await connectHost(stack), await connectHost(stack, { databaseUrl: url })];

  const rows = [];
  for (const { size, input, rounds } of payloads) {
    for (const name of ['read', 'write']) {
      const jobs = hosts.map((host) => () => callTool(host, { name, arguments: input(randomUUID()) }));
      const [direct, proxied] = await takingTurns(jobs, rounds);
      rows.push({ name, size, times: [direct, proxied, proxied - direct] });
    }
  }
  table(
    ['Call', 'Direct, median ms', 'Through the proxy', 'Added'],
    rows.map(({ name, size, times }) => [`A ${name} of ${size}`, ...times.map(figure)]),
  );
  const [read, write] = rows.map(({ times }) => times[2]);
  return [
    target('What the proxy adds to a read', read, ' ms', { atMost: 1 }),
    target('What the proxy adds to a write', write, ' ms', { atMost: 3 }),
  ];
}
