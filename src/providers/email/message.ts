import { z } from 'zod';
import { line, optional } from '../fields';
import { mailboxes, recipientsTarget, subjectsOf } from './mailbox';

const MAX_BODY = 500_000;
const optionalMailboxes = mailboxes.nullish().transform((list) => list ?? []);

export const emailInput = z.strictObject({
  to: mailboxes
    .refine((list) => list.length > 0, 'expected at least one address')
    .describe('The recipients: each an address, or Name <address>'),
  cc: optionalMailboxes.describe('Who gets a copy'),
  bcc: optionalMailboxes.describe('Who gets a hidden copy'),
  replyTo: optionalMailboxes.describe('Where replies should go'),
  subject: line(998).describe('The subject'),
  text: z.string().min(1).max(MAX_BODY).describe('The message, as plain text'),
  html: optional(z.string().max(MAX_BODY)).describe('The same message as HTML'),
});

type Email = z.output<typeof emailInput>;

/** What both email actions share. Copies are no part of the target: adding one does not make another email. */
export const emailAction = {
  description: 'Send an email',
  input: emailInput,
  target: ({ to }: Email): string => recipientsTarget(to),
  subjects: ({ to, cc, bcc, replyTo }: Email): string[] => subjectsOf([...to, ...cc, ...bcc, ...replyTo]),
};
