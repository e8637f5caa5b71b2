import { z } from 'zod';
import { byName, type Action } from '../domain/action/definition';
import { OncewardError, parse } from '../domain/errors';
import { readArguments } from './arguments';
import { unreadable } from './refusals';
import type { Refusal, StatusReport, TurnResult } from './results';
import { InputSchema, type ObjectSchema } from './schema';
import { statusReport, statusUnread } from './tell';
import type { CallOptions, Turn } from './turn';

export const STATUS_TOOL = 'action_status';

export type ToolResult = TurnResult | StatusReport;

/** A tool in no framework's shape. Every adapter is a translation of these. */
export interface Tool {
  name: string;
  description: string;
  parameters: ObjectSchema;
  /** The status tool has none. */
  action?: Action;
  /** Takes the arguments untouched, and never throws. */
  run(turn: Turn, input: unknown, options: CallOptions): Promise<ToolResult>;
}

const statusInput = z.object({
  operationId: z.string().optional().describe('Leave it out to list the most recent ones'),
});

/** One tool for each action, then the status tool. */
export function toTools(actions: readonly Action[]): Tool[] {
  if (byName(actions).has(STATUS_TOOL)) {
    throw new OncewardError('invalid_input', `${STATUS_TOOL} is the name of the status tool: rename the action.`);
  }
  const writes = actions.map((action): Tool => ({
    name: action.name,
    description: action.description ?? action.name,
    parameters: InputSchema.of(action.input).parameters(action.name),
    action,
    run: (turn, input, options) => turn.call(action, input, options),
  }));
  const status: Tool = {
    name: STATUS_TOOL,
    description: 'Check what became of actions called in this conversation. It changes nothing.',
    parameters: InputSchema.of(statusInput).parameters(STATUS_TOOL),
    run: readStatus,
  };
  return [...writes, status];
}

async function readStatus(turn: Turn, input: unknown): Promise<StatusReport | Refusal> {
  try {
    const { operationId } = parse(statusInput, readArguments(statusInput, input ?? {}), 'input');
    return statusReport(await turn.status(operationId));
  } catch (error) {
    return error instanceof OncewardError && error.code === 'invalid_input'
      ? unreadable(error.message)
      : statusUnread();
  }
}

export interface Unchecked<Input = unknown> {
  '~standard': {
    version: 1;
    vendor: string;
    validate(value: unknown): { value: Input };
    types?: { input: Input; output: Input };
    jsonSchema: Record<'input' | 'output', () => Record<string, unknown>>;
  };
}

/**
 * A Standard Schema that shows the parameters and lets everything through. A framework that parsed them first would
 * apply transforms twice, and answer bad arguments with an invitation to try again.
 */
export function unchecked(parameters: ObjectSchema): Unchecked {
  const show = (): ObjectSchema => structuredClone(parameters);
  const jsonSchema = { input: show, output: show };
  return { '~standard': { version: 1, vendor: 'onceward', validate: (value) => ({ value }), jsonSchema } };
}
