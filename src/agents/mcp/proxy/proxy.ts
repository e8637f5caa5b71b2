import { LATEST_PROTOCOL_VERSION } from '@modelcontextprotocol/client';
import type { JSONRPCMessage, JSONRPCRequest, RequestId, Transport } from '@modelcontextprotocol/client';
import { messageOf } from '../../../domain/errors';
import { Declines } from '../../../domain/mcp/declines';
import { Background } from '../../../engine/background';
import { within } from '../../../engine/deadline';
import { observerOf } from '../../../engine/observing/observer';
import type { ProtectedTool } from '../../tools/rules';
import { Gate, type GateOptions } from '../gate';
import { HttpTransport } from '../transports/http';
import { noteServersRequest } from '../writes/call';
import type { CallParams } from '../writes/call';
import { ObservedWrites, type ObservedWrite } from '../writes/observed';
import type { Choice } from '../writes/rules';
import { Catalog } from './catalog';
import { findEarlierTasks } from './earlier-tasks';
import { calledServer, callingHost } from './ends';
import { mirroredHeaders } from './envelope';
import { Forwarder } from './forwarder';
import { takeAgainArgument } from '../writes/offers';
import type { Parts } from './parts';
import { Peer } from './peer';
import { Requests, type LedgerClient } from '../writes/requests';
import { ServerPeer, START_PATIENCE } from './session';
import { Tasks } from '../writes/tasks';
import type { Upstream } from './upstream';
import { Writes } from '../writes/writes';

export interface ProxyOptions extends GateOptions, Choice {
  host: Transport;
  upstream: Upstream;
  /** Gives the client. It is asked for each request, so that reads work while the ledger is away. */
  connect(): Promise<LedgerClient>;
  /** Writes are passed on as they are, and observed. `connect` must then give a client with `observe`, at once. */
  observe?: boolean;
  /** Gets the names of the server's tools, if the host sent nothing and the set-up has passed its check. */
  onChecked?(tools: { writes: string[]; others: string[] }): void;
}

/** The least time that writes in flight get to end, however short the wait. */
const STOP_PATIENCE = 5000;

/** Stands between a host and a server. Calls of writes go through the fence, and all else passes as it is. */
export class McpProxy {
  readonly #parts: Parts & { tasks: Tasks };
  readonly #writes: Writes;
  readonly #observed?: ObservedWrites;
  readonly #forwarder: Forwarder;
  readonly #serving = new Background();
  /** The host's requests that the server has not been given. */
  readonly #unforwarded = new Map<RequestId, AbortController>();
  /** Over HTTP, a request could overtake the end of the handshake. */
  #greeted: Promise<unknown> = Promise.resolve();
  /** Whether the host has sent nothing so far, as when the command is run by hand to check a setup. */
  #isTrial = true;
  /** What the host said in its handshake. */
  #capabilities?: unknown;
  #fail: (error: unknown) => void = () => {};

  /** Throws `invalid_input` for a bad setting or rule. */
  constructor(private readonly options: ProxyOptions) {
    const gate = new Gate(options);
    const { transport, fingerprint, environment, redact, conceal } = options.upstream;
    const [host, server] = [new Peer(options.host), new ServerPeer(transport)];
    const catalog = new Catalog(server, fingerprint, options);
    const requests = new Requests(gate, options.connect, environment);
    const parts = { gate, host, server, catalog, requests, declines: new Declines(), redact, conceal };
    const tasks = new Tasks({ ...parts, findEarlier: (params) => findEarlierTasks(parts, params) });
    this.#parts = { ...parts, tasks };
    this.#writes = new Writes(gate, requests);
    this.#forwarder = new Forwarder(this.#parts, options.observe);
    if (options.observe) this.#observed = new ObservedWrites(gate);
    server.onrenewed = () => catalog.forget();
    host.onmessage = (message) => this.#fromHost(message);
    server.onmessage = (message) => this.#fromServer(message);
  }

  /** Resolves when the host has gone. Rejects if the server does not start, stops, or lacks a tool that was named. */
  async run(): Promise<void> {
    const { host, upstream } = this.options;
    await upstream.transport.start().catch((error: NodeJS.ErrnoException) => {
      throw new Error(`Could not start ${upstream.label} (${error.code}). Check the command after --.`);
    });
    const ended = new Promise<void>((resolve, reject) => {
      this.#fail = reject;
      void this.#parts.server.closed.then(() => reject(this.#stopped()));
      this.#parts.host.closed.then(() => (this.#isTrial ? this.#tryServer() : undefined)).then(resolve, reject);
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
    return this.options.host.close();
  }

  #stopped(): Error {
    return new Error(`The MCP server ${this.options.upstream.label} has stopped.`);
  }

  #unreachable(error: unknown): Error {
    if (this.#parts.server.isClosed) return this.#stopped();
    return new Error(`Could not reach the MCP server ${this.options.upstream.label}. ${messageOf(error)}.`);
  }

  /** With no host, as from `< /dev/null`, the command still shows whether the server starts and the rules fit it. */
  async #tryServer(): Promise<void> {
    const { server, catalog } = this.#parts;
    const clientInfo = { name: 'onceward', version: '1' };
    const greeting = { protocolVersion: LATEST_PROTOCOL_VERSION, capabilities: {}, clientInfo };
    const signal = AbortSignal.timeout(START_PATIENCE);
    await server.request('initialize', greeting, { signal }).catch((error: unknown) => {
      throw this.#unreachable(error);
    });
    await server.send({ jsonrpc: '2.0', method: 'notifications/initialized' });
    const tools = await catalog.tools(undefined);
    const names = [...tools.keys()];
    const writes = names.filter((tool) => catalog.kindOf(tool, tools.get(tool)) === 'write');
    this.options.onChecked?.({ writes, others: names.filter((tool) => !writes.includes(tool)) });
  }

  /** Writes at the server get time to end, so that their outcomes are recorded. */
  async #windDown(): Promise<void> {
    const { host, server, requests, tasks } = this.#parts;
    if (host.isClosed) for (const call of this.#unforwarded.values()) call.abort();
    const { transport } = server;
    const isRemote = transport instanceof HttpTransport;
    await this.#waitFor(Promise.all([requests.report(), this.#serving.ended()]));
    await this.#waitFor(tasks.leave(isRemote));
    await host.transport.close();
    if (isRemote && !server.isClosed) await this.#waitFor(transport.terminateSession());
    await transport.close();
  }

  async #waitFor(work: Promise<unknown>): Promise<void> {
    await within(Math.max(this.#parts.gate.wait, STOP_PATIENCE), () => work.catch(() => {}));
  }

  #fromHost(message: JSONRPCMessage): void {
    this.#isTrial = false;
    if (!('method' in message)) {
      this.#parts.declines.noteReply(message.id, 'result' in message && message.result);
      return void this.#parts.server.post(message);
    }
    if ('id' in message) return this.#serving.add(this.#serve(message).catch((error: unknown) => this.#fail(error)));
    if (message.method === 'notifications/cancelled')
      return this.#cancel(message.params?.requestId as RequestId, message);
    const sent = this.#parts.server.post(message);
    if (message.method === 'notifications/initialized') this.#greeted = sent;
  }

  async #serve(request: JSONRPCRequest): Promise<void> {
    const { catalog, tasks } = this.#parts;
    const { id, method, params } = request;
    const call = new AbortController();
    this.#unforwarded.set(id, call);
    try {
      await this.#greeted;
      if (method === 'tasks/update') tasks.noteReplies(params);
      if (method === 'initialize') this.#capabilities = params?.capabilities;
      if (method === 'tools/list') {
        // The host may see tools that we have not.
        catalog.forget();
        if (catalog.needsCheck) await catalog.tools(params);
      }
      if (method === 'tools/call' && typeof params?.name === 'string') {
        await this.#callTool(request, params.name, call.signal);
      } else if (!call.signal.aborted) {
        const onNotSent =
          method === 'initialize' ? (error: unknown) => this.#fail(this.#unreachable(error)) : undefined;
        this.#forwarder.pass({ request, onNotSent });
      }
    } finally {
      if (this.#unforwarded.get(id) === call) this.#unforwarded.delete(id);
    }
  }

  async #callTool(message: JSONRPCRequest, name: string, signal: AbortSignal): Promise<void> {
    const { catalog, declines } = this.#parts;
    const listed = (await catalog.tools(message.params)).get(name);
    if (signal.aborted) return;
    const [params, again] = takeAgainArgument({ ...message.params, name });
    const kind = catalog.kindOf(name, listed, params);
    if (kind === 'write' && !this.#observed) {
      const host = { ...callingHost(this.#parts.host, message, signal), capabilities: this.#capabilities };
      const server = calledServer(this.#parts, listed);
      const protect = (): ProtectedTool => catalog.protect(name);
      return this.#writes.serve({ id: message.id, params, listed, again, signal, protect, host, server, declines });
    }
    const onResult = kind === 'repeatable' ? (this.#observed ?? this.#writes).noteRepeatable(params) : undefined;
    const onEnd = kind === 'write' ? await this.#observe(message.id, params) : undefined;
    const headers = listed && mirroredHeaders(params, listed);
    this.#forwarder.pass({ request: { ...message, params }, headers, onResult, onEnd });
  }

  async #observe(id: RequestId, params: CallParams): Promise<ObservedWrite['end'] | undefined> {
    const { catalog, declines, redact } = this.#parts;
    const observer = observerOf((await this.options.connect()).context);
    const protect = (): ProtectedTool => catalog.protect(params.name);
    return observer && this.#observed?.begin(observer, { id, params, protect, declines, redact })?.end;
  }

  #cancel(id: RequestId, notification: JSONRPCMessage): void {
    this.#forwarder.cancel(id, notification);
    this.#unforwarded.get(id)?.abort();
    (this.#observed ?? this.#parts.requests).lose(id);
  }

  #fromServer(message: JSONRPCMessage): void {
    if (!('method' in message)) return this.#serving.add(this.#forwarder.answer(message));
    const { method, params } = message;
    if ('id' in message) noteServersRequest(this.#parts.declines, message);
    if (method === 'notifications/tools/list_changed') this.#parts.catalog.forget();
    if (method === 'notifications/progress' && this.#writes.staleProgressTokens.has(params?.progressToken)) return;
    void this.#parts.host.post(message);
  }
}
