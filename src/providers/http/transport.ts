import { Client } from 'undici';
import { networkFailure } from '../network-error';
import type { WireRequest } from './request';

// A page of a hundred long GitHub issues is the largest reply that a ready-made action reads.
export const MAX_REPLY_BYTES = 16 * 1024 * 1024;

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
  // Destroying the client does not close a socket that is still connecting.
  const done = new AbortController();
  const client = new Client(url.origin, {
    allowH2: false,
    connect: { signal: done.signal },
    maxResponseSize: MAX_REPLY_BYTES,
    // The action's timeout is the only one.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  let mayHaveLeft = false;
  client.once('connect', () => (mayHaveLeft = true));
  // Unlike undici's `signal`, this also ends a request that is still connecting.
  const abort = (): void => void client.destroy(signal.reason as Error);
  signal.addEventListener('abort', abort);
  try {
    signal.throwIfAborted();
    const response = await client.request({ ...request, path: url.pathname + url.search, idempotent: false });
    const headers = Object.fromEntries(Object.entries(response.headers).map(([name, value]) => [name, String(value)]));
    const text = await response.body.text().catch(() => undefined);
    return { status: response.statusCode, headers, ...read(text, headers['content-type']) };
  } catch (error) {
    throw networkFailure(error, { mayHaveLeft });
  } finally {
    signal.removeEventListener('abort', abort);
    await client.destroy();
    done.abort();
  }
}

function read(text: string | undefined, contentType = ''): Pick<HttpReply, 'body' | 'flaw'> {
  if (text === undefined) return { body: undefined, flaw: 'a cut-off or oversized body' };
  try {
    return { body: JSON.parse(text) };
  } catch {
    return { body: undefined, flaw: /html/i.test(contentType) ? 'an HTML page' : undefined };
  }
}
