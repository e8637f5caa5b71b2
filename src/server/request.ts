import { finished } from 'node:stream/promises';
import readRawBody from 'raw-body';
import { messageOf, OncewardError } from '../domain/errors';
import { parseJson } from '../domain/json';
import { Problem } from './problem';
import type { Exchange } from './service';

/** An input may be 1 MiB, and an encoder's `\u003c` escapes can make it six times that. */
const MAX_BODY = 8 * 1024 * 1024;
const DISCARD_TIME = 5000;
const MAX_WAIT_SECONDS = 300;

const utf8 = new TextDecoder('utf-8', { fatal: true });

function decode(bytes: Buffer, subject: string): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new Problem(400, `${subject} is not valid UTF-8. Send it as UTF-8, uncompressed.`);
  }
}

// This reads Node's own stream, because building a web Request around it costs more than answering a repeat.
export async function readText({ env: { incoming } }: Exchange): Promise<string> {
  const options = { limit: MAX_BODY, length: incoming.headers['content-length'] };
  const bytes = await readRawBody(incoming, options).catch(async (error: { status?: number }) => {
    if (error.status !== 413) throw new Problem(400, `The body could not be read: ${messageOf(error)}.`);
    // A connection with a body left unread is closed soon after the answer, perhaps under the caller's next request.
    await finished(incoming.resume(), { signal: AbortSignal.timeout(DISCARD_TIME) }).catch(() => {});
    throw new Problem(413, 'The body is over 8 MiB. An input may be 1 MiB.');
  });
  return decode(bytes, 'The body');
}

/** The body as JSON, whatever its content type says: `curl -d` calls it a form. An empty one is `{}`. */
export async function readJson(c: Exchange): Promise<unknown> {
  const text = await readText(c);
  try {
    return parseJson(text.trim() === '' ? '{}' : text);
  } catch (error) {
    if (error instanceof OncewardError) throw error;
    const fault = error instanceof RangeError ? 'it is nested too deeply' : messageOf(error);
    throw new Problem(400, `The body is not valid JSON: ${fault}.`);
  }
}

/** The `Idempotency-Key` header, with or without quotes. It is the same as `key` in the library. */
export function readKey({ env: { incoming } }: Exchange): string {
  const [header, ...more] = new Set(incoming.headersDistinct['idempotency-key']);
  if (!header) throw new Problem(400, 'Send an Idempotency-Key header that names the intent, such as "refund-1042".');
  if (more.length > 0) throw new Problem(400, 'There are several Idempotency-Key headers. Send one.');

  const key = decode(Buffer.from(header, 'latin1'), 'The Idempotency-Key header');
  if (!key.startsWith('"')) return key;
  if (!/^"([^"\\]|\\["\\])*"$/.test(key)) {
    throw new Problem(400, 'The Idempotency-Key header is not one quoted string. Its only escapes are \\" and \\\\.');
  }
  return key.slice(1, -1).replace(/\\(.)/g, '$1');
}

/** A name that comes twice is refused: using one of its values would silently answer another question. */
export function readQuery(c: Exchange): Record<string, string> {
  for (const [name, values] of Object.entries(c.req.queries())) {
    if (new Set(values).size > 1)
      throw new Problem(400, `The query has ${name.slice(0, 100)} twice. It takes one value.`);
  }
  return c.req.query();
}

/** `Prefer: wait=N` (RFC 7240), in milliseconds. */
export function readWait(c: Exchange): number | undefined {
  const [, value] = /(?:^|,)\s*wait\s*=([^,;]*)/i.exec(c.req.header('prefer') ?? '') ?? [];
  if (value === undefined) return undefined;
  const [, number] = /^"?(\d+(?:\.\d+)?)s?"?$/.exec(value.trim()) ?? [];
  if (number === undefined) throw new Problem(400, 'Prefer: wait takes a number of seconds, as in Prefer: wait=20.');
  const seconds = Math.min(Number(number), MAX_WAIT_SECONDS);
  c.header('preference-applied', `wait=${seconds}`);
  return seconds * 1000;
}
