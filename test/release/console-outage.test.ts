// The console with a real worker behind it, and objects counted at the provider.
import { randomUUID } from 'node:crypto';
import { fakeAction, faults } from 'onceward/testing';
import { click, decide, pathOf, text, unfold, useConsole } from '../support/console';
import { until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';
import { startService } from '../support/service';

const servers = useServers();
const start = useFixtures(servers);
const stage = useConsole(servers, []);

async function scene(options: Omit<Parameters<typeof fakeAction>[0], 'url'>) {
  const { tenant } = stage;
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, ...options });
  const { client } = await start.worker([action]);
  const service = await startService(client, [action]);
  start.defer(service.stop);
  return {
    provider,
    client,
    run: (wait = '60s') => client.run(action, { tenant, key: randomUUID(), input: { target: randomUUID() }, wait }),
    open: (path: string) => stage.open(path, { baseURL: service.url }),
    succeeded: (count: number) =>
      until(async () => (await client.list({ tenant, status: 'succeeded' })).operations.length === count),
  };
}

test('an outage is cleared with pause, resume and recheck, and makes one object for each operation', async () => {
  const { provider, run, open, succeeded } = await scene({
    contract: { keyRetention: '24h' },
    retry: { maxAttempts: 1 },
  });
  provider.script(...Array.from({ length: 10 }, (_, n) => (n % 2 ? faults.dropReply() : faults.loseRequest())));
  await Promise.all(Array.from({ length: 10 }, () => run()));
  const page = await open('/console');
  expect(await text(page)).toMatch(/10 operations wait[^]*Was there an outage/);

  await click(page, 'Pause create_object');
  const held = await run('0s');
  const watching = await open(pathOf(held));
  await watching.getByText('An operator paused this action').first().waitFor();
  expect(provider.count()).toBe(5);

  await click(page, /^Resume/);
  await watching.getByRole('heading', { name: 'This happened' }).waitFor();
  await click(page, 'Recheck all create_object');
  await succeeded(11);
  await page.reload();
  expect(await text(page)).toContain('Nothing needs a person');
  expect(provider.count()).toBe(11);
});

test('a retry, a resend and approvals of selected rows are each carried out once', async () => {
  let needsApproval = false;
  const contract = { keyRetention: 'none', settleTime: 0 } as const;
  const { provider, client, run, open, succeeded } = await scene({
    contract,
    timeout: '2s',
    needsApproval: () => needsApproval,
  });
  provider.script(faults.status(400), faults.loseRequest());
  const page = await open(pathOf(await run()));
  await unfold(page, 'Retry');
  await click(page, 'Send it again');

  await page.locator('[value=resend]:enabled').waitFor();
  await decide(page, 'send it again', 'It is not there');
  await page.getByRole('heading', { name: 'This happened' }).waitFor();
  expect(provider.count()).toBe(1);

  needsApproval = true;
  await Promise.all([run(), run(), run()]);
  await page.goto('/console');
  await page.getByLabel('Select all').check();
  await click(page, 'Approve…');
  await click(page, 'Approve those ticked');
  await succeeded(4);
  expect(provider.count()).toBe(4);
  expect((await client.inbox({ tenant: stage.tenant })).total).toBe(0);
});
