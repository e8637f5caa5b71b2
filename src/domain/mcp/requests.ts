// MCP does not say where a user's message begins, nor whether the model has read an answer. Both are inferred here.
// A turn lets a further write go once it has seen the last one end, so no call may join a turn that knows more than the model.
import { Recent } from './recent';

type CallId = string | number;

/** A call of a write, as it arrives. */
export interface Arrival {
  id: CallId;
  tool: string;
  conversationId: string;
  /** The host's own ID for the request, if it gave one. */
  requestId?: string;
  /** On the monotonic clock. */
  at: number;
}

/** What decides whether the model gets an answer. */
export interface Reply {
  isCancelled?: boolean;
  /** A host keeps a task to itself until the end. */
  isTask?: boolean;
  /** A host may drop what is very large or deep: the official client closes its connection at 10 MB. */
  isOversized?: boolean;
}

/** The calls of one response come within this time of each other. No model can read an error and answer it so soon. */
const TOGETHER = 1000;

/** Groups a host's calls into requests, and knows which answers its model has had. */
export class RequestTracker<Request, Delivery extends { conversationId: string }> {
  /** By conversation. One that is dropped goes on as a regenerated run would. */
  private readonly open = new Recent<
    string,
    { request: Request; requestId?: string; unanswered: Map<CallId, Arrival> }
  >();
  private readonly delivered = new Recent<CallId, { delivery: Delivery; isReported?: boolean; isRead?: boolean }>();

  get deliveries(): Delivery[] {
    return [...this.delivered.values()].map(({ delivery }) => delivery);
  }

  openIn(conversationId: string): Request | undefined {
    return this.open.get(conversationId)?.request;
  }

  /** `begin` makes a new turn. With `goesOn` it is for the same run, and must be given what that run has been delivered. */
  join(call: Arrival, begin: (goesOn: boolean) => Request): Request {
    const { conversationId, requestId } = call;
    let open = this.open.get(conversationId);
    // A host that has given up on a slow call need not say so, and its model's next call may be that one in new words.
    const latest = [...(open?.unanswered.values() ?? [])].findLast(({ tool }) => tool === call.tool);
    const isLate = latest !== undefined && call.at - latest.at > TOGETHER;
    if (!open || open.requestId !== requestId || isLate) {
      const goesOn = requestId !== undefined && open?.requestId === requestId;
      open = { request: begin(goesOn), requestId, unanswered: new Map() };
      this.open.set(conversationId, open);
    }
    // A call that comes while others are unanswered may be of the same response as those that were answered.
    if (open.unanswered.size === 0 && !isLate) this.#noteRead(conversationId);
    open.unanswered.set(call.id, call);
    return open.request;
  }

  /** Takes an answered call out of its request, so that calls which arrive later can begin a new request. */
  leave(id: CallId): void {
    for (const [conversationId, { unanswered, requestId }] of this.open) {
      if (unanswered.delete(id) && unanswered.size === 0 && !requestId) this.close(conversationId);
    }
  }

  /** The conversation's next call begins a new turn. */
  close(conversationId: string): void {
    this.open.delete(conversationId);
  }

  /** The call is being answered. Says whether its model is taken to get that. */
  answer(id: CallId, { isCancelled, isTask, isOversized }: Reply, delivery: Delivery): boolean {
    if (isOversized) this.lose(id);
    this.leave(id);
    if (isCancelled || isTask || isOversized) return false;
    this.delivered.set(id, { delivery });
    return true;
  }

  /** The model will not see this call's answer, though its turn has. Gives the delivery, if the ledger must retract it. */
  lose(id: CallId): Delivery | undefined {
    for (const [conversationId, { unanswered }] of this.open) if (unanswered.has(id)) this.close(conversationId);
    const delivered = this.delivered.get(id);
    // Some hosts cancel every call of a run that is stopped, answered or not.
    if (!delivered || delivered.isRead) return undefined;
    this.delivered.delete(id);
    this.close(delivered.delivery.conversationId);
    // A host that could not read the answer cancels only when its own time is up.
    return delivered.isReported ? delivered.delivery : undefined;
  }

  /** Gives the deliveries that the ledger has yet to hear of, once. */
  takeUnreported(): Delivery[] {
    const due = [...this.delivered.values()].filter(({ isReported }) => !isReported);
    for (const delivered of due) delivered.isReported = true;
    return due.map(({ delivery }) => delivery);
  }

  #noteRead(conversationId: string): void {
    for (const one of this.delivered.values()) if (one.delivery.conversationId === conversationId) one.isRead = true;
  }
}
