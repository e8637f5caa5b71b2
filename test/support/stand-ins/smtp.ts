import type { Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { smtpEmail } from 'onceward/providers';
import { SMTPServer, type SMTPServerOptions } from 'smtp-server';
import { CREDENTIAL, listen, type Fault, type StandIn } from './stand-in';

export interface SmtpStandIn extends StandIn {
  messages: { recipients: string[]; raw: Buffer }[];
}

function reply(responseCode: number, message: string): Error {
  return Object.assign(new Error(message), { responseCode });
}

/** A real SMTP server. It refuses recipients named `nobody` for good, and those named `later` for now. */
export async function startSmtp(options: SMTPServerOptions = {}): Promise<SmtpStandIn> {
  const messages: SmtpStandIn['messages'] = [];
  const faults: Fault[] = [];
  const sockets = new Map<number | undefined, Socket>();
  const smtp = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    disableReverseLookup: true,
    logger: false,
    allowInsecureAuth: true,
    closeTimeout: 1,
    onAuth: ({ username, password }, _session, done) =>
      password === CREDENTIAL ? done(null, { user: username }) : done(reply(535, `Wrong password ${password}`)),
    onRcptTo({ address }, _session, done) {
      if (address.startsWith('nobody')) return done(reply(550, 'No such user'));
      return done(address.startsWith('later') ? reply(450, 'Greylisted') : undefined);
    },
    onData(stream, { envelope, remotePort }, done) {
      const fault = faults.shift();
      const drop = (): unknown => sockets.get(remotePort)?.destroy();
      void buffer(stream).then((raw) => {
        if (fault === 'drop-before') return drop();
        if (fault === 'rate-limit') return done(reply(451, 'Try again later'));
        if (fault === 'rejection') return done(reply(554, 'Looks like spam'));
        messages.push({ recipients: envelope.rcptTo.map(({ address }) => address), raw });
        if (fault === 'drop-after') return drop();
        if (fault === 'server-error') return done(reply(421, 'Shutting down'));
        return fault === 'hang' ? undefined : done();
      });
    },
    ...options,
  });
  // Clients that hang up are part of the tests.
  smtp.on('error', () => {});
  smtp.server.on('connection', (socket: Socket) => sockets.set(socket.remotePort, socket));
  return {
    url: `smtp://${await listen(smtp.server)}`,
    action: (baseUrl, { credential = CREDENTIAL, ...rest } = {}) =>
      smtpEmail({
        url: baseUrl.replace('://', `://shop:${encodeURIComponent(credential)}@`),
        from: 'Shop <shop@example.com>',
        ...rest,
      }),
    input: { to: 'ada@example.com', subject: 'Your order', text: 'It has shipped.' },
    changedInput: { to: 'ada@example.com', subject: 'Your order', text: 'It is late.' },
    messages,
    countObjects: () => messages.length,
    failNext: (fault) => void faults.push(fault),
    close() {
      for (const socket of sockets.values()) socket.destroy();
      return new Promise((resolve) => smtp.close(resolve));
    },
  };
}
