import { randomUUID } from 'node:crypto';
import { fakeAction } from 'onceward/testing';
import { callTool, defineTool } from '../support/call-tool';
import { useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const start = useFixtures(useServers());

/** The user takes back a refund of 90, and asks for 40 under the same key. */
async function replaceOne() {
  const [provider, client] = await Promise.all([start.provider(), start.client({ inline: true, temporal: false })]);
  const tenant = randomUUID();
  const ref = ({ operationId }: { operationId: string }) => ({ tenant, operationId });
  const key = ({ target }: { target: string }) => target;
  const action = fakeAction({ url: provider.url, contract: 'none', key, needsApproval: () => true });
  const turn = client.turn({ tenant, conversationId: 'chat', requestId: 'message' });
  const ninety = ref((await turn.call(action, { target: 'return', amount: 90 })) as never);
  await turn.cancel(ninety.operationId);
  const forty = ref((await turn.call(action, { target: 'return', amount: 40 })) as never);
  return { provider, client, action, turn, ninety, forty };
}

test('the operation that took the place of a withdrawn one is not shown as its retry', async () => {
  const { client, ninety } = await replaceOne();
  const { operations } = await client.list({ identifier: ninety.operationId });
  expect([await client.get(ninety), ...operations].map(({ retriedAs }) => retriedAs)).toEqual([undefined, undefined]);
  expect((await client.explain(ninety)).allowed).not.toContain('cancel');
  await expect(client.retry(ninety)).rejects.toThrow('Only a failed operation can be retried');
});

test('cancelling an operation that was withdrawn leaves alone the one that took its place', async () => {
  const { provider, client, action, turn, ninety, forty } = await replaceOne();
  expect(await client.cancel(ninety)).toMatchObject({ operationId: ninety.operationId, status: 'cancelled' });
  await client.approve({ ...forty, by: 'ada' });
  await turn.call(action, { target: 'return', amount: 40 });
  expect(provider.objects).toMatchObject([{ amount: 40 }]);
});

test("cancelling a call that never ran leaves alone another conversation's operation under the same key", async () => {
  const client = await start.client({ inline: true, temporal: false });
  const tenant = randomUUID();
  const tool = defineTool('refund_return', { key: () => 'return' });
  const turnIn = (chat: string) => client.turn({ tenant, conversationId: chat, requestId: chat });
  const [first, second] = [turnIn('first'), turnIn('second')];
  const aborted = await callTool(first, tool, { input: {}, run: () => 'done', signal: AbortSignal.abort() });
  const inDoubt = await callTool(second, tool, { input: {}, run: () => Promise.reject(new Error('Timed out')) });
  expect([aborted.answer.status, inDoubt.answer.status]).toEqual(['failed', 'unknown']);

  const { operationId } = aborted.answer as { operationId: string };
  expect((await first.cancel(operationId)).operation).toMatchObject({ operationId, status: 'failed' });
  expect(await client.cancel({ tenant, operationId })).toMatchObject({ operationId, status: 'failed' });
});
