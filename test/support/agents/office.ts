/* eslint-disable @typescript-eslint/no-explicit-any -- a model's arguments and what it was shown have no fixed shape */
// A ledger, a provider that takes no keys, and chats that run wrapped tools through every way in.
import { randomUUID } from 'node:crypto';
import pino from 'pino';
import { createClient, type Client } from 'onceward';
import type { Rule } from '../../../src/agents/tools/rules';
import type { TurnOptions } from '../../../src/agents/turns/turn-state';
import { startFakeProvider, type FakeProvider } from 'onceward/testing';
import type { Servers } from '../servers';
import { startService } from '../service';
import { anyInput, LOOPS, type Execute, type Loop } from './loops';

export interface Call {
  id: string;
  name: string;
  input: object;
}

export const call = (name: string, input: object = {}): Call => ({ id: `call_${randomUUID()}`, name, input });

export interface Run {
  tools: Record<string, Execute>;
  rules?: Record<string, Rule>;
  /** The user's message. The same one again is a regenerated run. */
  message?: string;
  /** The reply reached the user. */
  finish?: boolean;
  signal?: AbortSignal;
}

type Office = ReturnType<typeof useOffice>;
type Ids = Pick<TurnOptions, 'tenant' | 'conversationId' | 'requestId' | 'actor'>;

/** Plays the model's responses, and gives what it was shown of each call. */
export type Way = (office: Office, ids: Ids, run: Run, steps: Call[][]) => Promise<any[]>;

export const inLoop =
  (loop: Loop): Way =>
  async ({ client }, ids, { tools, rules, finish, signal }, steps) => {
    const turn = client.turn(ids);
    const shown = await loop(turn, { tools, rules, signal, input: anyInput }, steps);
    if (finish) await turn.finish();
    return shown;
  };

/** As a program in another language would. It takes an offer when its model makes the refused call again. */
const overHttp: Way = async ({ service }, { tenant, ...ids }, { tools, finish }, steps) => {
  const agent = await service.as('agent', 'bot', tenant);
  const [shown, history]: any[][] = [[], []];
  let offer: { again?: string; of: string } | undefined;

  async function answer({ id, name, input }: Call, read: unknown[]) {
    const [attemptId, of] = [randomUUID(), JSON.stringify([name, input])];
    const again = offer?.of === of ? offer.again : undefined;
    const fields = { ...ids, attemptId, action: name, input, toolCallId: id, history: read, again };
    const { send, ...begun } = (await agent.post('/v1/attempts', fields)).body;
    offer = { again: begun.again, of };
    if (!send) return { told: begun, output: begun };
    const ending = await Promise.resolve()
      .then(() => tools[name]!(input))
      .then(
        (result) => ({ answer: 'returned', result }),
        (error) => ({ answer: 'threw', message: String(error) }),
      );
    const told = (await agent.post(`/v1/attempts/${attemptId}/report`, ending)).body;
    const own = 'result' in ending ? ending.result : ending.message;
    return { told, output: told.status === 'unknown' ? told : own };
  }

  for (const step of steps) {
    for (const one of step) {
      const { told, output } = await answer(one, [...history]);
      history.push(told);
      shown.push(output);
    }
  }
  if (finish) expect((await agent.post('/v1/turns/finish', { ...ids, results: history })).status).toBe(200);
  return shown;
};

/** Those that run the tool in this process, where its requests can be seen and it can have rules. */
export const WRAPPED: [string, Way][] = LOOPS.map(([title, loop]) => [title, inLoop(loop)]);
export const WAYS: [string, Way][] = [...WRAPPED, ['/v1/attempts', overHttp]];

export function useOffice(servers: Servers) {
  const office = {
    client: undefined as unknown as Client,
    provider: undefined as unknown as FakeProvider,
    service: undefined as unknown as Awaited<ReturnType<typeof startService>>,
    logged: [] as { action?: string; msg: string }[],

    /** A tenant of its own, so that a test can count its objects and the people that it pages. */
    business(way: Way) {
      const tenant = randomUUID();
      const send = (note: unknown, init: RequestInit = {}) =>
        fetch(`${office.provider.url}/objects`, {
          method: 'POST',
          body: JSON.stringify({ target: tenant, note: typeof note === 'string' ? note : JSON.stringify(note) }),
          ...init,
        });
      return {
        tenant,
        send,
        /** Makes an object, and throws as an SDK would. */
        async post(note: unknown) {
          const response = await send(note);
          await response.text();
          if (!response.ok) throw new Error(`Request failed with status code ${response.status}`);
          return { made: note };
        },
        made: () => office.provider.objects.filter(({ target }) => target === tenant).map(({ note }) => note),
        statuses: async () =>
          (await office.client.list({ tenant, limit: 200 })).operations.map(({ status }) => status).reverse(),
        paged: async () => (await office.client.inbox({ tenant })).operations.length,
        chat(actor: Ids['actor'] | null = 'ada') {
          const conversationId = randomUUID();
          const idsOf = (message = 'first'): Ids => ({
            tenant,
            conversationId,
            requestId: `${conversationId}/${message}`,
            ...(actor && { actor }),
          });
          const play = (run: Run, ...steps: (Call | Call[])[]) =>
            way(
              office,
              idsOf(run.message),
              run,
              steps.map((step) => [step].flat()),
            );
          return Object.assign(play, { turn: (message?: string) => office.client.turn(idsOf(message)) });
        },
      };
    },
  };

  beforeAll(async () => {
    const logger = pino({ level: 'warn' }, { write: (line) => void office.logged.push(JSON.parse(line)) });
    office.client = await createClient({ databaseUrl: servers.settings.databaseUrl, temporal: false, logger });
    office.service = await startService(office.client, []);
  });
  beforeEach(async () => void (office.provider = await startFakeProvider()));
  afterEach(() => office.provider.stop());
  afterAll(async () => {
    await office.service.stop();
    await office.client.close();
  });
  return office;
}
