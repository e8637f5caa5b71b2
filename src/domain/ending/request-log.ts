import type { KeptRequest, SeenWrite } from './evidence';
import { fateOf, keep, leavesDoubt, wasPassedOn, type Fate } from './fates';
import { purposeOf } from './reads';
import { mayWrite, type Exchange, type OutgoingRequest, type Purpose, type SeenRequest } from './request';
import { invitesResend } from './resends';
import { saysYes } from './rules';
import { addressOf, shrunk } from './sameness';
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

/** Of the writes that ended alike, only the first few and the latest are kept. More would change no judgement. */
const MAX_ALIKE = 50;
const MAX_RECENT = 1000;
/** A timer that the tool started may run for ever, and by now sends what it does for reasons of its own. */
export const AFTERMATH_MS = 3_600_000;

/** All that one attempt was seen to send, and what came of it. Times are on any clock that only goes forward. */
export class RequestLog {
  stoppedResend = false;
  /** Something may have been sent unseen. It counts as a write with no answer, so that a complaint leaves doubt. */
  isBlind = false;
  private endedAt?: number;
  private count = 0;
  private readonly entries = new Set<Exchange | Call>();
  private readonly alike = new Map<string, Exchange[]>();
  private readonly unsettled: Unsettled;
  /** When the tool last began a read, by host. */
  private readonly lastRead = new Map<string, number>();
  /** Requests whose redirect has not been followed yet, by where it leads. */
  private readonly redirects = new Map<string, Exchange>();

  constructor(private readonly rules: WireRules) {
    this.unsettled = new Unsettled(rules.hasKeys);
  }

  /** What begins from here on is not recorded. It may still be stopped. */
  end(now: number): void {
    this.endedAt = now;
  }

  begin(request: SeenRequest, now: number): Exchange {
    const exchange: Exchange = {
      ...request,
      address: addressOf(request),
      beganAt: now,
      order: { began: ++this.count },
    };
    const isWrite = mayWrite(request.method);
    const source = this.redirects.get(request.url.href);
    if (source) {
      this.redirects.delete(request.url.href);
      exchange.redirectedFrom = source;
      if (isWrite) source.redirectedTo = exchange;
    }
    if (this.endedAt !== undefined) return exchange;

    if (isWrite) {
      this.entries.add(exchange);
      this.unsettled.add(exchange);
    } else this.noteRead(exchange);
    return exchange;
  }

  /** If so, nothing of it may leave before `stops` has been asked. */
  mayRepeat(exchange: Exchange): boolean {
    if (exchange.beganAt - (this.endedAt ?? Infinity) > AFTERMATH_MS) return false;
    return this.unsettled.suspectsFor(exchange).some((each) => this.isWrite(each));
  }

  /** Decides, once as much of the body is known as will be. */
  stops(exchange: Exchange): boolean {
    const original = this.isWrite(exchange) && this.unsettled.originalsOf(exchange).find((each) => this.isWrite(each));
    if (!original) return false;
    original.resendStopped = this.stoppedResend = true;
    this.entries.add(original);
    this.forget(exchange);
    return true;
  }

  answered(exchange: Exchange, { status, requestId, location }: Answer): void {
    Object.assign(exchange, { status, requestId });
    exchange.order.answered = ++this.count;
    const isRecorded = this.entries.has(exchange);
    if (location && (isRecorded || exchange.redirectedFrom)) setRecent(this.redirects, location.href, exchange);
    // A 429 for the write itself, at its new address, says that it was not done.
    if (leavesDoubt(status) || (status === 429 && !mayWrite(exchange.method))) this.loseRedirect(exchange);
    if (!isRecorded) return;
    for (const earlier of this.unsettled.answered(exchange, status)) {
      earlier.settledBy = exchange;
      if (earlier.hasEnded) this.file(earlier);
    }
  }

  /** The last byte of the answer has come. */
  completed(exchange: Exchange): void {
    if (!this.entries.has(exchange)) return;
    exchange.purpose = this.purposeOf(exchange);
    if (exchange.purpose === 'read') this.noteRead(exchange);
    if (!this.isWrite(exchange)) return this.forget(exchange);

    // A redirect may still lead to a failure.
    const mayComeAgain = invitesResend(exchange) || Math.floor((exchange.status ?? 0) / 100) === 3;
    Object.assign(exchange, mayComeAgain ? shrunk(exchange) : { body: { text: '', whole: false }, headers: {} });
    exchange.hasEnded = true;
    this.file(exchange);
  }

  failed(exchange: Exchange, hadLeft: boolean): void {
    const { status } = exchange;
    if (status === undefined) exchange.failed = hadLeft ? 'after_leaving' : 'before_leaving';
    else if (status < 300) exchange.answerLost = true;
    // Clients drop the body of a redirect or a refusal on purpose.
    if (status === undefined || status < 300) this.loseRedirect(exchange);
    this.completed(exchange);
  }

  beginCall(): (fate: Fate) => void {
    const call: Call = { order: { began: ++this.count }, fate: 'in_flight' };
    if (this.endedAt === undefined) this.entries.add(call);
    return (fate) => void (call.fate = fate);
  }

  writes(): SeenWrite[] {
    const writes = this.inOrder().filter((each) => 'fate' in each || !wasPassedOn(each));
    const lastWrite = writes.at(-1)?.order.began ?? 0;
    const seen = writes.map((write): SeenWrite => {
      if ('fate' in write) return { fate: write.fate };
      const fate = fateOf(write);
      if (fate !== 'accepted' || this.purposeOf(write) !== 'write_with_verdict') return { fate };
      // A tool that goes on, to write or to read back what it made, has found no refusal in the answer.
      const { answered = Infinity } = (write.settledBy ?? write).order;
      const wentOn = Math.max(lastWrite, this.lastRead.get(write.url.host) ?? 0) > answered;
      if (wentOn || writes.some((other) => explainsComplaint(other, write))) return { fate: 'accepted' };
      // A refusal of the resend would leave the first try in doubt.
      return { fate: write.settledBy ? 'in_flight' : 'answered' };
    });
    return this.isBlind ? [...seen, { fate: 'in_flight' }] : seen;
  }

  kept(): KeptRequest[] {
    return keep(this.inOrder().filter((each): each is Exchange => !('fate' in each)));
  }

  private inOrder(): (Exchange | Call)[] {
    const writes = [...this.entries].filter((each) => 'fate' in each || this.isWrite(each));
    return writes.sort((a, b) => a.order.began - b.order.began);
  }

  /** Puts a write that has ended among the doubts, or else with those that ended like it. */
  private file(write: Exchange): void {
    if (invitesResend(write) && this.unsettled.remember(write)) return;
    this.unsettled.remove(write);
    const kind = `${write.purpose} ${write.status} ${fateOf(write)}`;
    const others = this.alike.get(kind) ?? [];
    const previous = others.length === MAX_ALIKE ? others.pop() : undefined;
    if (previous && previous !== write && !previous.resendStopped) this.entries.delete(previous);
    others.push(write);
    this.alike.set(kind, others);
  }

  /** The client reports this failure as that of the write which was redirected, and may send that again. */
  private loseRedirect(exchange: Exchange): void {
    for (let each = exchange.redirectedFrom; each; each = each.redirectedFrom) {
      each.answerLost = true;
      if (each.hasEnded) this.unsettled.remember(each);
    }
  }

  private forget(exchange: Exchange): void {
    this.entries.delete(exchange);
    this.unsettled.remove(exchange);
  }

  private noteRead({ url, order }: Exchange): void {
    setRecent(this.lastRead, url.host, Math.max(order.began, this.lastRead.get(url.host) ?? 0));
  }

  isWrite(exchange: Exchange): boolean {
    return this.purposeOf(exchange).startsWith('write');
  }

  private purposeOf(exchange: Exchange): Purpose {
    if (exchange.purpose) return exchange.purpose;
    const listed = purposeOf(exchange);
    const purpose = listed !== 'telemetry' && isHarmless(exchange, this.rules) ? 'read' : listed;
    if (exchange.body.whole) exchange.purpose = purpose;
    return purpose;
  }
}

/** Sets a value in a map that forgets its oldest keys. */
export function setRecent<Value>(map: Map<string, Value>, key: string, value: Value): void {
  map.set(key, value);
  if (map.size > MAX_RECENT) map.delete(map.keys().next().value as string);
}

/** Whether a tool's complaint may be about `other`, and so says nothing of `write`. Not if `write` was its next try. */
function explainsComplaint(other: Exchange | Call, write: Exchange): boolean {
  const fate = 'fate' in other ? other.fate : fateOf(other);
  if (fate !== 'refused' && fate !== 'not_taken') return false;
  return 'fate' in other || other.address !== write.address || (other.order.answered ?? 0) > write.order.began;
}

function isHarmless({ method, url, body }: SeenRequest, rules: WireRules): boolean {
  if (!rules.harmless) return false;
  const text = body.whole ? { body: Buffer.from(body.text, 'latin1').toString() } : {};
  return saysYes(() => rules.harmless?.({ method, url: new URL(url), ...text }));
}
