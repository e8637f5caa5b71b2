import { randomUUID } from 'node:crypto';
import type { RequestId } from '@modelcontextprotocol/client';
import { Recent } from '../../../domain/mcp/recent';
import { RequestTracker } from '../../../domain/mcp/requests';
import { taskIdIn, type ServerResponse } from '../../../domain/mcp/responses';
import { StandingErrors } from '../../../domain/mcp/standing-errors';
import type { Status } from '../../../domain/operation/outcome';
import type { Context } from '../../../engine/context';
import { retract } from '../../../ledger/turns/turns';
import { operationsNamedIn, type Earlier, type OutcomeAnswer, type TurnResult } from '../../answers/results';
import type { Turn, TurnOptions } from '../../turns/turn';
import type { Gate, HostCall } from '../gate';
import { isWhole } from '../transports/json';

/** What a write needs of a client. */
export interface LedgerClient {
  context: Context;
  turn(options: TurnOptions): Turn;
}

/** The calls that one message of the user is taken to have caused. */
export interface Request {
  client: LedgerClient;
  options: TurnOptions;
  turn: Turn;
  /** What the host had been told of other environments' operations when the request arrived. */
  told: ReadonlyMap<string, Status>;
}

interface Answering {
  tool: string;
  answer: TurnResult;
  /** What the host gets for it. */
  response: ServerResponse;
  isCancelled: boolean;
  /** Whether that was written out whole. */
  sent: Promise<boolean>;
}

interface Delivery {
  conversationId: string;
  request: Request;
  shown: Pick<Earlier, 'operationId' | 'status' | 'otherEnvironment'>[];
  sent: Promise<boolean>;
  /** The answer, unless it was a refusal. */
  own?: Pick<OutcomeAnswer, 'operationId' | 'status' | 'effect' | 'message'>;
}

/** How long a cancellation that crossed our answer may take to arrive. */
export const CROSSING = 1000;

/** Gives each request its turn, and tells the ledger which outcomes the host has had. */
export class Requests {
  readonly errors = new StandingErrors();
  readonly #tracker = new RequestTracker<Promise<Request>, Delivery>();
  /** Other environments' operations that the host has been told of, by conversation. */
  readonly #told = new Recent<string, Recent<string, Status>>();
  /** Lost answers that the ledger still takes for delivered. */
  readonly #toRetract = new Set<Delivery>();
  #reported: Promise<unknown> = Promise.resolve();
  #timer?: NodeJS.Timeout;

  /** `environment` is the hash of the server's, which is stored with each operation. */
  constructor(
    private readonly gate: Gate,
    private readonly connect: () => Promise<LedgerClient>,
    private readonly environment?: string,
  ) {}

  /** The request of a call that has just arrived. It rejects if the ledger cannot be reached. */
  join(id: RequestId, tool: string, call: HostCall): Promise<Request> {
    const { conversationId } = call;
    const { requestId } = call.knownAs;
    return this.#tracker.join({ id, tool, conversationId, requestId, at: performance.now() }, (goesOn) => {
      const begun = this.#begin(call, requestId ?? randomUUID());
      begun.catch(() => this.#tracker.close(conversationId));
      return goesOn ? begun.then((request) => recall(request, this.#tracker.deliveries)) : begun;
    });
  }

  /** A request for work that no call has caused. */
  outsideCalls(): Promise<Request> {
    return this.#begin(this.gate.read({}) as HostCall);
  }

  leave(id: RequestId): void {
    this.#tracker.leave(id);
  }

  /** The model will not see this call's answer. */
  lose(id: RequestId): void {
    const delivery = this.#tracker.lose(id);
    if (!delivery) return;
    this.#toRetract.add(delivery);
    this.#retractLost().catch(() => {});
  }

  /** The call is being answered. */
  answer(id: RequestId, request: Request, { tool, answer, response, isCancelled, sent }: Answering): void {
    const { conversationId } = request.options;
    // Not the answer itself, whose result may be large.
    const named: Delivery['shown'] = operationsNamedIn(answer);
    const shown = named.map(({ operationId, status, otherEnvironment }) => ({ operationId, status, otherEnvironment }));
    const { operationId, status, effect } = answer as OutcomeAnswer;
    const own = operationId === undefined ? undefined : { operationId, status, effect, message: '' };
    const delivery = { conversationId, request, shown, own, sent };
    const result = 'result' in response ? response.result : {};
    const reply = { isCancelled, isTask: taskIdIn(result) !== undefined, isOversized: !isWhole(result) };
    if (!this.#tracker.answer(id, reply, delivery)) return;
    this.errors.noteDelivered({ tool, conversationId }, answer);
    // A late call may have begun a new turn for this request meanwhile.
    const open = this.#tracker.openIn(conversationId);
    void open?.then((latest) => latest !== request && recall(latest, [delivery])).catch(() => {});
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.report(), CROSSING).unref();
  }

  /** Reports every answer that the host has had and has not cancelled. */
  report(): Promise<unknown> {
    const due = this.#tracker.takeUnreported();
    return (this.#reported = this.#reported.then(() => Promise.all(due.map((delivery) => this.#report(delivery)))));
  }

  async #report({ conversationId, request, shown, sent }: Delivery): Promise<void> {
    if (!(await sent)) return;
    for (const { operationId, status } of shown.filter(({ otherEnvironment }) => otherEnvironment)) {
      const told = this.#told.get(conversationId) ?? new Recent();
      this.#told.set(conversationId, told.set(operationId, status));
    }
    const own = shown.filter(({ otherEnvironment }) => !otherEnvironment);
    if (own.length === 0) return;
    // A local ledger may be starting again after a kill, and a report that is lost holds the next write.
    await this.connect().catch(() => {});
    // Not `finish`, which would report the cancelled answers too.
    await request.turn.report(new Map(own.map(({ operationId, status }) => [operationId, status])));
  }

  /** After the reports that are under way. What the ledger does not take is kept for the next try. */
  #retractLost(): Promise<void> {
    const lost = [...this.#toRetract];
    const retracted = this.#reported.then(async () => {
      for (const delivery of lost.filter((one) => this.#toRetract.has(one))) {
        await this.#retract(delivery);
        this.#toRetract.delete(delivery);
      }
    });
    this.#reported = retracted.catch(() => {});
    return retracted;
  }

  async #retract({ conversationId, request: { client, options }, shown }: Delivery): Promise<void> {
    for (const { operationId } of shown) this.#told.get(conversationId)?.delete(operationId);
    const own = shown.filter(({ otherEnvironment }) => !otherEnvironment).map(({ operationId }) => operationId);
    const { database, identity } = client.context.ledger;
    await retract(database, identity.name('conversation', options.tenant, conversationId), own);
  }

  async #begin(call: HostCall, request?: string): Promise<Request> {
    // A host cancels a call before it makes the next, and a report counts only for requests that arrive after it.
    await this.report();
    const client = await this.connect();
    // While a lost answer counts as delivered, its call in new words would be sent.
    if (this.#toRetract.size > 0) await this.#retractLost();
    const metadata = this.environment === undefined ? undefined : { environment: this.environment };
    const options = { ...this.gate.turnOptions(call, request), metadata };
    return { client, options, turn: client.turn(options), told: new Map(this.#told.get(call.conversationId)) };
  }
}

/** Gives a new turn the answers that the host has had in the same request. */
function recall(request: Request, deliveries: Delivery[]): Request {
  const same = deliveries.filter((one) => one.request.options.requestId === request.options.requestId);
  request.turn.recall(same.flatMap(({ own }) => own ?? []));
  return request;
}
