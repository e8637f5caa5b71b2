import { randomUUID } from 'node:crypto';
import type {
  JSONRPCMessage,
  JSONRPCRequest,
  JSONRPCResponse,
  Transport,
  TransportSendOptions,
} from '@modelcontextprotocol/client';

/** A request that will get no answer. Its message is ours, because a transport's may quote the URL. */
export class NoAnswer extends Error {
  /** Whether the other side certainly did not take the request. */
  readonly notTaken: boolean;

  constructor(message: string, notTaken = false) {
    super(message);
    this.notTaken = notTaken;
  }
}

/** HTTP statuses with which a server turns a request away before it runs anything. */
const TURNED_AWAY = [400, 401, 403, 404, 405, 406, 413, 415, 429];
const NEVER_CONNECTED = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN'];

interface Waiter {
  resolve(response: JSONRPCResponse): void;
  reject(error: NoAnswer): void;
}

/**
 * The host or the server, as the proxy talks to it. This is a bare transport and not the SDK's `Client` or `Server`,
 * which would answer the handshake themselves and let through only the methods that they know.
 */
export class Peer {
  /** Gets every message but the responses to our own requests. */
  onmessage?: (message: JSONRPCMessage) => void;
  readonly closed: Promise<void>;
  readonly #transport: Transport;
  /** Keeps our request IDs apart from those that pass through. */
  readonly #prefix = `onceward-${randomUUID()}-`;
  readonly #waiting = new Map<string, Waiter>();
  #requests = 0;
  #isClosed = false;

  constructor(transport: Transport) {
    this.#transport = transport;
    transport.onmessage = (message) => this.#receive(message);
    this.closed = new Promise((resolve) => {
      transport.onclose = () => {
        this.#isClosed = true;
        for (const waiter of this.#waiting.values()) waiter.reject(new NoAnswer('The connection to the server ended'));
        resolve();
      };
    });
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Rejects only with {@link NoAnswer}. */
  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (this.#isClosed) throw new NoAnswer('The server has stopped', true);
    try {
      await this.#transport.send(message, options);
    } catch (error) {
      const { cause, data } = Object(error) as { cause?: { code?: string }; data?: { status?: number } };
      // The server has forgotten the session, and only the host can begin another.
      if (data?.status === 404 && this.#transport.sessionId) setImmediate(() => void this.#transport.close());
      if (data?.status)
        throw new NoAnswer(`The server answered HTTP ${data.status}`, TURNED_AWAY.includes(data.status));
      const code = cause?.code ?? 'no code';
      throw new NoAnswer(`The connection to the server failed (${code})`, NEVER_CONNECTED.includes(code));
    }
  }

  /** Sends a message that nothing waits for. If the other side has gone, `closed` says so. */
  post(message: JSONRPCMessage): void {
    this.send(message).catch(() => {});
  }

  /** Makes a request of our own. Rejects only with {@link NoAnswer}. */
  request(
    method: string,
    params: JSONRPCRequest['params'],
    { signal, headers }: { signal?: AbortSignal; headers?: Record<string, string> } = {},
  ): Promise<JSONRPCResponse> {
    const id = `${this.#prefix}${++this.#requests}`;
    return new Promise<JSONRPCResponse>((resolve, reject) => {
      this.#waiting.set(id, { resolve, reject });
      signal?.addEventListener('abort', () => {
        if (!this.#waiting.has(id)) return;
        this.post({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } });
        reject(new NoAnswer('No answer came in time'));
      });
      const onRequestStreamEnd = (): void => reject(new NoAnswer('The connection to the server ended'));
      this.send({ jsonrpc: '2.0', id, method, params }, { headers, onRequestStreamEnd }).catch(reject);
    }).finally(() => this.#waiting.delete(id));
  }

  #receive(message: JSONRPCMessage): void {
    if (!('method' in message) && typeof message.id === 'string' && message.id.startsWith(this.#prefix)) {
      this.#waiting.get(message.id)?.resolve(message);
    } else {
      this.onmessage?.(message);
    }
  }
}
