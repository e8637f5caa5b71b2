import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, startCommand } from '../support/command';
import { sql } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
// The webhook has a test of its own.
const examples = readdirSync(join(ROOT, 'examples')).filter(
  (file) => file.endsWith('.mts') && file !== 'stripe-webhook.mts',
);

test.each(examples)('examples/%s asks three times and sends one email', async (file) => {
  const command = [process.execPath, '--import', 'tsx', `examples/${file}`];
  const { code, stdout, stderr } = await startCommand(command, { env: servers.env }).done;
  expect(stdout + stderr).toContain('Emails sent: 1\n');
  expect(stdout).toMatch(/^succeeded: Done\.\nsucceeded: This was already done.*\n(refused|awaiting_approval): /);
  expect(code).toBe(0);
});

test('the support chat asks the user, refunds once, and follows up when the refund has arrived', async () => {
  const command = [process.execPath, '--import', 'tsx', 'examples/support-chat/main.mts'];
  const { code, stdout, stderr } = await startCommand(command, { env: servers.env }).done;
  expect({ code, stderr, said: stdout.trim().split('\n') }).toMatchObject({
    code: 0,
    said: [
      'User: My lamp arrived broken. Please refund it.',
      expect.stringMatching(/^Shop: Run refund with .*"dollars":90}\?$/),
      expect.stringMatching(/^User: Yes/),
      'Shop: Your refund is on its way.',
      'Shop, later: Your refund has arrived.',
      'Notes: 1. Refunds: 1.',
    ],
  });
  const refunds = `select reported_status from onceward.operations where action = 'refund'`;
  expect(await sql(servers.settings.databaseUrl, refunds)).toEqual([{ reported_status: 'succeeded' }]);
});

test('the MCP server sends one email to a host that times out and calls again', async () => {
  const command = [process.execPath, '--import', 'tsx', 'examples/mcp-server/host.mts'];
  const { code, stdout } = await startCommand(command, { env: servers.env }).done;
  expect(stdout).toMatch(/^Request timed out\n.*\nSent to ada@example.com\nEmails sent: 1\n$/);
  expect(code).toBe(0);
});
