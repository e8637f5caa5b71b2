import { createServer, type AddressInfo } from 'node:net';

export const LOOPBACK = '127.0.0.1';

function tryPort(port: number): Promise<number | undefined> {
  return new Promise((resolve) => {
    const probe = createServer().on('error', () => resolve(undefined));
    probe.listen(port, LOOPBACK, () => {
      const bound = (probe.address() as AddressInfo).port;
      probe.close(() => resolve(bound));
    });
  });
}

export async function isFree(port: number): Promise<boolean> {
  return (await tryPort(port)) !== undefined;
}

/** `port` if it is free, or any free port if none is asked for. */
export async function freePort(port = 0): Promise<number> {
  const free = await tryPort(port);
  if (free === undefined) throw new Error(`Port ${port} is in use. Stop what listens there, or choose another port.`);
  return free;
}
