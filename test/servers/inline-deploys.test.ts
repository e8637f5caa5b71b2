import { z } from 'zod';
import { fakeAction, faults } from 'onceward/testing';
import { sql, tenant, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

test('with no worker, "try again" carries on what a caller of another version has stalled', async () => {
  const provider = await start.provider();
  const client = await start.client({ temporal: false });
  const options = { url: provider.url, contract: { keyRetention: '24h' }, retry: { initialDelay: 400 } } as const;
  const inDollars = fakeAction(options);
  const amount = z.number().transform((dollars) => dollars * 100);
  const inCents = fakeAction({ ...options, input: inDollars.input.extend({ amount }) as never });
  const ask = (action: typeof inDollars, requestId: string, wait: number) =>
    client.turn({ tenant, conversationId: 'chat', requestId }).call(action, { target: 'a', amount: 5 }, { wait });

  provider.script(faults.status(503));
  await ask(inDollars, 'first', 200);
  await until(async () => {
    await ask(inCents, 'first', 200);
    return (await client.list({ tenant })).operations[0]!.error?.code === 'schema_mismatch';
  });
  // A stall that has lasted is tried again only after minutes, and whoever comes first then puts it off again.
  await sql(servers.settings.databaseUrl, "update onceward.operations set due_at = now() + interval '5 minutes'");

  expect(await ask(inDollars, 'again', 10_000)).toMatchObject({ reason: 'held', earlier: { status: 'succeeded' } });
  expect(provider.objects).toMatchObject([{ amount: 5 }]);
});
