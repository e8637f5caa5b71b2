import { fakeAction } from 'onceward/testing';
import { ref, tenant, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const start = useFixtures(useServers());

test('cancelling an operation that was withdrawn leaves alone the one that took its place', async () => {
  const [provider, client] = await Promise.all([start.provider(), start.client({ inline: true, temporal: false })]);
  const key = ({ target }: { target: string }) => target;
  const action = fakeAction({ url: provider.url, contract: 'none', key, needsApproval: () => true });
  const turn = client.turn({ tenant, conversationId: 'chat', requestId: 'message' });
  const ninety = ref((await turn.call(action, { target: 'return', amount: 90 })) as never);
  await turn.cancel(ninety.operationId);
  const forty = ref((await turn.call(action, { target: 'return', amount: 40 })) as never);

  expect(await client.cancel(ninety)).toMatchObject({ operationId: ninety.operationId, status: 'cancelled' });
  await client.approve({ ...forty, by: 'ada' });
  await turn.call(action, { target: 'return', amount: 40 });
  expect(provider.objects).toMatchObject([{ amount: 40 }]);
});
