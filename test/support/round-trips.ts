import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

export interface RoundTrips {
  /** Each is a client that sends after it has received, on any connection, once it has logged in. */
  roundTrips: number;
  /** New connections. What one costs is up to the server: three exchanges for a password, and more for TLS. */
  logins: number;
}

export interface Relay {
  /** The same database, reached through the relay. */
  url: string;
  /** What began while `work` ran. */
  count(work: () => Promise<unknown>): Promise<RoundTrips>;
  stop(): Promise<void>;
}

/** PostgreSQL's "ready for a query". The first one ends the login. */
const READY = Buffer.from('Z\0\0\0\x05I');

function forward(from: Socket, to: Socket, delay: number): void {
  // Timers of one length fire in the order in which they were set.
  const later = (step: () => unknown): unknown => (delay > 0 ? setTimeout(step, delay) : step());
  from.on('data', (data) => later(() => to.write(data)));
  from.on('close', () => later(() => to.end()));
  from.on('error', () => {});
}

/** Stands between clients and a PostgreSQL with no TLS, counts their round trips, and makes each `delay` ms longer. */
export async function startRelay(databaseUrl: string, delay = 0): Promise<Relay> {
  const url = new URL(databaseUrl);
  const upstream = { host: url.hostname, port: Number(url.port || 5432), noDelay: true };
  const total: RoundTrips = { roundTrips: 0, logins: 0 };
  const sockets = new Set<Socket>();

  const server = createServer({ noDelay: true }, (client) => {
    const database = connect(upstream);
    let [isLoggedIn, hasReceived] = [false, false];
    total.logins++;
    database.on('data', (data) => {
      isLoggedIn ||= data.includes(READY);
      hasReceived = true;
    });
    client.on('data', () => {
      if (isLoggedIn && hasReceived) total.roundTrips++;
      hasReceived = false;
    });
    // All of the delay is on the way there, so that an answer is counted at the moment when the client gets it.
    forward(client, database, delay);
    forward(database, client, 0);
    for (const socket of [client, database]) sockets.add(socket.on('close', () => sockets.delete(socket)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url: url.href,
    async count(work) {
      const before = { ...total };
      await work();
      return { roundTrips: total.roundTrips - before.roundTrips, logins: total.logins - before.logins };
    },
    async stop() {
      for (const socket of sockets) socket.destroy();
      await once(server.close(), 'close');
    },
  };
}
