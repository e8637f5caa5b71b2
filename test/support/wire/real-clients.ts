// Real clients inside a wrapped tool with no rules, on the ledger at DATABASE_URL.
import './own-fetch';
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { after, before, describe, test, type TestContext } from 'node:test';
import Anthropic from '@anthropic-ai/sdk';
import { createTransport } from 'nodemailer';
import OpenAI from 'openai';
import pg from 'pg';
import pino from 'pino';
import { createClient, isOncewardAnswer, protect, type Client } from 'onceward';
import type { Rule } from '../../../src/agents/tools/rules';
import { startSocketProxy } from '../../../src/testing/socket-proxy';
import { startSmtp } from '../stand-ins/smtp';
import { CREDENTIAL, type Fault } from '../stand-ins/stand-in';
import { post, REAL_CLIENTS, REST, SLACK, slackAt, startApi, TOKEN, type Api, type Note } from './apis';
import { startServer, type Reply } from './server';

const databaseUrl = process.env.DATABASE_URL!;
const pool = new pg.Pool({ connectionString: databaseUrl });
const unseen: string[] = [];
process.on('warning', ({ code, message }: Error & { code?: string }) => {
  if (code === 'ONCEWARD_WIRE_UNSEEN') unseen.push(message);
});

let client: Client;
before(async () => {
  client = await createClient({ databaseUrl, inline: true, temporal: false, logger: pino({ level: 'silent' }) });
});
after(() => Promise.all([client.close(), pool.end()]));

/** One request of a user, in a tenant of its own. */
function chat(tool: (note: Note) => Promise<unknown>, rule?: Rule) {
  const tenant = randomUUID();
  const turn = client.turn({ tenant, actor: 'ada', conversationId: 'chat', requestId: 'first' });
  const messages: string[] = [];
  let own: unknown;
  const keep = (ending: unknown) => (own = ending);
  const write = (note: Note) => tool(note).then(keep, (error) => Promise.reject(keep(error)));
  const tools = protect(turn, { write }, rule && { write: rule });
  const operations = async () => (await client.list({ tenant })).operations.reverse();
  return {
    /** What the model gets: 'own' for the tool's own result or error, or else the status of our answer. */
    async call(text: string) {
      own = undefined;
      const output = await tools.write({ text }).catch((error: unknown) => error);
      if (output === own) return 'own';
      assert.ok(isOncewardAnswer(output));
      messages.push(output.message);
      return output.status;
    },
    messages,
    statuses: async () => (await operations()).map(({ status }) => status),
    pages: async () => (await client.inbox({ tenant })).total,
    async requests() {
      const events = await client.events({ tenant, operationId: (await operations())[0]!.operationId });
      return events.flatMap((event) => ('requests' in event ? (event.requests ?? []) : []));
    },
  };
}

type Chat = ReturnType<typeof chat>;
type Count = () => number | Promise<number>;

async function succeeds({ call, statuses, pages }: Chat, count: Count) {
  assert.equal(await call('Shipped'), 'own');
  assert.deepEqual([await statuses(), await count(), await pages()], [['succeeded'], 1, 0]);
}

/** The object was made. The model is told of the doubt, and its new words make no second one. */
async function staysInDoubt({ call, statuses, pages }: Chat, count: Count) {
  assert.deepEqual([await call('Shipped'), await call('It has shipped')], ['unknown', 'refused']);
  assert.deepEqual([await statuses(), await count(), await pages()], [['unknown'], 1, 1]);
}

/** Nothing was made. The model gets the tool's own error, and its next call runs. */
async function recovers({ call, statuses, pages }: Chat, count: Count, first: string, next: string) {
  assert.deepEqual([await call(first), await statuses(), await count()], ['own', ['errored'], 0]);
  assert.equal(await call(next), 'own');
  assert.deepEqual([await statuses(), await count(), await pages()], [['errored', 'succeeded'], 1, 0]);
}

async function apiFor(t: TestContext, shapes: Api, fault?: Fault) {
  const api = await startApi(shapes);
  t.after(api.close);
  if (fault) api.failNext(fault);
  return api;
}

for (const { name, api: shapes, resendsAfter, hasKey, toolFor } of REAL_CLIENTS) {
  async function start(t: TestContext, fault?: Fault) {
    const api = await apiFor(t, shapes, fault);
    return [chat(toolFor(api.url)), api.countObjects, api] as const;
  }

  describe(name, () => {
    test('a write succeeds, and its method, host, status and request ID are kept', async (t) => {
      const [user, count, { url }] = await start(t);
      await succeeds(user, count);
      const requestId = shapes.requestIdHeader && { requestId: 'req_1' };
      assert.deepEqual(await user.requests(), [{ method: 'POST', host: new URL(url).host, status: 200, ...requestId }]);
    });

    for (const [failure, fault] of [['drop', 'drop-after'] as const, [500, 'server-error'] as const]) {
      const what = failure === 'drop' ? 'a dropped reply' : 'a 500 after the commit';

      test(`${what} makes one object`, async (t) => {
        const [user, count] = await start(t, fault);
        // A provider replays what it answered under a key, even a 500.
        await (hasKey && failure === 'drop' ? succeeds : staysInDoubt)(user, count);
        const wasStopped = (await user.requests()).some(({ stopped }) => stopped);
        assert.equal(wasStopped, resendsAfter.includes(failure) && !hasKey);
        assert.equal(/was stopped/.test(user.messages[0] ?? ''), wasStopped);
      });

      if (hasKey || !resendsAfter.includes(failure)) continue;
      test(`with no guard, ${what} makes two`, async (t) => {
        const api = await apiFor(t, shapes, fault);
        await toolFor(api.url)({ text: 'Shipped' });
        assert.equal(api.countObjects(), 2);
      });
    }

    test('after a 429, the same write goes again and makes one object', async (t) => {
      const [user, count] = await start(t, 'rate-limit');
      await (resendsAfter.includes(429) ? succeeds(user, count) : recovers(user, count, 'Shipped', 'Shipped'));
    });

    test('after a 422, the corrected call makes one object', async (t) => {
      const [user, count, api] = await start(t, 'rejection');
      // Slack's SDK tries again after any status.
      if (shapes === SLACK) for (let retry = 0; retry < 3; retry++) api.failNext('rejection');
      await recovers(user, count, 'Shiped', 'Shipped');
    });
  });
}

const json = (body: unknown): Reply => {
  return (response) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
};

describe("Slack's own ways", () => {
  const postTo = (url: string) => (note: Note) => slackAt(url).chat.postMessage({ channel: 'C1', ...note });

  test('a refusal inside a 200 is corrected', async (t) => {
    const { url, received } = await startServer(t, [json({ ok: false, error: 'channel_not_found' }), json(SLACK.made)]);
    await recovers(chat(postTo(url)), () => received.length - 1, 'Shiped', 'Shipped');
  });

  for (const error of ['internal_error', 'fatal_error']) {
    test(`${error} inside a 200 leaves doubt`, async (t) => {
      const { url, received } = await startServer(t, [json({ ok: false, error })]);
      await staysInDoubt(chat(postTo(url)), () => received.length);
    });
  }

  test("its retries are stopped after the tool's timeout too", async (t) => {
    const api = await apiFor(t, SLACK, 'drop-after');
    let sending!: Promise<unknown>;
    const slack = slackAt(api.url, { retries: 1, minTimeout: 3000 });
    const user = chat((note) => (sending = slack.chat.postMessage({ channel: 'C1', ...note })), { timeout: '2s' });
    assert.equal(await user.call('Shipped'), 'unknown');
    await assert.rejects(sending);
    assert.equal(api.countObjects(), 1);
  });
});

describe('pg, whose writes are not seen', () => {
  async function start(t: TestContext, afterInsert = '') {
    const table = `notes_${randomUUID().slice(0, 8)}`;
    await pool.query(`create table ${table} (text text check (text <> 'Shiped'))`);
    const proxy = await startSocketProxy(databaseUrl);
    t.after(proxy.stop);
    const user = chat(async ({ text }) => {
      const connection = new pg.Client(proxy.url).on('error', () => {});
      await connection.connect();
      const statements = `begin; insert into ${table} values (${connection.escapeLiteral(text)}); commit; ${afterInsert}`;
      await connection.query(statements).finally(() => connection.end());
      return 'Saved';
    });
    const count = async () => (await pool.query(`select from ${table}`)).rowCount!;
    return { user, count, proxy };
  }

  test('a dropped reply makes one row', async (t) => {
    const { user, count, proxy } = await start(t);
    proxy.intercept(async () => ((await count()) > 0 ? 'drop' : undefined));
    await staysInDoubt(user, count);
  });

  test('a server that ends the session after the commit makes one row', async (t) => {
    const { user, count } = await start(t, 'select pg_terminate_backend(pg_backend_pid()), pg_sleep(5)');
    await staysInDoubt(user, count);
  });

  test('after a broken constraint, the corrected call makes one row', async (t) => {
    const { user, count } = await start(t);
    await recovers(user, count, 'Shiped', 'Shipped');
  });
});

describe('nodemailer, whose writes are not seen', () => {
  async function start(t: TestContext, fault?: Fault) {
    const smtp = await startSmtp();
    t.after(smtp.close);
    if (fault) smtp.failNext(fault);
    const transport = createTransport(smtp.url.replace('://', `://shop:${encodeURIComponent(CREDENTIAL)}@`));
    const user = chat(({ text }) =>
      transport.sendMail({ from: 'shop@example.com', to: `${text.replaceAll(' ', '')}@example.com`, text }),
    );
    return [user, smtp.countObjects] as const;
  }

  test('a dropped reply makes one mail', async (t) => staysInDoubt(...(await start(t, 'drop-after'))));

  test('a 421 after the mail was taken makes one', async (t) => staysInDoubt(...(await start(t, 'server-error'))));

  test('after an unknown recipient, the corrected call makes one', async (t) =>
    recovers(...(await start(t)), 'nobody', 'ada'));

  test('after a 554 for its content, the corrected call makes one', async (t) =>
    recovers(...(await start(t, 'rejection')), 'ada', 'bob'));

  test('after "try again later", nobody is paged and a later try makes one', async (t) => {
    const [{ call, statuses, pages }, count] = await start(t, 'rate-limit');
    // Nothing shows that the mail was not taken, so the model must ask on purpose.
    assert.deepEqual([await call('ada'), await call('ada'), await call('ada')], ['own', 'refused', 'own']);
    assert.deepEqual([await statuses(), await count(), await pages()], [['errored', 'succeeded'], 1, 0]);
  });
});

describe('a POST that only reads, before an ordinary error, pages nobody', () => {
  const messages = [{ role: 'user' as const, content: 'Which order is meant?' }];
  const openai = (url: string) => new OpenAI({ apiKey: TOKEN, baseURL: `${url}/v1` });
  const anthropic = (baseURL: string) => new Anthropic({ apiKey: TOKEN, baseURL });
  const grant = new URLSearchParams({ grant_type: 'client_credentials' });
  const READS: Record<string, (url: string) => Promise<unknown>> = {
    "OpenAI's chat completions": (url) => openai(url).chat.completions.create({ model: 'small', messages }),
    "OpenAI's responses": (url) => openai(url).responses.create({ model: 'small', input: messages }),
    "OpenAI's embeddings": (url) => openai(url).embeddings.create({ model: 'small', input: 'order' }),
    "Anthropic's messages": (url) => anthropic(url).messages.create({ model: 'small', max_tokens: 9, messages }),
    'a token': async (url) => (await fetch(`${url}/oauth/token`, { method: 'POST', body: grant })).json(),
    'a GraphQL query': (url) => post(`${url}/graphql`, { query: 'query Order { order(id: 7) { id } }' }),
  };

  async function readThenWrite(t: TestContext, read: (url: string) => Promise<unknown>, first: Reply[]) {
    const answer = json({ data: [], output: [], choices: [], content: [] });
    const [reads, api] = [await startServer(t, [...first, answer, answer]), await apiFor(t, REST)];
    const user = chat(async (note) => {
      await read(reads.url);
      if (note.text === 'Shiped') throw new Error('No such order');
      return post(`${api.url}/notes`, note);
    });
    await recovers(user, api.countObjects, 'Shiped', 'Shipped');
    assert.equal(reads.received.length, first.length + 2);
  }

  for (const [name, read] of Object.entries(READS)) {
    test(name, (t) => readThenWrite(t, read, []));
    if (name.includes("'s"))
      test(`${name}, which the SDK sends again after a 500`, (t) => readThenWrite(t, read, [500]));
  }
});

describe('a GraphQL mutation', () => {
  const mutate = (url: string) => post(`${url}/graphql`, { query: 'mutation { addNote { id } }' });

  test('that succeeds before the next step is rejected leaves doubt', async (t) => {
    const [graphql, next] = [await apiFor(t, { ...REST, made: { data: {} } }), await apiFor(t, REST, 'rejection')];
    const user = chat((note) => mutate(graphql.url).then(() => post(`${next.url}/emails`, note)));
    await staysInDoubt(user, graphql.countObjects);
  });

  test('that succeeds beside a write which is rejected leaves doubt', async (t) => {
    const [graphql, other] = [await apiFor(t, { ...REST, made: { data: {} } }), await apiFor(t, REST, 'rejection')];
    const user = chat(async (note) => {
      const [email] = await Promise.allSettled([post(`${other.url}/emails`, note), mutate(graphql.url)]);
      if (email.status === 'rejected') throw new Error('Invalid address');
    });
    await staysInDoubt(user, graphql.countObjects);
  });

  test('that is refused inside its 200 is corrected', async (t) => {
    const { url, received } = await startServer(t, [json({ errors: [{ message: 'Order not found' }] }), json({})]);
    const user = chat(async () => {
      const { errors } = (await mutate(url)) as { errors?: Error[] };
      if (errors) throw new Error(errors[0]!.message);
      return 'Saved';
    });
    await recovers(user, () => received.length - 1, 'Shiped', 'Shipped');
  });
});

test('a webhook that is still on its way when the tool returns leaves no doubt', async (t) => {
  const [api, hooks] = [await apiFor(t, REST), await apiFor(t, REST, 'hang')];
  const user = chat(async (note) => {
    const made = await post(`${api.url}/notes`, note);
    post(`${hooks.url}/hook`, made).catch(() => {});
    return made;
  });
  await succeeds(user, api.countObjects);
});

test('four equal POSTs at once make four objects', async (t) => {
  const api = await apiFor(t, REST);
  const user = chat((note) => Promise.all([1, 2, 3, 4].map(() => post(`${api.url}/notes`, note))));
  await succeeds(user, () => api.countObjects() / 4);
});

test('the ledger holds no path, query, header or body of any request', async (t) => {
  const api = await apiFor(t, REST, 'server-error');
  const send = () => post(`${api.url}/bot-${TOKEN}/send?token=${TOKEN}`, { token: TOKEN });
  await staysInDoubt(
    chat(() => send().catch(send)),
    api.countObjects,
  );
  const everything = "select schema_to_xml('onceward', true, false, '')::text as text";
  const [{ text }] = (await pool.query(everything)).rows;
  assert.ok(text.includes(new URL(api.url).host) && !text.includes(TOKEN));
});

test('every request was seen', () => assert.deepEqual(unseen, []));
