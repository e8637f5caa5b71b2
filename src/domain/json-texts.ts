// A value's JSON twice over, from one walk. It is for wide objects, whose fields two library calls would each list again.
import { hasToJson } from './size';
import { Fields, fieldsIn } from './snapshot';

export interface Texts {
  /** What `JSON.stringify` gives. */
  text: string;
  /** The same with each object's fields in the order of their names, which is RFC 8785's form. */
  canonical: string;
}

/** Objects whose fields have been listed already. */
export type Listed = Map<object, Fields>;

// eslint-disable-next-line no-control-regex -- JSON escapes these
const MAY_NEED_ESCAPES = /["\\\0-\x1f\ud800-\udfff]/;

/** A text as JSON. To search it costs less than to call `JSON.stringify`. */
export const quote = (text: string): string => (MAY_NEED_ESCAPES.test(text) ? JSON.stringify(text) : `"${text}"`);

/** Takes plain JSON or a snapshot, whose depth and size have been checked. */
export function textsOf(value: unknown, listed: Listed): Texts {
  if (typeof value !== 'object' || value === null) {
    const text = typeof value === 'string' ? quote(value) : String(value);
    return { text, canonical: text };
  }
  if (value instanceof Fields) return textsOfObject(value, listed);
  // Such as an ORM's list.
  if (hasToJson(value)) return textsOf(JSON.parse(JSON.stringify(value)), listed);
  if (!Array.isArray(value)) return textsOfObject(listed.get(value) ?? fieldsIn(value), listed);
  const items = Array.from(value, (item) => textsOf(item, listed));
  const list = (form: keyof Texts): string => `[${items.map((item) => item[form]).join(',')}]`;
  return { text: list('text'), canonical: list('canonical') };
}

/** These are escaped, or come before the quote that ends a shorter name. */
const SORTS_OTHERWISE_IN_JSON = /[\0-"\\\ud800-\udfff]/;

function textsOfObject(given: Fields, listed: Listed): Texts {
  const { names, values } = given.values.includes(undefined) ? withoutUndefined(given) : given;
  const areOrdinary = !SORTS_OTHERWISE_IN_JSON.test(names.join(''));
  const canonical = new Array<string>(names.length);
  const texts = names.map((name, at) => {
    const label = areOrdinary ? `"${name}":` : `${quote(name)}:`;
    const held = textsOf(values[at], listed);
    const text = label + held.text;
    canonical[at] = held.canonical === held.text ? text : label + held.canonical;
    return text;
  });
  // With ordinary names, the fields' own order is that of their names, and is twice as quick to sort by.
  const sorted = areOrdinary ? canonical.sort() : orderOf(names).map((at) => canonical[at]);
  return { text: `{${texts.join(',')}}`, canonical: `{${sorted.join(',')}}` };
}

function withoutUndefined({ names, values }: Fields): Fields {
  const isDefined = (_: unknown, at: number): boolean => values[at] !== undefined;
  return new Fields(names.filter(isDefined), values.filter(isDefined));
}

function orderOf(names: readonly string[]): number[] {
  return names.map((_, at) => at).sort((a, b) => ((names[a] as string) < (names[b] as string) ? -1 : 1));
}
