import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, startCommand } from '../support/command';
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
