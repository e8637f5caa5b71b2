import { z } from 'zod';
import { byAnyName, type Action } from '../../domain/action/definition';
import { messageOf, OncewardError, parse } from '../../domain/errors';
import { readArguments } from '../turns/arguments';
import { unreadable } from '../answers/refusals';
import type { Refusal, StatusReport, TurnResult, Withdrawal } from '../answers/results';
import { InputSchema, type ObjectSchema } from '../turns/schema';
import { statusReport, statusUnread } from '../answers/outcomes';
import { writeOf, type CallOptions, type Turn } from '../turns/turn';
import type { Write } from '../turns/write';

export const STATUS_TOOL = 'action_status';
export const CANCEL_TOOL = 'cancel_action';

export type ToolResult = TurnResult | StatusReport | Withdrawal;

export interface ApprovalOptions {
  /**
   * With `'chat'`, the user is asked about an operation that needs approval, through the framework's own flow. Leave it
   * out where someone else must decide, such as a manager above a limit.
   */
  approval?: 'chat';
}

export interface ToolOptions extends ApprovalOptions {
  /**
   * Whether the model gets `cancel_action`. By default it does where a call can wait for approval: if an action has
   * `needsApproval`, the turn has `onExtra: 'ask'`, or `approval` is set.
   */
  cancel?: boolean;
}

const approvalSchema = z.strictObject({ approval: z.literal('chat').optional() });
const optionsSchema = approvalSchema.extend({ cancel: z.boolean().optional() });

export function asksInChat(options: ApprovalOptions | undefined): boolean {
  return options !== undefined && parse(approvalSchema, options, 'options').approval === 'chat';
}

/** A tool in no framework's shape. Every adapter is a translation of these. */
export interface Tool {
  name: string;
  description: string;
  parameters: ObjectSchema;
  /** The status tool and the cancel tool have none. */
  action?: Action;
  /** Takes the arguments untouched, and never throws. */
  run(turn: Turn, input: unknown, options: CallOptions & Pick<Write, 'consent' | 'signal'>): Promise<ToolResult>;
}

const statusInput = z.object({
  operationId: z.string().optional().describe('Leave it out to list the most recent ones'),
});
const cancelInput = z.object({ operationId: z.string().describe(`From an action's result, or from ${STATUS_TOOL}`) });

/** One tool for each action, the cancel tool if it is offered, and the status tool. `turn` is left out if it varies. */
export function toTools(actions: readonly Action[], options: ToolOptions = {}, turn?: Turn): Tool[] {
  const named = byAnyName(actions);
  if (named.get(STATUS_TOOL)?.name === STATUS_TOOL) {
    throw new OncewardError('invalid_input', `${STATUS_TOOL} is the name of the status tool: rename the action.`);
  }
  const { approval, cancel } = parse(optionsSchema, options, 'options');
  const canWait = approval !== undefined || turn?.asksAboutExtras || actions.some((action) => action.needsApproval);
  const canCancel = (cancel ?? canWait) && !named.has(CANCEL_TOOL);

  const writes = actions.map((action): Tool => ({
    name: action.name,
    description: action.description ?? action.name,
    parameters: InputSchema.of(action.input).parameters(action.name),
    action,
    run: (turn, input, { consent, signal, ...call }) =>
      turn.write({ ...writeOf(action, input, call), canCancel, consent, signal }),
  }));
  return canCancel ? [...writes, cancelTool(), statusTool()] : [...writes, statusTool()];
}

const statusTool = (): Tool => ({
  name: STATUS_TOOL,
  description: 'Check what became of actions called in this conversation. It changes nothing.',
  parameters: InputSchema.of(statusInput).parameters(STATUS_TOOL),
  run: readStatus,
});

const cancelTool = (): Tool => ({
  name: CANCEL_TOOL,
  description:
    'Withdraw an action of this conversation that awaits approval or has not been sent yet, when the user has changed their mind. It says whether it was in time, and cannot undo what has happened.',
  parameters: InputSchema.of(cancelInput).parameters(CANCEL_TOOL),
  run: cancelOne,
});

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

async function cancelOne(turn: Turn, input: unknown, options: CallOptions): Promise<Withdrawal> {
  try {
    const { operationId } = parse(cancelInput, readArguments(cancelInput, input ?? {}), 'input');
    return turn.cancel(operationId, options);
  } catch (error) {
    return { cancelled: false, message: unreadable(messageOf(error)).message };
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
