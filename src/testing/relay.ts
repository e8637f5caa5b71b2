import { once } from 'node:events';
import type { AddressInfo, Server, Socket } from 'node:net';
import { urlToHttpOptions } from 'node:url';
import type { Fault } from './faults';
import { LOOPBACK } from '../local/ports';

/** Asked once the sandbox has replied and before the caller hears of it. It says what to send instead, if anything. */
export type Interceptor = () => Promise<Fault['reply']>;

/** What the HTTP and the socket proxy have in common. */
export interface Relay {
  /** The sandbox's URL, with this proxy's address in it. Give it to the action. */
  url: string;
  /** Decides the fate of each reply from now on. Call it with nothing to stop. */
  intercept(interceptor?: Interceptor): void;
  /** Closes every open connection. */
  cut(): void;
  stop(): Promise<void>;
}

export function addressOf(sandbox: URL): { host: string; port: string } {
  return { host: urlToHttpOptions(sandbox).hostname as string, port: sandbox.port };
}

/** Listens on loopback in place of `sandbox`. */
export async function listenInPlaceOf(
  server: Server,
  sandbox: URL,
  protocol: string,
): Promise<Omit<Relay, 'intercept'>> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket: Socket) => {
    sockets.add(socket.once('close', () => sockets.delete(socket)));
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  const url = Object.assign(new URL(sandbox), { protocol });
  url.host = `${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  const cut = (): void => sockets.forEach((socket) => socket.destroy());
  return {
    // Callers append paths to it, as they did to the sandbox's.
    url: url.pathname === '/' ? url.href.replace(/\/$/, '') : url.href,
    cut,
    stop: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        cut();
      }),
  };
}
