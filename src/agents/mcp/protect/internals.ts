// All that we use of an `McpServer` that is not public. `@modelcontextprotocol/server` 2 and `@modelcontextprotocol/sdk`
// 1 have the same parts. The middleware of version 2 is no substitute: it is experimental, version 1 has none, and a
// server's own middleware, which may check who is calling, must run before ours answers from the ledger.
import type { JSONRPCRequest, Result, Server, ToolAnnotations, Transport } from '@modelcontextprotocol/server';
import type { Ending } from '../../../domain/ending/evidence';
import { OncewardError } from '../../../domain/errors';
import { currentAttempt } from '../../../engine/wire/outgoing';
import { toActionName } from '../writes/rules';
import type { SdkContext } from './context';

export type Handler = (request: JSONRPCRequest, context: SdkContext) => Promise<Result>;

export interface ListedTool {
  /** As JSON Schema, or at least with its `properties`. */
  inputSchema?: unknown;
  annotations?: ToolAnnotations;
  outputSchema?: unknown;
}

interface RegisteredTool extends ListedTool {
  enabled: boolean;
}

interface PrivateServer {
  server: Pick<Server, 'connect' | 'transport' | 'elicitInput' | 'getClientCapabilities'> & {
    _requestHandlers: Map<string, Handler>;
    _serverInfo: { name?: string };
  };
  _registeredTools: Record<string, RegisteredTool>;
  _toolHandlersInitialized: boolean;
  executeToolHandler(...args: unknown[]): Promise<unknown>;
  /** Version 1 has none, and takes only Zod's schemas. */
  toolInputSchemaJson?(name: string): unknown;
}

interface PrivateTransport {
  _enableJsonResponse?: boolean;
  _webStandardTransport?: PrivateTransport;
}

const guarded = new WeakSet<object>();

/** What each attempt's tool threw. */
const thrown = new WeakMap<object, Ending>();

export class Internals {
  readonly #mcp: PrivateServer;

  /** Throws `invalid_input` for anything that it could not guard. */
  constructor(server: object) {
    const mcp = Object(server) as PrivateServer;
    const hasParts = mcp._registeredTools && typeof mcp.executeToolHandler === 'function' && mcp.server?._serverInfo;
    if (!hasParts || typeof mcp.server._requestHandlers?.get !== 'function') {
      throw invalidServer('expected an McpServer of @modelcontextprotocol/server 2, or of the sdk from 1.24');
    }
    // The inner guard would find the outer one's call in its way.
    if (guarded.has(mcp)) throw invalidServer('it is protected already');
    guarded.add(mcp);
    this.#mcp = mcp;
  }

  /** The public part. */
  get server(): Pick<Server, 'elicitInput' | 'getClientCapabilities'> {
    return this.#mcp.server;
  }

  /** As a part of an action's name. */
  get name(): string {
    return toActionName(this.#mcp.server._serverInfo.name);
  }

  /** Whether a question can reach the host during a call. A response of plain JSON has no room for one. */
  get canAsk(): boolean {
    const transport = this.#mcp.server.transport as PrivateTransport | undefined;
    return !(transport?._webStandardTransport ?? transport)?._enableJsonResponse;
  }

  /** As they are now, disabled ones too. It throws if the server answers calls with a handler of its own. */
  toolNames(): string[] {
    if (!this.#mcp._toolHandlersInitialized) throw invalidServer('only the tools of registerTool can be protected');
    return Object.keys(this.#mcp._registeredTools);
  }

  /** The tool that a call of this name would run now. */
  tool(name: unknown): ListedTool | undefined {
    const mcp = this.#mcp;
    if (typeof name !== 'string' || !Object.hasOwn(mcp._registeredTools, name)) return undefined;
    const { enabled, annotations, inputSchema, outputSchema } = mcp._registeredTools[name] as RegisteredTool;
    if (!enabled) return undefined;
    return {
      annotations,
      outputSchema,
      // It is costly to convert, and few calls need it.
      get inputSchema(): unknown {
        return mcp.toolInputSchemaJson?.(name) ?? { properties: Object(inputSchema).shape };
      },
    };
  }

  /** The server's own handler, with no wrapper. */
  handler(method: string): Handler | undefined {
    const handlers = this.#mcp.server._requestHandlers;
    return Object.getPrototypeOf(handlers).get.call(handlers, method);
  }

  /** Handlers are wrapped as they are looked up, because the server sets those of its tools when it gets its first. */
  wrapHandlers(wrap: (method: string, own: Handler) => Handler): void {
    this.#mcp.server._requestHandlers.get = (method) => {
      const own = this.handler(method);
      return own && wrap(method, own);
    };
  }

  /** Calls `listen` with each transport, before any message has passed. */
  onTransport(listen: (transport: Transport) => void): void {
    const { server } = this.#mcp;
    if (server.transport) listen(server.transport);
    const connect = server.connect.bind(server);
    server.connect = (transport) => {
      listen(transport);
      return connect(transport);
    };
  }

  /** The server makes text of a tool's error, which loses its class, its code and its causes. See `ownEnding`. */
  keepErrors(): void {
    const execute = this.#mcp.executeToolHandler.bind(this.#mcp);
    this.#mcp.executeToolHandler = async (...args) => {
      const attempt = currentAttempt() ?? {};
      try {
        const result = await execute(...args);
        // The tool may have called another in this process, and dealt with its error.
        thrown.delete(attempt);
        return result;
      } catch (error) {
        thrown.set(attempt, { error });
        throw error;
      }
    };
  }
}

/** The error that the current attempt's tool threw, in place of the result that the server made of it. */
export function ownEnding(given: Ending): Ending {
  const attempt = currentAttempt();
  return ('result' in given && attempt && thrown.get(attempt)) || given;
}

const invalidServer = (problem: string): OncewardError =>
  new OncewardError('invalid_input', `Invalid server: ${problem}.`);
