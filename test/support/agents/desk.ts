import { randomUUID } from 'node:crypto';
import pino from 'pino';
import { createClient, type Client } from 'onceward';
import type { TurnOptions } from '../../../src/agents/turns/turn-state';
import { fakeAction, startFakeProvider, type FakeProvider } from 'onceward/testing';
import type { FakeActionOptions } from '../../../src/testing/fake-action';
import { tenant } from '../core';
import type { Servers } from '../servers';

/** A provider and two inline clients, which stand for two processes. Nothing here starts a workflow. */
export function useDesk(servers: Servers) {
  const desk = {
    provider: undefined as unknown as FakeProvider,
    client: undefined as unknown as Client,
    other: undefined as unknown as Client,
    logged: [] as { msg: string; operationId?: string }[],

    connect() {
      const logger = pino({ level: 'warn' }, { write: (line) => void desk.logged.push(JSON.parse(line)) });
      return createClient({ databaseUrl: servers.settings.databaseUrl, inline: true, temporal: false, logger });
    },

    action: (name: string, options: Partial<FakeActionOptions> = {}) =>
      fakeAction({ url: desk.provider.url, contract: 'none', name, ...options }),

    /** It needs approval above 50. */
    refund: (options: Partial<FakeActionOptions> = {}) =>
      desk.action('refund', { needsApproval: ({ input }) => input.amount! > 50, ...options }),

    /** A new conversation about a new target. */
    chat(options: Partial<TurnOptions> = {}) {
      const [conversationId, target] = [randomUUID(), randomUUID()];
      return {
        conversationId,
        target,
        /** The amounts of the objects at the provider. */
        made: (of: string = target) =>
          desk.provider.objects.filter((one) => one.target === of).map((one) => one.amount),
        turn: (message = 'first', on = desk.client) =>
          on.turn({ tenant, actor: 'ada', conversationId, requestId: `${conversationId}/${message}`, ...options }),
      };
    },
  };

  beforeAll(async () => {
    desk.provider = await startFakeProvider();
    desk.client = await desk.connect();
    desk.other = await desk.connect();
  });
  afterAll(async () => {
    await desk.provider.stop();
    await Promise.all([desk.client.close(), desk.other.close()]);
  });
  return desk;
}

/** A model's call. */
export const callOf = (name: string, input: unknown) => ({ id: `call_${randomUUID()}`, name, input });
