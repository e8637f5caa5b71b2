// What the proxy does for a server of which it has been told nothing.
import { setTimeout as sleep } from 'node:timers/promises';
import { ProtocolError, type CallToolResult, type ElicitResult } from '@modelcontextprotocol/client';
import { createClient, type Client } from 'onceward';
import { answerIn, error, plainServer, text, TOOLS, type Input } from '../support/agents/plain-server';
import { silent, until, useFixtures } from '../support/core';
import { ledgerWithClock } from '../support/ledger';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
let client: Client;
let server: ReturnType<typeof plainServer>;

beforeAll(async () => {
  client = await createClient({ databaseUrl: servers.settings.databaseUrl, temporal: false, logger: silent });
});
afterAll(() => client.close());
beforeEach(() => void (server = plainServer(client, start.defer)));

const tea = { text: 'Tea' };
const someTea = { text: 'Some tea' };
const jam = { text: 'Jam' };
const to = (name: string, words = 'It has shipped') => ({ to: `${name}@example.org`, text: words });
const says = (answer: string): ElicitResult => ({ action: 'accept', content: { answer } });
const inChat = (id: string) => ({ 'onceward/conversationId': id });
const noEffectOn = (words: string) => ({
  noEffect: ({ result }: { result?: unknown }) => JSON.stringify(result ?? '').includes(words),
});

const TIMEOUT = error('The request timed out');
const UNCLEAR = error('Could not save');
const NOT_FOUND = error('404 Not Found');
const RATE_LIMIT = error('429 Too Many Requests');

describe('an ordinary error', () => {
  test.each<[string, string, CallToolResult, Input, Input]>([
    ['no such order', 'refund', error('No such order: 1024'), { orderId: 1024 }, { orderId: 1042 }],
    [
      'a 422',
      'refund',
      error('Request failed with status code 422'),
      { orderId: 1042, amount: -5 },
      { orderId: 1042, amount: 5 },
    ],
    [
      'a 422 with no isError',
      'refund',
      text({ status: 422, message: 'Amount is negative' }),
      { orderId: 1042, amount: -5 },
      { orderId: 1042, amount: 5 },
    ],
    [
      'a SQL typo',
      'sql',
      error('syntax error at or near "itno"'),
      { sql: 'insert itno t values (1)' },
      { sql: 'insert into t values (1)' },
    ],
    [
      'a click on a missing element',
      'browser',
      error('### Error\nError: Ref e404 not found in the current page snapshot. Try capturing new snapshot.'),
      { target: 'e404' },
      { target: 'e4' },
    ],
  ])(
    '%s reaches the model untouched, the corrected call runs, and nobody is paged',
    async (_, tool, reply, bad, good) => {
      const { runs } = await server.launch();
      server.rejects(reply);
      expect(await runs(tool, bad)).toEqual(reply);
      await runs(tool, good);
      expect(server.made).toEqual([good]);
      expect([await server.statuses(), await server.paged()]).toEqual([['errored', 'succeeded'], 0]);
    },
  );

  test.each(['one response', 'twenty responses'])(
    'one bad address stops none of nineteen others, in %s',
    async (way) => {
      const { call } = await server.launch();
      const mails = Array.from({ length: 20 }, (_, index) => to(`customer${index}`));
      server.rejects(error('550 5.1.1 No such user'), (input) => input.to === mails[3]!.to);
      if (way === 'one response') await Promise.all(mails.map((mail) => call('mail', mail)));
      else for (const mail of mails) await call('mail', mail);
      expect(server.made).toEqual(mails.toSpliced(3, 1));
      expect(await server.paged()).toBe(0);
    },
  );

  test.each([
    ['a 429 as isError', RATE_LIMIT],
    ['a 429 as JSON text', text({ ok: false, error: 'ratelimited' })],
    ['isError with no words', { content: [], isError: true }],
  ])('after %s, the same call is never said to be done, and can run', async (_, reply) => {
    const { runs, refused } = await server.launch();
    server.rejects(reply);
    expect(await runs('order', tea)).toEqual(reply);
    const offer = await refused('order', tea);
    expect(offer.earlier).toMatchObject({ status: 'errored' });
    expect(offer.message).not.toMatch(/carried out|already done/i);
    await runs('order', { ...tea, onceward_again: offer.again });
    expect([server.made, await server.paged()]).toEqual([[tea], 0]);
  });

  test('under noEffect, an upload that got a 404 runs again once the folder is made', async () => {
    const { runs } = await server.launch({ rules: { post: noEffectOn('404') } });
    server.rejects(NOT_FOUND);
    await runs('post', tea);
    await runs('mkdir', {});
    await runs('post', tea);
    expect([server.made, await server.statuses()]).toEqual([[tea], ['failed', 'succeeded']]);
  });

  test('under noEffect, one 429 does not fail a key for ever', async () => {
    const key = ({ text }: typeof tea) => text;
    const { runs, call } = await server.launch({ rules: { order: { key, ...noEffectOn('429') } } });
    server.rejects(RATE_LIMIT);
    await runs('order', tea);
    await runs('order', tea);
    await call('order', tea);
    expect(server.made).toEqual([tea]);
  });

  test('under noEffect, an error that the rule does not name is doubt', async () => {
    const { call, held } = await server.launch({ rules: { order: noEffectOn('429') } });
    server.makesAndSays(NOT_FOUND);
    expect(answerIn(await call('order', tea))).toMatchObject({ status: 'unknown' });
    await held('order', someTea);
    expect(server.made).toEqual([tea]);
  });
});

describe('a write whose end was cut off', () => {
  const notion504 = { status: 504, object: 'error', code: 'gateway_timeout', message: 'Gateway Timeout' };

  test.each<[string, string, CallToolResult | Error]>([
    ['a lost reply that the tool caught', 'order', text({ ok: false, error: 'That did not work: fetch failed' })],
    ['a 504 as JSON text with no isError', 'order', text(notion504)],
    ['an unreadable reply with no isError', 'mail', text('Error sending email: unexpected end of JSON input')],
    [
      'the same, with its cause',
      'mail',
      text('Error sending email: Error parsing API response: Unexpected end of JSON input'),
    ],
    ['a timeout, from a tool that says it is closed to the world', 'save', TIMEOUT],
    ['a timeout, from a tool that says it is open to it', 'post', TIMEOUT],
    ['a crash', 'order', error("Cannot read properties of undefined (reading 'id')")],
    ['a failure to read it back', 'issue', error('Issue was created, but fetching it failed: 404 Not Found')],
    ['a "not found" as a protocol error', 'issue', new ProtocolError(-32603, 'Not Found: Resource not found')],
    ['a "rate limited" as a protocol error', 'issue', new ProtocolError(-32603, 'Rate Limit Exceeded')],
  ])('%s is doubt, which makes one object, one page and no offer', async (_, tool, reply) => {
    const { call, held } = await server.launch();
    server.makesAndSays(reply);
    expect(answerIn(await call(tool, tea))).toMatchObject({ status: 'unknown' });

    await held(tool, someTea);
    const repeat = answerIn(await call(tool, tea));
    expect([repeat.status, repeat.again]).toEqual(['unknown', undefined]);
    expect([server.made, await server.paged()]).toEqual([[tea], 1]);
  });

  test('holds its customer in any spelling, and no other', async () => {
    const { call, held, runs } = await server.launch();
    server.makesAndSays(TIMEOUT);
    await call('refund', { orderId: 1042, amount: 5 });
    await runs('refund', { orderId: 1043, amount: 5 });
    await held('refund', { orderId: 'ORD-1042', amount: 5 });
    await held('refund', { orderId: '#1042', amount: 5, requestId: 'second-try' });
    await held('refund', { text: 'The first order' });
    expect(server.made.map(({ orderId }) => orderId)).toEqual([1042, 1043]);
  });

  test('holds every customer until the model has been shown it', async () => {
    const { call, held, runs } = await server.launch();
    await cancelled(call, 'mail', to('ada'), TIMEOUT);
    expect((await held('mail', to('ada.lovelace'))).earlier).toMatchObject({ status: 'unknown' });
    await runs('mail', to('bob'));
    expect(server.made).toEqual([to('ada'), to('bob')]);
  });

  test('follows its actor into a new chat, and holds nobody else there', async () => {
    server.makesAndSays(TIMEOUT);
    await (await server.launch({ actor: 'ada', meta: inChat('1') })).call('refund', { orderId: 1042 });

    const newChat = await server.launch({ actor: 'ada', meta: inChat('2') });
    await newChat.held('refund', { orderId: '#1042', text: 'Once more' });
    await newChat.runs('refund', { orderId: 7 });
    expect(server.made).toHaveLength(2);
    await (await server.launch({ actor: 'bob', meta: inChat('3') })).runs('refund', { orderId: 1042 });
  });

  test('is not freed by other writes, by a restart, or by the value of an older offer', async () => {
    const first = await server.launch();
    await first.runs('mail', to('ada'));
    const taken = await first.offered('mail', to('ada'));
    server.makesAndSays(TIMEOUT);
    await first.call('mail', to('ada', 'And the invoice'));
    await first.runs('order', tea);
    await first.runs('mkdir', {});
    await first.held('mail', taken);
    await first.close();

    await (await server.launch()).held('mail', to('ada', 'Here is the invoice'));
    expect(server.made).toEqual([to('ada'), to('ada', 'And the invoice'), tea]);
  });
});

describe('a result that only looks like an error', () => {
  test.each<[string, Input, CallToolResult]>([
    ['an error that echoes the input', { error: 'Disk full' }, text({ logged: true, error: 'Disk full' })],
    ['an error beside the ID of what was made', tea, text({ id: 'evt_1', error: 'Timed out' })],
    ['a status that echoes the input', { path: '/old', status: 410 }, text({ path: '/old', status: 410 })],
    ['a status beside the ID of what was made', tea, text({ id: 'rule_1', status: 503 })],
    ['text that echoes the input', { text: 'Error 404 on the login page' }, text('Error 404 on the login page: filed')],
  ])('%s is a success, which is not made again after another write', async (_, input, reply) => {
    const { runs, offered } = await server.launch();
    server.makesAndSays(reply);
    expect(await runs('issue', input)).toEqual(reply);
    await runs('order', jam);
    await offered('issue', input);
    expect([server.made, await server.statuses()]).toEqual([
      [input, jam],
      ['succeeded', 'succeeded'],
    ]);
  });

  test.each([
    ['as JSON', text({ exitCode: 1, stdout: 'FAIL a.test.ts\nTypeError: x is not a function', stderr: 'Timed out' })],
    ['as text', error('Command failed: npm test\nTypeError: x is not a function\nExceeded timeout of 5000 ms')],
  ])('tests that fail with "TypeError" in their output, %s, run again after a fix', async (_, reply) => {
    const { runs } = await server.launch();
    server.rejects(reply);
    expect(await runs('shell', { command: 'npm test' })).toEqual(reply);
    await runs('save', { text: 'The fix' });
    await runs('shell', { command: 'npm test' });
    expect(await server.paged()).toBe(0);
  });

  test('one bot answers three tickets of one team', async () => {
    const { runs, call } = await server.launch({ actor: 'bot' });
    const answers = [1, 2, 3, 4, 5, 6].map((ticketId) => ({ teamId: 1, ticketId, text: 'Thank you' }));
    for (const answer of answers.slice(0, 3)) await runs('issue', answer);
    await Promise.all(answers.slice(3).map((one) => call('issue', one, { meta: inChat(String(one.ticketId)) })));
    expect(server.made).toHaveLength(6);
  });
});

describe('an unclear error, which may have come after the write', () => {
  test.each([
    ['"could not save"', 'save', UNCLEAR],
    ['"could not save", from a tool that says it is open to the world', 'post', UNCLEAR],
    ['"that did not work"', 'order', text({ success: false, message: 'Sorry, that did not work' })],
    ['a 404 on reading it back', 'issue', error('failed to get issue: 404 Not Found')],
    ["a framework's own words", 'order', error('Error executing tool order')],
  ])('%s pages nobody, and new words get an offer that says to check first', async (_, tool, reply) => {
    const { runs, refused } = await server.launch();
    server.makesAndSays(reply);
    expect(await runs(tool, tea)).toEqual(reply);
    for (const input of [someTea, tea, someTea]) {
      await runs('look', {});
      expect(await refused(tool, input)).toMatchObject({
        again: expect.any(String),
        message: expect.stringContaining('Check first'),
      });
    }
    expect([server.made, await server.paged()]).toEqual([[tea], 0]);
  });

  test.each([
    error('Created issue #12. Failed to add label: not found'),
    error('Payment succeeded. Receipt not sent: invalid email'),
    error('Sent to 2 of 3 recipients; invalid address: x'),
    error('Inserted 2 rows before error: duplicate key'),
    error({ id: 'i_12', error: 'Label not found' }),
    { isError: true, content: [...text('Created issue #12').content, ...text('Error: label not found').content] },
    text({ success: false, created: ['a', 'b'], error: '1 of 3 items is invalid' }),
  ])('a refusal that admits a write does not let its correction run: %j', async (reply) => {
    const { call, refused } = await server.launch();
    server.makesAndSays(reply);
    await call('issue', tea);
    await refused('issue', someTea);
    expect(server.made).toEqual([tea]);
  });

  test('a second in a row ends the offers', async () => {
    const { runs, offered, held } = await server.launch();
    server.rejects(UNCLEAR);
    server.rejects(UNCLEAR);
    await runs('save', tea);
    const taken = await offered('save', someTea);
    await runs('save', taken);
    for (const input of [taken, tea, jam]) await held('save', input);
    expect(server.received).toHaveLength(2);
  });

  test('new words get an offer after a restart too', async () => {
    const first = await server.launch();
    server.makesAndSays(UNCLEAR);
    await first.runs('save', tea);
    await first.close();
    await (await server.launch()).offered('save', someTea);
    expect(server.made).toEqual([tea]);
  });

  test('new words in the same response are not sent, nor when they come again', async () => {
    const { call, offered } = await server.launch();
    server.makesAndSays(UNCLEAR);
    await Promise.all([tea, tea, someTea].map((input) => call('save', input)));
    await offered('save', someTea);
    expect(server.made).toEqual([tea]);
  });

  test('one that the host never got holds new words, however often they come and whatever is written meanwhile', async () => {
    const { call, refused, runs } = await server.launch();
    await cancelled(call, 'save', tea, UNCLEAR);
    await runs('mkdir', {});
    await runs('order', jam);
    for (let tries = 0; tries < 3; tries++) await refused('save', someTea);
    expect(server.made).toEqual([tea, jam]);
  });

  test('one that comes after the wait holds new words', async () => {
    const { call, refused } = await server.launch({ wait: '1s' });
    const release = server.stalls(UNCLEAR);
    expect(answerIn(await call('save', tea))).toMatchObject({ status: 'pending' });
    release();
    await until(async () => (await server.statuses())[0] === 'errored');
    for (let tries = 0; tries < 3; tries++) await refused('save', someTea);
    expect(server.made).toEqual([tea]);
  });

  test('the rest of a batch goes out, and says nothing of it', async () => {
    const { call, runs, offered } = await server.launch();
    server.makesAndSays(UNCLEAR);
    await Promise.all(['ada', 'bob'].map((name) => call('mail', to(name))));
    await runs('mail', to('eve'));
    await offered('mail', to('ada', 'It is on its way'));
    expect(server.made).toEqual(['ada', 'bob', 'eve'].map((name) => to(name)));
  });

  test('a write of the same response that ends later says nothing of it', async () => {
    const { call, runs, offered } = await server.launch();
    const release = server.stalls(undefined, (input) => 'path' in input);
    server.makesAndSays(UNCLEAR, (input) => 'text' in input);
    const slow = call('mkdir', { path: 'a' });
    await until(() => server.received.length === 1);
    await runs('save', tea);
    release();
    await slow;
    await offered('save', someTea);
    expect(server.made).toEqual([tea]);
  });

  test.each(['order', 'mkdir'])("another chat's call of %s says nothing of it", async (tool) => {
    const { call, runs, offered } = await server.launch({ meta: inChat('ada') });
    server.makesAndSays(UNCLEAR);
    await runs('save', tea);
    await call(tool, jam, { meta: inChat('bob') });
    await offered('save', someTea);
    expect(server.received).toEqual([tea, jam]);
  });

  test('under a target it is doubt', async () => {
    const { call, held } = await server.launch({ rules: { save: { target: () => 'the list' } } });
    server.makesAndSays(UNCLEAR);
    expect(answerIn(await call('save', tea))).toMatchObject({ status: 'unknown' });
    await held('save', someTea);
    expect(server.made).toEqual([tea]);
  });
});

describe('a call that may be a second wish', () => {
  const [open, close, next] = [{ state: 'open' }, { state: 'closed' }, { element: 'Next' }];

  test.each([
    ['open, close, open', [open, close]],
    ['"Next" twice', [next]],
  ])('%s gets an offer in place of the old result, and runs once it is taken', async (_, inputs) => {
    const { runs, call } = await server.launch();
    for (const input of inputs) await runs('browser', input);

    const result = await call('browser', inputs[0]!);
    const { again, message, ...answer } = answerIn(result);
    expect(result.content).toHaveLength(1);
    expect(answer).toMatchObject({ status: 'refused', reason: 'held', earlier: { status: 'succeeded' } });
    expect(message).toMatch(new RegExp(`did nothing.* ago.*out of date.*onceward_again.*${again}`));
    expect(server.made).toEqual(inputs);

    await runs('browser', { ...inputs[0], onceward_again: again });
    expect(server.made).toEqual([...inputs, inputs[0]]);
  });

  test('two orders that are placed in turn, again and again, are made once each', async () => {
    const { call } = await server.launch();
    for (let round = 0; round < 4; round++) for (const input of [tea, jam]) await call('order', input);
    for (let round = 0; round < 2; round++) await Promise.all([tea, jam, tea].map((input) => call('order', input)));
    expect(server.made).toEqual([tea, jam]);
  });

  test('tea, jam, tea in one response is two orders, and so is four times tea and a jam', async () => {
    const { call } = await server.launch();
    await Promise.all([tea, jam, tea].map((input) => call('order', input)));
    await Promise.all([tea, tea, tea, tea, jam].map((input) => call('post', input)));
    expect(server.made).toEqual([tea, jam, tea, jam]);
  });

  const [count, insert] = [{ sql: 'select count(*) from t' }, { sql: 'insert into t values (1)' }];

  test('count, insert, count gets an offer, and a new count once it is taken', async () => {
    const { runs, offered } = await server.launch();
    const before = await runs('sql', count);
    await runs('sql', insert);
    expect(await runs('sql', await offered('sql', count))).not.toEqual(before);
  });

  test('with read(input), the count simply runs, even beside doubt, and is not recorded', async () => {
    const read = ({ sql }: typeof count) => sql.startsWith('select');
    const { runs, offered, call } = await server.launch({ rules: { sql: { read } } });
    for (const input of [count, insert, count, count]) await runs('sql', input);
    await offered('sql', insert);
    server.makesAndSays(TIMEOUT);
    await call('sql', { sql: 'insert into t values (2)' });
    await runs('sql', { ...count, onceward_again: 'stray' });
    expect(server.received.at(-1)).toEqual(count);
    expect(await server.statuses()).toEqual(['succeeded', 'unknown']);
  });

  test('a call whose read(input) throws is not sent twice', async () => {
    const read = ({ sql }: typeof count) => sql.startsWith('select');
    const { call } = await server.launch({ rules: { sql: { read } } });
    for (let tries = 0; tries < 2; tries++) await call('sql', tea);
    expect(server.made).toEqual([tea]);
  });

  test.each<[string, string, Input, CallToolResult | undefined, boolean]>([
    ["another tool's write", 'order', jam, undefined, true],
    ["the same tool's write", 'sql', { sql: 'create table t (n int)' }, undefined, true],
    ['an idempotent call, which is passed on', 'mkdir', {}, undefined, true],
    ['a read', 'look', {}, undefined, false],
    ['a call that read(input) names', 'sql', count, undefined, false],
    ['a write that was refused', 'order', jam, NOT_FOUND, false],
    ['an idempotent call that was refused', 'mkdir', {}, NOT_FOUND, false],
  ])('whether %s lets a call that got a plain error run again', async (_, tool, input, reply, lets) => {
    const read = ({ sql }: typeof count) => sql.startsWith('select');
    const { runs, offered } = await server.launch({ rules: { sql: { read } } });
    server.rejects(error('relation "t" does not exist'));
    await runs('sql', insert);
    if (reply) server.rejects(reply);
    await runs(tool, input);
    await (lets ? runs : offered)('sql', insert);
  });

  test('a success under a key gets no offer, and no value sends it again', async () => {
    const { runs, call } = await server.launch({ rules: { order: { key: ({ text }: typeof tea) => text } } });
    server.rejects(RATE_LIMIT);
    await runs('order', tea);
    const taken = { ...tea, onceward_again: answerIn(await call('order', tea)).again };
    await runs('order', taken);
    await runs('order', jam);
    for (const input of [tea, taken]) expect(JSON.stringify(await call('order', input))).not.toMatch(/_again|"again/);
    expect(server.made).toEqual([tea, jam]);
  });

  test('a cooldown of 0 lets a success be repeated, and still keeps new words behind an unclear error', async () => {
    const { runs, offered } = await server.launch({ rules: { save: { cooldown: 0 } } });
    await runs('save', jam);
    await runs('save', jam);
    server.makesAndSays(UNCLEAR);
    await runs('save', tea);
    await offered('save', someTea);
  });

  test('the cooldown begins anew when an offer is taken', async () => {
    const { settings, moveClock } = await ledgerWithClock(start);
    server = plainServer(await start.client({ ...settings, temporal: false }), start.defer);
    const { runs, offered } = await server.launch();
    await runs('order', tea);
    await moveClock(10 * 60_000);
    const taken = await offered('order', tea);
    await runs('order', taken);
    await moveClock(10 * 60_000);
    await offered('order', taken);
    await moveClock(6 * 60_000);
    await runs('order', tea);
    expect(server.made).toHaveLength(3);
  });
});

describe('onceward_again', () => {
  test("is an optional argument of each write, and the rest of the server's list is unchanged", async () => {
    const { tools } = await server.launch();
    const onceward_again = { type: 'string', description: expect.any(String) };
    const expected = TOOLS.map(({ inputSchema, ...tool }) => {
      if (tool.name === 'look' || tool.name === 'mkdir') return { ...tool, inputSchema };
      return { ...tool, inputSchema: { ...inputSchema, properties: { ...inputSchema.properties, onceward_again } } };
    });
    expect(tools).toEqual(expected);
  });

  test('never reaches the server', async () => {
    const { runs, offered } = await server.launch();
    for (const tool of ['strict', 'look', 'mkdir']) await runs(tool, { ...tea, onceward_again: '' });
    await runs('strict', await offered('strict', tea));
    expect(server.received).toEqual([tea, tea, tea, tea]);
  });

  test.each(['', ' ', null, true, 1, 'true', '0123456789ab', {}])('counts as absent if it is %j', async (value) => {
    const { runs, offered } = await server.launch();
    const input = { ...tea, onceward_again: value };
    await runs('order', input);
    await offered('order', tea);
    await offered('order', input);
    expect(server.made).toEqual([tea]);
  });

  test('is good once, in a row, at once, and after a restart', async () => {
    const first = await server.launch();
    await first.runs('order', tea);
    const taken = await first.offered('order', tea);
    await Promise.all([taken, taken, tea, taken].map((input) => first.call('order', input)));
    expect(server.made).toHaveLength(2);

    await first.runs('order', jam);
    const third = await first.offered('order', taken);
    await first.close();
    const second = await server.launch();
    await second.offered('order', taken);
    await second.runs('order', third);
    for (const input of [taken, third]) await second.offered('order', input);
    expect(server.made).toEqual([tea, tea, jam, tea]);
  });

  test('is good once between two proxies', async () => {
    const [one, other] = [await server.launch(), await server.launch()];
    await one.runs('order', tea);
    const taken = await one.offered('order', tea);
    await Promise.all([one.call('order', taken), other.call('order', taken)]);
    expect(server.made).toHaveLength(2);
  });

  test('is used up by a call whose answer was lost', async () => {
    const { runs, offered, call } = await server.launch();
    await runs('order', tea);
    const taken = await offered('order', tea);
    await cancelled(call, 'order', taken);
    for (let tries = 0; tries < 3; tries++) await call('order', taken);
    expect(server.made).toHaveLength(2);
  });

  test('is good only for the call that was refused', async () => {
    const { runs, offered } = await server.launch();
    await runs('order', tea);
    await runs('order', jam);
    await runs('post', tea);
    const { onceward_again } = await offered('order', tea);
    await offered('order', { ...jam, onceward_again });
    await offered('post', { ...tea, onceward_again });
    expect(server.made).toHaveLength(3);
  });

  test('is not taken by the same call made again without it, in that response or a later one', async () => {
    const { runs, call } = await server.launch();
    await runs('order', tea);
    const answers = await Promise.all([tea, tea].map((input) => call('order', input)));
    answers.push(await call('order', tea));
    for (const answer of answers) expect(answerIn(answer)).toMatchObject({ status: 'refused', effect: 'none' });
    expect(server.made).toEqual([tea]);
  });

  test("works within a host's own request, and a regenerated run makes nothing anew", async () => {
    const meta = { 'onceward/requestId': 1 };
    const first = await server.launch({ meta });
    await first.runs('browser', tea);
    const taken = await first.offered('browser', tea);
    await first.runs('browser', taken);
    await first.close();

    const { call } = await server.launch({ meta });
    for (const input of [tea, tea, taken]) await call('browser', input);
    expect(server.made).toEqual([tea, tea]);
  });
});

describe('a host with elicitation', () => {
  test('asks the user in place of an offer, and the model is given no way around a no', async () => {
    const user = jest.fn((_question: string) => says('no'));
    const { runs, held } = await server.launch({ user });
    await runs('order', tea);
    await held('order', tea);
    // It takes a person over a second to read the question.
    user.mockImplementationOnce(() => sleep(1050, { action: 'cancel' }));
    await held('order', tea);
    user.mockReturnValueOnce(says('yes'));
    await runs('order', tea);
    await held('order', tea);
    expect(user.mock.calls).toEqual(Array(4).fill([expect.stringContaining('Do it again?')]));
    expect(server.made).toEqual([tea, tea]);
  });

  test('asks the user about new words after an unclear error', async () => {
    const user = jest.fn((_question: string) => says('no'));
    const { runs, held } = await server.launch({ user });
    server.makesAndSays(UNCLEAR);
    await runs('save', tea);
    await held('save', someTea);
    expect(user.mock.calls).toEqual([[expect.stringContaining('may have happened')]]);
    expect(server.made).toEqual([tea]);

    user.mockReturnValueOnce(says('yes'));
    await runs('save', jam);
    expect(server.made).toEqual([tea, jam]);
  });

  test('is not asked about a correction', async () => {
    const user = jest.fn(() => says('no'));
    const { runs } = await server.launch({ user });
    server.rejects(NOT_FOUND);
    await runs('order', tea);
    await runs('order', someTea);
    expect([server.made, user.mock.calls]).toEqual([[someTea], []]);
  });

  test('makes one more object for two equal calls that are both answered yes', async () => {
    const { runs, call } = await server.launch({ user: () => says('yes') });
    await runs('order', tea);
    await Promise.all([tea, tea].map((input) => call('order', input)));
    expect(server.made).toEqual([tea, tea]);
  });
});

type Call = Awaited<ReturnType<typeof server.launch>>['call'];

/** The host gives up on a call while the server is at work. The call then ends, and is recorded. */
async function cancelled(call: Call, tool: string, input: Input, reply?: CallToolResult) {
  const release = server.stalls(reply);
  const before = server.received.length;
  const stop = new AbortController();
  const calling = call(tool, input, { signal: stop.signal });
  await until(() => server.received.length > before);
  stop.abort();
  await expect(calling).rejects.toThrow();
  // The proxy has the cancellation once it has passed on a later message.
  await call('look', {});
  release();
  await until(async () => !(await server.statuses()).includes('pending'));
}
