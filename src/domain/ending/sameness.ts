// Whether two requests ask for the same thing, though a client has stamped and signed each anew.
import type { Body, SeenRequest } from './request';

/** Fields that a client fills anew for each try. Tested in lower case, with no `-` or `_`. */
const PER_TRY =
  /(timestamp|nonce|signature|hmac|requestid|idempotencykey)$|^(sig|sign|apisig|sentat|xamzdate|accesstoken)$/;

const JSON_FIELD = /"([\w-]{1,40})" ?: ?(?:"[^"]{0,2048}"|[\d.]+)/g;
const FORM_FIELD = /(?:^|&)([\w-]{1,40})=[^&]*/g;
const MULTIPART_FIELD = /name="([\w-]{1,40})"\r\n\r\n[^\r]*/g;
/** A body that breaks off may do so in the middle of such a field, or of a boundary. */
const RAGGED_END = 2100;

function isPerTry(name: string): boolean {
  return PER_TRY.test(name.toLowerCase().replace(/[-_]/g, ''));
}

/** The method and URL, less the parts of the query that change with each try. */
export function addressOf({ method, url }: Pick<SeenRequest, 'method' | 'url'>): string {
  const query = url.search ? [...url.searchParams].filter(([name]) => !isPerTry(name)) : [];
  return `${method} ${url.origin}${url.pathname} ${JSON.stringify(query)}`;
}

const boundaryOf = ({ text }: Body): string | undefined => /^--[^\r\n]{1,70}(?=\r\n)/.exec(text)?.[0];

// One doubt is compared with each later item of its batch. A body that grows is a new object.
const essences = new WeakMap<Body, string>();

function essenceOf(body: Body): string {
  const known = essences.get(body);
  if (known !== undefined) return known;

  const boundary = boundaryOf(body);
  const isRpc = body.text.includes('"jsonrpc"');
  const blank = (field: string, name: string): string => (isPerTry(name) ? name : field);
  let text = boundary ? body.text.replaceAll(boundary, '--').replace(MULTIPART_FIELD, blank) : body.text;
  // JSON-RPC numbers each message, first or last of its fields.
  if (isRpc) text = text.replace(/(?<=^\{|"2\.0",)"id":[^,{}]{1,80},|,"id":[^,{}]{1,80}(?=\}$)/, '');
  text = text.replace(JSON_FIELD, blank).replace(FORM_FIELD, blank);
  essences.set(body, text);
  return text;
}

/** False for bodies that could not be read, or that are alike as far as they could be. */
export function bodiesDiffer(one: SeenRequest, other: SeenRequest): boolean {
  const [a, b] = [essenceOf(one.body), essenceOf(other.body)];
  if (one.body.whole && other.body.whole) return a !== b;

  const sure = (text: string, { whole }: Body): number => (whole ? text.length : text.length - RAGGED_END);
  const shared = Math.max(0, Math.min(sure(a, one.body), sure(b, other.body)));
  return a.slice(0, shared) !== b.slice(0, shared) || lengthsDiffer(one, other);
}

function lengthsDiffer(one: SeenRequest, other: SeenRequest): boolean {
  // A random boundary may be of any length.
  if (one.headers['content-type']?.startsWith('multipart/')) return false;
  const [a, b] = [one.headers['content-length'], other.headers['content-length']];
  return a !== undefined && b !== undefined && a !== b;
}

/** `X-Request-Id` is not among them: it is for tracing, and few providers match requests by it. */
const KEY_HEADER =
  /idempoten(cy|ce)[-_]?(key|token|id)$|^(paypal-request-id|repeatability-request-id|x-line-retry-key)$/;

/** The idempotency key in a request's headers. */
export function keyOf({ headers }: SeenRequest): string | undefined {
  const name = Object.keys(headers).find((each) => KEY_HEADER.test(each) && headers[each]);
  return name && headers[name];
}
