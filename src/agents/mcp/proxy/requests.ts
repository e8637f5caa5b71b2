import { randomUUID } from 'node:crypto';
import type { RequestId } from '@modelcontextprotocol/client';
import type { Client } from '../../../client/client';
import type { Actor } from '../../../domain/action/definition';
import type { Status } from '../../../domain/operation/outcome';
import { hostIds, scoped, type Meta } from '../calls';
import type { Earlier, OutcomeAnswer, TurnResult } from '../../answers/results';
import type { Turn, TurnOptions } from '../../turns/turn';
import { dropOldest } from './drop-oldest';

/** The calls that one message of the user is taken to have caused. */
export interface Request {
  client: Client;
  options: TurnOptions;
  turn: Turn;
  /** What the host had been told of other environments' operations when the request arrived. */
  told: ReadonlyMap<string, Status>;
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
  /** Each call's tool, and when it arrived on the monotonic clock. */
  unanswered: Map<RequestId, { tool: string; at: number }>;
}

interface Delivery {
  request: Request;
  shown: Earlier[];
  /** Whether the answer was written out whole. */
  sent: Promise<boolean>;
  /** The answer, unless it was a refusal. */
  own?: Pick<OutcomeAnswer, 'operationId' | 'status' | 'effect' | 'message'>;
  isReported?: boolean;
  /** The model has made a call since. Some hosts cancel every call of a run that is stopped, answered or not. */
  isRead?: boolean;
}

/** The calls of one response come within this time of each other. No model can read an error and answer it so soon. */
const TOGETHER = 1000;

/** How long a cancellation that crossed our answer may take to arrive. */
const CROSSING = 1000;

/** How many conversations' requests are kept. One that is dropped goes on as a regenerated run would. */
const MOST_KEPT = 1000;

/** Groups the host's calls into requests, and tells the ledger which outcomes the host has had. */
export class Requests {
  readonly #caller: Caller;
  readonly #connect: () => Promise<Client>;
  readonly #current = new Map<string, Current>();
  readonly #delivered = new Map<RequestId, Delivery>();
  /** Other environments' operations that the host has been told of, by conversation. */
  readonly #told = new Map<string, Map<string, Status>>();
  #reported: Promise<unknown> = Promise.resolve();
  #timer?: NodeJS.Timeout;

  constructor(caller: Caller, connect: () => Promise<Client>) {
    this.#caller = caller;
    this.#connect = connect;
  }

  /** The request of a call that has just arrived. It rejects if the ledger cannot be reached. */
  join(id: RequestId, tool: string, meta: Meta): Promise<Request> {
    const conversationId = scoped(this.#caller.credential, meta['onceward/conversationId']);
    const named = meta['onceward/requestId'] ?? undefined;
    let current = this.#current.get(conversationId);
    const now = performance.now();
    // A host that has given up on a slow call need not say so, and its model's next call may be that one in new words.
    const latest = [...(current?.unanswered.values() ?? [])].findLast((call) => call.tool === tool);
    const isLate = latest !== undefined && now - latest.at > TOGETHER;
    if (!current || current.named !== named || isLate) {
      const goesOn = named !== undefined && current?.named === named;
      const begun = this.#begin(conversationId, scoped(conversationId, named ?? randomUUID()), meta);
      const request = goesOn ? begun.then((same) => this.#recall(same)) : begun;
      current = { request, named, unanswered: new Map() };
      request.catch(() => this.#current.delete(conversationId));
      this.#current.set(conversationId, current);
      dropOldest(this.#current, MOST_KEPT);
    }
    // A call that comes while others are unanswered may be of the same response as those that were answered.
    if (current.unanswered.size === 0 && !isLate) this.#noteRead(conversationId);
    current.unanswered.set(id, { tool, at: now });
    return current.request;
  }

  /** A request for work that no call has caused. */
  outsideCalls(): Promise<Request> {
    const conversationId = scoped(this.#caller.credential);
    return this.#begin(conversationId, scoped(conversationId), {});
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
    const delivery = this.#delivered.get(id);
    if (!delivery || delivery.isRead) return;
    this.#delivered.delete(id);
    this.#current.delete(delivery.request.options.conversationId);
    // A host that could not read the answer cancels only when its own time is up.
    if (delivery.isReported) this.#reported = this.#reported.then(() => this.#retract(delivery)).catch(() => {});
  }

  /** The answer is being written to the host. */
  deliver(id: RequestId, request: Request, answer: TurnResult, sent: Promise<boolean>): void {
    const named = answer.status === 'refused' ? (answer.alsoEarlier ?? []) : [answer];
    const shown = [...named, answer.earlier].flatMap((one): Earlier[] => {
      if (one?.operationId === undefined) return [];
      const { operationId, status, effect, otherEnvironment } = one as Earlier;
      return [{ operationId, status, effect, otherEnvironment }];
    });
    const { operationId, status, effect } = answer as OutcomeAnswer;
    const own = operationId === undefined ? undefined : { operationId, status, effect, message: '' };
    this.#delivered.set(id, { request, shown, own, sent });
    // A late call may have begun a new turn for this request meanwhile.
    const current = this.#current.get(request.options.conversationId);
    void current?.request.then((latest) => latest !== request && this.#recall(latest, [id])).catch(() => {});
    dropOldest(this.#delivered, MOST_KEPT);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.report(), CROSSING).unref();
  }

  /** Reports every answer that the host has had and has not cancelled. */
  report(): Promise<unknown> {
    const due = [...this.#delivered.values()].filter(({ isReported }) => !isReported);
    for (const delivery of due) delivery.isReported = true;
    this.#reported = this.#reported
      .then(() => Promise.all(due.map((delivery) => this.#report(delivery))))
      .then(() => {});
    return this.#reported;
  }

  #noteRead(conversationId: string): void {
    for (const delivery of this.#delivered.values()) {
      if (delivery.request.options.conversationId === conversationId) delivery.isRead = true;
    }
  }

  /** Gives a new turn the answers that the host has had in the same request. */
  #recall(request: Request, ids = [...this.#delivered.keys()]): Request {
    const deliveries = ids.flatMap((id) => this.#delivered.get(id) ?? []);
    const same = deliveries.filter((one) => one.request.options.requestId === request.options.requestId);
    request.turn.recall(same.flatMap(({ own }) => own ?? []));
    return request;
  }

  async #report({ request: { client, options }, shown, sent }: Delivery): Promise<void> {
    if (!(await sent)) return;
    const own = shown.filter(({ otherEnvironment }) => !otherEnvironment);
    if (own.length < shown.length) {
      const told = this.#told.get(options.conversationId) ?? new Map();
      for (const one of shown) {
        if (one.otherEnvironment) told.set(one.operationId, one.status);
        dropOldest(told, MOST_KEPT);
      }
      this.#told.set(options.conversationId, told);
      dropOldest(this.#told, MOST_KEPT);
    }
    // Through a new turn, because the request's own turn would report the cancelled answers too.
    if (own.length > 0) await client.turn(options).finish(own);
  }

  async #retract({ request: { client, options }, shown }: Delivery): Promise<void> {
    for (const { operationId } of shown) this.#told.get(options.conversationId)?.delete(operationId);
    const own = shown.filter(({ otherEnvironment }) => !otherEnvironment).map(({ operationId }) => operationId);
    await client.proxyRecords.retract(options, own);
  }

  async #begin(conversationId: string, requestId: string, meta: Meta): Promise<Request> {
    // A host cancels a call before it makes the next, and a report counts only for requests that arrive after it.
    await this.report();
    const client = await this.#connect();
    const { tenant, actor, environment } = this.#caller;
    const metadata = environment === undefined ? undefined : { environment };
    const options = { tenant, actor, metadata, conversationId, requestId, knownAs: hostIds(meta) };
    return { client, options, turn: client.turn(options), told: new Map(this.#told.get(conversationId)) };
  }
}
