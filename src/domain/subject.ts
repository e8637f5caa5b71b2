/** `ada@example.com`, or `Ada <ada@example.com>`. */
const ADDRESS = /^(?:[^<>]*<\s*)?([^\s@<>]+@[^\s@<>]+)\s*>?$/;
const LONGEST_ADDRESS = 400;

const PHONE = /^(?:(?:tel|sms|whatsapp):\s*)?(\(?\+?[\d(][\d\s().\p{Pd}]*\d)$/iu;
const LONGEST_PHONE = 40;
const NORTH_AMERICAN = /^(?:1[ .-]?)?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}$/;
const DATE_OR_AMOUNT = /^(?:\+?\d+\.\d{1,3}|\d{4}[.-]\d\d?[.-]\d\d?|\d\d?[.-]\d\d?[.-]\d{4})$/;
/** No code is the start of another, so its first digits give its length (ITU-T E.164). */
const COUNTRY_CODE = /^\+(?:[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3})/;

/**
 * The one spelling of a subject that is an email address. Subjects are stored as hashes, so two spellings could never
 * be matched afterwards. Any other subject is an ID, in which letter case may tell two people apart.
 */
export function canonicalSubject(subject: string): string {
  const address = ADDRESS.exec(subject)?.[1];
  return address ? address.toLowerCase().normalize() : subject;
}

/** The addresses in a value that is an email address or a list of them. Prose that mentions one has none. */
export function addressesIn(text: string): string[] {
  if (!text.includes('@')) return [];
  const parts = text
    .split(/[,;\n]/)
    .map((part) => part.trim())
    .filter((part) => part !== '');
  const addresses: string[] = [];
  for (const [index, part] of parts.entries()) {
    // The comma was in a name, as in `Lovelace, Ada <ada@example.com>`.
    if (!part.includes('@') && parts[index + 1]?.endsWith('>')) continue;
    for (const one of part.includes('<') ? [part] : part.split(/\s+/)) {
      const address = one.length <= LONGEST_ADDRESS ? ADDRESS.exec(one)?.[1] : undefined;
      if (!address || address.includes('/')) return [];
      addresses.push(canonicalSubject(address.replace(/^mailto:|\.$/gi, '')));
    }
  }
  return addresses;
}

/**
 * The digits of a value that is a phone number, after a `+` if it has a country's code. Bare digits could be anything,
 * so they count only where a phone number `isExpected`.
 */
export function phoneIn(text: string, isExpected: boolean): string | undefined {
  const number = text.length <= LONGEST_PHONE ? PHONE.exec(text.trim())?.[1] : undefined;
  if (number === undefined || DATE_OR_AMOUNT.test(number)) return undefined;
  const digits = number.replace('(0)', '').replace(/\D/g, '');
  if (digits.length < 7 || digits.length > 15) return undefined;
  if (number.includes('+')) return `+${digits}`;
  if (!isExpected && !NORTH_AMERICAN.test(number)) return undefined;
  return digits.startsWith('00') ? `+${digits.slice(2)}` : digits;
}

/** The number as it is dialled within its country, less any trunk prefix. */
function nationalNumber(phone: string): string {
  return phone.replace(COUNTRY_CODE, '').replace(/^0+|^1(?=\d{10}$)/, '');
}

/** The subjects under which an address from a tool's input is stored. */
export function subjectsOfAddress(address: string): string[] {
  if (address.includes('@')) return [address];
  const national = nationalNumber(address);
  return [`tel:${address.startsWith('+') ? address : national}`, `tel:any:${national}`];
}

const MOST_FIELDS = 30;

/** The subjects under which an actor is stored, if it is an address or has one in a field. Over HTTP it is one level down. */
export function subjectsOfActor(actor: unknown, levels = 2): string[] {
  if (typeof actor === 'object' && actor !== null && levels > 0) {
    return Object.values(actor)
      .slice(0, MOST_FIELDS)
      .flatMap((field) => subjectsOfActor(field, levels - 1));
  }
  if (typeof actor !== 'string' || actor.length > LONGEST_ADDRESS) return [];
  const phone = phoneIn(actor, false);
  return phone === undefined ? addressesIn(actor) : subjectsOfAddress(phone);
}

/** The subjects that an erasure looks under. A number with one country's code does not reach another country's. */
export function subjectsToErase(subject: string): string[] {
  const phone = phoneIn(subject, true);
  if (phone === undefined) return spellingsOf(subject);
  const national = nationalNumber(phone);
  if (phone.startsWith('+')) return [subject, `tel:${phone}`, `tel:${phone.slice(1)}`, `tel:${national}`];
  return [subject, `tel:+${phone}`, `tel:any:${national}`];
}

/** The subject as given, which is how 0.1 stored it, and in its one spelling. */
export function spellingsOf(subject: string): string[] {
  return [...new Set([subject, canonicalSubject(subject)])];
}
