import { setTimeout as sleep } from 'node:timers/promises';
import {
  LATEST_PROTOCOL_VERSION,
  type ClientCapabilities,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
  type Transport,
} from '@modelcontextprotocol/client';
import { Background } from '../../../engine/background';
import type { Client } from '../../../client/client';
import type { Duration } from '../../../domain/duration';
import { messageOf, parse } from '../../../domain/errors';
import { name } from '../../../domain/fields';
import { settingsSchema } from '../calls';
import { Catalog, type Choice } from './catalog';
import { Declines } from './declines';
import { mirroredHeaders } from './envelope';
import { HttpTransport } from './http';
import { Errors, takeAgainArgument } from './offers';
import { Passage } from './passage';
import { Peer } from './peer';
import { Requests } from './requests';
import { ServerPeer, START_PATIENCE } from './session';
import { Tasks } from './tasks';
import type { Upstream } from './upstream';
import { Writes } from './writes';

export interface ProxyOptions extends Choice {
  host: Transport;
  upstream: Upstream;
  /** Gives the client. It is asked for each request, so that reads work while the ledger is away. */
  connect(): Promise<Client>;
  tenant: string;
  actor?: string;
  /** A stable name for the caller. Calls under one name are one conversation, across restarts. */
  credential: string;
  wait?: Duration;
  /** Gets the names of the server's tools, if the host sent nothing and the set-up has passed its check. */
  onChecked?(tools: { writes: string[]; others: string[] }): void;
}

const optionsSchema = settingsSchema.extend({ actor: name.optional() });

/** The least time that writes in flight get to end, however short the wait. */
const STOP_PATIENCE = 5000;

/** Stands between a host and a server. Calls of writes go through the fence, and all else passes as it is. */
export class McpProxy {
  readonly #options: ProxyOptions;
  readonly #wait: number;
  readonly #host: Peer;
  readonly #server: Peer;
  readonly #catalog: Catalog;
  readonly #requests: Requests;
  readonly #writes: Writes;
  readonly #tasks: Tasks;
  readonly #passage: Passage;
  readonly #errors = new Errors();
  readonly #declines = new Declines();
  readonly #serving = new Background();
  /** The host's requests that the server has not been given. */
  readonly #kept = new Map<RequestId, AbortController>();
  /** Over HTTP, a request could overtake the end of the handshake. */
  #greeted: Promise<unknown> = Promise.resolve();
  /** Whether the host has sent nothing so far, as when the command is run by hand to check a setup. */
  #isTrial = true;
  #fail: (error: unknown) => void = () => {};

  /** Throws `invalid_input` for a bad setting or rule. */
  constructor(options: ProxyOptions) {
    const { tenant, credential, wait } = parse(optionsSchema, options, 'proxy settings');
    const { transport, fingerprint, environment, redact } = options.upstream;
    const [host, server] = [new Peer(options.host), new ServerPeer(transport)];
    const catalog = new Catalog(server, fingerprint, options);
    const requests = new Requests({ tenant, actor: options.actor, credential, environment }, options.connect);
    this.#options = options;
    this.#wait = wait;
    this.#host = host;
    this.#server = server;
    this.#catalog = catalog;
    this.#requests = requests;
    const parts = { host, server, catalog, requests, errors: this.#errors, declines: this.#declines, redact };
    this.#tasks = new Tasks(parts);
    this.#writes = new Writes({ ...parts, tasks: this.#tasks, wait });
    this.#passage = new Passage({ ...parts, tasks: this.#tasks, transport });
    server.onrenewed = () => catalog.forget();
    host.onmessage = (message) => this.#fromHost(message);
    server.onmessage = (message) => this.#fromServer(message);
  }

  /** Resolves when the host has gone. Rejects if the server does not start, stops, or lacks a tool that was named. */
  async run(): Promise<void> {
    const { host, upstream } = this.#options;
    await upstream.transport.start().catch((error: NodeJS.ErrnoException) => {
      throw new Error(`Could not start ${upstream.label} (${error.code}). Check the command after --.`);
    });
    const ended = new Promise<void>((resolve, reject) => {
      this.#fail = reject;
      void this.#server.closed.then(() => reject(this.#stopped()));
      this.#host.closed.then(() => (this.#isTrial ? this.#tryServer() : undefined)).then(resolve, reject);
    });
    try {
      await host.start();
      await ended;
    } finally {
      await this.#windDown();
    }
  }

  /** Ends the run as if the host had gone. */
  stop(): Promise<void> {
    this.#isTrial = false;
    return this.#options.host.close();
  }

  #stopped(): Error {
    return new Error(`The MCP server ${this.#options.upstream.label} has stopped.`);
  }

  #unreachable(error: unknown): Error {
    if (this.#server.isClosed) return this.#stopped();
    return new Error(`Could not reach the MCP server ${this.#options.upstream.label}. ${messageOf(error)}.`);
  }

  /** With no host, as from `< /dev/null`, the command still shows whether the server starts and the rules fit it. */
  async #tryServer(): Promise<void> {
    const clientInfo = { name: 'onceward', version: '1' };
    const greeting = { protocolVersion: LATEST_PROTOCOL_VERSION, capabilities: {}, clientInfo };
    const signal = AbortSignal.timeout(START_PATIENCE);
    await this.#server.request('initialize', greeting, { signal }).catch((error: unknown) => {
      throw this.#unreachable(error);
    });
    await this.#server.send({ jsonrpc: '2.0', method: 'notifications/initialized' });
    const tools = await this.#catalog.tools(undefined);
    const names = [...tools.keys()];
    const writes = names.filter((tool) => this.#catalog.isWrite(tool, tools.get(tool)));
    this.#options.onChecked?.({ writes, others: names.filter((tool) => !writes.includes(tool)) });
  }

  /** Writes at the server get time to end, so that their outcomes are recorded. */
  async #windDown(): Promise<void> {
    const { host, upstream } = this.#options;
    if (this.#host.isClosed) for (const call of this.#kept.values()) call.abort();
    const { transport } = upstream;
    const isRemote = transport instanceof HttpTransport;
    await this.#waitFor(Promise.all([this.#requests.report(), this.#serving.ended()]));
    await this.#waitFor(this.#tasks.leave(isRemote));
    await host.close();
    if (isRemote && !this.#server.isClosed) await this.#waitFor(transport.terminateSession());
    await transport.close();
  }

  async #waitFor(work: Promise<unknown>): Promise<void> {
    await Promise.race([work.catch(() => {}), sleep(Math.max(this.#wait, STOP_PATIENCE), undefined, { ref: false })]);
  }

  #fromHost(message: JSONRPCMessage): void {
    this.#isTrial = false;
    if (!('method' in message)) {
      this.#declines.noteHostResponse(message);
      return void this.#server.post(message);
    }
    if ('id' in message) return this.#serving.add(this.#serve(message).catch((error: unknown) => this.#fail(error)));
    if (message.method === 'notifications/cancelled')
      return this.#cancel(message.params?.requestId as RequestId, message);
    const sent = this.#server.post(message);
    if (message.method === 'notifications/initialized') this.#greeted = sent;
  }

  async #serve(request: JSONRPCRequest): Promise<void> {
    const { id, method, params } = request;
    const call = new AbortController();
    this.#kept.set(id, call);
    try {
      await this.#greeted;
      this.#declines.noteHostRequest(request);
      if (method === 'initialize') this.#writes.capabilities = params?.capabilities as ClientCapabilities;
      if (method === 'tools/list') {
        // The host may see tools that we have not.
        this.#catalog.forget();
        if (this.#catalog.needsCheck) await this.#catalog.tools(params);
      }
      if (method === 'tools/call' && typeof params?.name === 'string') {
        await this.#callTool(request, params.name, call.signal);
      } else if (!call.signal.aborted) {
        const onNotSent =
          method === 'initialize' ? (error: unknown) => this.#fail(this.#unreachable(error)) : undefined;
        this.#passage.pass({ request, onNotSent });
      }
    } finally {
      if (this.#kept.get(id) === call) this.#kept.delete(id);
    }
  }

  async #callTool(request: JSONRPCRequest, name: string, signal: AbortSignal): Promise<void> {
    const listed = (await this.#catalog.tools(request.params)).get(name);
    if (signal.aborted) return;
    const [params, again] = takeAgainArgument({ ...request.params, name });
    const isRead = this.#catalog.isRead(name, listed, params);
    if (!isRead && this.#catalog.isWrite(name, listed)) {
      const { method: _method, params: _params, ...frame } = request;
      return this.#writes.serve({ frame, params, listed, again, signal });
    }
    const onSuccess = isRead ? undefined : this.#errors.noteWrite(params);
    this.#passage.pass({
      request: { ...request, params },
      headers: listed && mirroredHeaders(params, listed),
      onSuccess,
    });
  }

  #cancel(id: RequestId, notification: JSONRPCMessage): void {
    this.#passage.cancel(id, notification);
    this.#kept.get(id)?.abort();
    this.#requests.cancel(id);
  }

  #fromServer(message: JSONRPCMessage): void {
    if (!('method' in message)) return this.#serving.add(this.#passage.answer(message));
    const { method, params } = message;
    if ('id' in message) this.#declines.noteServerRequest(message);
    if (method === 'notifications/tools/list_changed') this.#catalog.forget();
    if (method === 'notifications/progress' && this.#writes.staleProgressTokens.has(params?.progressToken)) return;
    void this.#host.post(message);
  }
}
