// What a wrapped tool's call is about, when no `target` says so: the addresses and IDs in its input.
import { addressesIn, phoneIn } from '../subject';

/** A call that has more is apart from nothing. One more is kept, to show that. */
export const MOST_IDENTIFIERS = 100;
const MOST_ADDRESSES = 1000;

export interface Found {
  /** Each with the path of its field, and in its loose spelling. */
  identifiers: { field: string; value: string }[];
  /** The email addresses and phone numbers, by which the operation can be erased. */
  addresses: string[];
}

// These match a field's name in snake_case.
const ID_FIELD = /(^|_)(id|uuid|guid)s?$|_(number|num|no)s?$/;
const PHONE_FIELD =
  /(^to|(^|_)(recipient|phone|telephone|tel|mobile|cell|fax|sms|whatsapp|msisdn))(_?number)?s?$|^numbers?$/;
/** Every call of a tool has the same sender, which says nothing of what one of them is about. */
const SENDER_FIELD = /^(from|sender|reply_?to|return_path)(_|$)/;
/** A model may make these up anew for each try, so that two tries would seem to be about different things. */
const MADE_UP_FIELD =
  /(^|_)(request|req|idempotency|nonce|transaction|txn|tx|external|correlation|trace|span|dedup|dedupe|deduplication|unique|reference|ref|confirmation|attempt|retry|sequence|call|mutation|operation|client_msg|client_message)_[a-z]+$/;

const UUID = /([\da-f]{8})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{12})/;
const LONGEST_ID = 500;
/** Enough to tell people apart, and too few to include a country's code or a trunk prefix. */
const PHONE_DIGITS = 8;

const snakeCase = (name: string): string =>
  name
    .replace(/([a-z\d])(?=[A-Z])/g, '$1_')
    .replace(/[\s.-]/g, '_')
    .toLowerCase();

/** Reads plain JSON whose depth and size have been checked. */
export function identifiersIn(input: unknown): Found {
  const identifiers = new Map<string, Found['identifiers'][number]>();
  const addresses = new Set<string>();
  const path: string[] = [];

  function add(value: string): void {
    if (value === '' || identifiers.size > MOST_IDENTIFIERS) return;
    const field = path.join('.');
    identifiers.set(`${field}:${value}`, { field, value });
  }

  function read(value: string | number, name: string): void {
    const text = String(value);
    // A number in `to` is more likely a time.
    const phone = phoneIn(text, PHONE_FIELD.test(name) && (typeof value === 'string' || name !== 'to'));
    const found = phone ? [phone] : addressesIn(text);
    for (const address of found) {
      if (addresses.size < MOST_ADDRESSES) addresses.add(address);
      add(phone ? phone.slice(-PHONE_DIGITS) : address);
    }
    if (found.length === 0 && ID_FIELD.test(name)) for (const id of text.split(',')) add(looseId(id));
  }

  function visit(node: unknown, name: string): void {
    if (typeof node === 'string' || typeof node === 'number') return read(node, name);
    if (typeof node !== 'object' || node === null) return;
    if (Array.isArray(node)) return node.forEach((item) => visit(item, name));
    for (const key of Object.keys(node)) {
      const inner = snakeCase(key);
      if (SENDER_FIELD.test(inner) || (ID_FIELD.test(inner) && MADE_UP_FIELD.test(inner))) continue;
      path.push(inner);
      visit((node as Record<string, unknown>)[key], inner);
      path.pop();
    }
  }

  visit(input, '');
  return { identifiers: [...identifiers.values()], addresses: [...addresses] };
}

/** The spellings in which typed text may be stored as an identifier. */
export function identifiersLike(text: string): string[] {
  const addresses = addressesIn(text);
  if (addresses.length > 0) return addresses;
  const phone = phoneIn(text, true)?.slice(-PHONE_DIGITS);
  return [...new Set([phone ?? '', looseId(text)])].filter((spelling) => spelling !== '');
}

/**
 * One spelling for `1042`, `#1042`, `ORD-1042` and a link to it. Two things that get the same spelling only hold each
 * other for longer. Hashes of it are stored, so it may never change.
 */
function looseId(id: string): string {
  const text = id.slice(0, LONGEST_ID).normalize('NFKC').toLowerCase();
  const uuid = UUID.exec(text);
  if (uuid) return uuid.slice(1).join('');
  const lastPart = text.split('/').findLast((part) => part.trim() !== '') ?? '';
  const words = lastPart.match(/[\p{L}\p{N}]+/gu) ?? [];
  return /^\p{L}*0*(\d+)$/u.exec(words.at(-1) ?? '')?.[1] ?? words.join('');
}
