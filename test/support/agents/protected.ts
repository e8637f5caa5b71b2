import { randomUUID } from 'node:crypto';
import { request as forward } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import {
  Client as Host,
  StreamableHTTPClientTransport,
  type CallToolResult,
  type ElicitResult,
  type Transport,
} from '@modelcontextprotocol/client';
import { createClient, type Client } from 'onceward';
import { withTimersHeld } from '../clocks';
import { silent, until, useFixtures } from '../core';
import { useServers } from '../servers';
import { listen } from './protected-shop';

export interface HostOptions {
  modern?: boolean;
  /** The user, in a host that offers elicitation. */
  user?(question: string): ElicitResult | Promise<ElicitResult>;
}

export const wordsIn = ({ content }: CallToolResult) =>
  content.map((block) => (block.type === 'text' ? block.text : '')).join('\n');

const HOSTS_TIMEOUT = 400;

/** A ledger for one test file, and for each test a provider, a tenant and hosts. */
export function useProtectedServers() {
  const servers = useServers();
  const start = useFixtures(servers);
  const clients: Client[] = [];
  beforeAll(async () => {
    const settings = { databaseUrl: servers.settings.databaseUrl, temporal: false, logger: silent } as const;
    clients.push(await createClient(settings), await createClient(settings));
  });
  afterAll(() => Promise.all(clients.map((client) => client.close())));

  async function serve(listener: Parameters<typeof listen>[0]) {
    const server = await listen(listener);
    start.defer(server.stop);
    return server;
  }

  async function connect(transport: Transport, { modern, user }: HostOptions = {}) {
    const host = new Host(
      { name: 'test', version: '1' },
      { capabilities: user ? { elicitation: {} } : {}, ...(modern && { versionNegotiation: { mode: 'auto' } }) },
    );
    if (user) host.setRequestHandler('elicitation/create', ({ params }) => user(params.message));
    start.defer(() => host.close());
    await host.connect(transport);
    // Having listed them, the client checks every answer against its tool's output schema.
    await host.listTools().catch(() => {});
    const call = (name: string, item: unknown, { again, timeout }: { again?: string; timeout?: number } = {}) =>
      host.callTool({ name, arguments: { item, onceward_again: again } }, { timeout });
    return { host, call };
  }

  function connectTo(url: string, token: string | undefined, options?: HostOptions) {
    const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
    return connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }), options);
  }

  /** A load balancer that gives each request to the next server. */
  function inTurn(urls: string[]) {
    let requests = 0;
    return serve((request, response) => {
      const { method, headers } = request;
      const onward = forward(urls[requests++ % urls.length]!, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
      );
      request.pipe(onward.on('error', () => response.destroy()));
      response.on('close', () => response.writableFinished || onward.destroy());
    });
  }

  async function scene() {
    const client = clients[0]!;
    const tenant = randomUUID();
    const made: string[] = [];
    let next: 'drop' | Promise<void> | undefined;
    const { url: provider } = await serve(async (request, response) => {
      const item = await readText(request);
      if (item === 'unicorn') return void response.writeHead(404).end('No such item');
      const number = made.push(item);
      const fault = next;
      next = undefined;
      if (fault === 'drop') return void response.destroy();
      await fault;
      response.end(`#${number}`);
    });
    const operations = async () => (await client.list({ tenant })).operations.reverse();
    return {
      setting: { client, tenant, provider },
      made,
      /** The next object is made, and its reply is lost. */
      dropNext: () => void (next = 'drop'),
      /** The next object is made, and not answered until this is called. */
      holdNext() {
        let release = () => {};
        next = new Promise<void>((resolve) => (release = resolve));
        start.defer(release);
        return release;
      },
      /** Makes a call whose host times out, but not before its object has been made. */
      async timesOut(call: (options: { timeout: number }) => Promise<unknown>) {
        const before = made.length;
        const { calling } = await withTimersHeld(HOSTS_TIMEOUT, async () => {
          const calling = call({ timeout: HOSTS_TIMEOUT });
          await Promise.race([calling, until(() => made.length > before)]);
          return { calling };
        });
        await expect(calling).rejects.toThrow(/timed out/);
      },
      operations,
      statuses: async () => (await operations()).map(({ status }) => status),
    };
  }

  return { servers, start, clients, serve, connect, connectTo, inTurn, scene };
}
