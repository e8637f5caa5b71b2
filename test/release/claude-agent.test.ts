/* eslint-disable @typescript-eslint/no-explicit-any -- a scripted model's arguments have no fixed shape */
// What is special to the Claude Agent SDK. It also runs the conversations of `slow-loops` in jest.release.config.js.
import { join } from 'node:path';
import type { ElicitationResult, Options, Query } from '@anthropic-ai/claude-agent-sdk';
import type { Turn } from 'onceward';
import { finishTurn, protect, turnHooks } from 'onceward/claude-agent';
import { faults } from 'onceward/testing';
import { z } from 'zod';
import { claude, claudeLoop, runClaude, says, shopWith } from '../support/agents/claude-agent';
import { call, inLoop, useOffice } from '../support/agents/office';
import { realProcess } from '../support/agents/unsandboxed';
import { ROOT } from '../support/command';
import { sql, until } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const office = useOffice(servers);

const refused = { status: 'refused', effect: 'none' };
const repeat = { status: 'succeeded', repeat: true };
const input = { to: z.string(), text: z.string() };
const mail = (text: string, to = 'ada@example.com') => call('mail', { to, text });

/** A chat with one tool, `mail`, which makes an object and then ends as `after` says. */
function scene(after: (extra: any) => any = () => says('Sent')) {
  const business = office.business(inLoop(claudeLoop));
  const own = claude.sdk.tool('mail', 'Mails', input, async ({ text }, extra) => {
    await business.post(text);
    return after(extra);
  });
  const optionsFor = (turn: Turn | (() => Turn), timeout?: number): Options => ({
    ...shopWith(protect(turn, [own]), timeout),
    hooks: turnHooks(turn),
  });
  return { ...business, own, turn: business.chat().turn, optionsFor };
}

test('on a quiet day each wish is sent, in one session that is resumed for each message', async () => {
  const { turn, optionsFor, made, paged, tenant } = scene();
  const first = mail('a');
  let resume: string | undefined;
  for (const [index, calls] of [[first, mail('b', 'bob@example.com')], [mail('a')], [mail('c')]].entries()) {
    const current = turn(`message ${index}`);
    const { result } = await runClaude({ ...optionsFor(current), resume }, [calls, 'Sent.']);
    await finishTurn(current, result);
    resume = result!.session_id;
  }
  expect([made(), await paged()]).toEqual([['a', 'b', 'a', 'c'], 0]);
  const { operationId } = (await office.client.list({ tenant })).operations.at(-1)!;
  expect(await office.client.get({ tenant, operationId })).toMatchObject({ action: 'mail', toolCallId: first.id });
});

test('a lost reply and the refusal of a reworded retry reach the model in words, and not as errors', async () => {
  const { turn, optionsFor, made, paged } = scene();
  office.provider.script(faults.dropReply());
  const { shown, blocks } = await runClaude(optionsFor(turn()), [[mail('Hi')], [mail('Hello')], 'It may have gone.']);
  expect(shown).toMatchObject([
    { status: 'unknown', message: expect.stringMatching(/fetch failed.*may have happened/s) },
    { ...refused, message: expect.stringContaining('may have happened'), earlier: { status: 'unknown' } },
  ]);
  expect(blocks.filter((block) => block.is_error)).toEqual([]);
  expect([made(), await paged()]).toEqual([['Hi'], 1]);
});

test("a repeat has the tool's own blocks, and its structured content does not hide our words", async () => {
  const { turn, optionsFor, made } = scene(() => ({ ...says('Sent'), structuredContent: { id: 'm1' } }));
  const { shown, blocks } = await runClaude(optionsFor(turn()), [[mail('Hi')], [mail('Hi')], 'Sent.']);
  expect(shown).toMatchObject([{ id: 'm1' }, { ...repeat, result: { id: 'm1' } }]);
  expect([blocks[1].content[1].text, made()]).toEqual([expect.stringMatching(/^Sent/), ['Hi']]);
});

test('nor does a result that is too long for the SDK to show whole', async () => {
  const { turn, optionsFor, made } = scene(() => ({
    ...says('Sent'),
    structuredContent: { log: 'ok '.repeat(50_000) },
  }));
  const { blocks } = await runClaude(optionsFor(turn()), [[mail('Hi')], [mail('Hi')], 'Sent.']);
  const held = await runClaude(optionsFor(turn('again, please')), [[mail('Hi')], 'It had gone.']);
  expect(JSON.stringify(blocks[1].content).slice(0, 3000)).toContain('was not done again');
  expect(JSON.stringify(held.blocks[0].content).slice(0, 3000)).toContain('This call did nothing');
  expect(made()).toEqual(['Hi']);
});

test('a tool with readOnlyHint is left alone unless it has a rule, and one with idempotentHint is not', () => {
  const { turn, own } = scene();
  const [look, save] = [{ readOnlyHint: true }, { idempotentHint: true }].map((annotations) => ({
    ...own,
    annotations,
  }));
  expect(protect(turn(), [look!])[0]).toBe(look);
  expect(protect(turn(), [look!], { mail: {} })[0].handler).not.toBe(own.handler);
  expect(protect(turn(), [save!])[0].handler).not.toBe(own.handler);
});

test('a server in place of its tools, and a rule under the name that the model sees, each get one line', () => {
  const { turn, own } = scene();
  const server = claude.sdk.createSdkMcpServer({ name: 'shop', tools: [own] });
  for (const wrong of [server, [server]]) expect(() => protect(turn(), wrong as any)).toThrow(/createSdkMcpServer\.$/);
  expect(() => protect(turn(), [own], { mcp__shop__mail: 'read' })).toThrow(/The tools are: mail\.$/);
});

test('without the hooks, a repeat and a reworded retry are still stopped', async () => {
  const { turn, own, made } = scene();
  office.provider.script({}, faults.dropReply());
  const steps = ['a', 'a', 'b', 'b, reworded'].map((text) => [mail(text)]);
  const { shown } = await runClaude(shopWith(protect(turn(), [own])), [...steps, 'Sent.']);
  expect([shown, made()]).toMatchObject([
    ['Sent', repeat, { status: 'unknown' }, refused],
    ['a', 'b'],
  ]);
});

test('the turn can come from a function', async () => {
  const { turn, optionsFor, made } = scene();
  let current = turn('first');
  const source = () => current;
  await finishTurn(current, (await runClaude(optionsFor(source), [[mail('Hi')], 'Sent.'])).result);
  current = turn('again, please');
  await runClaude(optionsFor(source), [[mail('Hi')], 'Sent.']);
  expect(made()).toEqual(['Hi', 'Hi']);
});

describe('the SDK gives the model an error in place of a success', () => {
  const aborted = ({ signal }: { signal: AbortSignal }) => until(() => signal.aborted).then(() => says('Sent'));

  // The timeout runs in the SDK's own program, and must leave time for a call to be admitted or refused.
  test.each([
    ["the server's timeout", aborted, 'timed out', 5000],
    ['a result that it cannot read', () => ({ content: 'Sent' }), 'Invalid', undefined],
  ])('after %s, new words send nothing', async (_, after, words, timeout) => {
    const { turn, optionsFor, made } = scene(after);
    const { shown } = await runClaude(optionsFor(turn(), timeout), [[mail('Hi')], [mail('Hello')], 'Sent.']);
    expect([shown, made()]).toMatchObject([[expect.stringContaining(words), refused], ['Hi']]);
  });

  test.each(['interrupt', 'abort'])('after an %s, "try again" in the resumed session sends nothing', async (how) => {
    const abortController = new AbortController();
    let query: Query;
    const { turn, optionsFor, made, statuses } = scene((extra) => {
      if (how === 'abort') abortController.abort();
      else void query.interrupt();
      return aborted(extra);
    });
    const first = turn();
    const options = { ...optionsFor(first), abortController };
    const { result } = await runClaude(options, [[mail('Hi')], 'It failed.'], (started) => (query = started));
    await until(async () => (await statuses())[0] === 'succeeded');
    await finishTurn(first, result);

    const again = { ...optionsFor(turn('try again')), resume: result?.session_id };
    const { shown } = await runClaude(again, [[mail('Hello')], 'It had gone.']);
    expect([shown.at(-1), made()]).toMatchObject([{ ...refused, earlier: { status: 'succeeded' } }, ['Hi']]);
  });
});

test.each([
  ['runs out of steps', { maxTurns: 1 }, ['Sent.']],
  ['loses its model', {}, []],
])('a run that %s is not finished, so "try again" is held', async (_, more, rest) => {
  const { turn, optionsFor, made } = scene();
  const first = turn();
  const { result } = await runClaude({ ...optionsFor(first), ...more }, [[mail('Hi')], ...rest]);
  expect(result).toBeDefined();
  await finishTurn(first, result);
  const { shown } = await runClaude(optionsFor(turn('try again')), [[mail('Hi')], 'It had gone.']);
  expect([shown, made()]).toMatchObject([[{ reason: 'held' }], ['Hi']]);
});

test('a session that is resumed for the same request goes on once the turn has recalled it', async () => {
  const { turn, optionsFor, made } = scene();
  const { result } = await runClaude({ ...optionsFor(turn()), maxTurns: 1 }, [[mail('Hi')]]);
  const resume = result!.session_id;
  const regenerated = await runClaude(optionsFor(turn()), [[mail('Hello')], 'Sent.']);
  expect([regenerated.shown, made()]).toMatchObject([[refused], ['Hi']]);

  realProcess.env.CLAUDE_CONFIG_DIR = claude.home;
  const stored = await claude.sdk.getSessionMessages(resume).finally(() => delete realProcess.env.CLAUDE_CONFIG_DIR);
  const resumed = turn();
  resumed.recall(stored.map(({ message }) => message));
  await runClaude({ ...optionsFor(resumed), resume }, [[mail('PS')], 'Sent.']);
  expect(made()).toEqual(['Hi', 'PS']);
});

describe('the proxy stands before an external server', () => {
  function proxied(...options: string[]) {
    const { tenant, made } = scene();
    const onceward = ['--import', join(ROOT, 'node_modules/tsx/dist/loader.mjs'), join(ROOT, 'src/cli/main.ts')];
    const server = [process.execPath, join(ROOT, 'test/support/agents/posting-server.js'), office.provider.url, tenant];
    const shop = {
      command: process.execPath,
      args: [...onceward, 'proxy', '--tenant', tenant, '--actor', 'ada', ...options, '--', ...server],
      // The scripted model has a new port in each run, which would make each another environment.
      env: { DATABASE_URL: servers.settings.databaseUrl, ANTHROPIC_BASE_URL: 'none' },
      alwaysLoad: true,
    };
    const run = (calls: ReturnType<typeof call>[], options?: Options) =>
      runClaude({ mcpServers: { shop }, ...options }, [...calls.map((one) => [one]), 'Sent.']);
    return { run, made, tenant, shop };
  }
  const answers = (answer: string) => async (): Promise<ElicitationResult> => ({
    action: 'accept',
    content: { answer },
  });

  test('and asks the user through onElicitation', async () => {
    const { run, made } = proxied();
    const onElicitation = jest.fn(async (): Promise<ElicitationResult> => ({ action: 'cancel' }));
    onElicitation.mockImplementationOnce(answers('yes'));
    office.provider.script({}, {}, faults.dropReply());
    const bob = 'bob@example.com';
    const { shown } = await run([mail('Hi'), mail('Hi'), mail('Bye', bob), mail('Goodbye', bob)], { onElicitation });
    expect(shown).toMatchObject([
      'Sent',
      'Sent',
      expect.stringContaining('may have happened'),
      { ...refused, message: expect.stringContaining('may have happened') },
    ]);
    expect(made()).toEqual(['Hi', 'Hi', 'Bye']);
  });

  test('and makes an offer where the SDK declines for a user whom it cannot ask', async () => {
    const { run, made, shop } = proxied();
    // A decline that took over a second would be taken for a person's.
    shop.args.unshift('--require', join(ROOT, 'test/support/slow-clocks.js'));
    const { shown } = await run([mail('Hi'), mail('Hi')]);
    expect(shown[1].message).not.toContain('the user chose');
    await run([call('mail', { to: 'ada@example.com', text: 'Hi', onceward_again: shown[1].again })]);
    expect(made()).toEqual(['Hi', 'Hi']);
  });

  test('and in a later session, a call that is held is not taken for the success that holds it', async () => {
    const { run, made, tenant } = proxied();
    const bill = () => call('bill', { text: 'a' });
    await run([bill()]);
    // As if the proxy had been killed before it could note that the host had the result.
    const forget = 'update onceward.operations set reported_status = null, reported_at = null where tenant = $1';
    await sql(servers.settings.databaseUrl, forget, [tenant]);
    const { blocks } = await run([bill()]);
    expect(JSON.stringify(blocks[0].content)).toMatch(/This call did nothing.*ok.{1,3}true/);
    expect(made()).toEqual(['a']);
  });

  test('and a repeat is not taken for a second success', async () => {
    const { run, made } = proxied('--config', join(ROOT, 'test/support/agents/posting.config.ts'));
    const { blocks } = await run([call('bill', { text: 'a' }), call('bill', { text: 'a' })]);
    expect(JSON.stringify(blocks[1].content)).toMatch(/ok.{1,3}true.*was not done again/);
    expect(made()).toEqual(['a']);
  });

  test.each(['as a result', 'as an error'])(
    'and structured content hides no refusal, and no doubt %s',
    async (last) => {
      const { run, made } = proxied();
      office.provider.script({}, faults.dropReply());
      const calls = ['a', 'a', last].map((text) => call('bill', { text }));
      const { blocks } = await run(calls, { onElicitation: answers('no') });
      expect(blocks.map(({ content }) => JSON.stringify(content))).toEqual([
        expect.stringMatching(/ok.*true/),
        expect.stringContaining('This call did nothing'),
        expect.stringMatching(/fetch failed.*may have happened/),
      ]);
      expect(made()).toEqual(['a', last]);
    },
  );
});

// Only a built-in tool starts a sub-agent, so here the hooks and the handlers are called as the SDK documents.
test("a failure stops the rest of its own response, and not a sub-agent's", async () => {
  const { turn, own, made } = scene();
  const current = turn();
  const [{ PreToolUse }, tools] = [turnHooks(current), protect(current, [own, { ...own, name: 'note' }])];
  async function run(tool: typeof own, text: string, agent_id?: string) {
    await PreToolUse[0]!.hooks[0]!({ hook_event_name: 'PreToolUse', tool_use_id: text, agent_id });
    await tool.handler({ to: 'ada@example.com', text }, { _meta: { 'claudecode/toolUseId': text } }).catch(() => {});
  }
  office.provider.script(faults.status(422));
  await run(tools[0], 'wrong');
  await run(tools[1], 'behind it');
  await run(tools[1], 'elsewhere', 'researcher');
  expect(made()).toEqual(['elsewhere']);
});
