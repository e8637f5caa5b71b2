import { once } from 'node:events';
import { createServer } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Logger } from 'pino';
import type { Client } from '../client/client';
import { byName, type Action } from '../domain/action/definition';
import { createApp } from './app';

export interface ListenOptions {
  client: Client;
  actions: readonly Action[];
  logger: Logger;
  /** 0 picks a free one. */
  port: number;
  host?: string;
}

export interface Listener {
  url: string;
  /** Takes no more connections, and gives the requests in flight ten seconds to end. */
  stop(): Promise<void>;
}

/** Longer than the 60 seconds for which load balancers usually keep an idle connection. */
const KEEP_ALIVE = 75_000;
const STOP_TIMEOUT = 10_000;

/** Serves the API, MCP and the console. */
export async function listen({ client, actions, logger, port, host = '127.0.0.1' }: ListenOptions): Promise<Listener> {
  const app = createApp({ client, actions: byName(actions), logger });
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE }, getRequestListener(app.fetch));
  await once(server.listen(port, host), 'listening').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EADDRINUSE') throw error;
    throw new Error(`Port ${port} is in use. Stop what listens there, or pass another --port.`, { cause: error });
  });
  const bound = server.address() as AddressInfo;
  return {
    url: `http://${isIPv6(bound.address) ? `[${bound.address}]` : bound.address}:${bound.port}`,
    async stop() {
      // `close` ends only the connections that are idle at that moment.
      const sweep = setInterval(() => server.closeIdleConnections(), 50);
      const deadline = setTimeout(() => server.closeAllConnections(), STOP_TIMEOUT);
      await new Promise((resolve) => server.close(resolve));
      clearInterval(sweep);
      clearTimeout(deadline);
    },
  };
}
