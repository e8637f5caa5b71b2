import { Agent, EnvHttpProxyAgent, type buildConnector, type Dispatcher } from 'undici';
import { NoEffectError } from '../../domain/errors';
import { hasTooManyValues } from '../../domain/size';
import { isLoopback } from '../loopback';
import { networkFailure } from '../network-error';
import type { WireRequest } from './request';

// A page of a hundred long GitHub issues is the largest reply that a ready-made action reads.
const MAX_REPLY_BYTES = 16 * 1024 * 1024;

export interface HttpReply {
  status: number;
  /** Names are in lower case. */
  headers: Record<string, string | undefined>;
  /** The parsed JSON, or `undefined` if the body is anything else. */
  body: unknown;
  /** Why the body cannot be taken for the API's own answer. */
  flaw?: 'an HTML page' | 'a cut-off or oversized body';
}

/**
 * Sends one request, once, and follows no redirect.
 *
 * Each request gets a connection of its own. That costs a handshake, and buys two things: a failure before the
 * handshake ends is proof that nothing left, and no request is lost in doubt on an idle socket that the server had closed.
 */
export async function send({ url, ...request }: WireRequest, signal: AbortSignal): Promise<HttpReply> {
  // Destroying the agent does not close a socket that is still connecting.
  const done = new AbortController();
  const agent = agentFor(url, done.signal);
  let mayHaveLeft = false;
  // Unlike undici's `signal`, this also ends a request that is still connecting.
  const abort = (): void => {
    void agent.destroy(signal.reason as Error);
    done.abort();
  };
  signal.addEventListener('abort', abort);
  try {
    signal.throwIfAborted();
    const options = { ...request, origin: url.origin, path: url.pathname + url.search, idempotent: false };
    return await exchange(agent, options, () => (mayHaveLeft = true));
  } catch (error) {
    throw networkFailure(error, { mayHaveLeft });
  } finally {
    signal.removeEventListener('abort', abort);
    await agent.destroy();
    done.abort();
  }
}

/**
 * Goes by `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. If `HTTP_PROXY` is the only one set, it serves `https:` too.
 * A proxy's loopback is not ours, so ours is reached directly.
 */
function agentFor({ hostname }: URL, signal: AbortSignal): Dispatcher {
  // The action's timeout is the only one.
  const options = { connect: { signal, allowH2: false }, allowH2: false, headersTimeout: 0, bodyTimeout: 0 };
  if (isLoopback(hostname)) return new Agent(options);
  try {
    return new EnvHttpProxyAgent({ ...options, proxyTls: { signal } as buildConnector.BuildOptions });
  } catch {
    // Not undici's message, which may quote the proxy's password.
    const message = 'The request was never sent: HTTPS_PROXY and HTTP_PROXY must be URLs, such as http://proxy:3128';
    throw new NoEffectError(message, { retryable: true });
  }
}

/** `onLeaving` is called just before the first byte is written, which is after any tunnel and handshake. */
function exchange(agent: Dispatcher, request: Dispatcher.DispatchOptions, onLeaving: () => void): Promise<HttpReply> {
  return new Promise((resolve, reject) => {
    let head: Pick<HttpReply, 'status' | 'headers'> | undefined;
    const chunks: Buffer[] = [];
    let size = 0;
    agent.dispatch(request, {
      onRequestStart: onLeaving,
      onResponseStart(_controller, status, headers): void {
        const named = Object.entries(headers).map(([name, value]) => [name, String(value)] as const);
        head = { status, headers: Object.fromEntries(named) };
      },
      onResponseData(controller, chunk): void {
        chunks.push(chunk);
        size += chunk.length;
        if (size > MAX_REPLY_BYTES) controller.abort(new RangeError('The reply is too large'));
      },
      onResponseEnd(): void {
        resolve({ ...head!, ...read(Buffer.concat(chunks), head!.headers['content-type']) });
      },
      onResponseError(_controller, error): void {
        if (head) resolve({ ...head, body: undefined, flaw: 'a cut-off or oversized body' });
        else reject(error);
      },
    });
  });
}

function read(bytes: Buffer, contentType = ''): Pick<HttpReply, 'body' | 'flaw'> {
  const text = new TextDecoder().decode(bytes);
  if (hasTooManyValues(text) && /^\s*[[{]/.test(text)) return { body: undefined, flaw: 'a cut-off or oversized body' };
  try {
    return { body: JSON.parse(text) };
  } catch {
    return { body: undefined, flaw: /html/i.test(contentType) ? 'an HTML page' : undefined };
  }
}
