// `smtpEmail` against a real mail server, counting the messages in its mailboxes.
import { randomUUID } from 'node:crypto';
import { connect, createServer } from 'node:net';
import { simpleParser } from 'mailparser';
import { smtpEmail } from 'onceward/providers';
import { isRoot } from '../../src/local/install';
import { quickRetry, tenant, until, useFixtures } from '../support/core';
import { DOMAIN, startPostfix } from '../support/postfix';
import { postfixDaemons } from '../support/programs';
import { useServers } from '../support/servers';
import { listen } from '../support/stand-ins/stand-in';

const start = useFixtures(useServers());
const ada = `ada@${DOMAIN}`;

type Postfix = Awaited<ReturnType<typeof startPostfix>>;

async function postfix(...options: string[]) {
  const server = await startPostfix(...options);
  start.defer(() => server.stop());
  return server;
}

/** Returns a function that sends an email through a worker. */
async function sender(url: string) {
  const email = smtpEmail({ url, from: `Shop <shop@${DOMAIN}>`, retry: { ...quickRetry, maxAttempts: 3 } });
  const { client } = await start.worker([email]);
  return (input: object = {}, key: string = randomUUID()) =>
    client.run(email, { tenant, key, input: { to: ada, subject: 'Hi', text: 'Hi', ...input }, wait: '60s' });
}

/** What a user has, once the server has delivered all that it queued. */
async function delivered(server: Postfix, user = 'ada') {
  await until(async () => {
    const log = await server.log();
    const queued = log.match(/: message-id=/g)?.length;
    return queued && queued === log.match(/: removed$/gm)?.length;
  });
  return server.mailbox(user);
}

/** Passes a session on, but says `lastWords` and hangs up in place of the server's acceptance of the message. */
async function losingAcceptance(server: Postfix, lastWords = '') {
  const relay = createServer((socket) => {
    const onward = connect(server.port, '127.0.0.1');
    for (const each of [socket, onward]) each.on('error', () => {});
    socket.pipe(onward);
    onward.on('data', (reply) => (reply.includes('queued as') ? socket.end(lastWords) : socket.write(reply)));
  });
  start.defer(() => relay.close());
  return listen(relay);
}

// Postfix refuses to run as anyone else.
(isRoot ? describe : describe.skip)('with Postfix', () => {
  beforeAll(postfixDaemons, 300_000);

  test("a repeated call delivers one email, whole, which the server's log finds by the operation's ID", async () => {
    const server = await postfix();
    const send = await sender(server.url);
    const input = { bcc: `bob@${DOMAIN}`, subject: 'Grüße', text: 'One\n.\nTwo\n' };
    const first = await send(input, 'order-1');
    expect(await send(input, 'order-1')).toMatchObject({ status: 'succeeded', repeat: true, attempts: 1 });

    const messages = await delivered(server);
    expect(messages).toHaveLength(1);
    expect(await simpleParser(messages[0]!)).toMatchObject({
      messageId: first.objectId,
      subject: 'Grüße',
      text: input.text,
    });
    expect(messages[0]).not.toContain('bob@');
    expect(await server.mailbox('bob')).toHaveLength(1);
    expect(await server.log()).toContain(`message-id=<${first.operationId}@${DOMAIN}>`);
  });

  test('refusals deliver nothing, and a refused recipient among others is named', async () => {
    const server = await postfix();
    const send = await sender(server.url);
    const refusal = (words: string) => ({
      status: 'failed',
      attempts: 1,
      error: { message: expect.stringContaining(words) },
    });
    expect(await send({ to: `nobody@${DOMAIN}` })).toMatchObject(refusal('User unknown'));
    expect(await send({ to: 'ada@elsewhere.test' })).toMatchObject(refusal('Relay access denied'));
    expect(await send({ to: [ada, `nobody@${DOMAIN}`] })).toMatchObject({
      status: 'succeeded',
      caveat: expect.stringContaining(`not sent to nobody@${DOMAIN}`),
    });
    expect(await delivered(server)).toHaveLength(1);
    expect(await send({ text: 'Long. '.repeat(30_000) })).toMatchObject(refusal('552'));
  });

  test('a deferral after the message is tried again, and delivers nothing', async () => {
    const server = await postfix('smtpd_end_of_data_restrictions=defer');
    const send = await sender(server.url);
    expect(await send()).toMatchObject({ status: 'failed', effect: 'none', attempts: 3 });
    expect(await server.mailbox('ada')).toEqual([]);
  });

  test.each([
    ['a drop', ''],
    ['a shutdown', '421 4.3.2 Shutting down\r\n'],
  ])('%s after the message is queued delivers one, and asks an operator', async (_what, lastWords) => {
    const server = await postfix();
    const send = await sender(`smtp://${await losingAcceptance(server, lastWords)}`);
    expect(await send()).toMatchObject({ status: 'unknown', needsOperator: true, attempts: 1 });
    expect(await delivered(server)).toHaveLength(1);
  });

  test('a 451 from a server whose filter has passed the message on delivers one, and asks an operator', async () => {
    const behind = await postfix();
    const front = await postfix(`smtpd_proxy_filter=${await losingAcceptance(behind)}`);
    const send = await sender(front.url);
    expect(await send()).toMatchObject({
      status: 'unknown',
      attempts: 1,
      error: { message: expect.stringContaining('451 4.3.0') },
    });
    expect(await delivered(behind)).toHaveLength(1);
  });
});
