import { inspect } from 'node:util';
import {
  Agent,
  invokeFunctionTool,
  RunContext,
  Runner,
  setTraceProcessors,
  setTracingDisabled,
  tool,
  ToolTimeoutError,
  Usage,
} from '@openai/agents';
import { z } from 'zod';
import { CaughtError, throwIfCaught, timeoutOf } from '../../src/agents/openai-agents/errors';
import { complaintIn } from '../../src/domain/ending/complaint';

const tick = () => new Promise((resolve) => setImmediate(resolve));
const refund = (execute, options = {}) =>
  tool({ name: 'refund', description: 'Refunds', parameters: z.object({}), execute, ...options });
const throwing = (error) => async () => {
  await tick();
  throw error;
};

/** What comes of the tool, when it is called as the SDK's runner calls it. */
function call(own) {
  const invoke = (...args) => throwIfCaught(own.name, () => own.invoke(...args));
  const called = { tool: { ...own, invoke }, runContext: new RunContext(), input: '{}', details: {} };
  return invokeFunctionTool(called).catch((error) => error);
}

describe('an error that tool() of OpenAI Agents catches', () => {
  const error = Object.assign(new Error('no such order for ada@example.com'), { status: 404 });

  test.each([
    ['the default errorFunction', {}, 'An error occurred while running the tool. Please try again.'],
    ['a custom errorFunction', { errorFunction: () => 'Sorry' }, 'Sorry'],
    ['a slow errorFunction', { errorFunction: () => tick().then(() => 'Sorry') }, 'Sorry'],
    ['a timeout that is not reached', { timeoutMs: 60_000, errorFunction: () => 'Sorry' }, 'Sorry'],
  ])('is had as it was thrown, with %s', async (_, options, output) => {
    const caught = await call(refund(throwing(error), options));
    expect(caught).toBeInstanceOf(CaughtError);
    expect(caught.original).toBe(error);
    expect(caught.output).toBe(output);
  });

  test('is had from a tool that throws before it awaits anything', async () => {
    const caught = await call(
      refund(() => {
        Promise.reject(new Error('handled')).catch(() => {});
        throw error;
      }),
    );
    expect(caught.original).toBe(error);
  });

  test('is not mistaken for one that the tool handled', async () => {
    const caught = await call(refund(() => throwing(new Error('handled'))().catch(throwing(error))));
    expect(caught.original).toBe(error);
  });

  test('belongs to its own call, of many at once', async () => {
    const errors = Array.from({ length: 20 }, (_, index) => new Error(`error ${index}`));
    const caught = await Promise.all(errors.map((each) => call(refund(throwing(each)))));
    expect(caught.map((each) => errors.indexOf(each.original))).toEqual([...errors.keys()]);
  });

  test('is cut off if the output schema rejected the result', async () => {
    const options = { outputSchema: z.object({ id: z.string() }), errorFunction: () => ({ id: 'none' }) };
    const caught = await call(refund(async () => ({ id: 1 }), options));
    expect(complaintIn({ error: caught.original }, {})?.kind).toBe('cut_off');
  });

  test('is not printed with what stands for it', async () => {
    const caught = await call(refund(throwing(error)));
    expect(inspect(caught) + JSON.stringify(caught)).not.toContain('ada@example.com');
  });

  test.each([
    ['unclear by default', {}, 'unclear'],
    ['judged by the text of a custom errorFunction', { errorFunction: () => 'The request timed out' }, 'cut_off'],
  ])('is unknown behind an invoke that awaits first, and then %s', async (_, options, kind) => {
    const own = refund(throwing(error), options);
    const caught = await call({ ...own, invoke: (...args) => tick().then(() => own.invoke(...args)) });
    expect(caught.original).toBeUndefined();
    expect(complaintIn({ error: caught }, {})?.kind).toBe(kind);
  });

  test('leaves a result alone, and an error that the SDK lets through', async () => {
    expect(await call(refund(async () => 'Refunded'))).toBe('Refunded');
    expect(await call(refund(throwing(error), { errorFunction: null }))).toBe(error);
  });

  describe('in a run', () => {
    afterAll(() => setTracingDisabled(true));

    /** What the model and the trace are told of the call. */
    async function told(own, traceIncludeSensitiveData) {
      const spans = [];
      const nothing = async () => {};
      const onSpanEnd = async ({ spanData, error }) =>
        void (spanData.type === 'function' && spans.push({ spanData, error }));
      const rest = {
        onTraceStart: nothing,
        onTraceEnd: nothing,
        onSpanStart: nothing,
        shutdown: nothing,
        forceFlush: nothing,
      };
      setTraceProcessors([{ onSpanEnd, ...rest }]);
      setTracingDisabled(false);

      const steps = [
        { type: 'function_call', callId: 'call_1', name: 'refund', arguments: '{}' },
        { type: 'message', role: 'assistant', status: 'completed', content: [{ type: 'output_text', text: 'Sorry' }] },
      ];
      let result;
      const getResponse = async ({ input }) => {
        result = input.at(-1).output;
        return { usage: new Usage(), output: [steps.shift()] };
      };
      const agent = new Agent({ name: 'Support', model: { getResponse }, tools: [own] });
      await new Runner({ tracingDisabled: false, traceIncludeSensitiveData }).run(agent, 'Refund it');
      return { result, spans };
    }

    test.each([
      ['the default errorFunction', {}, true],
      ['a custom errorFunction', { errorFunction: () => 'Sorry' }, true],
      ['a custom errorFunction, and no sensitive data in traces', { errorFunction: () => 'Sorry' }, false],
    ])('changes nothing for the model or the trace, with %s', async (_, options, sensitive) => {
      const own = refund(throwing(error), options);
      const originals = [];
      const invoke = (...args) =>
        throwIfCaught(own.name, () => own.invoke(...args)).catch((caught) => {
          originals.push(caught.original);
          return caught.output;
        });

      const unwatched = await told(own, sensitive);
      expect(unwatched.spans).toMatchObject([{ error: { message: 'Error running tool (non-fatal)' } }]);
      expect(await told({ ...own, invoke }, sensitive)).toEqual(unwatched);
      expect(originals).toEqual([error]);
    });
  });
});

test("a tool's timeout is noticed although a minifier has renamed its class", async () => {
  const aborter = new AbortController();
  const timedOut = timeoutOf(aborter.signal);
  aborter.abort(Object.assign(new ToolTimeoutError({ toolName: 'refund', timeoutMs: 1 }), { name: 'e' }));
  await expect(Promise.race([timedOut, Promise.resolve('not noticed')])).rejects.toMatchObject({ timeoutMs: 1 });
});
