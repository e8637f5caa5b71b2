// The parser stands alone: it does not load the rest of nodemailer.
import addressparser from 'nodemailer/lib/addressparser';
import { z } from 'zod';
import { name as subjectField } from '../../domain/fields';
import { canonicalSubject } from '../../domain/subject';

export interface Mailbox {
  /** The display name, or `''`. */
  name: string;
  address: string;
}

const MAX_MAILBOXES = 50;
const ADDRESS = /^[^\s@<>()",;:\\]{1,64}@[\p{L}\p{N}\p{M}-]+(\.[\p{L}\p{N}\p{M}-]+)*$/u;
const MAX_LENGTH = 10_000;

/**
 * Whether the text shows where a name ends and its address begins. The parser takes any stray word for a name, so
 * `ada lovelace@example.com` would go to `lovelace@example.com`, and a second address with no comma would get no mail.
 */
function isSetApart({ name, address }: Mailbox, fields: string[]): boolean {
  if (name === '') return true;
  const text = fields.join().replace(/[\s\p{Cf}]/gu, '');
  const bare = address.replace(/\p{Cf}/gu, '');
  const hasNameAsComment = !name.includes('@') && text.includes(`${bare}(`);
  return text.includes(`<${bare}>`) || hasNameAsComment;
}

function parseMailboxes(given: string | string[], context: z.RefinementCtx): Mailbox[] {
  const fields = [given].flat().map((field) => field.trim());
  if (fields.join().length > MAX_LENGTH) {
    context.addIssue(`expected ${MAX_LENGTH} characters at most`);
    return [];
  }
  if (fields.some((field) => /\p{Cc}/u.test(field))) {
    context.addIssue('holds a line break or a control character');
    return [];
  }
  const all = fields.flatMap((field) => addressparser(field, { flatten: true }));
  if (all.some((each) => !ADDRESS.test(each.address) || !isSetApart(each, fields))) {
    context.addIssue('expected addresses such as ada@example.com or Ada <ada@example.com>, with commas between them');
  }
  if (all.length > MAX_MAILBOXES) context.addIssue(`expected ${MAX_MAILBOXES} addresses at most`);
  return all.map(({ name, address }) => ({ name, address }));
}

/** A list of addresses, or one string with commas. */
export const mailboxes = z
  .union([z.string(), z.array(z.string()).max(MAX_MAILBOXES)], 'expected an address or a list of addresses')
  .transform(parseMailboxes);

export const mailbox = z.string().transform((given, context): Mailbox => {
  const [first, ...others] = parseMailboxes(given, context);
  if (first && others.length === 0) return first;
  context.addIssue('expected one address');
  return z.NEVER;
});

/** The same people give the same target, whatever their order, display names and letter case. */
export function recipientsTarget(recipients: Mailbox[]): string {
  return [...new Set(recipients.map(({ address }) => address.toLowerCase()))].sort().join(',');
}

/** The people behind these mailboxes, for `erase`. */
export function subjectsOf(people: Mailbox[]): string[] {
  const addresses = new Set(people.map(({ address }) => canonicalSubject(address)));
  // An address that is too long or malformed to be a subject is nobody's, and must not get the whole email refused.
  return [...addresses].filter((address) => subjectField.safeParse(address).success);
}

export function formatMailbox({ name, address }: Mailbox): string {
  return name ? `"${name.replace(/["\\]/g, '\\$&')}" <${address}>` : address;
}
