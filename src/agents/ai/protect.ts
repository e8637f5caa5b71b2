import { askInChat, type ApprovalHooks } from './approval';
import { callTool, cannotRun, observeTool, outputOf, writeToApprove, type Called } from '../tools/protect';
import { Relay } from '../tools/relay';
import { isAnswer } from '../answers/results';
import { defineTools, type ProtectedTool, type Rule } from '../tools/rules';
import { asksInChat, type ApprovalOptions } from '../tools/actions';
import { liveTurn, type Turn } from '../turns/turn';
import type { CallOptions, Write } from '../turns/write';

/** The parts of a tool that are replaced. They are the same in versions 6 and 7. */
interface SdkTool extends ApprovalHooks {
  execute?: Execute;
  toModelOutput?(call: { output: unknown }): unknown;
  outputSchema?: SdkSchema;
}

type Execute = (input: unknown, options: ExecuteOptions) => unknown;
type ExecuteOptions = { toolCallId?: string; messages?: unknown; abortSignal?: AbortSignal };
type Validator = { validate?(value: unknown): unknown };
type SdkSchema = Validator | { '~standard': Required<Validator> } | (() => SdkSchema);

type LastValue<Returned> = Returned extends AsyncIterable<infer Value> ? Value : Awaited<Returned>;
type ExecuteOf<Tool> = Tool extends { execute?: infer Own } ? Extract<Own, (...given: never[]) => unknown> : never;
type RuleFor<Tool> = Rule<Parameters<ExecuteOf<Tool>>[0], LastValue<ReturnType<ExecuteOf<Tool>>>>;

/** A rule for any of these tools, by name. */
export type Rules<Tools> = { [Name in keyof Tools]?: RuleFor<Tools[Name]> };

/**
 * The same tools, each of which now runs as a write of the turn, unless its rule is `'read'`.
 *
 * @example
 * const tools = protect(turn, { getOrder, refund }, { getOrder: 'read' });
 * const result = await generateText({ model, prompt, tools });
 */
export function protect<Tools extends Record<string, object>>(
  turn: Turn,
  tools: Tools,
  rules?: NoInfer<Rules<Tools>>,
  options?: ApprovalOptions,
): Tools {
  liveTurn(turn);
  const inChat = asksInChat(options);
  const writes = defineTools(Object.keys(tools), rules as Record<string, Rule> | undefined);
  const wrapped = [...writes].map(([name, write]) => [name, wrap(turn, write, name, tools[name] as SdkTool, inChat)]);
  return { ...tools, ...Object.fromEntries(wrapped) };
}

function wrap(turn: Turn, write: ProtectedTool, name: string, tool: SdkTool, inChat: boolean): SdkTool {
  if (typeof tool?.execute !== 'function') throw cannotRun(name);
  const { execute, toModelOutput, outputSchema } = tool;
  if (turn.observed) return { ...tool, execute: observed(turn, write, execute.bind(tool)) };
  const toApprove = (input: unknown, options: CallOptions): Write | undefined => writeToApprove(write, input, options);
  const chat = inChat ? askInChat(turn, toApprove, tool) : undefined;

  function call(input: unknown, options: ExecuteOptions, onValue?: (value: unknown) => void): Promise<Called<unknown>> {
    return callTool(turn, write, {
      input,
      run: (given) => lastValue(execute.call(tool, given, options), onValue),
      toolCallId: options?.toolCallId,
      history: options?.messages,
      signal: options?.abortSignal,
      consent: chat?.consentFor(options ?? {}),
    });
  }

  async function* stream(input: unknown, options: ExecuteOptions): AsyncGenerator<unknown> {
    const relay = new Relay();
    const calling = call(input, options, (value) => relay.send(value));
    yield* relay.until(calling);
    const called = await calling;
    if (called.kind !== 'returned') yield outputOf(called);
  }

  // The SDK must be told at once whether a call streams, which is before the tool may be run.
  const streams = Object.prototype.toString.call(execute) === '[object AsyncGeneratorFunction]';
  const wrapped: SdkTool = {
    ...tool,
    ...chat?.hooks,
    execute: streams ? stream : async (input, options) => outputOf(await call(input, options)),
  };
  // An answer is known by its shape, because these two also meet it later, in stored messages.
  if (toModelOutput) {
    wrapped.toModelOutput = (part) =>
      isAnswer(part.output)
        ? { type: 'json', value: JSON.parse(JSON.stringify(part.output)) }
        : toModelOutput.call(tool, part);
  }
  if (outputSchema) wrapped.outputSchema = allowAnswers(outputSchema);
  return wrapped;
}

function observed(turn: Turn, write: ProtectedTool, execute: Execute): Execute {
  async function* read(stream: AsyncIterable<unknown>): AsyncGenerator<unknown> {
    yield* stream;
  }
  return (input, options) => {
    function run(): unknown {
      const output = execute(input, options);
      // The SDK reads any async iterable as a stream, and only a generator can be followed.
      return Symbol.asyncIterator in Object(output) ? read(output as AsyncIterable<unknown>) : output;
    }
    const { toolCallId, messages: history, abortSignal: signal } = options ?? {};
    return observeTool(turn, write, { input, run, toolCallId, history, signal });
  };
}

/** The SDK takes the last value of a stream as the tool's result. */
async function lastValue(returned: unknown, onValue?: (value: unknown) => void): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(returned))) return returned;
  let last: unknown;
  for await (last of returned as AsyncIterable<unknown>) onValue?.(last);
  return last;
}

/** The SDK takes three kinds of schema: a lazy one, a Standard Schema and its own. */
function allowAnswers(schema: SdkSchema): SdkSchema {
  if ('~standard' in schema) {
    const standard = schema['~standard'];
    const validate = (value: unknown): unknown => (isAnswer(value) ? { value } : standard.validate(value));
    // Under zod's name, the SDK would go round `validate`.
    return { '~standard': Object.create(standard, { vendor: { value: 'onceward' }, validate: { value: validate } }) };
  }
  if (typeof schema === 'function') return () => allowAnswers(schema());
  const validate = (value: unknown): unknown =>
    isAnswer(value) || !schema.validate ? { success: true, value } : schema.validate(value);
  return Object.create(schema, { validate: { value: validate } });
}
