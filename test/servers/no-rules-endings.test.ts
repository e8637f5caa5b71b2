// How a call of a tool with no rules is judged, by its own word and by its requests, through every way in.
import { spawnSync } from 'node:child_process';
import { tool as langChainTool } from '@langchain/core/tools';
import { Command, interrupt, MemorySaver } from '@langchain/langgraph';
import { createAgent } from 'langchain';
import { NoEffectError, protect } from 'onceward';
import * as forLangChain from 'onceward/langchain';
import { faults } from 'onceward/testing';
import { anyInput, handWritten, messages, shownByLangChain } from '../support/agents/loops';
import { langChainModel } from '../support/agents/models';
import { call, inLoop, useOffice, WAYS, WRAPPED } from '../support/agents/office';
import { ref } from '../support/core';
import { useServers } from '../support/servers';

const office = useOffice(useServers());

const doubt = { status: 'unknown', effect: 'possible' };
const refused = { status: 'refused', effect: 'none' };
const offer = { ...refused, reason: 'held', again: expect.any(String) };
const saying = (words: string) => expect.stringContaining(words);

describe.each(WAYS)("%s: the tool's own word", (_, way) => {
  test('"no such order" reaches the model, the corrected call runs, and nobody is paged', async () => {
    const { chat, post, made, statuses, paged } = office.business(way);
    const refund = ({ order }: { order: string }) =>
      order === 'A-1' ? post(order) : Promise.reject(new Error(`No such order: ${order}`));
    const shown = await chat()(
      { tools: { refund } },
      call('refund', { order: 'A1' }),
      call('refund', { order: 'A-1' }),
    );
    expect(shown).toEqual([saying('No such order: A1'), { made: 'A-1' }]);
    expect([made(), await statuses(), await paged()]).toEqual([['A-1'], ['errored', 'succeeded'], 0]);
  });

  test('a 422 is corrected', async () => {
    const { chat, post, made, paged } = office.business(way);
    office.provider.script(faults.status(422));
    const steps = [-5, 5].map((cents) => call('refund', { orderId: 7, cents }));
    const shown = await chat()({ tools: { refund: ({ cents }) => post(`${cents}`) } }, ...steps);
    expect(shown).toEqual([saying('422'), { made: '5' }]);
    expect([made(), await paged()]).toEqual([['5'], 0]);
  });

  test('a result with isError is never "done", and the same call can run', async () => {
    const { chat, post, made, paged } = office.business(way);
    const failure = { isError: true, content: [{ type: 'text', text: 'Room 4 is not available' }] };
    let calls = 0;
    const book = () => (calls++ === 0 ? failure : post('room 4'));
    const shown = await chat()({ tools: { book } }, ...[1, 2, 3].map(() => call('book', { roomId: 4 })));
    expect(shown).toMatchObject([failure, { ...offer, earlier: { status: 'errored' } }, { made: 'room 4' }]);
    expect([made(), await paged()]).toEqual([['room 4'], 0]);
  });

  test.each([
    ["its API's 504 as JSON text", JSON.stringify({ status: 504, object: 'error', code: 'gateway_timeout' })],
    ['an unreadable reply as text', 'Error sending email: unexpected end of JSON input'],
    ['a timeout after its commit', { ok: false, error: 'Query read timeout' }],
  ])('a tool that reports %s is in doubt, and new words make no second row', async (_, result) => {
    const { chat, statuses, paged } = office.business(way);
    const rows: string[] = [];
    const save = ({ text }: { text: string }) => (rows.push(text), result);
    const shown = await chat()({ tools: { save } }, call('save', { text: 'Hi' }), call('save', { text: 'Hello' }));
    expect(shown).toMatchObject([doubt, refused]);
    expect([rows, await statuses(), await paged()]).toEqual([['Hi'], ['unknown'], 1]);
  });

  test('a row that is saved before "could not save" is not saved again in new words', async () => {
    const { chat, paged } = office.business(way);
    const rows: string[] = [];
    const save = async ({ text }: { text: string }) => {
      rows.push(text);
      throw new Error('Could not save');
    };
    const steps = ['Hi', 'Hello', 'Hey'].map((text) => call('save', { ticketId: 9, text }));
    const shown = await chat()({ tools: { save } }, ...steps);
    expect(shown).toMatchObject([saying('Could not save'), offer, offer]);
    expect(shown[1].message).toContain('Check first');
    expect([rows, await paged()]).toEqual([['Hi'], 0]);
  });

  test('after two unclear errors in a row there is no offer', async () => {
    const { chat } = office.business(way);
    const save = jest.fn(() => Promise.reject(new Error('Could not save')));
    const shown = await chat()({ tools: { save } }, ...[1, 2, 3, 4, 5].map(() => call('save', { ticketId: 9 })));
    expect(shown.map(({ again }) => again !== undefined)).toEqual([false, true, false, false, false]);
    expect(shown.slice(3)).toMatchObject([refused, refused]);
    expect(save).toHaveBeenCalledTimes(2);
  });

  test('a shell tool whose tests fail with "TypeError" in their output goes on', async () => {
    const { chat, statuses, paged } = office.business(way);
    const shell = ({ script }: { script: string }) => {
      const { status, stdout, stderr } = spawnSync('sh', ['-c', script], { encoding: 'utf8' });
      return { exitCode: status, stdout, stderr };
    };
    const test = 'echo "TypeError: Cannot read properties of undefined; timed out" >&2; exit 1';
    const steps = [test, 'echo fixed', test].map((script) => call('shell', { script }));
    const shown = await chat()({ tools: { shell } }, ...steps);
    expect(shown).toMatchObject([{ exitCode: 1 }, { exitCode: 0 }, { exitCode: 1 }]);
    expect([await statuses(), await paged()]).toEqual([['errored', 'succeeded', 'errored'], 0]);
  });

  test.each([
    [{ error: 'Disk full' }, { logged: true, error: 'Disk full' }],
    [{ message: 'Timed out' }, { id: 'inc_1', error: 'Upstream timeout' }],
    [
      { path: '/old', status: 410 },
      { path: '/old', status: 410 },
    ],
    [{ path: '/old' }, { id: 'rule_1', status: 410 }],
  ])('for %j, the result %j is data', async (input, result) => {
    const { chat, post, made, statuses } = office.business(way);
    const add = () => post('rule').then(() => result);
    const shown = await chat()({ tools: { add } }, call('add', input), call('add', input));
    expect(shown).toMatchObject([result, { status: 'succeeded', repeat: true }]);
    expect([made(), await statuses()]).toEqual([['rule'], ['succeeded']]);
  });
});

describe.each(WRAPPED)("%s: the tool's requests", (_, way) => {
  test('a 429 that the tool catches is never "done", and the same call simply runs', async () => {
    const { chat, post, made, paged } = office.business(way);
    office.provider.script(faults.status(429));
    const notify = () => post('hi').catch(() => 'Busy, sorry');
    expect(await chat()({ tools: { notify } }, call('notify'), call('notify'))).toEqual([
      'Busy, sorry',
      { made: 'hi' },
    ]);
    expect([made(), await paged()]).toEqual([['hi'], 0]);
  });

  test('a lost reply that the tool catches is doubt, and new words make no second object', async () => {
    const { chat, post, made, paged } = office.business(way);
    office.provider.script(faults.dropReply());
    const notify = ({ text }: { text: string }) => post(text).catch(() => 'That did not work');
    const shown = await chat()({ tools: { notify } }, call('notify', { text: 'Hi' }), call('notify', { text: 'Hey' }));
    expect(shown).toMatchObject([{ ...doubt, message: saying('That did not work') }, refused]);
    expect([made(), await paged()]).toEqual([['Hi'], 1]);
  });

  test.each([
    ['a dropped reply', faults.dropReply()],
    ['a 500', faults.status(500, { commit: true })],
  ])("the tool's own resend after %s is stopped, and the answer says so", async (_, fault) => {
    const { chat, post, made } = office.business(way);
    office.provider.script(fault);
    const notify = () => post('hi').catch(() => post('hi'));
    const [answer] = await chat()({ tools: { notify } }, call('notify'));
    expect(answer).toMatchObject({ ...doubt, message: expect.stringMatching(/stopped/i) });
    expect(made()).toEqual(['hi']);
  });

  test('a refund whose email is then refused is in doubt, though noEffect names the 422', async () => {
    const { chat, post, made } = office.business(way);
    office.provider.script({}, faults.status(422));
    const refund = ({ to }: { to: string }) => post('refund').then(() => post(`mail ${to}`));
    const rules = { refund: { noEffect: ({ error }: { error?: unknown }) => String(error).includes('422') } };
    const steps = ['ada@example', 'ada@example.com'].map((to) => call('refund', { orderId: 7, to }));
    const shown = await chat()({ tools: { refund }, rules }, ...steps);
    expect(shown).toMatchObject([{ ...doubt, message: saying('A part of it seems to have been done') }, refused]);
    expect(made()).toEqual(['refund']);
  });

  test('an issue that is created and then cannot be read back is not created again', async () => {
    const { chat, post, made } = office.business(way);
    const create = async ({ title }: { title: string }) => {
      await post(title);
      throw new Error('Issue not found');
    };
    const steps = ['Bug', 'A bug'].map((title) => call('create', { title }));
    expect(await chat()({ tools: { create } }, ...steps)).toMatchObject([doubt, refused]);
    expect(made()).toEqual(['Bug']);
  });

  test('a GraphQL mutation that succeeds before the next step is rejected is not sent again', async () => {
    const { chat, send, tenant, made } = office.business(way);
    const mutate = (note: string) =>
      send(note, { body: JSON.stringify({ target: tenant, note, query: `mutation { ${note} { id } }` }) });
    const open = async () => {
      await mutate('createIssue');
      await mutate('addLabel');
      throw new Error('Invalid label');
    };
    const steps = ['bgu', 'bug'].map((label) => call('open', { label }));
    expect(await chat()({ tools: { open } }, ...steps)).toMatchObject([doubt, refused]);
    expect(made()).toEqual(['createIssue', 'addLabel']);
  });

  test.each([{ id: 'row_1' }, { ok: true }, 'Saved'])(
    'a tool that saves a row and returns %j, though its webhook got a 429, does not save it again',
    async (result) => {
      const { chat, send, paged } = office.business(way);
      office.provider.script(faults.status(429));
      const rows: object[] = [];
      const save = (row: object) => (rows.push(row), send('webhook').then(() => result));
      expect(await chat()({ tools: { save } }, call('save'), call('save'))).toMatchObject([result, offer]);
      expect([rows.length, await paged()]).toEqual([1, 0]);
    },
  );

  test('four equal POSTs at once all go', async () => {
    const { chat, post, made, statuses } = office.business(way);
    const vote = () => Promise.all([1, 2, 3, 4].map(() => post('yes'))).then(() => 'Voted');
    expect(await chat()({ tools: { vote } }, call('vote'))).toEqual(['Voted']);
    expect([made(), await statuses()]).toEqual([['yes', 'yes', 'yes', 'yes'], ['succeeded']]);
  });

  test('a webhook that is still in flight when the tool returns leaves a success', async () => {
    const { chat, post, statuses, paged } = office.business(way);
    const hold = faults.holdAfterCommit();
    office.provider.script({}, { ...hold, reply: 'drop' });
    let webhook: Promise<unknown> | undefined;
    const order = async () => {
      await post('order');
      webhook = post('webhook').catch(() => {});
      await hold.reached;
      return 'Ordered';
    };
    expect(await chat()({ tools: { order } }, call('order'))).toEqual(['Ordered']);
    hold.release();
    await webhook;
    expect([await statuses(), await paged()]).toEqual([['succeeded'], 0]);
  });
});

describe('with rules', () => {
  const business = () => office.business(inLoop(handWritten));
  const names = (status: number) => (ending: { error?: unknown }) => String(ending.error).includes(`${status}`);

  test('an upload that got a 404 under noEffect runs again once the folder is made', async () => {
    const { chat, post, made } = business();
    office.provider.script(faults.status(404));
    const run = { tools: { upload: () => post('file'), mkdir: () => post('folder') } };
    const shown = await chat()(
      { ...run, rules: { upload: { noEffect: names(404) } } },
      ...['upload', 'mkdir', 'upload'].map((name) => call(name)),
    );
    expect(shown).toEqual([saying('404'), { made: 'folder' }, { made: 'file' }]);
    expect(made()).toEqual(['folder', 'file']);
  });

  test.each([
    ['under noEffect', { noEffect: names(429) }],
    ['with no noEffect', {}],
  ])('a key that got a 429 %s is free for a later call, and then taken for good', async (_, rule) => {
    const { chat, post, made } = business();
    office.provider.script(faults.status(429));
    const run = {
      tools: { pay: () => post('pay') },
      rules: { pay: { key: () => 'invoice-7', ...rule } },
      finish: true,
    };
    const answers = [];
    for (const play of [chat(), chat(), chat('bob')]) answers.push(...(await play(run, call('pay'))));
    expect(answers).toMatchObject([saying('429'), { made: 'pay' }, { status: 'succeeded', repeat: true }]);
    expect(made()).toEqual(['pay']);
  });

  test.each([{ key: () => 'k' }, { target: () => 't' }, { contract: 'none' as const }, { noEffect: () => false }])(
    'with a rule such as %p, an unclear error is doubt',
    async (save) => {
      const { chat, paged } = business();
      const tools = { save: () => Promise.reject(new Error('Could not save')) };
      expect(await chat()({ tools, rules: { save } }, call('save'))).toMatchObject([doubt]);
      expect(await paged()).toBe(1);
    },
  );

  test('with a target, unclear words after a 422 page nobody, since the request shows what they mean', async () => {
    const { chat, post, made, paged } = business();
    office.provider.script(faults.status(422));
    const refund = ({ cents }: { cents: number }) => post(`${cents}`).catch(() => ({ success: false }));
    const run = { tools: { refund }, rules: { refund: { target: () => 'order 7' } } };
    await chat()(run, call('refund', { cents: 8000 }), call('refund', { cents: 80 }));
    expect([made(), await paged()]).toEqual([['80'], 0]);
  });

  test('with noEffect nothing is guessed: a plain error that it does not name is doubt, and a result is a success', async () => {
    const { chat, statuses } = business();
    const tools = { a: () => ({ ok: false }), b: () => Promise.reject(new Error('No such order')) };
    await chat()(
      { tools, rules: { a: { noEffect: () => false }, b: { noEffect: () => false } } },
      call('a'),
      call('b'),
    );
    expect(await statuses()).toEqual(['succeeded', 'unknown']);
  });

  test('harmless names a POST that only reads, so that an ordinary error after it pages nobody', async () => {
    const pagesWith = async (harmless?: (request: { url: URL }) => boolean) => {
      const { chat, post, paged } = business();
      const quote = () => post('look up').then(() => Promise.reject(new Error('No such product')));
      await chat()({ tools: { quote }, rules: { quote: { harmless } } }, call('quote'));
      return paged();
    };
    const broken = () => {
      throw new Error('A bug in the rule');
    };
    const pages = [undefined, ({ url }: { url: URL }) => url.pathname === '/objects', () => false, broken].map(
      pagesWith,
    );
    expect(await Promise.all(pages)).toEqual([1, 0, 1, 1]);
  });

  test('an operation keeps the method, host, status and request ID of its writes, and nothing else of them', async () => {
    const { chat, send, tenant } = business();
    const notify = async () => (await send('secret note', { headers: { authorization: 'Bearer secret' } })).status;
    await chat()({ tools: { notify } }, call('notify'));
    const { id } = office.provider.requests.at(-1)!;
    const [found] = (await office.client.list({ tenant, search: id })).operations;
    const events = JSON.stringify(await office.client.events({ ...ref(found!), tenant }));
    expect(events).toContain(new URL(office.provider.url).host);
    expect(events).not.toMatch(/secret|\/objects/);
  });
});

describe('a wrapped tool that calls another', () => {
  test.each([
    ['charges first', true, doubt, ['charge']],
    ['has done nothing', false, saying('Out of stock'), []],
  ])(
    "the inner tool's NoEffectError speaks only for itself, when the outer one %s",
    async (_, charges, answer, objects) => {
      const { chat, post, made } = office.business(inLoop(handWritten));
      const turn = chat().turn();
      const { reserve } = protect(turn, { reserve: () => Promise.reject(new NoEffectError('Out of stock')) });
      const { buy } = protect(turn, {
        async buy({ item }: { item: string }) {
          if (charges) await post('charge');
          return reserve({ item } as never);
        },
      });
      expect([await buy({ item: 'lamp' }).catch(String)]).toMatchObject([answer]);
      if (charges) expect(await buy({ item: 'a lamp' })).toMatchObject(refused);
      expect(made()).toEqual(objects);
    },
  );

  test("the inner tool's write counts as the outer one's, even where it cannot be seen", async () => {
    const turn = office.business(inLoop(handWritten)).chat().turn();
    const rows: unknown[] = [];
    const { insert } = protect(turn, { insert: (row: object) => rows.push(row) });
    const { enrol } = protect(turn, {
      enrol: (row: object) => insert(row).then(() => Promise.reject(new Error('Invalid course'))),
    });
    expect([await enrol({ course: 'x' }), await enrol({ course: 'y' })]).toMatchObject([doubt, refused]);
    expect(rows).toHaveLength(1);
  });
});

test('a LangGraph tool that books and then interrupts books once, and its developer is told why', async () => {
  const { chat, post, made } = office.business(inLoop(handWritten));
  const { turn } = chat();
  const book = langChainTool(() => post('room').then(() => interrupt('Pay now?')), { name: 'book', schema: anyInput });
  const model = langChainModel([[call('book')], 'It is not confirmed.']);
  const [checkpointer, config] = [new MemorySaver(), { configurable: { thread_id: 'thread' } }];
  const agent = () => createAgent({ model, tools: forLangChain.protect(turn(), [book]), checkpointer });

  const first = await agent().invoke({ messages }, config);
  await agent().invoke(new Command({ resume: 'yes' }), config);
  expect(shownByLangChain(first.messages)).toMatchObject([doubt]);
  expect(made()).toEqual(['room']);
  expect(office.logged).toContainEqual(expect.objectContaining({ action: 'book', msg: saying('interrupt()') }));
});
