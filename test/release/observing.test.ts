// Observing in processes of their own, and in the frameworks that are slow to start.
import { randomUUID } from 'node:crypto';
import { Client as Host } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { freePort } from '../../src/local/ports';
import { claudeLoop } from '../support/agents/claude-agent';
import { anyInput } from '../support/agents/loops';
import { mastraLoop } from '../support/agents/mastra';
import { call } from '../support/agents/office';
import { NO_HOME, ROOT, startCommand } from '../support/command';
import { useFixtures } from '../support/core';
import { findings, observations } from '../support/observed';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
let tenant: string;
beforeEach(() => void (tenant = randomUUID()));

const stored = async () => findings(await observations(tenant, await start.client({ temporal: false })));
const nowhere = async () => `postgres://nobody@127.0.0.1:${await freePort()}/none`;

function runScript(ending: string, DATABASE_URL: string) {
  const script = `
    const { createClient, protect } = require('./src');
    createClient({ temporal: false, observe: true }).then(async (client) => {
      const turn = client.turn({ tenant: '${tenant}', actor: 'ada', conversationId: 'chat', requestId: 'first' });
      const { send } = protect(turn, { send: () => console.log('sent') });
      await send({});
      await send({});
      ${ending}
    });`;
  return startCommand([process.execPath, '--import', 'tsx', '-e', script], { env: { DATABASE_URL } }).done;
}

test.each([
  ['simply ends', ''],
  ['closes its client and exits', 'await client.close(); process.exit();'],
])("a script's observations are stored if it %s", async (_, ending) => {
  expect(await runScript(ending, servers.env.DATABASE_URL)).toEqual({ code: 0, stdout: 'sent\nsent\n', stderr: '' });
  expect(await stored()).toEqual(['ran', 'repeat 0']);
});

test('a script with no ledger runs, says so, and ends', async () => {
  const stderr = expect.stringContaining('The ledger cannot be reached');
  expect(await runScript('', await nowhere())).toEqual({ code: 0, stdout: 'sent\nsent\n', stderr });
});

test('`onceward proxy --observe` passes every call on, with a ledger and without', async () => {
  const server = [process.execPath, '--import', 'tsx', 'test/support/agents/shop.ts'];
  const args = ['--import', 'tsx', 'src/cli/main.ts', 'proxy', '--observe', '--tenant', tenant, '--', ...server];
  for (const DATABASE_URL of [await nowhere(), servers.env.DATABASE_URL]) {
    const env = { ...NO_HOME, DATABASE_URL, OBJECTS: '/dev/null' };
    const host = new Host({ name: 'test', version: '1' });
    await host.connect(new StdioClientTransport({ command: process.execPath, args, env, cwd: ROOT, stderr: 'ignore' }));
    start.defer(() => host.close());
    expect(JSON.stringify(await host.listTools())).not.toContain('onceward');
    const order = async () => (await host.callTool({ name: 'order', arguments: { item: 'tea' } })).content;
    expect([await order(), await order()].flat()).toMatchObject([{ text: 'Ordered tea' }, { text: 'Ordered tea' }]);
    await host.close();
  }
  expect(await stored()).toEqual(['ran', 'offer 0']);
});

test.each([
  ['Mastra', mastraLoop('generate')],
  ['the Claude Agent SDK', claudeLoop],
])('%s runs a repeated call, which is named', async (_, loop) => {
  const client = await start.client({ temporal: false, observe: true });
  const turn = client.turn({ tenant, actor: 'ada', conversationId: 'chat', requestId: 'first' });
  const steps = [1, 1, 2].map((orderId) => [call('refund', { orderId })]);
  const shown = await loop(turn, { tools: { refund: () => 'Refunded' }, input: anyInput }, steps);
  expect(shown).toEqual(['Refunded', 'Refunded', 'Refunded']);
  expect(findings(await observations(tenant, client))).toEqual(['ran', 'repeat 0', 'ran']);
});
