import { createServer } from 'node:net';
import { simpleParser } from 'mailparser';
import { smtpEmail } from 'onceward/providers';
import { serverAt } from '../../../src/providers/email/smtp-session';
import { startSmtp } from '../../support/stand-ins/smtp';
import { listen } from '../../support/stand-ins/stand-in';
import { closing, operation, until, verdict } from './calls';

const started = closing();
const from = 'shop@example.com';

test('sends the usual fields, under a Message-ID made from the operation', async () => {
  const smtp = await started(startSmtp());
  const { execute, operationId } = operation(smtp.action(smtp.url), {
    to: '"Lovelace, Ada" <ada@example.com>, Zoë <zoe@example.com>',
    cc: ['cc@example.com'],
    bcc: 'hidden@example.com',
    replyTo: 'help@example.com',
    subject: 'Grüße',
    text: 'One\n.\nTwo',
    html: '<p>One</p>',
  });
  const { objectId, caveat } = await execute();
  expect(caveat).toBeUndefined();
  const { raw, recipients } = smtp.messages[0]!;
  expect(objectId).toBe(`<${operationId}@example.com>`);
  expect(recipients).toEqual(['ada@example.com', 'zoe@example.com', 'cc@example.com', 'hidden@example.com']);
  expect(String(raw)).not.toContain('hidden@');
  expect(await simpleParser(raw)).toMatchObject({
    messageId: objectId,
    subject: 'Grüße',
    text: 'One\n.\nTwo',
    html: '<p>One</p>',
    to: { value: [{ name: 'Lovelace, Ada' }, { name: 'Zoë' }] },
    replyTo: { text: 'help@example.com' },
  });
});

test('text adds no header, recipient or message', async () => {
  const smtp = await started(startSmtp());
  const text = 'Hi\r\n.\r\nMAIL FROM:<a@example.com>\r\nRCPT TO:<eve@example.com>\r\nDATA\r\nHi\r\n.\r\n';
  await operation(smtp.action(smtp.url), { ...smtp.input, subject: 'Hi\r\nBcc: eve@example.com', text }).execute();
  expect(smtp.messages.map(({ recipients }) => recipients)).toEqual([['ada@example.com']]);
  expect((await simpleParser(smtp.messages[0]!.raw)).subject).toBe('Hi Bcc: eve@example.com');
});

describe.each([true, false])('with pipelining hidden: %s', (hidePIPELINING) => {
  test('names the recipients who were refused', async () => {
    const smtp = await started(startSmtp({ hidePIPELINING }));
    const to = ['ada@example.com', 'nobody@example.com'];
    expect(await operation(smtp.action(smtp.url), { ...smtp.input, to }).execute()).toMatchObject({
      result: {
        accepted: ['ada@example.com'],
        refused: [{ address: 'nobody@example.com', reason: '550 No such user' }],
      },
      caveat: 'It was not sent to nobody@example.com, whom the mail server refused. It was sent to the others.',
    });
  });

  test.each([
    ['nobody@example.com', 'rejected'],
    ['later@example.com', 'retryable'],
    ['later@example.com, nobody@example.com', 'retryable'],
  ])('to %s is %s', async (to, expected) => {
    const smtp = await started(startSmtp({ hidePIPELINING }));
    expect(await verdict(operation(smtp.action(smtp.url), { ...smtp.input, to }).execute())).toBe(expected);
    expect(smtp.countObjects()).toBe(0);
  });
});

/** Sends to a server that gives these replies, one for each thing it is told, and then hangs up. */
async function sendHearing(replies: string[]) {
  const server = createServer((socket) => {
    const left = [...replies];
    let inMessage = false;
    const next = (said = '') => {
      if (inMessage && !said.endsWith('.\r\n')) return;
      const reply = left.shift();
      inMessage = reply?.startsWith('354') ?? false;
      if (reply) socket.write(`${reply}\r\n`);
      else socket.destroy();
    };
    socket.setEncoding('utf8').on('data', next);
    socket.on('error', () => {});
    next();
  });
  const action = smtpEmail({ url: `smtp://${await listen(await started(Promise.resolve(server)))}`, from });
  return verdict(operation(action, { to: from, subject: 'Hi', text: 'Hi' }).execute());
}

const UP_TO_THE_MESSAGE = ['220 hi', '250 hi', '250 ok', '250 ok', '354 go on'];

describe.each(['the greeting', 'EHLO', 'MAIL', 'RCPT', 'DATA'].map((step, index) => ({ step, index })))(
  'in place of the answer to $step',
  ({ index }) => {
    const earlier = UP_TO_THE_MESSAGE.slice(0, index);

    test('a drop did nothing', async () => {
      expect(await sendHearing(earlier)).toBe('retryable');
    });

    test('a shutdown did nothing', async () => {
      expect(await sendHearing([...earlier, '421 4.3.2 Shutting down'])).toBe('retryable');
    });
  },
);

test.each([
  ['250 2.0.0 Queued', 'succeeded'],
  ['421 4.3.2 Shutting down', 'uncertain'],
  ['421 4.7.0 Try again later', 'uncertain'],
  ['421-Shutting down\r\n421 Sorry', 'uncertain'],
  ['221 Bye', 'uncertain'],
  ['451 4.3.0 Error: queue file write error', 'uncertain'],
  ['451 4.4.2 Bad connection to the next hop', 'uncertain'],
  ['554 5.4.0 Trouble with the next hop', 'uncertain'],
  ['451 Timed out waiting for the relay', 'uncertain'],
  ['451 Lost connection with the relay', 'uncertain'],
  ['451 4.7.1 Greylisted', 'retryable'],
  ['452 4.3.1 Out of space', 'retryable'],
  ['454 Throttling failure: Maximum sending rate exceeded', 'retryable'],
  ['552 5.3.4 Too big', 'rejected'],
  ['554 5.7.1 Looks like spam', 'rejected'],
])('%j after the message is %s', async (reply, expected) => {
  expect(await sendHearing([...UP_TO_THE_MESSAGE, reply])).toBe(expected);
});

test('a timeout before the message did nothing', async () => {
  let waiting = false;
  const smtp = await started(startSmtp({ onMailFrom: () => void (waiting = true) }));
  const timeout = new AbortController();
  const attempt = verdict(operation(smtp.action(smtp.url), smtp.input).execute(timeout));
  await until(() => waiting);
  timeout.abort();
  expect(await attempt).toBe('retryable');
});

test('an untrusted certificate did nothing, and a trusted one is used', async () => {
  const smtp = await started(startSmtp({ disabledCommands: [], allowInsecureAuth: false }));
  const send = (url: string) => verdict(operation(smtp.action(url), smtp.input).execute());
  expect(await send(smtp.url)).toBe('retryable');
  expect(await send(`${smtp.url}?tls.rejectUnauthorized=false`)).toBe('succeeded');
  expect(smtp.countObjects()).toBe(1);
});

test('a password needs TLS, except on loopback or when the URL says otherwise', async () => {
  const urls = ['u:p@mail.example', 'mail.example', 'u:p@localhost', 'u:p@[::1]', 'u:p@mail.example?requireTLS=false'];
  const servers = urls.map((url) => serverAt(`smtp://${url}`));
  expect(servers.map(({ requireTLS }) => requireTLS)).toEqual([true, false, false, false, false]);

  const smtp = await started(startSmtp());
  expect(await verdict(operation(smtp.action(`${smtp.url}?requireTLS=true`), smtp.input).execute())).toBe('rejected');
});

test('a pool asked for in the URL does not resend', async () => {
  const smtp = await started(startSmtp());
  smtp.failNext('drop-after');
  expect(await verdict(operation(smtp.action(`${smtp.url}?pool=true`), smtp.input).execute())).toBe('uncertain');
  expect(smtp.countObjects()).toBe(1);
});

test.each(['http://u:hunter2@127.0.0.1', 'smtp://u:12/hunter2@127.0.0.1', 'smtp://u:hunter2#@127.0.0.1', 'hunter2'])(
  'refuses %s without repeating it',
  (url) => {
    expect(() => smtpEmail({ url, from })).toThrow(/^Invalid SMTP url: (?!.*hunter2)/);
  },
);
