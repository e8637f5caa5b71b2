import type { JSONRPCMessage, JSONRPCRequest, TransportSendOptions } from '@modelcontextprotocol/client';
import { NoAnswer, Peer } from './peer';

/** As long as the official client would wait for a handshake. */
export const START_PATIENCE = 60_000;

/** The server. If it forgets its session, a new one is begun in the host's name, because the host cannot know. */
export class ServerPeer extends Peer {
  /** The server may offer other tools in its new session. */
  onrenewed?: () => void;
  #greeting?: JSONRPCRequest;
  /** The host's requests that last as long as a session. */
  readonly #settings = new Map<string, JSONRPCRequest>();
  #renewal?: Promise<void>;

  override async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const request = 'method' in message && 'id' in message ? message : undefined;
    if (request?.method === 'initialize') {
      this.#greeting = request;
      return super.send(message, options);
    }
    if (this.#renewal) await this.#renewal;
    const session = this.transport.sessionId;
    try {
      await super.send(message, options);
    } catch (error) {
      const { status, notTaken } = error as NoAnswer;
      if (status !== 404 || !notTaken || session === undefined) throw error;
      if (session === this.transport.sessionId) this.#renewal ??= this.#renew();
      await this.#renewal;
      // Any other message was about a request of the old session.
      if (request) await super.send(request, options);
    }
    if (request) this.#noteSetting(request);
  }

  #noteSetting(request: JSONRPCRequest): void {
    const { method, params } = request;
    if (method === 'logging/setLevel') this.#settings.set(method, request);
    if (method === 'resources/subscribe') this.#settings.set(`${params?.uri} `, request);
    if (method === 'resources/unsubscribe') this.#settings.delete(`${params?.uri} `);
  }

  /** Rejects only with {@link NoAnswer}. */
  async #renew(): Promise<void> {
    try {
      const signal = AbortSignal.timeout(START_PATIENCE);
      const response = await this.request('initialize', this.#greeting?.params, { signal });
      if ('error' in response) throw new Error(response.error.message);
      this.transport.setProtocolVersion?.(String(response.result.protocolVersion));
      await super.send({ jsonrpc: '2.0', method: 'notifications/initialized' });
    } catch {
      // While the old session's ID is kept, the next request tries again.
      if (this.transport.sessionId === undefined) setImmediate(() => void this.transport.close());
      throw new NoAnswer('The server has ended its session, and did not begin another', true);
    } finally {
      this.#renewal = undefined;
    }
    for (const { method, params } of this.#settings.values()) this.request(method, params).catch(() => {});
    this.onrenewed?.();
  }
}
