// MCP over streamable HTTP. The SDK's transport has the protocol, but goes through `JSON.parse`: see `json.ts`. So it is
// given a ticket in place of each message's text, in both directions.
import { randomUUID } from 'node:crypto';
import {
  StreamableHTTPClientTransport,
  type JSONRPCMessage,
  type Transport,
  type TransportSendOptions,
} from '@modelcontextprotocol/client';
import { writeJson } from './json';
import { Lines, messageIn } from './lines';

const DATA = 'data:';

export class HttpTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  readonly hasPerRequestStream = true;
  readonly #http: StreamableHTTPClientTransport;
  readonly #outgoing = new Map<unknown, JSONRPCMessage>();
  readonly #incoming = new Map<unknown, JSONRPCMessage>();

  constructor(url: URL, headers?: Record<string, string>) {
    this.#http = new StreamableHTTPClientTransport(url, {
      requestInit: { headers },
      fetch: (to, init) => this.#fetch(to, init),
    });
    this.#http.onclose = () => this.onclose?.();
    this.#http.onmessage = (standIn) => {
      const ticket = 'method' in standIn ? standIn.method : standIn.id;
      const message = this.#incoming.get(ticket) ?? standIn;
      this.#incoming.delete(ticket);
      this.onmessage?.(message);
    };
  }

  get sessionId(): string | undefined {
    return this.#http.sessionId;
  }

  start(): Promise<void> {
    return this.#http.start();
  }

  setProtocolVersion(version: string): void {
    this.#http.setProtocolVersion(version);
  }

  terminateSession(): Promise<void> {
    return this.#http.terminateSession();
  }

  close(): Promise<void> {
    return this.#http.close();
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const ticket = randomUUID();
    const body = JSON.stringify(ticket);
    this.#outgoing.set(body, message);
    try {
      await this.#http.send(Object.defineProperty({ ...message }, 'toJSON', { value: () => ticket }), options);
    } finally {
      this.#outgoing.delete(body);
    }
  }

  async #fetch(url: string | URL, init?: RequestInit): Promise<Response> {
    const message = this.#outgoing.get(init?.body);
    const response = await fetch(url, message ? { ...init, body: new Blob(writeJson(message) as never) } : init);
    if (response.status !== 200 || !response.body) return response;
    const isStream = /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
    if (isStream) return new Response(response.body.pipeThrough(this.#eventsWithTickets()), response);
    return new Response(this.#ticketFor(Buffer.from(await response.arrayBuffer())), response);
  }

  #eventsWithTickets(): TransformStream<Uint8Array, Uint8Array> {
    const lines = new Lines();
    let data: Buffer[] = [];
    return new TransformStream({
      transform: (chunk, events) => {
        for (const line of lines.add(chunk)) {
          const start = line.toString('latin1', 0, DATA.length);
          if (start === DATA) {
            data.push(line.subarray(DATA.length));
            continue;
          }
          if (data.length > 0 && /^\r?\n/.test(start)) {
            events.enqueue(Buffer.from(`${DATA}${this.#ticketFor(Buffer.concat(data))}\n`));
            data = [];
          }
          events.enqueue(line);
        }
      },
    });
  }

  /** The SDK must still be able to tell a response, after which it expects no more of a stream. */
  #ticketFor(text: Buffer): string {
    const message = messageIn(text);
    if (!message) return '';
    const ticket = randomUUID();
    this.#incoming.set(ticket, message);
    return JSON.stringify({
      jsonrpc: '2.0',
      ...('method' in message ? { method: ticket } : { id: ticket, result: {} }),
    });
  }
}
