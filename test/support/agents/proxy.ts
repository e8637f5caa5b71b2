import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { serve } from '@hono/node-server';
import {
  Client as Host,
  InMemoryTransport,
  type CallToolResult,
  type ElicitResult,
} from '@modelcontextprotocol/client';
import { createClient, type Client } from 'onceward';
import { McpProxy, type ProxyOptions } from '../../../src/agents/mcp/proxy/proxy';
import { silent, useFixtures } from '../core';
import { useServers } from '../servers';
import { createShop } from './shop';

export interface Launch extends Partial<ProxyOptions> {
  fingerprint?: string;
  environment?: string;
  /** What the server calls itself. */
  name?: string;
  /** The user, in a host that offers elicitation. */
  user?(question: string): ElicitResult;
  modern?: boolean;
}

export const says = (answer: string): ElicitResult => ({ action: 'accept', content: { answer } });
export const ordered = (item: string) => ({ content: [{ type: 'text', text: `Ordered ${item}` }] });

/** Our own part of a result. */
export function answerIn({ content }: CallToolResult) {
  const note = content.find((block) => block.type === 'text' && block.text.includes('"effect"'));
  return note?.type === 'text' ? JSON.parse(note.text) : undefined;
}

/** A ledger for one test file, and ways to put a proxy on it. */
export function useProxies() {
  const servers = useServers();
  const start = useFixtures(servers);
  let client: Client;
  beforeAll(async () => {
    client = await createClient({ databaseUrl: servers.settings.databaseUrl, temporal: false, logger: silent });
  });
  afterAll(() => client.close());

  /** A shop and a tenant for one test. Each `launch` is a new proxy in front of it. */
  function scene(ledger = client) {
    const tenant = randomUUID();
    const made: string[] = [];
    let next: (() => unknown) | undefined;
    const make = (item: string) => {
      made.push(item);
      const then = next;
      next = undefined;
      return then?.();
    };

    async function inMemory(fingerprint: string, environment?: string, name?: string) {
      const [transport, far] = InMemoryTransport.createLinkedPair();
      await createShop({ make, name }).connect(far);
      return { transport, fingerprint, environment, label: 'shop', redact: (text: string) => text };
    }

    return {
      ledger,
      tenant,
      made,
      make,
      failNext: (message = 'Timed out') => void (next = () => Promise.reject(new Error(message))),
      /** The next object is made, and not answered until this is called. */
      holdNext(error?: Error) {
        let release = () => {};
        const held = new Promise<void>((resolve) => (release = resolve));
        next = () => held.then(() => error && Promise.reject(error));
        start.defer(release);
        return release;
      },
      statuses: async () => (await ledger.list({ tenant })).operations.map(({ status }) => status).reverse(),

      async launch({ fingerprint = 'a', environment, name, user, modern, ...options }: Launch = {}) {
        const [near, far] = InMemoryTransport.createLinkedPair();
        const upstream = options.upstream ?? (await inMemory(fingerprint, environment, name));
        const proxy = new McpProxy({
          host: far,
          upstream,
          connect: async () => ledger,
          tenant,
          credential: 'c',
          ...options,
        });
        const ended = proxy.run().catch((error: Error) => error.message);
        const host = new Host(
          { name: 'test', version: '1' },
          { capabilities: user ? { elicitation: {} } : {}, ...(modern && { versionNegotiation: { mode: 'auto' } }) },
        );
        if (user) host.setRequestHandler('elicitation/create', ({ params }) => user(params.message));
        const close = () => host.close().then(() => ended);
        start.defer(close);
        await host.connect(near);
        // Having listed them, the client checks every answer against its tool's output schema.
        await host.listTools().catch(() => {});
        const call = (name: string, item: unknown, _meta?: Record<string, unknown>, signal?: AbortSignal) =>
          host.callTool({ name, arguments: { item }, _meta }, { signal });
        return { host, call, close, ended, toHost: far };
      },
    };
  }

  async function listen(fetch: (request: Request) => Promise<Response>) {
    const server = serve({ fetch, port: 0, hostname: '127.0.0.1', overrideGlobalObjects: false }) as Server;
    await once(server, 'listening');
    const stop = () => server.close().closeAllConnections();
    start.defer(stop);
    return { stop, address: `127.0.0.1:${(server.address() as AddressInfo).port}` };
  }

  return { servers, start, scene, listen };
}
