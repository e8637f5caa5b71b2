import { domainToASCII } from 'node:url';
import MailComposer from 'nodemailer/lib/mail-composer';
import { z } from 'zod';
import { defineAction, type Action } from '../../domain/action/definition';
import { redact } from '../redact';
import { perTenant, type Overrides, type PerTenant } from '../settings';
import { mailbox } from './mailbox';
import { emailAction, type emailInput } from './message';
import { deliver, secretsOf, serverAt, smtpUrl } from './smtp-session';

const output = z.object({
  messageId: z.string(),
  accepted: z.array(z.string()),
  /** Recipients who did not get it, although the others did. */
  refused: z.array(z.object({ address: z.string(), reason: z.string() })),
});

export interface SmtpEmailOptions extends Overrides<typeof emailInput> {
  /** `smtp://user:password@host:587`, or `smtps://` for TLS from the first byte. */
  url: PerTenant;
  /** An address, or `Name <address>`. The model cannot choose it. */
  from: PerTenant;
}

type SmtpAction = Action<typeof emailInput, z.output<typeof output>>;

function caveatAbout(refused: string[]): string | undefined {
  if (refused.length === 0) return undefined;
  return `It was not sent to ${refused.join(', ')}, whom the mail server refused. It was sent to the others.`;
}

/**
 * Sends an email over SMTP, which has no keys and no lookup: a drop after the message has left needs an operator.
 *
 * @example
 * const email = smtpEmail({ url: process.env.SMTP_URL!, from: 'Shop <shop@example.com>' });
 */
export function smtpEmail({ url, from, ...overrides }: SmtpEmailOptions): SmtpAction {
  const urlOf = perTenant('SMTP url', url, smtpUrl);
  const senderOf = perTenant('from', from, mailbox);
  const action = defineAction({
    ...emailAction,
    name: 'smtp_email',
    output,
    contract: 'none',
    prepare: async (requester) => ({ server: serverAt(await urlOf(requester)), sender: await senderOf(requester) }),
    async execute(email, { operationId, signal, prepared: { server, sender } }) {
      // What an operator searches the server's log for.
      const messageId = `<${operationId}@${domainToASCII(sender.address.split('@')[1]!)}>`;
      const mime = new MailComposer({ ...email, html: email.html ?? undefined, from: sender, messageId }).compile();
      const info = await deliver(server, { envelope: mime.getEnvelope(), message: await mime.build() }, signal);
      const refused = (info.rejectedErrors ?? []).map(({ recipient = '', response = '' }) => ({
        address: recipient,
        reason: redact(response, secretsOf(server)),
      }));
      const result = { messageId, accepted: info.accepted, refused };
      return { objectId: messageId, requestId: info.serverMessageId, result, caveat: caveatAbout(info.rejected) };
    },
    ...overrides,
  });
  return action;
}
