import { requestIdIn } from '../../domain/ending/fates';
import { BODY_LIMIT, mayWrite, type Exchange, type SeenRequest } from '../../domain/ending/request';
import type { RequestLog } from '../../domain/ending/request-log';
import type { SendCount } from './send-count';

/** What the hooks need of the attempt that makes a request. */
export interface Watcher {
  log: RequestLog;
  sends: SendCount;
  onLeave?(): void;
  /** With this no request is held back or stopped, though the log still says which would have been. */
  onlooker?: { onResend(): void; onWrite(request: SeenRequest): void };
  /** Runs `work` as part of the attempt. */
  enter<T>(work: () => T): T;
}

/** One request on its way. The hooks of each HTTP client report to it. */
export class Watched {
  /** It may be a resend, so nothing of it may leave before `decide` has been called. */
  isHeld: boolean;
  private readonly exchange: Exchange;
  private isOver = false;
  /** What `isHeld` would be, for an onlooker. */
  private isSuspect = false;
  /** It is a resend that was let through, so its answer is of no interest. */
  private isLeftOut = false;

  constructor(
    readonly watcher: Watcher,
    request: Omit<SeenRequest, 'body'>,
  ) {
    this.exchange = watcher.log.begin({ ...request, body: { text: '', whole: false } }, performance.now());
    const mayRepeat = watcher.log.mayRepeat(this.exchange);
    this.isHeld = mayRepeat && !watcher.onlooker;
    this.isSuspect = mayRepeat && !this.isHeld;
    if (!this.isHeld) watcher.sends.add(this.exchange);
  }

  get isAnswered(): boolean {
    return this.exchange.status !== undefined || this.isLeftOut;
  }

  /** False once enough of the body has been seen. */
  get wantsBody(): boolean {
    const { method, body } = this.exchange;
    return !this.isOver && mayWrite(method) && body.text.length < BODY_LIMIT;
  }

  addBody(chunk: unknown, encoding?: BufferEncoding): void {
    if (!this.wantsBody) return;
    const { text } = this.exchange.body;
    const bytes = bytesOf(chunk, encoding);
    this.exchange.body = { text: text + bytes.toString('latin1', 0, BODY_LIMIT - text.length), whole: false };
  }

  endBody(): void {
    if (this.wantsBody) this.exchange.body = { text: this.exchange.body.text, whole: true };
    this.tellIfResend();
  }

  /** The error to fail it with, if what is known so far shows that it must not leave. */
  stopIfResend(): Error | undefined {
    if (!this.isHeld || this.isOver || !this.watcher.log.stops(this.exchange)) return undefined;
    this.isHeld = false;
    this.isOver = true;
    return stoppedError(this.exchange);
  }

  /** The same, once no more will be known. With no error it may leave. */
  decide(): Error | undefined {
    const error = this.stopIfResend();
    if (this.isHeld && !this.isOver) {
      this.isHeld = false;
      this.watcher.sends.add(this.exchange);
    }
    return error;
  }

  answered(status: number, header: (name: string) => string | undefined): void {
    this.tellIfResend();
    if (this.isOver || status < 200) return;
    this.tellIfWrite();
    const target = status >= 300 && status < 400 ? header('location') : undefined;
    const location = target === undefined ? undefined : parseUrl(target, this.exchange.url.href);
    this.watcher.sends.answered(this.exchange, status);
    this.watcher.log.answered(this.exchange, { status, location, requestId: requestIdIn(header) });
  }

  completed(): void {
    if (!this.isOver) this.watcher.log.completed(this.exchange);
    this.isOver = true;
  }

  failed(hadLeft: boolean): void {
    this.tellIfResend();
    if (!this.isOver && !this.isAnswered) this.tellIfWrite();
    if (!this.isOver) this.watcher.log.failed(this.exchange, hadLeft && !this.isHeld);
    this.isOver = true;
  }

  /** Asks once, when no more of the body will be known. A resend is left out of the log, as a stopped one is. */
  private tellIfResend(): void {
    if (!this.isSuspect) return;
    this.isSuspect = false;
    this.isOver = this.isLeftOut = this.watcher.log.stops(this.exchange);
    if (this.isOver) this.watcher.onlooker?.onResend();
  }

  private tellIfWrite(): void {
    const { exchange, watcher } = this;
    if (watcher.onlooker && mayWrite(exchange.method) && watcher.log.isWrite(exchange))
      watcher.onlooker.onWrite(exchange);
  }
}

function bytesOf(chunk: unknown, encoding?: BufferEncoding): Buffer {
  // No encoding takes more than two characters for a byte.
  if (typeof chunk === 'string') return Buffer.from(chunk.slice(0, 2 * BODY_LIMIT), encoding);
  return ArrayBuffer.isView(chunk) ? Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength) : Buffer.alloc(0);
}

/** Whoever wrote a chunk that is held back may fill its buffer anew. */
export function copyOf(chunk: unknown): unknown {
  return ArrayBuffer.isView(chunk) ? Buffer.from(bytesOf(chunk)) : chunk;
}

function parseUrl(text: string, base?: string): URL | undefined {
  try {
    return new URL(text.replace(/#.*/, ''), base);
  } catch {
    return undefined;
  }
}

/** A request to a proxy has the whole URL for its path. */
export function urlOf(origin: string, path: string): URL {
  return parseUrl(path.startsWith('/') ? origin + path : path) ?? parseUrl(origin) ?? new URL('http://unknown.invalid');
}

function stoppedError({ method, url }: Exchange): Error {
  const message = `Onceward stopped this ${method} to ${url.host} before it left. It repeats an earlier request that may have taken effect, and could do the same thing twice. Turn off the client's retries, or send an idempotency key.`;
  return Object.assign(new Error(message), { code: 'ONCEWARD_RESEND_STOPPED' });
}
