import { randomUUID } from 'node:crypto';
import type { Action, Client } from 'onceward';
import type { TurnOptions } from '../../../src/agents/turns/turn-state';
import { fakeAction, startFakeProvider, type FakeAction, type FakeProvider } from 'onceward/testing';
import { createWorker, type Worker } from 'onceward/worker';
import { quickRetry, silent, tenant } from '../core';
import type { Servers } from '../servers';

/** One provider and one worker for a whole file. Tests keep apart by their targets and conversations. */
export function useStage(servers: Servers, more: (url: string) => Action[] = () => []) {
  let worker: Worker;
  const stage = {
    provider: undefined as unknown as FakeProvider,
    client: undefined as unknown as Client,
    /** `create_object`, at a provider that honours keys. */
    action: undefined as unknown as FakeAction,
    named: {} as Record<string, Action>,

    /** A new conversation about a new target. */
    chat(options: Partial<TurnOptions> = {}) {
      const [conversationId, target] = [randomUUID(), randomUUID()];
      return {
        conversationId,
        target,
        made: (of: string = target) => stage.provider.count({ target: of }),
        turn: (message = 'first') =>
          stage.client.turn({ tenant, conversationId, requestId: `${conversationId}/${message}`, ...options }),
      };
    },
  };

  beforeAll(async () => {
    stage.provider = await startFakeProvider();
    const { url } = stage.provider;
    stage.action = fakeAction({ url, contract: { keyRetention: '24h' }, retry: quickRetry });
    const actions = [stage.action, ...more(url)];
    stage.named = Object.fromEntries(actions.map((action) => [action.name, action]));
    worker = await createWorker({ ...servers.settings, logger: silent, actions });
    void worker.run();
    stage.client = worker.client;
  });
  afterAll(async () => {
    await stage.provider.stop();
    await worker.shutdown();
  });
  return stage;
}
