// Whether two requests ask for the same thing, though a client has stamped and signed each anew.
import { createHash } from 'node:crypto';
import { BODY_LIMIT, type Body, type SeenRequest } from './request';

/** Fields that a client fills anew for each try. Tested in lower case, with no `-` or `_`. */
const PER_TRY =
  /^(x|oauth|client|request)?(timestamp|requestid)$|(nonce|signature|hmac|idempotencykey)$|^(sig|sign|apisig|sentat|xamzdate|accesstoken)$/;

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

// A request is compared with each doubt of its batch. A body that grows is a new object.
const essences = new WeakMap<Body, { text: string; digests: Map<number, string> }>();

function essenceOf(body: Body): { text: string; digests: Map<number, string> } {
  const known = essences.get(body);
  if (known) return known;

  const boundary = boundaryOf(body);
  const isRpc = body.text.includes('"jsonrpc"');
  const blank = (field: string, name: string): string => (isPerTry(name) ? name : field);
  let text = boundary ? body.text.replaceAll(boundary, '--').replace(MULTIPART_FIELD, blank) : body.text;
  // JSON-RPC numbers each message, first or last of its fields.
  if (isRpc) text = text.replace(/(?<=^\{|"2\.0",)"id":[^,{}]{1,80},|,"id":[^,{}]{1,80}(?=\}$)/, '');
  const essence = { text: text.replace(JSON_FIELD, blank).replace(FORM_FIELD, blank), digests: new Map() };
  essences.set(body, essence);
  return essence;
}

function digestOf(body: Body, length: number): string {
  const { text, digests } = essenceOf(body);
  const digest = digests.get(length) ?? createHash('sha256').update(text.slice(0, length), 'latin1').digest('base64');
  digests.set(length, digest);
  return digest;
}

function traceOf(body: Body): NonNullable<Body['trace']> {
  if (body.trace) return body.trace;
  // A power of two, so that a later body is hashed at few lengths.
  const sure = essenceOf(body).text.length - RAGGED_END;
  const length = body.whole ? Infinity : sure < 1 ? 0 : 2 ** Math.floor(Math.log2(sure));
  return { length, digest: digestOf(body, length) };
}

/** No more of a request than it takes to know its resend. */
export function shrunk({ body, headers }: SeenRequest): Pick<SeenRequest, 'body' | 'headers'> {
  const needed = Object.entries(headers).filter(([name]) => name.startsWith('content-') || KEY_HEADER.test(name));
  return { body: { text: '', whole: body.whole, trace: traceOf(body) }, headers: Object.fromEntries(needed) };
}

/** False for bodies that could not be read, or that are alike as far as they could be. Only `earlier` may be shrunk. */
export function bodiesDiffer(earlier: SeenRequest, later: SeenRequest): boolean {
  const { length, digest } = traceOf(earlier.body);
  const { whole, text } = later.body;
  if (earlier.body.whole && whole) return digest !== digestOf(later.body, length);
  if (lengthsDiffer(earlier, later)) return true;
  if (earlier.body.whole) return text.length === BODY_LIMIT;
  return (whole || essenceOf(later.body).text.length >= length) && digest !== digestOf(later.body, length);
}

/** Both were read to the end, and nothing tells them apart. */
export function areIdentical(one: SeenRequest, other: SeenRequest): boolean {
  return one.body.whole && other.body.whole && one.body.text === other.body.text && one.url.href === other.url.href;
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
