// The rule on hidden resends is the one part of the wire that reaches actions.
import { NoEffectError, type Action } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import type { FakeActionOptions } from '../../src/testing/fake-action';
import { quickRetry, ref, request, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

type Execute = NonNullable<FakeActionOptions['execute']>;

/** A client that sends no key, and tries a second time after any failure. */
const retrying =
  (url: string): Execute =>
  (input, { operationId }) => {
    const post = async () => {
      const headers = { 'operation-id': operationId };
      const response = await fetch(`${url}/objects`, { method: 'POST', headers, body: JSON.stringify(input) });
      const { id } = (await response.json()) as { id: string };
      if (!response.ok) throw new Error(`Status ${response.status}`);
      return { objectId: id };
    };
    return post().catch(post);
  };

describe.each([
  ['on a worker', async (action: Action) => (await start.worker([action])).client],
  ['inline', () => start.client({ inline: true, temporal: false })],
])('an action whose client resends, %s', (_, clientFor) => {
  async function run(fault: object, options: (url: string) => Partial<FakeActionOptions> = () => ({})) {
    const provider = await start.provider();
    const { url } = provider;
    provider.script(fault);
    const action = fakeAction({ url, contract: 'none', retry: quickRetry, execute: retrying(url), ...options(url) });
    const client = await clientFor(action);
    const outcome = await client.run(action, request());
    const events = await client.events(ref(outcome));
    const requests = events.flatMap((event) => ('requests' in event ? (event.requests ?? []) : []));
    return { ...outcome, objects: provider.count(), stopped: requests.filter(({ stopped }) => stopped).length };
  }

  test.each([
    ['a dropped reply', faults.dropReply()],
    ['a 500 after the commit', faults.status(500, { commit: true })],
  ])('makes one object after %s, and is in doubt', async (_, fault) => {
    expect(await run(fault)).toMatchObject({ status: 'unknown', objects: 1, stopped: 1 });
  });

  test('is in doubt even if it takes the stopped resend for proof that nothing was done', async () => {
    const denying = (url: string): Partial<FakeActionOptions> => ({
      execute: async (...call) => {
        try {
          return await retrying(url)(...call);
        } catch {
          throw new NoEffectError('It never left', { retryable: true });
        }
      },
    });
    expect(await run(faults.dropReply(), denying)).toMatchObject({ status: 'unknown', attempts: 1, objects: 1 });
  });

  test('is settled by its lookup', async () => {
    const outcome = await run(faults.dropReply(), () => ({ lookup: true }));
    expect(outcome).toMatchObject({ status: 'succeeded', objects: 1, stopped: 1 });
  });

  test('may resend after a 429', async () => {
    expect(await run(faults.status(429))).toMatchObject({ status: 'succeeded', attempts: 1, objects: 1, stopped: 0 });
  });

  test('may resend under its key', async () => {
    const underKey = (url: string): Partial<FakeActionOptions> => {
      const { execute } = fakeAction({ url, contract: 'none' });
      return { execute: (...call) => execute(...call).catch(() => execute(...call)) };
    };
    const outcome = await run(faults.dropReply(), underKey);
    expect(outcome).toMatchObject({ status: 'succeeded', attempts: 1, objects: 1, stopped: 0 });
  });
});
