import { randomUUID } from 'node:crypto';
import type { RequestId } from '@modelcontextprotocol/client';
import type { Client } from '../../client/client';
import type { Actor } from '../../domain/action/definition';
import type { Shown } from '../../domain/admission/memory';
import { hostIds, scoped, type Meta } from '../mcp-calls';
import type { TurnResult } from '../results';
import type { Turn, TurnOptions } from '../turn';
import { dropOldest } from './drop-oldest';

/** The calls that one message of the user is taken to have caused. */
export interface Request {
  client: Client;
  options: TurnOptions;
  turn: Turn;
}

interface Caller {
  tenant: string;
  actor?: Actor;
  credential: string;
  /** The hash of the server's environment, which is stored with each operation. */
  environment?: string;
}

interface Current {
  request: Promise<Request>;
  /** The host's own ID for it, if it gave one. */
  named?: string;
  unanswered: Set<RequestId>;
}

/** How long a cancellation that crossed our answer may take to arrive. */
const CROSSING = 1000;

/** How many conversations' requests are kept. One that is dropped goes on as a regenerated run would. */
const MOST_KEPT = 1000;

/** Groups the host's calls into requests, and tells the ledger which outcomes the host has had. */
export class Requests {
  readonly #caller: Caller;
  readonly #connect: () => Promise<Client>;
  readonly #current = new Map<string, Current>();
  readonly #delivered = new Map<RequestId, { request: Request; shown: Shown[] }>();
  #reported: Promise<unknown> = Promise.resolve();
  #timer?: NodeJS.Timeout;

  constructor(caller: Caller, connect: () => Promise<Client>) {
    this.#caller = caller;
    this.#connect = connect;
  }

  /** The request of a call that has just arrived. It rejects if the ledger cannot be reached. */
  join(id: RequestId, meta: Meta): Promise<Request> {
    const conversationId = scoped(this.#caller.credential, meta['onceward/conversationId']);
    const named = meta['onceward/requestId'] ?? undefined;
    let current = this.#current.get(conversationId);
    if (!current || current.named !== named) {
      const request = this.#begin(conversationId, scoped(conversationId, named ?? randomUUID()), meta);
      current = { request, named, unanswered: new Set() };
      request.catch(() => this.#current.delete(conversationId));
      this.#current.set(conversationId, current);
      dropOldest(this.#current, MOST_KEPT);
    }
    current.unanswered.add(id);
    return current.request;
  }

  /** Takes an answered call out of its request, so that calls which arrive later can begin a new request. */
  leave(id: RequestId): void {
    for (const [conversationId, { unanswered, named }] of this.#current) {
      if (unanswered.delete(id) && unanswered.size === 0 && !named) this.#current.delete(conversationId);
    }
  }

  /**
   * The model will not see this call's answer, though its turn has. Were a later call to join that turn, it would pass
   * for a further write when it may be the same one in new words.
   */
  cancel(id: RequestId): void {
    for (const [conversationId, { unanswered }] of this.#current) {
      if (unanswered.has(id)) this.#current.delete(conversationId);
    }
    const crossed = this.#delivered.get(id);
    if (crossed) this.#current.delete(crossed.request.options.conversationId);
    this.#delivered.delete(id);
  }

  /** The answer has been written to the host. */
  deliver(id: RequestId, request: Request, answer: TurnResult): void {
    const named = answer.status === 'refused' ? (answer.alsoEarlier ?? []) : [answer];
    const shown = [...named, answer.earlier].flatMap((one) =>
      one?.operationId ? [{ operationId: one.operationId, status: one.status }] : [],
    );
    this.#delivered.set(id, { request, shown });
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.report(), CROSSING).unref();
  }

  /** Reports every answer that the host has had and has not cancelled. */
  report(): Promise<unknown> {
    // Each is reported through a new turn, because the request's own turn would report the cancelled answers too.
    const reports = [...this.#delivered.values()].map(({ request, shown }) =>
      request.client.turn(request.options).finish(shown),
    );
    this.#delivered.clear();
    this.#reported = Promise.all([this.#reported, ...reports]).then(() => {});
    return this.#reported;
  }

  async #begin(conversationId: string, requestId: string, meta: Meta): Promise<Request> {
    // A host cancels a call before it makes the next, and a report counts only for requests that arrive after it.
    await this.report();
    const client = await this.#connect();
    const { tenant, actor, environment } = this.#caller;
    const metadata = environment === undefined ? undefined : { environment };
    const options = { tenant, actor, metadata, conversationId, requestId, knownAs: hostIds(meta) };
    return { client, options, turn: client.turn(options) };
  }
}
