// The proxy's connection to its ledger. While that is down, reads must still pass, so it is tried again on each write.
import { SetupError } from '../agents/mcp/writes/setup';
import type { Client } from '../client/client';
import { createClient } from '../client/create';
import type { Settings } from '../client/settings';
import { messageOf } from '../domain/errors';
import { TIMED_OUT, within } from '../engine/deadline';
import { startClient, startWorker, type Backend } from './backend';
import { HOOKS, type Config } from './config';

export interface LazyLedger {
  connect(): Promise<Client>;
  close(): Promise<void>;
}

/** How often a worker for hooks is tried again while the ledger is down. */
const RECONNECT_EVERY = 30_000;

/** How long a write waits for the local PostgreSQL, which may be being installed. It is less than the gate's patience. */
const LOCAL_PATIENCE = 9000;

export function connectLazily(settings: Settings, config: Config, startLocal?: () => Promise<void>): LazyLedger {
  // With Temporal, its workers call the hooks. The actions are left out, because a host may kill the proxy at any time.
  const runsHooks = !settings.temporal && HOOKS.some((hook) => config[hook]);
  const options = { ...config, ...settings, actions: [] };
  let worker: Backend | undefined;
  let client: Promise<Client> | undefined;

  async function open(): Promise<Client> {
    try {
      await startLocal?.();
      // First, so that no write ends before its hook is subscribed. Its own client would close at a signal, too early.
      if (runsHooks) worker ??= await startWorker(options);
      return (await startClient(options)).client;
    } catch (error) {
      client = undefined;
      settings.logger.warn({ error: messageOf(error) }, 'The ledger cannot be reached. No write is sent until it can');
      throw error;
    }
  }

  const connect = (): Promise<Client> => (client ??= open());

  /** The local ledger has no operator but the host's user, so what is wrong with it goes into the answer. */
  async function connectLocally(): Promise<Client> {
    const opened = await within(LOCAL_PATIENCE, async () => {
      await startLocal?.();
      return connect();
    }).catch((error: unknown) => {
      throw new SetupError(messageOf(error));
    });
    if (opened !== TIMED_OUT) return opened;
    throw new SetupError('PostgreSQL is still being installed or started. Try again in a minute.');
  }

  const tryToConnect = (): void => void connect().catch(() => {});
  // Now, so that a wrong DATABASE_URL is in the host's log before the first write.
  tryToConnect();
  if (runsHooks) setInterval(tryToConnect, RECONNECT_EVERY).unref();
  return {
    connect: startLocal ? connectLocally : connect,
    async close() {
      await client?.then((opened) => opened.close()).catch(() => {});
      // A slow hook is not waited for. It is called again at the next start.
      void worker?.stop().catch(() => {});
    },
  };
}

/** For `--observe`. No call waits for the ledger, so the client is made at the first write if nothing is up by then. */
export function observeLazily(settings: Settings, startLocal?: () => Promise<void>): LazyLedger {
  let client: Promise<Client> | undefined;
  const open = (): Promise<Client> => (client ??= createClient(settings));
  const start = async (): Promise<void> => startLocal?.();
  void start()
    .catch((error: unknown) => settings.logger.warn({ error: messageOf(error) }, 'The local ledger did not start'))
    .then(open);
  return {
    connect() {
      // It may have been killed since.
      start().catch(() => {});
      return open();
    },
    close: async () => (await client)?.close(),
  };
}
