import { z } from 'zod';
import type { Action } from '../../domain/action/definition';
import { invalid, messageOf, OncewardError, parse } from '../../domain/errors';
import { readArguments } from '../turns/arguments';
import { cutOff, noSuchTool, unreadable } from '../answers/refusals';
import { InputSchema } from '../turns/schema';
import { CANCEL_TOOL, toTools, type Tool, type ToolOptions } from './actions';
import { liveTurn, type Turn } from '../turns/turn';

/** A tool that changes nothing. It runs beside the turn's writes, and leaves no record. */
export interface ReadOnlyTool<Schema extends z.ZodType = z.ZodType> {
  name: string;
  description: string;
  input: Schema;
  run(input: z.output<Schema>): unknown;
}

/** Gives `run` the type of its input. */
export const readOnlyTool = <Schema extends z.ZodType>(tool: ReadOnlyTool<Schema>): ReadOnlyTool<Schema> => tool;

/** The tools of a loop that the application writes itself, in one vendor's shapes. */
export interface LoopTools<Definition, Response, Answer> {
  /** The request's `tools`. */
  definitions: Definition[];
  /** Answers every call of a response, in order. It is empty if there was none, and never throws. */
  answer(response: Response): Promise<Answer[]>;
}

export type LoopOptions = Pick<ToolOptions, 'cancel'>;

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
  /** The response ended inside this call, so arguments that parse may still lack fields. */
  incomplete?: boolean;
}

type Shown = Omit<Tool, 'run'>;
type Runnable = Shown & { run(...given: Parameters<Tool['run']>): Promise<unknown> };

/** One vendor's shapes. */
export interface Dialect<Definition, Response, Answer> {
  define(tool: Shown): Definition;
  calls(response: Response): ToolCall[];
  reply(answers: { id: string; text: string }[]): Answer[];
}

export function loopTools<Definition, Response, Answer>(
  turn: Turn,
  actions: readonly Action[],
  readOnly: readonly ReadOnlyTool[],
  { cancel, ...others }: LoopOptions,
  dialect: Dialect<Definition, Response, Answer>,
): LoopTools<Definition, Response, Answer> {
  // A loop has no flow of its own in which to ask for approval.
  parse(z.strictObject({}), others, 'options');
  const isNameTaken = readOnly.some(({ name }) => name === CANCEL_TOOL);
  const ours = toTools(actions, { cancel: isNameTaken ? false : cancel }, liveTurn(turn));
  const tools = new Map<string, Runnable>();
  for (const tool of [...ours, ...readOnly.map(toRunnable)]) {
    if (tools.has(tool.name)) throw new OncewardError('invalid_input', `Invalid tools: two are named ${tool.name}`);
    tools.set(tool.name, tool);
  }

  async function answerCall({ id, name, input, incomplete }: ToolCall): Promise<{ id: string; text: string }> {
    const result = incomplete ? cutOff() : (tools.get(name)?.run(turn, input, { toolCallId: id }) ?? noSuchTool());
    const value = await result;
    return { id, text: typeof value === 'string' ? value : JSON.stringify(value) };
  }

  return {
    definitions: [...tools.values()].map(dialect.define),
    // All at once: the turn puts the writes in order.
    answer: async (response) => dialect.reply(await Promise.all(dialect.calls(response).map(answerCall))),
  };
}

function toRunnable(tool: ReadOnlyTool): Runnable {
  const { name, description, input } = tool;
  return {
    name,
    description,
    parameters: InputSchema.of(input).parameters(name),
    // A throw here would cost the model the answers to the writes of the same response.
    async run(_turn, sent) {
      try {
        const parsed = await input.safeParseAsync(readArguments(input, sent));
        if (!parsed.success) return unreadable(invalid('input', parsed.error).message);
        const result = await tool.run(parsed.data);
        return typeof result === 'string' ? result : (JSON.stringify(result) ?? 'null');
      } catch (error) {
        return { error: messageOf(error) };
      }
    },
  };
}
