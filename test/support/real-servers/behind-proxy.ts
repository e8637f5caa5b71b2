import { mkdtemp, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { Client as Host, type Tool } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { ROOT, runCommand } from '../command';
import { until, type useFixtures } from '../core';
import { ownLedger } from '../ledger';
import { scriptedModel } from './model';

const CLI = ['--import', join(ROOT, 'node_modules/tsx/dist/loader.mjs'), join(ROOT, 'src/cli/main.ts')];

export const installServers = () => runCommand([process.execPath, join(__dirname, 'install.js')]);

export const newFolder = async () => realpath(await mkdtemp(join(process.env.ONCEWARD_TEST_SCRATCH!, 'real-server-')));

/** Starts a server behind `onceward proxy`, in an empty folder and on a new ledger. */
export async function behindProxy(
  start: ReturnType<typeof useFixtures>,
  [bin, ...args]: string[],
  env: Record<string, string> = {},
) {
  const cwd = await newFolder();
  const { settings } = await ownLedger(start);
  const server = [
    process.execPath,
    join(__dirname, 'tap.js'),
    cwd,
    join(__dirname, 'node_modules/.bin', bin!),
    ...args,
  ];
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [...CLI, 'proxy', '--', ...server],
    env: { DATABASE_URL: settings.databaseUrl, TSX_TSCONFIG_PATH: join(ROOT, 'tsconfig.json'), ...env },
    cwd,
    stderr: 'pipe',
  });
  let log = '';
  transport.stderr!.on('data', (text) => (log += text));
  const host = new Host({ name: 'test', version: '1' });
  start.defer(() => host.close());
  await host.connect(transport).catch((cause) => {
    throw new Error(`${bin} did not start behind the proxy:\n${log}`, { cause });
  });
  const { tools } = await host.listTools();
  const model = scriptedModel(host, cwd);
  expectSameTools(tools, model.messages('sent').find(({ result }) => result?.tools).result.tools);

  const client = await start.client({ ...settings, temporal: false });
  /** The status of each operation that needs a person, once every call is recorded. */
  async function paged() {
    const operations = async (filter: object) => (await client.list({ tenant: 'default', ...filter })).operations;
    await until(async () => {
      const all = await operations({});
      return all.length > 0 && all.every(({ status }) => status !== 'pending');
    });
    return (await operations({ needsPerson: true })).map(({ status }) => status);
  }
  return { model, paged };
}

/** The host is shown the server's own tools, and on each write one more argument, which is optional. */
function expectSameTools(listed: Tool[], own: Tool[]) {
  const expected = own.map((tool) => {
    if (tool.annotations?.readOnlyHint || tool.annotations?.idempotentHint) return tool;
    const properties = { ...tool.inputSchema.properties, onceward_again: expect.anything() };
    return { ...tool, inputSchema: { ...tool.inputSchema, properties } };
  });
  expect(listed).toEqual(expected);
}
