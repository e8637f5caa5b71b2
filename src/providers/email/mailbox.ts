// The parser stands alone: it does not load the rest of nodemailer.
import addressparser from 'nodemailer/lib/addressparser';
import { z } from 'zod';

export interface Mailbox {
  /** The display name, or `''`. */
  name: string;
  address: string;
}

const MAX_MAILBOXES = 50;
const ADDRESS = /^[^\s@<>()",;:\\]{1,64}@[\p{L}\p{N}\p{M}-]+(\.[\p{L}\p{N}\p{M}-]+)*$/u;
const MAX_LENGTH = 10_000;

function read(given: string | string[], context: z.RefinementCtx): Mailbox[] {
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
  // With no comma between two addresses, the parser takes the second for a name, and it would get no mail.
  const hidden = ({ name, address }: Mailbox): boolean =>
    name.includes('@') && !fields.some((field) => field.includes(`<${address}>`));
  if (all.some((each) => !ADDRESS.test(each.address) || hidden(each))) {
    context.addIssue('expected addresses such as ada@example.com or Ada <ada@example.com>, with commas between them');
  }
  if (all.length > MAX_MAILBOXES) context.addIssue(`expected ${MAX_MAILBOXES} addresses at most`);
  return all.map(({ name, address }) => ({ name, address }));
}

/** A list of addresses, or one string with commas. */
export const mailboxes = z
  .union([z.string(), z.array(z.string()).max(MAX_MAILBOXES)], 'expected an address or a list of addresses')
  .transform(read);

export const mailbox = z.string().transform((given, context): Mailbox => {
  const [first, ...others] = read(given, context);
  if (first && others.length === 0) return first;
  context.addIssue('expected one address');
  return z.NEVER;
});

/** The same people give the same target, whatever their order, display names and letter case. */
export function recipientsTarget(recipients: Mailbox[]): string {
  return [...new Set(recipients.map(({ address }) => address.toLowerCase()))].sort().join(',');
}

export function formatMailbox({ name, address }: Mailbox): string {
  return name ? `"${name.replace(/["\\]/g, '\\$&')}" <${address}>` : address;
}
