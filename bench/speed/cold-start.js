import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Client as Host } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { toolInput } from '../support/load.js';
import { figure, median, table, target } from '../support/report.js';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const [CLI, SERVER] = [path('../../dist/cli/main.js'), path('proxy-server.js')];

const ROUNDS = 5;
const STATES = ['The very first, with initdb', 'PostgreSQL is stopped', 'PostgreSQL is running'];

/** Milliseconds from the start of the command to the host's list of tools, and to the result of its first write. */
async function timeStart(env, note) {
  const began = performance.now();
  const host = new Host({ name: 'bench', version: '1' });
  const args = [CLI, 'proxy', '--', process.execPath, SERVER];
  await host.connect(new StdioClientTransport({ command: process.execPath, args, env, cwd: '/', stderr: 'ignore' }));
  try {
    await host.listTools();
    const listed = performance.now() - began;
    const { content } = await host.callTool({ name: 'write', arguments: toolInput(note) });
    if (content[0].text !== '1') throw new Error(`A write ended as ${content[0].text}`);
    return [listed, performance.now() - began];
  } finally {
    await host.close();
  }
}

/** The times for each of the states, in a new home folder. */
async function round() {
  const env = { ...process.env, HOME: mkdtempSync('/tmp/onceward-bench-') };
  const settings = {
    HOME: env.HOME,
    PATH: env.PATH,
    XDG_CACHE_HOME: env.XDG_CACHE_HOME || `${process.env.HOME}/.cache`,
  };
  const stop = () => execFileSync(process.execPath, [CLI, 'local', 'stop'], { env: settings });
  try {
    const first = await timeStart(settings, 'first');
    stop();
    return [first, await timeStart(settings, 'stopped'), await timeStart(settings, 'running')];
  } finally {
    stop();
    rmSync(env.HOME, { recursive: true });
  }
}

/** How soon `onceward proxy` answers a host when it has no `DATABASE_URL`. */
export async function coldStart() {
  const rounds = [];
  for (let count = 0; count < ROUNDS; count++) rounds.push(await round());
  const medians = STATES.map((_, state) => [0, 1].map((step) => median(rounds.map((times) => times[state][step]))));
  table(
    ['Start', 'Tools listed, median ms', 'First write answered'],
    STATES.map((name, state) => [name, ...medians[state].map(figure)]),
  );
  return [target("The proxy's very first start, to its first write", medians[0][1], ' ms', { atMost: 3000 })];
}
