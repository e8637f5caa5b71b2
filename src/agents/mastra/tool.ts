// `createTool` puts its own checks round a tool's `execute`, and keeps the original out of reach. They read the tool's
// schemas from the tool, at each call.
import type { Annotations } from '../tools/annotations';
import type { StoredMessage } from './history';

/** The parts of a `Tool` that are used. */
export interface MastraTool {
  inputSchema?: unknown;
  outputSchema?: { '~standard': object };
  mcp?: { annotations?: Annotations };
  execute?: Execute;
  toModelOutput?(output: unknown): unknown;
}

export type Execute = (input: unknown, context: Context) => Promise<unknown>;

export interface CanSuspend {
  suspend?(...given: unknown[]): unknown;
}

export interface Context extends CanSuspend {
  runId?: string;
  abortSignal?: AbortSignal;
  agent?: CanSuspend & { toolCallId?: string; getMessages?(): readonly StoredMessage[] };
  workflow?: CanSuspend;
}

type ToolClass = new (options: { execute: Execute }) => MastraTool;

const MARKER = Symbol.for('mastra.core.tool.Tool');

/** The `Tool` of the application's own copy of Mastra, and never a subclass. There is none for a tool that was spread. */
export function classOf(tool: object): ToolClass | undefined {
  let base: ToolClass | undefined;
  for (let one = Object.getPrototypeOf(tool); one && Object.getPrototypeOf(one); one = Object.getPrototypeOf(one)) {
    base = one.constructor;
  }
  return MARKER in tool ? base : undefined;
}

/** A copy with another `execute`. Mastra checks its input as before, and leaves the output to the original's check. */
export function withExecute(Tool: ToolClass, tool: MastraTool, execute: Execute): MastraTool {
  const copy = new Tool({ execute });
  const standard = tool.outputSchema?.['~standard'];
  const validate = (value: unknown): unknown => ({ value });
  // Under zod's name, Mastra could go round `validate`.
  const changes = { vendor: { value: 'onceward' }, validate: { value: validate } };
  const outputSchema = standard && { '~standard': Object.create(standard, changes) };
  return Object.assign(copy, tool, { execute: copy.execute, outputSchema });
}

/**
 * Runs a tool on input that has passed its schema. A second pass would apply its transforms again, and turn $5 into
 * 50,000 cents. Mastra has no public way to skip that, but reads the schema before its first `await`.
 */
export function executeParsed(tool: MastraTool, input: unknown, context: Context): Promise<unknown> {
  const { inputSchema } = tool;
  tool.inputSchema = undefined;
  try {
    return (tool.execute as Execute)(input, context);
  } finally {
    tool.inputSchema = inputSchema;
  }
}
