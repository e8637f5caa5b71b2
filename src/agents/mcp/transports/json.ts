// JSON that leaves as it came. `JSON.parse` rounds an ID of 19 digits and can fill the heap, and `JSON.stringify` overflows
// the stack. So a message is read into a view of bounded size, which remembers the bytes of whatever it shows inexactly.
import { mayBeRounded } from '../../../domain/json';
import { quote } from '../../../domain/json-texts';
import { isExact } from '../../turns/text-values';

/** How a view can differ from its text. */
export const RESPELT = 1;
export const TOO_LARGE = 2;
export const TOO_DEEP = 4;

/** The hosts' parsers differ, and Rust's gives up here. */
const MOST_LEVELS = 128;

/** So much is read of each part of a message. A view that is cut off is still over the 1 MiB that the ledger takes. */
const ROOM = 9 * 1024 * 1024;
const ROOM_FOR_A_VALUE = 16;

/** On an object with inexact fields. It is enumerable, so that a copy made by spreading is written exactly too. */
const SOURCES = Symbol('sources');

interface Source {
  key: string;
  value: unknown;
  changes: number;
  text: Buffer;
  start: number;
  end: number;
}

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = Buffer.from('"\\,:{}[]');
const [MINUS, ZERO, NINE] = [...Buffer.from('-09')] as [number, number, number];
const isDigit = (byte = 0): boolean => byte >= ZERO && byte <= NINE;
/** A whole number with no more is below 2^53. */
const SAFE_DIGITS = 15;
const SPACES = new Set<unknown>(Buffer.from(' \t\r\n'));
const AFTER_A_VALUE = new Set<unknown>([...SPACES, COMMA, CLOSE_OBJECT, CLOSE_LIST, undefined]);

/** Throws a `SyntaxError` for what is not JSON. A number that JavaScript would round is given as text. */
export const readJson = (text: Buffer): unknown => read(text, true);

/** The same for a message that is not passed on. As far as it goes, it is what `JSON.parse` would give. */
export const readPlainJson = (text: Buffer): unknown => read(text, false);

/** Whether the view would have all of the text, exactly. `JSON.parse` then gives the same, in a fifth of the time. */
function isOrdinary(text: Buffer): boolean {
  if (text.length > ROOM) return false;
  let [level, room] = [0, ROOM - ROOM_FOR_A_VALUE];
  for (let at = 0; at < text.length;) {
    const [start, byte] = [at, text[at++] as number];
    if (byte === QUOTE) {
      while (at < text.length && text[at] !== QUOTE) at += text[at] === BACKSLASH ? 2 : 1;
      room -= ++at - start;
    } else if (byte === MINUS || isDigit(byte)) {
      while (isDigit(text[at])) at++;
      if (byte !== MINUS && at - start <= SAFE_DIGITS && AFTER_A_VALUE.has(text[at])) continue;
      while (!AFTER_A_VALUE.has(text[at])) at++;
      const spelling = text.toString('latin1', start, at);
      if (mayBeRounded(Number(spelling)) || String(Number(spelling)) !== spelling) return false;
    } else if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
      if (++level > MOST_LEVELS) return false;
      room -= ROOM_FOR_A_VALUE;
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) level--;
    else if (byte === COMMA) room -= ROOM_FOR_A_VALUE;
  }
  return room >= 0;
}

function read(text: Buffer, keepsSources: boolean): unknown {
  if (isOrdinary(text)) return JSON.parse(text.toString());
  let at = 0;
  let room = ROOM;
  let changes = 0;

  function peek(): number | undefined {
    while (SPACES.has(text[at])) at++;
    return text[at];
  }

  function take(byte: number | undefined): boolean {
    const isThere = peek() === byte;
    if (isThere) at++;
    return isThere;
  }

  function expect(byte: number | undefined): void {
    if (!take(byte)) throw new SyntaxError(`Unexpected JSON at byte ${at}`);
  }

  function skipString(): void {
    expect(QUOTE);
    while (at < text.length && text[at] !== QUOTE) at += text[at] === BACKSLASH ? 2 : 1;
    expect(QUOTE);
  }

  /** Goes to the closing bracket of the object or list that it is in. */
  function skipRest(why: number): void {
    changes |= why;
    for (let open = 1; at < text.length;) {
      const byte = text[at];
      if (byte === OPEN_OBJECT || byte === OPEN_LIST) open++;
      else if ((byte === CLOSE_OBJECT || byte === CLOSE_LIST) && --open === 0) return;
      if (byte === QUOTE) skipString();
      else at++;
    }
  }

  function readString(): string {
    peek();
    const start = at;
    skipString();
    room -= at - start;
    if (at - start <= ROOM) return JSON.parse(text.toString('utf8', start, at));
    changes |= TOO_LARGE;
    const beginning = text.toString('utf8', start, start + ROOM);
    // The cut may be in the middle of an escape.
    return JSON.parse(`${beginning.replace(/(?<!\\)\\+(u\w{0,3})?$/, '')}"`);
  }

  function readScalar(): unknown {
    const start = at;
    while (!AFTER_A_VALUE.has(text[at])) at++;
    const spelling = text.toString('latin1', start, at);
    const value: unknown = JSON.parse(spelling);
    if (typeof value !== 'number' || !keepsSources) return value;
    if (String(value) === spelling && !mayBeRounded(value)) return value;
    changes |= RESPELT;
    return isExact(value, spelling.toLowerCase()) ? value : spelling;
  }

  function readMembers(close: number | undefined, level: number, readOne: () => void): void {
    at++;
    if (take(close)) return;
    do {
      // An `id` or an `isError` may follow a large field.
      if (level <= 2 && close === CLOSE_OBJECT) room = ROOM;
      if (level > MOST_LEVELS) skipRest(TOO_DEEP);
      else if (room < 0) skipRest(TOO_LARGE);
      else readOne();
    } while (take(COMMA));
    expect(close);
  }

  function readObject(level: number): object {
    const fields: [string | symbol, unknown][] = [];
    const sources: Source[] = [];
    readMembers(CLOSE_OBJECT, level, () => {
      const key = readString();
      expect(COLON);
      peek();
      const [start, before] = [at, changes];
      changes = 0;
      const value = readValue(level + 1);
      fields.push([key, value]);
      if (changes && keepsSources) sources.push({ key, value, changes, text, start, end: at });
      changes |= before;
    });
    // A copy has no spare room, of which there could be a great deal in all.
    if (sources.length > 0) fields.push([SOURCES, sources.slice()]);
    return Object.fromEntries(fields);
  }

  function readValue(level: number): unknown {
    room -= ROOM_FOR_A_VALUE;
    const first = peek();
    if (first === QUOTE) return readString();
    if (first === OPEN_OBJECT) return readObject(level);
    if (first !== OPEN_LIST) return readScalar();
    const items: unknown[] = [];
    readMembers(CLOSE_LIST, level, () => void items.push(readValue(level + 1)));
    return items;
  }

  const value = readValue(1);
  expect(undefined);
  return value;
}

function sourcesOf(value: unknown): Source[] {
  const fields = Object(value) as Record<string | symbol, unknown>;
  return ((fields[SOURCES] ?? []) as Source[]).filter((source) => fields[source.key] === source.value);
}

/** How the fields of an object differ from the text that they were read from. */
export function changesIn(value: unknown): number {
  return sourcesOf(value).reduce((all, { changes }) => all | changes, 0);
}

/** Whether the view of an object has all that its text has. */
export function isWhole(value: unknown): boolean {
  return (changesIn(value) & (TOO_LARGE | TOO_DEEP)) === 0;
}

const isScalar = (value: unknown): boolean => typeof value !== 'object' || value === null;

/** A value as one line of JSON, in pieces. What came from `readJson` is as it was there. */
export function writeJson(value: unknown): Buffer[] {
  const pieces: Buffer[] = [];
  let text = '';

  function copy({ text: whole, start, end }: Source): void {
    const bytes = whole.subarray(start, end);
    for (const lineEnd of '\r\n') {
      for (let at = bytes.indexOf(lineEnd); at >= 0; at = bytes.indexOf(lineEnd, at)) bytes.write(' ', at);
    }
    pieces.push(Buffer.from(text), bytes);
    text = '';
  }

  function write(node: unknown): void {
    if (isScalar(node) || (Array.isArray(node) && node.every(isScalar))) text += JSON.stringify(node) ?? 'null';
    else if (Array.isArray(node)) writeList(node);
    else writeObject(node as Record<string, unknown>);
  }

  function writeList(items: unknown[]): void {
    text += '[';
    for (const [at, item] of items.entries()) {
      if (at > 0) text += ',';
      write(item);
    }
    text += ']';
  }

  function writeObject(fields: Record<string, unknown>): void {
    const sources = SOURCES in fields ? new Map(sourcesOf(fields).map((source) => [source.key, source])) : undefined;
    let separator = '';
    text += '{';
    for (const key of Object.keys(fields)) {
      const held = fields[key];
      if (held === undefined) continue;
      text += `${separator}${quote(key)}:`;
      separator = ',';
      const source = sources?.get(key);
      if (source) copy(source);
      else write(held);
    }
    text += '}';
  }

  write(value);
  return [...pieces, Buffer.from(text)];
}
