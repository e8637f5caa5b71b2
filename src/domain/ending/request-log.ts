import type { KeptRequest, SeenWrite } from './evidence';
import { fateOf, keep, leavesDoubt, wasPassedOn, type Fate } from './fates';
import { purposeOf, type Purpose } from './reads';
import { mayWrite, type Exchange, type OutgoingRequest, type SeenRequest } from './request';
import { Unsettled } from './unsettled';

export interface WireRules {
  /** The contract says that the provider matches a resend by its key. */
  hasKeys: boolean;
  harmless?(request: OutgoingRequest): boolean;
}

export interface Answer {
  status: number;
  requestId?: string;
  /** Where a redirect leads. */
  location?: URL;
}

/** A wrapped call or an action inside the attempt. */
interface Call {
  order: { began: number };
  fate: Fate;
}

/** All that one attempt was seen to send, and what came of it. */
export class RequestLog {
  stoppedResend = false;
  private ended = false;
  private count = 0;
  private readonly entries = new Set<Exchange | Call>();
  private readonly purposes = new WeakMap<Exchange, Purpose>();
  private readonly unsettled: Unsettled;
  /** When the tool last began a read, by host. */
  private readonly lastRead = new Map<string, number>();
  /** Writes whose redirect has not been followed yet, by where it leads. */
  private readonly redirects = new Map<string, Exchange>();
  private readonly redirectedFrom = new WeakMap<Exchange, Exchange>();

  constructor(private readonly rules: WireRules) {
    this.unsettled = new Unsettled(rules.hasKeys);
  }

  /** What begins from here on is not recorded: a timer that the tool started may run for ever. It may still be stopped. */
  end(): void {
    this.ended = true;
  }

  /** `suspects` are the writes that it may repeat. If there are any, it must not leave before `stops` has been asked. */
  begin(request: SeenRequest, now: number): { exchange: Exchange; suspects: Exchange[] } {
    const exchange: Exchange = { ...request, beganAt: now, order: { began: ++this.count } };
    const isWrite = mayWrite(request.method);
    const suspects = isWrite ? this.unsettled.suspectsFor(exchange).filter((each) => this.isWrite(each)) : [];

    const source = this.redirects.get(request.url.href);
    if (source) {
      this.redirects.delete(request.url.href);
      this.redirectedFrom.set(exchange, source);
      if (isWrite) source.redirectedTo = exchange;
    }
    if (this.ended) return { exchange, suspects };

    if (isWrite) {
      this.entries.add(exchange);
      this.unsettled.add(exchange);
    } else this.noteRead(exchange);
    return { exchange, suspects };
  }

  /** Decides, once as much of the body is known as will be. */
  stops(exchange: Exchange, suspects: Exchange[]): boolean {
    const original = this.isWrite(exchange) && this.unsettled.originalOf(exchange, suspects);
    if (!original) return false;
    original.resendStopped = this.stoppedResend = true;
    this.unsettled.add(original);
    this.forget(exchange);
    return true;
  }

  answered(exchange: Exchange, { status, requestId, location }: Answer): void {
    Object.assign(exchange, { status, requestId });
    exchange.order.answered = ++this.count;
    const isOfWrite = this.entries.has(exchange) || this.redirectedFrom.has(exchange);
    if (location && isOfWrite) this.redirects.set(location.href, exchange);
    if (leavesDoubt(status) || status === 429) this.loseRedirect(exchange);
    if (status < 300 && this.entries.has(exchange)) this.unsettled.accept(exchange);
  }

  /** The last byte of the answer has come. */
  completed(exchange: Exchange): void {
    // A redirect may still lead to a failure.
    const isRedirect = Math.floor((exchange.status ?? 0) / 100) === 3;
    this.close(exchange, isRedirect);
  }

  failed(exchange: Exchange, hadLeft: boolean): void {
    const { status } = exchange;
    if (status === undefined) exchange.failed = hadLeft ? 'after_leaving' : 'before_leaving';
    // Clients drop the body of a redirect on purpose.
    else if (status < 300) exchange.answerLost = true;
    else return this.completed(exchange);
    this.loseRedirect(exchange);
    this.close(exchange, false);
  }

  beginCall(): (fate: Fate) => void {
    const call: Call = { order: { began: ++this.count }, fate: 'in_flight' };
    if (!this.ended) this.entries.add(call);
    return (fate) => void (call.fate = fate);
  }

  writes(): SeenWrite[] {
    const writes = [...this.entries].filter((each) => 'fate' in each || (this.isWrite(each) && !wasPassedOn(each)));
    const lastWrite = writes.at(-1)?.order.began ?? 0;
    return writes.map((write) => {
      if ('fate' in write) return { fate: write.fate };
      const fate = fateOf(write);
      if (fate !== 'accepted' || this.purposeOf(write) !== 'write_with_verdict') return { fate };
      // A tool that goes on, to write or to read back what it made, has found no refusal in the answer.
      const { answered = Infinity } = (write.settledBy ?? write).order;
      const wentOn = Math.max(lastWrite, this.lastRead.get(write.url.host) ?? 0) > answered;
      return { fate: wentOn ? 'accepted' : 'answered' };
    });
  }

  kept(): KeptRequest[] {
    return keep([...this.entries].filter((each): each is Exchange => !('fate' in each) && this.isWrite(each)));
  }

  private close(exchange: Exchange, mayYetBeLost: boolean): void {
    if (!this.entries.has(exchange)) return;
    const purpose = this.purposeOf(exchange);
    this.purposes.set(exchange, purpose);
    if (purpose === 'read') this.noteRead(exchange);
    if (!this.isWrite(exchange)) this.forget(exchange);
    else if (!mayYetBeLost) this.unsettled.release(exchange);
  }

  /** The client reports this failure as that of the write which was redirected, and may send that again. */
  private loseRedirect(exchange: Exchange): void {
    for (let each = this.redirectedFrom.get(exchange); each; each = this.redirectedFrom.get(each)) {
      const wasRefused = each.redirectedTo?.status === 429;
      if (wasRefused) return;
      each.answerLost = true;
    }
  }

  private forget(exchange: Exchange): void {
    this.entries.delete(exchange);
    this.unsettled.remove(exchange);
  }

  private noteRead({ url, order }: Exchange): void {
    this.lastRead.set(url.host, Math.max(order.began, this.lastRead.get(url.host) ?? 0));
  }

  private isWrite(exchange: Exchange): boolean {
    return this.purposeOf(exchange).startsWith('write');
  }

  private purposeOf(exchange: Exchange): Purpose {
    const known = this.purposes.get(exchange);
    if (known) return known;
    const listed = purposeOf(exchange);
    const purpose = listed !== 'telemetry' && isHarmless(exchange, this.rules) ? 'read' : listed;
    if (exchange.body.whole) this.purposes.set(exchange, purpose);
    return purpose;
  }
}

function isHarmless({ method, url, body }: SeenRequest, rules: WireRules): boolean {
  if (!rules.harmless) return false;
  const text = body.whole ? { body: Buffer.from(body.text, 'latin1').toString() } : {};
  try {
    // Not a promise, which an async rule would return for every request.
    return rules.harmless({ method, url: new URL(url), ...text }) === true;
  } catch {
    return false;
  }
}
