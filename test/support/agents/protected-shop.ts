// An MCP server whose author has added the line, on either SDK and in each way that it can be served.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { McpServer as OlderServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler, McpServer, WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';
import { createClient, NoEffectError, type Client } from 'onceward';
import { protect, type ProtectOptions } from 'onceward/mcp';

/* eslint-disable @typescript-eslint/no-explicit-any -- the same tools run on both SDKs */

export const WAYS = ['no handshake', 'stateless', 'sessions', 'sdk 1, stateless', 'sdk 1, sessions'] as const;
export type Way = (typeof WAYS)[number];

export interface Setting extends ProtectOptions {
  client: Client;
  /** The URL at which the tools make their objects. */
  provider: string;
  /** Sessions answer with plain JSON. */
  json?: boolean;
}

export const text = (words: string) => ({ content: [{ type: 'text' as const, text: words }] });

export function createShop({ client, provider, json: _json, ...options }: Setting, isOlder = false) {
  const server = new (isOlder ? OlderServer : McpServer)({ name: 'shop', version: '1' }) as McpServer;
  const inputSchema = z.strictObject({ item: z.string() });
  async function order({ item }: { item: string }, context: any) {
    const { signal, _meta, notify = context.sendNotification } = context.mcpReq ?? context;
    const response = await fetch(provider, { method: 'POST', body: item, signal });
    if (!response.ok) throw new Error(await response.text());
    await notify({
      method: 'notifications/progress',
      params: { progressToken: _meta?.progressToken ?? 0, progress: 1 },
    });
    return text(`Ordered ${item} as ${await response.text()}`);
  }

  server.registerTool('order', { inputSchema }, order);
  protect(client, server, options);
  server.registerTool('look', { inputSchema, annotations: { readOnlyHint: true } }, order);
  server.registerTool('set', { inputSchema, annotations: { idempotentHint: true } }, order);
  server.registerTool('insist', { inputSchema }, (input, context) =>
    order(input, context).catch(() => order(input, context)),
  );
  const outputSchema = z.strictObject({ of: z.string() });
  server.registerTool('invoice', { inputSchema, outputSchema }, async (input, context) => ({
    ...(await order(input, context)),
    structuredContent: (input.item === 'misshapen' ? {} : { of: input.item }) as { of: string },
  }));
  server.registerTool('throws', { inputSchema }, ({ item }, context: any) => {
    if (item === 'nothing done') throw new NoEffectError('Could not save');
    if (item === 'reset') throw new Error('Could not save', { cause: { code: 'ECONNRESET' } });
    const { token } = (context.http ?? context).authInfo;
    if (item === 'no error') return text(`Sent with ${token}`);
    throw new Error(`Timed out with ${token}`);
  });
  return server;
}

/** A token is its owner's name, a dot, and whatever changes. Everyone uses one app. */
function verify(authorization?: string | null) {
  const token = authorization?.replace('Bearer ', '');
  if (!token) return undefined;
  const [sub] = token.split('.');
  return { token, clientId: 'one-app', scopes: [], extra: sub === 'nobody' ? {} : { sub } };
}

export function shopListener(way: Way, setting: Setting): RequestListener {
  const sessionOptions = (sessions: Map<unknown, unknown>, transport: () => unknown) => ({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id: string) => void sessions.set(id, transport()),
    enableJsonResponse: setting.json,
  });
  const sessions = new Map<unknown, any>();

  if (way.startsWith('sdk 1')) {
    return async (request, response) => {
      const isStateless = way === 'sdk 1, stateless';
      if (isStateless && request.method !== 'POST') return void response.writeHead(405).end();
      let transport = sessions.get(request.headers['mcp-session-id']);
      if (!transport) {
        const server = createShop(setting, true);
        transport = new StreamableHTTPServerTransport(isStateless ? {} : sessionOptions(sessions, () => transport));
        if (isStateless) response.on('close', () => void server.close());
        await server.connect(transport);
      }
      await transport.handleRequest(Object.assign(request, { auth: verify(request.headers.authorization) }), response);
    };
  }

  const handler = createMcpHandler(() => createShop(setting));
  async function serve(request: Request) {
    const authInfo = verify(request.headers.get('authorization'));
    if (way !== 'sessions') return handler.fetch(request, { authInfo });
    let transport = sessions.get(request.headers.get('mcp-session-id'));
    if (!transport) {
      transport = new WebStandardStreamableHTTPServerTransport(sessionOptions(sessions, () => transport));
      await createShop(setting).connect(transport);
    }
    return transport.handleRequest(request, { authInfo });
  }
  return getRequestListener(serve, { overrideGlobalObjects: false });
}

export async function listen(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  return { url, stop: () => server.close().closeAllConnections() };
}

// As a program, its arguments are the way to serve, the provider's URL and the tenant.
async function main([way, provider, tenant]: string[]) {
  const setting = { client: await createClient({ temporal: false }), provider: provider!, tenant };
  if (way === 'stdio') serveStdio(() => createShop(setting));
  else if (way === 'sdk 1, stdio') await createShop(setting, true).connect(new StdioServerTransport() as any);
  else console.log((await listen(shopListener(way as Way, setting))).url);
}
if (require.main === module) void main(process.argv.slice(2));
