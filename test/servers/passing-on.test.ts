/* eslint-disable @typescript-eslint/no-explicit-any -- a tool's input is changed in ways that its type forbids */
// A wrapped tool gets what its caller gave, and its caller gets what it returned, only once it has really ended.
import { ToolMessage } from '@langchain/core/messages';
import { tool as langChainTool } from '@langchain/core/tools';
import { Annotation, Command, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { currentAttempt, protect } from 'onceward';
import * as forLangChain from 'onceward/langchain';
import { faults } from 'onceward/testing';
import { z } from 'zod';
import { anyInput, handWritten, LOOPS, messages, shownByLangChain } from '../support/agents/loops';
import { langChainModel } from '../support/agents/models';
import { call, inLoop, useOffice, type Call } from '../support/agents/office';
import { until } from '../support/core';
import { useServers } from '../support/servers';

const office = useOffice(useServers());
const business = () => office.business(inLoop(handWritten));

const doubt = { status: 'unknown', effect: 'possible' };
const repeat = { status: 'succeeded', repeat: true };
const contract = { keyRetention: '24h' } as const;

describe('an input that is changed', () => {
  test.each(LOOPS)('%s: a tool that changes it is resent under a key with the input as it was', async (_, loop) => {
    const { chat, send, made } = business();
    office.provider.script(faults.loseRequest());
    async function pay(input: { money: { amount: number } }) {
      input.money.amount *= 100;
      return (await send(`${input.money.amount}`, { headers: { 'idempotency-key': currentAttempt()!.idempotencyKey } }))
        .status;
    }
    const setup = {
      tools: { pay },
      rules: { pay: { contract } },
      input: z.object({ money: z.object({ amount: z.number() }) }),
    };
    await loop(chat().turn(), setup, [[call('pay', { money: { amount: 5 } })]]);
    expect(made()).toEqual(['500']);
  });

  test('each attempt and each rule gets its own dates, collections, bytes and instances', async () => {
    class Money {
      constructor(public cents: number) {}
    }
    const make = () => ({
      on: new Date(0),
      tags: new Set(['a']),
      by: new Map([['a', [1]]]),
      file: Buffer.from('a'),
      sum: new Money(5),
      id: 1n,
    });
    const got: unknown[] = [];
    function spoil(input: ReturnType<typeof make>): string {
      expect(input).toStrictEqual(make());
      got.push(input);
      input.on.setTime(1);
      input.tags.clear();
      input.by.get('a')!.push(2);
      input.file.fill(0);
      input.sum.cents++;
      return 'spoilt';
    }
    const pay = (input: ReturnType<typeof make>) =>
      spoil(input) && (currentAttempt()!.attempt > 1 ? 'Paid' : Promise.reject(new Error('socket hang up')));
    const given = make();
    expect(await protect(business().chat().turn(), { pay }, { pay: { contract, target: spoil } }).pay(given)).toBe(
      'Paid',
    );
    expect([given, got.length]).toStrictEqual([make(), 3]);
  });

  test('a caller that reuses one object for queued calls sends each as it was', async () => {
    const { chat, post, made } = business();
    const { mail } = protect(chat().turn(), { mail: ({ to }: { to: string }) => post(to) });
    const input = { to: '' };
    await Promise.all(['ada@example.com', 'bob@example.com'].map((to) => mail(Object.assign(input, { to }))));
    expect(made()).toEqual(['ada@example.com', 'bob@example.com']);
  });

  test('an object that cannot be copied is not sent again once it has changed', async () => {
    const sent: string[] = [];
    async function hook({ url }: { url: URL }) {
      url.pathname += '/x';
      sent.push(url.pathname);
      throw new Error('socket hang up');
    }
    const tools = protect(business().chat().turn(), { hook }, { hook: { contract } });
    expect([await tools.hook({ url: new URL('https://example.com/a') }), sent]).toMatchObject([doubt, ['/a/x']]);
  });
});

describe('a generator through plain protect', () => {
  async function read(generator: any) {
    const values = [];
    for await (const value of generator) values.push(value);
    return values;
  }

  test('streams as it works, is pending until it ends, and its last value is its result', async () => {
    const { chat, post, made, statuses } = business();
    const hold = faults.holdBeforeCommit();
    office.provider.script(hold);
    const { mail } = protect(chat().turn(), {
      async *mail(_input: object) {
        yield 'Sending';
        yield await post('mail');
      },
    });
    const stream: any = await mail({});
    expect([(await stream.next()).value, await statuses()]).toEqual(['Sending', ['pending']]);
    hold.release();
    expect([await read(stream), await statuses()]).toEqual([[{ made: 'mail' }], ['succeeded']]);
    expect([await mail({}), made()]).toMatchObject([{ ...repeat, result: { made: 'mail' } }, ['mail']]);
  });

  test('ends with our answer if its reply is lost, and with its own error if that is plain', async () => {
    const { chat, post, statuses } = business();
    office.provider.script(faults.status(422), faults.dropReply());
    async function* work() {
      yield 'Sending';
      return await post('mail');
    }
    const { mail } = protect(chat().turn(), { mail: async (_input: object) => work() });
    await expect(read(await mail({ text: 'a' }))).rejects.toThrow('422');
    expect(await read(await mail({ text: 'b' }))).toMatchObject(['Sending', doubt]);
    expect(await statuses()).toEqual(['errored', 'unknown']);
  });

  test('runs to its end, and is recorded, if nobody reads it', async () => {
    const { chat, post, made, statuses } = business();
    await protect(chat().turn(), {
      async *mail(_input: object) {
        yield await post('mail');
      },
    }).mail({});
    await until(async () => (await statuses()).includes('succeeded'));
    expect(made()).toEqual(['mail']);
  });

  test('that is not async is judged too, and stays one that is not', async () => {
    const { chat, statuses } = business();
    const { save } = protect(chat().turn(), {
      *save({ ok }: { ok: boolean }) {
        yield 'Saving';
        return { ok };
      },
    });
    const saved: any = await save({ ok: true });
    expect([saved.next().value, saved.next()]).toEqual(['Saving', { done: true, value: { ok: true } }]);
    await save({ ok: false });
    expect(await statuses()).toEqual(['succeeded', 'errored']);
  });
});

describe('a LangGraph tool that returns a Command', () => {
  const State = Annotation.Root({
    ...MessagesAnnotation.spec,
    bookings: Annotation<string[]>({ reducer: (all, more) => [...all, ...more], default: () => [] }),
  });

  function setUp(toCommand: (message: ToolMessage) => Command) {
    const { chat, post, made, statuses } = business();
    const { turn } = chat();
    const book = langChainTool(
      async (_input, config) => {
        await post('room');
        return toCommand(new ToolMessage({ tool_call_id: config.toolCall!.id!, content: 'Booked' }));
      },
      { name: 'book', schema: anyInput },
    );
    function graphOf(...steps: Call[][]) {
      const model = langChainModel([...steps, 'Booked.']);
      return new StateGraph(State)
        .addNode('model', async (state) => ({ messages: [await model.invoke(state.messages)] }))
        .addNode('tools', new ToolNode(forLangChain.protect(turn(), [book])))
        .addEdge(START, 'model')
        .addEdge('tools', 'model')
        .addConditionalEdges('model', (state) =>
          (state.messages.at(-1) as any).tool_calls?.length ? 'tools' : '__end__',
        )
        .compile();
    }
    return { graphOf, made, statuses };
  }
  const updating = (message: ToolMessage) => new Command({ update: { bookings: ['room 4'], messages: [message] } });

  test('gives its update again when the run is regenerated, in answer to the new call', async () => {
    const { graphOf, made } = setUp(updating);
    const first = await graphOf([call('book')]).invoke({ messages });
    expect([first.bookings, shownByLangChain(first.messages)]).toEqual([['room 4'], ['Booked']]);

    const asked = call('book');
    const again = await graphOf([asked]).invoke({ messages });
    expect([again.bookings, made()]).toEqual([['room 4'], ['room']]);
    expect(shownByLangChain(again.messages)).toMatchObject([{ ...repeat, result: 'Booked' }]);
    expect(again.messages[2]).toMatchObject({ tool_call_id: asked.id });
  });

  test('updates one state once, however often the call is repeated', async () => {
    const { graphOf, made } = setUp(updating);
    for (let runs = 0; runs < 2; runs++) {
      const { bookings } = await graphOf([call('book'), call('book')], [call('book')]).invoke({ messages });
      expect([bookings, made()]).toEqual([['room 4'], ['room']]);
    }
  });

  test('hands over to the parent graph again', async () => {
    const handOver = (message: ToolMessage) =>
      new Command({ graph: Command.PARENT, goto: 'pay', update: { messages: [message] } });
    const { graphOf, made } = setUp(handOver);
    for (let runs = 0; runs < 2; runs++) {
      const parent = new StateGraph(State)
        .addNode('desk', graphOf([call('book')]), { ends: ['pay'] })
        .addNode('pay', () => ({ bookings: ['paid'] }))
        .addEdge(START, 'desk')
        .compile();
      expect([(await parent.invoke({ messages })).bookings, made()]).toEqual([['paid'], ['room']]);
    }
  });

  test('is judged by its message', async () => {
    const { graphOf, statuses } = setUp((message) => updating(Object.assign(message, { status: 'error' })));
    await graphOf([call('book')]).invoke({ messages });
    expect(await statuses()).toEqual(['unknown']);
  });
});
