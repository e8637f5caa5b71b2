import type { Action, Client } from 'onceward';
import type { Role } from '../../src/ledger/tokens';
import { listen } from '../../src/server/listen';
import { silent, tenant as acme } from './core';

interface Sent {
  /** Sent as JSON, unless it is text or bytes already. */
  body?: unknown;
  headers?: Record<string, string>;
}

/** Calls the API with one token. */
export function caller(url: string, token?: string) {
  async function send(method: string, path: string, { body, headers }: Sent = {}) {
    const response = await fetch(url + path, {
      method,
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
      body: typeof body === 'string' || Buffer.isBuffer(body) ? (body as string) : JSON.stringify(body),
    });
    const text = await response.text();
    const json = response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, body: json ? JSON.parse(text) : text };
  }
  return {
    get: (path: string, headers?: Sent['headers']) => send('GET', path, { headers }),
    post: (path: string, body?: unknown, headers?: Sent['headers']) => send('POST', path, { body, headers }),
  };
}

/** Serves the API and the console on a free port. */
export async function startService(client: Client, actions: Action[]) {
  const listener = await listen({ client, actions, logger: silent, port: 0 });
  return {
    ...listener,
    async as(role: Role, name: string, tenant: string | null = acme) {
      const token = await client.tokens.create({ role, name, tenant });
      return { ...token, ...caller(listener.url, token.token) };
    },
  };
}
