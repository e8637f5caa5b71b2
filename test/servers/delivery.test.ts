import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Client } from 'onceward';
import { finishTurn, finishWhenRead, oncewardTools, protect } from 'onceward/ai';
import { fakeAction, faults } from 'onceward/testing';
import type { Step } from '../../examples/support/model-server';
import { mockModel, SDKS } from '../support/agents/models';
import { ref, request, tenant, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const start = useFixtures(useServers());
const call = (name: string, input: object = {}) => ({ id: randomUUID(), name, input });

async function setUp() {
  const [provider, client] = await Promise.all([start.provider(), start.client({ inline: true, temporal: false })]);
  return { provider, client, action: fakeAction({ name: 'refund', url: provider.url, contract: 'none' }) };
}

function chatOf(client: Client) {
  const conversationId = randomUUID();
  const turn = () => client.turn({ tenant, conversationId, requestId: randomUUID() });
  return { conversationId, turn, input: { target: conversationId } };
}

describe.each(SDKS)('%s judges a reply by what the run did', (_, sdk, Model) => {
  const anything = z.object({});
  const others = {
    say: { inputSchema: anything },
    finalAnswer: { inputSchema: anything, execute: async () => 'said' },
    getOrder: { inputSchema: anything, execute: async () => 'an order' },
    risky: { inputSchema: anything, needsApproval: true, execute: async () => 'ran' },
  };

  /** As a vendor that gives one reason for every step. */
  function withReason(model: InstanceType<typeof Model>, unified: 'stop' | 'length') {
    const generate = model.doGenerate;
    model.doGenerate = async (options) => ({ ...(await generate(options)), finishReason: { unified, raw: unified } });
    return model;
  }

  test('a further refund is made only after a run that answered', async () => {
    const { provider, client, action } = await setUp();
    const endings: Record<string, (refund: ReturnType<typeof call>) => Step[]> = {
      'on the write': (refund) => [[refund]],
      'on the write and an answer tool': (refund) => [[refund, call('say')]],
      'on a read': (refund) => [[refund], [call('getOrder')]],
      'on a request for approval': (refund) => [[refund], [call('risky')]],
      'on no words': (refund) => [[refund], ' '],
      'on words': (refund) => [[refund], 'Refunded'],
      'on an answer tool': (refund) => [[refund], [call('say')]],
      'on an answer tool that runs': (refund) => [[refund], [call('finalAnswer')]],
    };
    const refunds: Record<string, number> = {};
    for (const [ending, script] of Object.entries(endings)) {
      const { turn, input } = chatOf(client);
      const [first, steps] = [turn(), script(call('refund', input))];
      const stopWhen = sdk.stepCountIs(steps.length);
      const model = withReason(mockModel(sdk, Model, steps), 'stop');
      const tools = { ...oncewardTools(first, [action]), ...others };
      await finishTurn(first, await sdk.generateText({ model, prompt: 'Refund me', tools, stopWhen }));
      await turn().call(action, input);
      refunds[ending] = provider.count(input);
    }
    expect(Object.keys(refunds).filter((ending) => refunds[ending] === 2)).toEqual([
      'on words',
      'on an answer tool',
      'on an answer tool that runs',
    ]);
    expect(provider.count()).toBe(11);
  });

  test('a stream that ends on an answer tool has reported, and one that ends on a wrapped tool has not', async () => {
    const { client } = await setUp();
    for (const [ending, expected] of [
      [[[call('say')]], 2],
      [[], 1],
    ] as [Step[], number][]) {
      let sent = 0;
      const email = { inputSchema: anything, execute: async (_input: object, _options: object) => ++sent };
      const { turn } = chatOf(client);
      const first = turn();
      const model = mockModel(sdk, Model, [[call('email')], ...ending]);
      const tools = { ...protect(first, { email }), ...others };
      const run = sdk.streamText({ model, prompt: 'Write', tools, stopWhen: sdk.stepCountIs(1 + ending.length) });
      await finishWhenRead(first, run, run.textStream).pipeTo(new WritableStream());
      await protect(turn(), { email }).email.execute({}, {});
      expect(sent).toBe(expected);
    }
  });
});

test('a hook has the conversation, and marking its operation as reported lets the user ask for another', async () => {
  const { provider, client, action } = await setUp();
  const { conversationId, turn, input } = chatOf(client);
  const told: unknown[] = [];
  await start.worker([action], { onSettled: (operation) => void told.push(operation) });
  const hold = faults.holdBeforeCommit();
  provider.script(hold);
  const first = ref((await turn().call(action, input, { wait: 100 })) as never);
  expect(await client.markReported(first)).toMatchObject({ status: 'pending', reported: false });
  hold.release();
  await until(async () => told.length > 0);
  expect(told).toMatchObject([{ conversationId, status: 'succeeded' }]);

  expect(await client.markReported({ ...first, status: 'failed' })).toMatchObject({ reported: false });
  await expect(client.markReported({ ...first, tenant: 'other' })).rejects.toMatchObject({ code: 'not_found' });
  expect(await turn().call(action, input)).toMatchObject({ reason: 'held' });
  expect(await client.markReported(told[0] as never)).toMatchObject({ reported: true });
  expect(await turn().call(action, input)).toMatchObject({ status: 'succeeded', repeat: false });
  expect(provider.count()).toBe(2);

  await until(async () => (await client.erase(first), (await client.get(first)).erased));
  expect(JSON.stringify(await client.get(first))).not.toContain(`"conversationId"`);
  expect(await client.markReported(ref(await client.run(action, request())))).toMatchObject({ reported: false });
});

test('two IDs that a double cannot tell apart are refused, and text that spells a number is that number', async () => {
  const { provider, client, action } = await setUp();
  const { turn, input } = chatOf(client);
  const run = turn();
  const rounded = await run.call(action, `{"target":"${input.target}","amount":1234567890123456789}`);
  expect(rounded).toMatchObject({ reason: 'invalid_input', message: expect.stringMatching(/amount.*2\^53/) });
  expect(await run.call(action, { ...input, amount: '1050' })).toMatchObject({ status: 'succeeded' });
  expect(await run.call(action, { ...input, amount: 1050 })).toMatchObject({ repeat: true });
  expect(provider.objects).toMatchObject([{ amount: 1050 }]);
});
