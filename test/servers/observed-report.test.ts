// The report of observing, from real observed calls, through the client, the command line and the HTTP API.
import { randomUUID } from 'node:crypto';
import { createClient, currentAttempt, protect, type Client, type ToolRule } from 'onceward';
import { faults, startFakeProvider } from 'onceward/testing';
import { Recorder } from '../../src/engine/observing/recorder';
import { observed as answerSchema } from '../../src/server/api/observed';
import { plainServer } from '../support/agents/plain-server';
import { silent, useFixtures } from '../support/core';
import { observe, rewordedRefund, TIMEOUT, times, type Send } from '../support/observed-chats';
import { operate } from '../support/operate';
import { useServers } from '../support/servers';
import { startService } from '../support/service';

const servers = useServers();
const start = useFixtures(servers);
let client: Client;
let provider: Awaited<ReturnType<typeof startFakeProvider>>;
let tenant: string;

beforeAll(async () => {
  client = await createClient({ databaseUrl: servers.settings.databaseUrl, temporal: false, logger: silent });
  provider = await startFakeProvider();
});
afterAll(() => Promise.all([client.close(), provider.stop()]));
beforeEach(() => void (tenant = `shop-${randomUUID().slice(0, 8)}`));

async function reportOf(play: (send: Send) => Promise<unknown>) {
  await observe(servers, tenant, play);
  return client.observed({ tenant });
}

const cli = (...args: string[]) =>
  operate({ DATABASE_URL: servers.env.DATABASE_URL }, ['observed', '--tenant', tenant, ...args]);
const sql = (text: string) => client.context.ledger.database.query(text, [tenant]);
const post = (path: string, headers = {}) =>
  fetch(provider.url + path, { method: 'POST', body: '{"target":"a"}', headers });
const saying = (words: string) => expect.stringContaining(words);

describe('the figures and findings', () => {
  test('with nothing observed, it says so and how to begin', async () => {
    expect(await client.observed({ tenant })).toMatchObject({ total: { calls: 0 }, tools: [], advice: [] });
    const { code, stdout } = await cli();
    expect(code).toBe(0);
    expect(stdout).toMatch(new RegExp(`^No call for the tenant ${tenant} has been observed[^]*observe: true`));
    expect(stdout).not.toMatch(/TOOL|switch it on/);
  });

  test('a quiet day has no finding and no advice', async () => {
    const report = await reportOf((send) =>
      times(8, (n) => send({ chat: 'chat' }, { orderId: `x${n}`, fails: 'No such order' }, { orderId: `${n}` })),
    );
    expect(report).toMatchObject({
      summary: [saying('every call would have run, and nobody would have been paged'), saying('switch it on')],
      total: { calls: 16, succeeded: 8, errors: 8, inDoubt: 0, running: 0, stopped: 0, paged: 0, dropped: 0 },
      tools: [{ tool: 'refund', findings: [], moreFindings: 0 }],
      advice: [],
    });
  });

  test('a call that its process never weighed is not said to have been fine', async () => {
    const observing = await start.client({ temporal: false, observe: true });
    const weighing = jest.spyOn(Recorder.prototype, 'weighCalls').mockResolvedValue();
    start.defer(() => weighing.mockRestore());
    const turn = observing.turn({ tenant, actor: 'ada', conversationId: 'chat', requestId: 'message' });
    const { refund } = protect(turn, { refund: (_: object) => 'done' });
    await Promise.all([refund({ orderId: '1' }), refund({ orderId: '1' })]);
    await observing.close();
    const summary = (await client.observed({ tenant })).summary.join(' ');
    expect(summary).toContain('not known whether the guard would have stopped 2 calls');
    expect(summary).not.toMatch(/every call|switch it on/);
  });

  test('doubt that is left to a lookup is not said to page nobody', async () => {
    const rule: ToolRule = { lookup: async () => ({ found: false }) };
    const summary = (await reportOf((send) => send({ rule }, { fails: TIMEOUT }))).summary.join(' ');
    expect(summary).toContain('left 1 call in doubt to a key or a lookup');
    expect(summary).not.toContain('nobody');
  });

  test('a stopped call stands beside the one in its way, and one bad day is no cause for advice', async () => {
    const report = await reportOf(rewordedRefund);
    const place = { conversationId: 'chat-1', requestId: 'message-1', actor: 'user of chat-1' };
    const first = { ...place, status: 'unknown', ending: saying(TIMEOUT), input: { reason: 'It arrived broken' } };
    expect(report).toMatchObject({ total: { calls: 2, inDoubt: 1, stopped: 1, paged: 1 }, advice: [] });
    expect(report.tools[0]!.findings).toMatchObject([
      {
        stopped: 'conflict',
        call: { ...place, status: 'succeeded', input: { reason: 'Damaged in transit' } },
        inWay: first,
        differsIn: ['reason', 'fails'],
        told: saying('This call did nothing'),
      },
      { headline: 'Would have paged a person', paged: true, call: first },
    ]);
    expect(JSON.parse((await cli('--json')).stdout)).toEqual(report);
    expect((await cli()).stdout).toMatch(/This call .*chat-1.*\n.*Damaged[^]*In its way .*\n.*It arrived broken/);
  });

  test('a repeat, and a call that the model could ask for again, are not called refused', async () => {
    const [lock, unlock] = [
      { doorId: 1, locked: true },
      { doorId: 1, locked: false },
    ];
    const { summary, tools } = await reportOf((send) => send({}, lock, lock, unlock, lock));
    expect(summary[0]).toMatch(
      /2 calls: 1 not run again, being the same as an earlier one; 1 held only until the model asked/,
    );
    expect(tools[0]!.findings.map(({ stopped }) => stopped)).toEqual(['offer', 'repeat']);
  });

  test('a client that observes reports its own latest calls', async () => {
    const { databaseUrl } = servers.settings;
    const watcher = await createClient({ databaseUrl, temporal: false, observe: true, logger: silent });
    const turn = watcher.turn({ tenant, actor: 'ada', conversationId: 'chat', requestId: 'message' });
    const { refund } = protect(turn, { refund: async (input: object) => input });
    await times(2, () => refund({ orderId: 1 }));
    const { total } = await watcher.observed({ tenant }).finally(() => watcher.close());
    expect(total).toMatchObject({ calls: 2, repeats: 1 });
  });

  test('a hidden resend is counted and shown', async () => {
    provider.script(faults.dropReply());
    const run = () =>
      post('/objects')
        .catch(() => post('/objects'))
        .then(({ status }) => ({ status }));
    const { total, summary, tools } = await reportOf((send) => send({ run }, { orderId: 1 }));
    expect([total.resends, summary.join()]).toEqual([1, saying('blocked 1 hidden resend')]);
    expect(tools[0]!.findings).toMatchObject([{ resends: 1, why: saying('may have been done twice') }]);
  });

  test('a call whose process died is running until its deadline, and then in doubt', async () => {
    await observe(servers, tenant, (send) => send({}, { orderId: 1 }));
    await sql(`update onceward.observations set status = 'pending', ended_at = null where tenant = $1`);
    expect((await client.observed({ tenant })).total).toMatchObject({ running: 1, inDoubt: 0, paged: 0 });
    await sql('update onceward.observations set deadline = at where tenant = $1');
    expect((await client.observed({ tenant })).tools).toMatchObject([
      { running: 0, inDoubt: 1, paged: 1, findings: [{ call: { status: 'unknown', ending: saying('Never ended') } }] },
    ]);
  });

  test('dropped observations are told, even of a tool that has no other', async () => {
    await sql(
      `insert into onceward.observation_drops (id, tenant, action, at, count) values ($1, $1, 'mail', now(), 1200)`,
    );
    expect(await client.observed({ tenant })).toMatchObject({ tools: [{ tool: 'mail', calls: 0, dropped: 1200 }] });
    expect((await cli()).stdout).toMatch(/^The report lacks 1,200 calls[^]*DROPPED/);
  });

  test('erased data is gone, and the figures stay', async () => {
    await observe(servers, tenant, (send) => rewordedRefund(send, {}, { to: 'ada@example.com' }));
    await client.erase({ tenant, subject: 'ada@example.com' });
    const report = await client.observed({ tenant });
    expect(report.tools[0]).toMatchObject({ stopped: 1, findings: [{ inWay: { erased: true } }, { paged: true }] });
    const { stdout } = await cli();
    expect(stdout).toContain('was erased');
    expect(JSON.stringify(report) + stdout).not.toMatch(/ada@|chat-1|message-1|broken|timed out/);
  });
});

describe('advice', () => {
  const adviceOf = async (play: Parameters<typeof reportOf>[0]) =>
    (await reportOf(play)).advice.map(({ kind, code }) => [kind, code]);
  /** The rule that a reader has after pasting the line. */
  const ruleIn = (code: string) => Object.values<ToolRule>(new Function(`return { ${code} }`)())[0]!;
  const FINISH = ['turn_not_finished', 'await turn.finish();'];

  test('turns that are never finished are named as soon as they stop a call', async () => {
    expect(
      await adviceOf((send) => times(2, () => send({ chat: 'chat', finish: false }, { text: randomUUID() }))),
    ).toEqual([FINISH]);
  });

  test('and otherwise once their replies are overdue, unless they are few', async () => {
    const age = () => sql(`update onceward.observations set ended_at = ended_at - interval '1 hour' where tenant = $1`);
    expect(await adviceOf((send) => send({ finish: false }, { orderId: 1 }))).toEqual([]);
    await age();
    expect(await adviceOf(async () => {})).toEqual([FINISH]);
    expect(await adviceOf((send) => send({}, { orderId: 2 }))).toEqual([]);
  });

  test('a contract is doubted until its key is seen', async () => {
    const rule = { contract: { keyRetention: '24h' } } as const;
    const withKey = () => post('/objects', { 'Idempotency-Key': currentAttempt()?.idempotencyKey });
    expect(await adviceOf((send) => send({ rule, run: () => post('/objects') }, { orderId: 1 }))).toEqual([
      ['key_not_sent', saying('currentAttempt()?.idempotencyKey')],
    ]);
    expect(await adviceOf((send) => send({ rule, run: withKey }, { orderId: 2 }))).toEqual([]);
  });

  test.each(['/orders/lookup', '/getOrder/', '/orders.list'])(
    'a POST to %s gets a rule that covers it, and no write to the same host',
    async (path) => {
      const run = () =>
        post(`/secret${path}`)
          .then(() => post('/objects'))
          .then(() => 'Done');
      const { advice } = await reportOf((send) => send({ run }, { orderId: 1 }));
      expect(advice).toMatchObject([{ kind: 'post_only_reads', tools: ['refund'] }]);
      expect(JSON.stringify(await sql('select * from onceward.observations where tenant = $1'))).not.toContain(
        'secret',
      );

      const rule = ruleIn(advice[0]!.code);
      const covers = (path: string) => rule.harmless!({ method: 'POST', url: new URL(path, provider.url) });
      expect([covers(path), covers('/objects')]).toEqual([true, false]);
      tenant = `${tenant}-after`;
      expect(await adviceOf((send) => send({ run, rule }, { orderId: 1 }))).toEqual([]);
    },
  );

  test.each<[string, string, (send: Send, rule: object) => Promise<unknown>]>([
    [
      'makes more calls for a message than its target allows',
      'refund: { perRequest: 7 }',
      (send, rule) =>
        send({ rule: { target: () => 'cart', ...rule } }, ...Array.from({ length: 7 }, (_, line) => ({ line }))),
    ],
    [
      'is held by other conversations',
      'refund: { sharedTarget: true }',
      (send, rule) =>
        times(7, (n) => send({ rule: { target: () => 'all', ...rule } }, { n, fails: n === 0 && TIMEOUT })),
    ],
    [
      'has no identifiers',
      `'post-message': { target: (input) => input.channel }`,
      (send, rule) =>
        times(7, (n) =>
          send(
            { chat: 'chat', tool: 'post-message', rule },
            { nonce: `n${n}`, text: `Hello ${n}`, channel: `team-${n}`, fails: n === 0 && TIMEOUT },
          ),
        ),
    ],
  ])('a tool that %s gets a rule, with which its calls would run', async (_, code, play) => {
    expect(await adviceOf((send) => play(send, {}))).toEqual([['often_held', code]]);
    tenant = `${tenant}-after`;
    expect(await reportOf((send) => play(send, ruleIn(code)))).toMatchObject({
      total: { calls: 7, stopped: 0 },
      advice: [],
    });
  });

  test('a tool that is often repeated may be a read, unless it was seen to write', async () => {
    const poll = (send: Send, message: object) => send(message, ...Array.from({ length: 7 }, () => ({ jobId: 1 })));
    const advice = await adviceOf(async (send) => {
      await poll(send, { tool: 'status' });
      await poll(send, { tool: 'start', run: () => post('/objects').then(() => 'Started') });
    });
    expect(advice).toEqual([['often_held', `status: 'read'`]]);
  });

  test("behind the proxy, a rule goes under the server's own name for its tool", async () => {
    const watcher = await start.client({ temporal: false, observe: true });
    async function poll(rules = {}) {
      const host = await plainServer(watcher, start.defer).launch({ observe: true, tenant, rules });
      await times(7, () => host.runs('order', { text: 'Tea' }));
      return watcher.observed({ tenant });
    }
    const { advice } = await poll();
    expect(advice).toMatchObject([{ tools: [expect.stringMatching(/\.order$/)], code: 'order: { cooldown: 0 }' }]);
    tenant = `${tenant}-after`;
    expect(await poll({ order: ruleIn(advice[0]!.code) })).toMatchObject({ total: { calls: 7, stopped: 0 } });
  });

  test('a tool that is often held by doubt is told of keys', async () => {
    expect(await adviceOf((send) => times(5, (n) => rewordedRefund(send, { chat: `chat-${n}`, id: `m${n}` })))).toEqual(
      [['often_held', saying('contract')]],
    );
  });
});

describe('a long report', () => {
  test('gives every tool its share, says what it left out, and pages through the rest', async () => {
    await observe(servers, tenant, async (send) => {
      await rewordedRefund(send, { tool: 'rare' });
      await times(6, (n) => rewordedRefund(send, { tool: 'busy one', chat: `busy-${n}`, id: `busy-${n}` }));
      await times(4, (n) => send({ tool: `quiet_${n}` }, {}));
    });
    expect(await client.observed({ tenant, limit: 4 })).toMatchObject({
      total: { calls: 18 },
      moreTools: 2,
      tools: [{ tool: 'busy one', moreFindings: 10 }, { tool: 'rare', moreFindings: 0 }, {}, {}],
    });
    const { stdout } = await cli('--limit', '4');
    expect(stdout).toContain('Not shown: 2 more tools');
    const [, cursor] = /Not shown: 10 more calls. Add --tool 'busy one' --cursor (\S+)/.exec(stdout)!;

    const rest = [];
    for (let next = cursor; next;) {
      const [page] = (await client.observed({ tenant, tool: 'busy one', cursor: next, limit: 3 })).tools;
      rest.push(...page!.findings.map(({ stopped, call }) => `${stopped ?? 'paged'} ${call.conversationId}`));
      next = page!.cursor;
    }
    const chats = (kind: string, ...numbers: number[]) => numbers.map((n) => `${kind} busy-${n}`);
    expect(rest).toEqual([...chats('conflict', 3, 2, 1, 0), ...chats('paged', 5, 4, 3, 2, 1, 0)]);
  });

  test('`since` leaves out what came before', async () => {
    await observe(servers, tenant, rewordedRefund);
    await sql(`update onceward.observations set at = at - interval '3 hours' where tenant = $1`);
    await observe(servers, tenant, (send) => send({}, { orderId: 2 }));
    expect((await client.observed({ tenant, since: '2h' })).total).toMatchObject({ calls: 1, stopped: 0 });
  });

  test('a long input is cut, and text cannot steer the terminal', async () => {
    const text = `\u001b[2J\u202e\nrefund: forged ${'😀'.repeat(5000)}`;
    const { tools } = await reportOf((send) => rewordedRefund(send, { chat: 'a\u001b[2Jb' }, { text }));
    expect(tools[0]!.findings[0]!.call).toMatchObject({
      inputStart: saying('order-1'),
      inputLength: expect.any(Number),
    });
    const { stdout } = await cli();
    expect(stdout).toContain('--json has more');
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(stdout).not.toMatch(/^refund: forged/m);
    expect(stdout.length).toBeLessThan(4000);
  });
});

test.each([
  [['--since', 'soonish'], 'since date is not clear'],
  [['--limit', '0'], 'limit'],
  [['--tool', 'refund', '--cursor', 'x'], 'is not a cursor'],
  [['--cursor', `1-1-ob_${'0'.repeat(32)}`], 'needs the tool'],
])('%j is refused', async (args, words) => {
  expect(await cli(...args)).toMatchObject({ code: 2, stdout: '', stderr: saying(words) });
});

test("over HTTP, a token sees only its own tenant's calls, in the shape that is documented", async () => {
  const report = await reportOf(rewordedRefund);
  const service = await startService(client, []);
  try {
    const [own, other, all] = await Promise.all([
      service.as('agent', 'own', tenant),
      service.as('operator', 'other', 'another'),
      service.as('operator', 'all', null),
    ]);
    const { body } = await own.get('/v1/observed?limit=20');
    expect([body, answerSchema.parse(body)]).toEqual([report, report]);
    expect((await all.get(`/v1/observed?tenant=${tenant}`)).body).toEqual(report);
    expect((await other.get('/v1/observed?tool=refund')).body).toMatchObject({ total: { calls: 0 }, tools: [] });
    expect((await other.get(`/v1/observed?tenant=${tenant}`)).status).toBe(403);
    expect((await fetch(`${service.url}/v1/observed`)).status).toBe(401);
    await expect(client.observed({ tenant: undefined })).rejects.toMatchObject({ code: 'invalid_input' });
  } finally {
    await service.stop();
  }
});
