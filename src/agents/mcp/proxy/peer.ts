import { randomUUID } from 'node:crypto';
import {
  InsufficientScopeError,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type JSONRPCResponse,
  type Transport,
  type TransportSendOptions,
} from '@modelcontextprotocol/client';
import { wasNeverSent } from '../../../domain/ending/never-sent';
import { TURNED_AWAY, type ServerResponse } from '../../../domain/mcp/responses';

/** A request that will get no answer. Its message is ours, because a transport's may quote the URL. */
export class NoAnswer extends Error {
  /** `notTaken` is whether the other side certainly did not take the request, and `status` is that of HTTP. */
  constructor(
    message: string,
    readonly notTaken = false,
    readonly status?: number,
  ) {
    super(message);
  }
}

function noAnswerFor(error: unknown): NoAnswer {
  if (error instanceof InsufficientScopeError) {
    const scope = error.requiredScope ? `the scope ${error.requiredScope.slice(0, 200)}` : 'a wider scope';
    return new NoAnswer(`The server answered HTTP 403, and asks for ${scope}`, true, 403);
  }
  const { cause, data } = Object(error) as { cause?: { code?: string }; data?: { status?: number } };
  const status = data?.status;
  if (status) return new NoAnswer(`The server answered HTTP ${status}`, TURNED_AWAY.includes(status), status);
  return new NoAnswer(`The connection to the server failed (${cause?.code ?? 'no code'})`, wasNeverSent(error));
}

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
  /** Keeps our request IDs apart from those that pass through. */
  readonly #prefix = `onceward-${randomUUID()}-`;
  readonly #waiting = new Map<string, Waiter>();
  #requests = 0;
  isClosed = false;

  constructor(readonly transport: Transport) {
    transport.onmessage = (message) => this.#receive(message);
    this.closed = new Promise((resolve) => {
      transport.onclose = () => {
        this.isClosed = true;
        for (const waiter of this.#waiting.values()) waiter.reject(new NoAnswer('The connection to the server ended'));
        resolve();
      };
    });
  }

  /** Rejects only with {@link NoAnswer}. */
  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (this.isClosed) throw new NoAnswer('The server has stopped', true);
    try {
      await this.transport.send(message, options);
    } catch (error) {
      throw noAnswerFor(error);
    }
  }

  /** Sends a message that needs no answer, and says whether it went. If the other side has gone, `closed` says so. */
  post(message: JSONRPCMessage): Promise<boolean> {
    return this.send(message).then(
      () => true,
      () => false,
    );
  }

  /** The response is made from the request, so that its ID is spelt as it came. */
  respond({ method: _method, params: _params, ...frame }: JSONRPCRequest, response: ServerResponse): Promise<boolean> {
    return this.post({ ...frame, ...response });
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
        void this.post({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } });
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
