// Plays sends through the real request log, as the hooks in `attempts/wire/` do.
import type { Exchange } from '../../../src/domain/ending/request';
import type { RequestLog } from '../../../src/domain/ending/request-log';
import type { Rules } from '../rules';
import type { Kind, Send } from './sends';

const at = (path: string) => new URL(path, 'https://api.example.com');

const URLS: Record<Exclude<Kind, 'inner call'>, URL> = {
  POST: at('/refunds'),
  PUT: at('/settings'),
  mutation: at('/graphql'),
  GET: at('/refunds'),
  token: at('/oauth/token'),
  harmless: at('/quotes'),
};
const MOVED = at('/moved');

export class Wire {
  readonly log: RequestLog;
  #now = 0;

  constructor(
    private readonly rules: Rules,
    hasKeys: boolean,
  ) {
    this.log = new rules.RequestLog({ hasKeys, harmless: ({ url }) => url.href === URLS.harmless.href });
  }

  /** False if it was stopped before it left. */
  send(send: Send): boolean {
    const { kind, end } = send;
    if (!send.isTwin) this.#now += 5000;
    if (kind === 'inner call') {
      const status = ({ yes: 'succeeded', no: 'failed', maybe: 'unknown' } as const)[end.made];
      this.log.beginCall()(this.rules.fateOfCall({ status }, true));
      return true;
    }
    const method = kind === 'GET' || kind === 'PUT' ? kind : 'POST';
    const exchange = this.#begin(send, method, URLS[kind]);
    if (!exchange) return false;
    if (end.isOpen) return true;

    if (end.status) this.log.answered(exchange, { status: end.status, location: end.then ? MOVED : undefined });
    if (end.breaks) this.log.failed(exchange, end.breaks === 'after leaving');
    else this.log.completed(exchange);

    const followed = end.then && this.#begin(send, end.status === 307 ? method : 'GET', MOVED);
    if (!followed) return true;
    if (end.then === 'lost') this.log.failed(followed, true);
    else {
      this.log.answered(followed, { status: end.then! });
      this.log.completed(followed);
    }
    return true;
  }

  end() {
    this.log.end(this.#now);
  }

  #begin({ kind, body, key }: Send, method: string, url: URL): Exchange | undefined {
    const headers = key ? { 'idempotency-key': key } : {};
    const exchange = this.log.begin({ method, url, headers, body: { text: '', whole: false } }, this.#now);
    const isHeld = this.log.mayRepeat(exchange);
    const fields = kind === 'mutation' ? { query: `mutation { refund(order: ${body}) }` } : { order: body };
    exchange.body = { text: method === 'GET' ? '' : JSON.stringify(fields), whole: true };
    return isHeld && this.log.stops(exchange) ? undefined : exchange;
  }
}
