import { connect, createServer, type Socket } from 'node:net';
import { z } from 'zod';
import { parse } from '../domain/errors';
import { addressOf, listenInPlaceOf, type Interceptor, type Relay } from './relay';

const sandboxUrl = z.string().refine((url) => URL.canParse(url) && new URL(url).port !== '', {
  error: 'expected a URL with a port, such as smtp://localhost:1025',
});

/** Starts a TCP proxy on loopback, so that `checkAction` can lose the replies of a sandbox that does not speak HTTP. */
export async function startSocketProxy(url: string): Promise<Relay> {
  const sandbox = new URL(parse(sandboxUrl, url, "sandbox's URL"));
  const { host, port } = addressOf(sandbox);
  let interceptor: Interceptor | undefined;

  async function relay(caller: Socket): Promise<unknown> {
    const upstream = connect({ host, port: Number(port) });
    caller
      .on('error', () => {})
      .once('close', () => upstream.destroy())
      .pipe(upstream);
    let silenced = false;
    for await (const chunk of upstream) {
      if (silenced) continue;
      const instead = await interceptor?.();
      if (instead === 'never') silenced = true;
      else if (instead) return caller.destroy();
      else caller.write(chunk as Buffer);
    }
    return silenced || caller.end();
  }

  const server = createServer({ allowHalfOpen: true }, (caller) => void relay(caller).catch(() => caller.destroy()));
  return {
    ...(await listenInPlaceOf(server, sandbox, sandbox.protocol)),
    intercept: (next) => void (interceptor = next),
  };
}
