import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Client as Host } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { createDatabase } from '../../dist/local/database.js';
import { smallInput } from '../support/load.js';
import { figure, table, target } from '../support/report.js';
import { takingTurns } from '../support/timing.js';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

// Random, so that PostgreSQL cannot compress it away, and just under the ledger's limit.
const largeNote = Array.from({ length: 29_000 }, () => randomUUID()).join('');

const payloads = [
  { size: '100 bytes', input: smallInput, rounds: 1000 },
  { size: '1 MiB', input: (target) => ({ target, note: largeNote }), rounds: 25 },
];

/** What `onceward proxy` adds to a call, with no Temporal. A read sends its payload back, and a write does not. */
export async function proxy({ postgres, folder, keep }) {
  const env = { DATABASE_URL: (await createDatabase(postgres.url)).url };
  async function connect(args) {
    const host = new Host({ name: 'bench', version: '1' });
    await host.connect(new StdioClientTransport({ command: process.execPath, args, env, cwd: folder }));
    keep({ stop: () => host.close() });
    await host.listTools();
    return host;
  }
  const server = path('proxy-server.js');
  const hosts = [
    await connect([server]),
    await connect([path('../../dist/cli/main.js'), 'proxy', '--', process.execPath, server]),
  ];

  const rows = [];
  for (const { size, input, rounds } of payloads) {
    for (const name of ['read', 'write']) {
      const jobs = hosts.map((host) => async () => {
        const { content, isError } = await host.callTool({ name, arguments: input(randomUUID()) });
        // A refusal would be quick, and measure nothing.
        if (isError || content[0].text.startsWith('{')) throw new Error(`A ${name} ended as ${content[0].text}`);
      });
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
    target('What the proxy adds to a write', write, ' ms', { atMost: 8 }),
  ];
}
