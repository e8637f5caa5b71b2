// Sources: RFC 5321 and `nodemailer` 11.4.1.
import { Readable } from 'node:stream';
import { parseConnectionUrl } from 'nodemailer/lib/shared';
import SMTPConnection, {
  type SMTPConnectionOptions,
  type SMTPConnectionSendInfo,
  type SMTPEnvelope,
} from 'nodemailer/lib/smtp-connection';
import { z } from 'zod';
import { messageOf, NoEffectError, UncertainError } from '../../domain/errors';
import { isLoopback } from '../loopback';
import { redact } from '../redact';

export interface SmtpServer extends SMTPConnectionOptions {
  auth?: { user: string; pass: string };
}

interface SmtpFailure {
  code?: string;
  response?: string;
  responseCode?: number;
}

// A server that shuts down may say 421 at any moment, even with the message in its queue (RFC 5321, 3.8).
const CLOSING = /^[24]21/;
// A server that passes the message on before it answers says these when the next one falls silent. Postfix says 4.3.0.
const LOST_TOUCH = /^\d{3}[ -](4\.3\.0|[45]\.4\.[02])\b|timed? ?out|lost connection|connection (lost|closed|reset)/i;

export const smtpUrl = z
  .url({
    protocol: /^smtps?$/,
    hostname: /./,
    error: 'expected smtp://user:password@host:587 or smtps://',
    abort: true,
  })
  .refine((text) => {
    // Otherwise the user's name would be taken for the host.
    const { pathname, search, hash } = new URL(text);
    return !`${pathname}${search}${hash}`.includes('@');
  }, 'has a /, ? or # in its password: escape it with encodeURIComponent');

export function serverAt(url: string): SmtpServer {
  const server = parseConnectionUrl(url) as SmtpServer;
  // By itself nodemailer sends the password in the clear to a server that offers no STARTTLS.
  const requireTLS = server.auth !== undefined && !server.ignoreTLS && !isLoopback(server.host ?? '');
  // LMTP reports a refused message as a success. A graceful close would go on sending after the deadline.
  return { requireTLS, ...server, lmtp: false, socketCloseTimeout: 0 };
}

export function secretsOf({ auth }: SmtpServer): string[] {
  return auth ? [auth.pass, `\0${auth.user}\0${auth.pass}`] : [];
}

/**
 * Sends one message on a connection of its own. nodemailer's errors do not tell the phase (a drop is `CONN` before
 * and after the message), so this watches for the moment at which it starts to read the message.
 */
export async function deliver(
  server: SmtpServer,
  { envelope, message }: { envelope: SMTPEnvelope; message: Buffer },
  signal: AbortSignal,
): Promise<SMTPConnectionSendInfo> {
  const connection = new SMTPConnection(server);
  let mayHaveLeft = false;
  const content = new Readable({
    read(): void {
      mayHaveLeft = true;
      this.push(message);
      this.push(null);
    },
  });
  let abort = (): void => {};
  try {
    signal.throwIfAborted();
    const info = await new Promise<SMTPConnectionSendInfo>((resolve, reject) => {
      abort = (): void => reject(new Error('The time ran out'));
      signal.addEventListener('abort', abort);
      connection.on('error', reject);
      const send = (): void =>
        connection.send(envelope, content, (error, info) => (error ? reject(error) : resolve(info!)));
      connection.connect((error) => {
        if (error) return reject(error);
        if (!server.auth || !connection.allowsAuth) return send();
        connection.login(server.auth, (refusal) => (refusal ? reject(refusal) : send()));
      });
    });
    // nodemailer takes any 2xx for acceptance, a goodbye too.
    if (CLOSING.test(info.response ?? '')) throw new Error(`It closed the session: ${info.response}`);
    return info;
  } catch (error) {
    throw failureOf(error, mayHaveLeft, secretsOf(server));
  } finally {
    signal.removeEventListener('abort', abort);
    connection.close();
  }
}

/** Whether the server judged the message, and did not just report trouble of its own. */
function refusesMessage({ code, response = '' }: SmtpFailure): boolean {
  return code === 'EMESSAGE' && /^[45]\d\d/.test(response) && !CLOSING.test(response) && !LOST_TOUCH.test(response);
}

function failureOf(error: unknown, mayHaveLeft: boolean, secrets: string[]): NoEffectError | UncertainError {
  const failure = Object(error) as SmtpFailure;
  const { code, responseCode = 0 } = failure;
  // The reply to a failed login may quote it.
  const why = code === 'EAUTH' ? `the server refused the login (${responseCode})` : redact(messageOf(error), secrets);
  if (mayHaveLeft && !refusesMessage(failure)) return new UncertainError(`The server may have taken the email: ${why}`);
  return new NoEffectError(`The email was not sent: ${why}`, { retryable: responseCode < 500 });
}
