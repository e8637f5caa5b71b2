// What a wrapped tool's call is about, when no `target` says so: the addresses and IDs in its input.
import { fieldsIn } from '../snapshot';
import { addressesIn, phoneIn } from '../subject';

/** A call that has more is apart from nothing. One more is kept, to show that. */
export const MOST_IDENTIFIERS = 100;
const MOST_ADDRESSES = 1000;

export interface Identifier {
  /** The path of its field. An address or a phone number has a mark after it, since an ID there may be the same person. */
  field: string;
  /** In its loose spelling. */
  value: string;
  /** Other ways to read it. They only keep calls from being apart. */
  others?: string[];
}

export interface Found {
  identifiers: Identifier[];
  /** The email addresses and phone numbers, by which the operation can be erased. */
  addresses: string[];
}

// These match a field's name in snake_case.
const ID_FIELD = /(^|_)(id|uuid|guid)s?$|_(number|num|no)s?$/;
const PHONE_FIELD =
  /(^to|(^|_)(recipient|phone|telephone|tel|mobile|cell|fax|sms|whatsapp|msisdn))(_?number)?s?$|^numbers?$/;
/** Every call of a tool has the same sender, which says nothing of what one of them is about. It can still be erased. */
const SENDER_FIELD = /^(from|sender|reply_?to|return_path)(_|$)/;
/** A model may make these up anew for each try, so that two tries would seem to be about different things. */
const MADE_UP_FIELD =
  /(^|_)(request|req|idempotency|nonce|transaction|txn|tx|external|correlation|trace|span|dedup|dedupe|deduplication|unique|reference|ref|confirmation|attempt|retry|sequence|call|mutation|operation|batch|client_[a-z]+)_[a-z]+$/;

const UUID = /([\da-f]{8})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{12})/;
const THOUSANDS = /^\d{1,3}(,\d{3})+$/;
const LONGEST_ID = 500;
/** Enough to tell people apart, and too few to include a country's code or a trunk prefix. */
const PHONE_DIGITS = 7;

const IS_SNAKE_CASE = /^[a-z\d_]*$/;

function snakeCase(name: string): string {
  if (IS_SNAKE_CASE.test(name)) return name;
  return name
    .replace(/([a-z\d])(?=[A-Z])/g, '$1_')
    .replace(/[\s.-]/g, '_')
    .toLowerCase();
}

/** What a field's name says of its values. */
interface FieldName {
  name: string;
  isId: boolean;
  isMadeUp: boolean;
  namesSender: boolean;
}

function readName(key: string): FieldName {
  const name = snakeCase(key);
  const isId = ID_FIELD.test(name);
  return { name, isId, isMadeUp: isId && MADE_UP_FIELD.test(name), namesSender: SENDER_FIELD.test(name) };
}

/** A field, where it stands in the input. */
interface Field {
  name: FieldName;
  /** The input itself has none. */
  parent?: Field;
  isSender: boolean;
  // These two are worked out when first needed, and then once: a long name may stand over a long list.
  isPhone?: boolean;
  /** The same for all fields with one path. */
  number?: number;
}

function pathOf({ name, parent }: Field): string[] {
  return parent ? [...pathOf(parent), name.name] : [];
}

const MOST_REMEMBERED = 200;

/** A long list has the same names in each item, and often the same IDs. */
function remembering<Result>(work: (text: string) => Result): (text: string) => Result {
  const known = new Map<string, Result>();
  return (text) => {
    const result = known.get(text) ?? work(text);
    if (known.size < MOST_REMEMBERED) known.set(text, result);
    return result;
  };
}

/** Reads plain JSON, or its snapshot, whose depth and size have been checked. */
export function identifiersIn(input: unknown): Found {
  const found = new Map<string, { field: Field; mark: string; spellings: string[] }>();
  const addresses = new Set<string>();
  const paths = new Map<string, number>();
  const [nameOf, spellingsOf] = [remembering(readName), remembering(spell)];
  const hasRoom = (): boolean => found.size <= MOST_IDENTIFIERS;

  function numberOf(field: Field): number {
    if (!field.parent || field.number) return field.number ?? 0;
    const path = `${numberOf(field.parent)}.${field.name.name}`;
    if (!paths.has(path)) paths.set(path, paths.size + 1);
    return (field.number = paths.get(path) as number);
  }

  function add(field: Field, spellings: string[], mark = ''): void {
    if (spellings[0]) found.set(`${numberOf(field)}${mark}:${spellings[0]}`, { field, mark, spellings });
  }

  function read(value: string | number, field: Field): void {
    const { name, isId } = field.name;
    const text = String(value);
    // A number in `to` is more likely a time.
    const phone =
      text.length >= PHONE_DIGITS &&
      phoneIn(text, (field.isPhone ??= PHONE_FIELD.test(name)) && (typeof value === 'string' || name !== 'to'));
    const inText = phone ? [phone] : addressesIn(text);
    for (const address of inText) {
      if (addresses.size < MOST_ADDRESSES) addresses.add(address);
      if (hasRoom() && !field.isSender) add(field, [phone ? phone.slice(-PHONE_DIGITS) : address], phone ? '+' : '@');
    }
    if (inText.length > 0 || field.isSender || !isId) return;
    for (const id of THOUSANDS.test(text) ? [text] : text.split(',')) if (hasRoom()) add(field, spellingsOf(id));
  }

  function visit(node: unknown, field: Field): void {
    if (!hasRoom() && addresses.size === MOST_ADDRESSES) return;
    if (typeof node === 'string' || typeof node === 'number') return read(node, field);
    if (typeof node !== 'object' || node === null) return;
    if (Array.isArray(node)) return node.forEach((item) => visit(item, field));
    const { names, values } = fieldsIn(node);
    for (let at = 0; at < names.length; at++) {
      const name = nameOf(names[at] as string);
      if (!name.isMadeUp) visit(values[at], { name, parent: field, isSender: field.isSender || name.namesSender });
    }
  }

  visit(input, { name: nameOf(''), isSender: false });
  const identifiers = [...found.values()].map(({ field, mark, spellings: [value, ...others] }) => ({
    field: pathOf(field).join('.') + mark,
    value: value as string,
    ...(others.length > 0 && { others }),
  }));
  return { identifiers, addresses: [...addresses] };
}

/** The spellings in which typed text may be stored as an identifier. */
export function identifiersLike(text: string): string[] {
  const addresses = addressesIn(text);
  if (addresses.length > 0) return addresses;
  const phone = phoneIn(text, true)?.slice(-PHONE_DIGITS);
  return [...new Set([phone ?? '', spell(text)[0] ?? ''])].filter((spelling) => spelling !== '');
}

/**
 * The first is one spelling for `1042`, `#1042`, `ORD-1042` and a link to it. Two things that share a spelling only hold
 * each other for longer. Hashes of them are stored, so they may never change.
 */
function spell(id: string): string[] {
  const text = id.slice(0, LONGEST_ID).normalize('NFKC').toLowerCase().trim();
  const uuid = UUID.exec(text);
  if (uuid) return [uuid.slice(1).join('')];

  const isLink = text.includes('://');
  const bare = (isLink ? text.replace(/[?#].*/s, '') : text).replace(/^(\d+)\.0$/, '$1');
  const words = wordsIn(bare.split('/').findLast((part) => part.trim() !== '') ?? '');
  const joined = words.join('');
  const first = (THOUSANDS.test(text) ? undefined : numberIn(words.at(-1))) ?? numberIn(joined) ?? joined;
  // `1234-5678` is also `12345678`, `cus_Nf8aK2` is `Nf8aK2`, and `1042 (Ada)` is `1042`.
  const coded = wordsIn(text).findLast((word) => /\d/.test(word)) ?? joined;
  const others = [joined, coded].map((spelling) => numberIn(spelling) ?? spelling);
  return first === '' ? [] : [...new Set([first, ...others])];
}

const wordsIn = (text: string): string[] => text.match(/[\p{L}\p{N}]+/gu) ?? [];

/** The number in a word such as `ord0042`. */
const numberIn = (word = ''): string | undefined => /^\p{L}*0*(\d+)$/u.exec(word)?.[1];
