// The one piece of logic behind every `protect`, and behind the MCP proxy.
import { z } from 'zod';
import { defineCallerOnly, type Action, type ActionDefinition } from '../domain/action/definition';
import type { Duration } from '../domain/duration';
import { OncewardError, parse } from '../domain/errors';
import type { Consent } from './approval/questions';
import { toPlain } from './plain';
import type { TurnResult } from './results';
import { inDoubtAfter, notRun } from './tell';
import { ToolRun, type Ending, type Runnable } from './tool-run';
import type { Turn } from './turn';
import type { Write } from './write';

/* eslint-disable @typescript-eslint/no-explicit-any -- a rule for an untyped tool reads whatever fields it has */

type ActionFields<Input> = Pick<
  ActionDefinition<z.ZodType<Input>>,
  'target' | 'key' | 'contract' | 'lookup' | 'perRequest' | 'cooldown' | 'subjects' | 'timeout'
>;

/** What you know of one tool. Apart from `noEffect`, each field means what it does on an action. */
export interface ToolRule<Input = any, Output = any> extends Partial<ActionFields<Input>> {
  /** Whether a throw or a result shows that the tool did nothing. Without it a throw is doubt, and a result a success. */
  noEffect?(ending: { error?: unknown; result?: Output }): boolean;
}

/** `'read'` leaves a tool as it is. */
export type Rule<Input = any, Output = any> = 'read' | ToolRule<Input, Output>;

/* eslint-enable @typescript-eslint/no-explicit-any */

export interface ProtectedTool {
  rule: ToolRule;
  /** The tool as an action. `bind` completes it for each call, with the code to run and the input as the tool sees it. */
  action: Action;
}

export interface ToolCall<Output> extends Runnable<Output>, Pick<Write, 'mayResume'> {
  /** As the tool would get it. It need not be JSON. */
  input: unknown;
  toolCallId?: string;
  /** The messages from which the model made this call. */
  history?: unknown;
  /** The default is the tool's timeout. Past it the answer is `pending`, and the tool goes on and is recorded. */
  wait?: Duration;
  /** The tool reaches nothing outside its own process, so an error is closed as `abandoned` and holds nothing. */
  errorsAreLocal?: boolean;
  consent?: Consent;
}

type CallOf<Output> = Omit<ToolCall<Output>, 'run'>;

/** What to hand to the framework: the tool's own value, its own error, or else `answer`. */
export type Called<Output> = (Ending<Output> | { kind: 'answered' }) & { answer: TurnResult };

/** Time for the ledger to record an answer that came at the deadline. */
const MARGIN = 5000;

const anyValue = z.unknown().optional();
const ruleSchema = z.strictObject(
  {
    noEffect: z.custom((value) => typeof value === 'function', 'expected a function').optional(),
    // The action's definition checks these.
    ...{ target: anyValue, key: anyValue, contract: anyValue, lookup: anyValue },
    ...{ perRequest: anyValue, cooldown: anyValue, subjects: anyValue, timeout: anyValue },
  },
  { error: ({ code }) => (code === 'invalid_type' ? "expected 'read' or an object" : undefined) },
);

/** A protected tool for each name whose rule is not `'read'`. */
export function defineTools(
  names: readonly string[],
  rules: Record<string, Rule | undefined> = {},
): Map<string, ProtectedTool> {
  requireTools(Object.keys(rules), names, 'There is a rule for');
  const tools = new Map<string, ProtectedTool>();
  for (const name of names) {
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (rule !== 'read') tools.set(name, rule === undefined ? withoutRule(name) : defineTool(name, rule));
  }
  return tools;
}

/** Throws `invalid_input` for a name that is no tool's: with a typing error, the tool that was meant would be missed. */
export function requireTools(wanted: readonly string[], names: readonly string[], opening: string): void {
  const stray = wanted.find((name) => !names.includes(name));
  if (stray === undefined) return;
  const known = names.slice(0, 20).join(', ') || 'none';
  throw new OncewardError('invalid_input', `${opening} ${stray}, but no such tool. The tools are: ${known}.`);
}

const MOST_KEPT = 1000;
const kept = new Map<string, ProtectedTool>();

/** Tools are protected anew for each request. A tool with no rule depends on its name alone, so it can be cached. */
function withoutRule(name: string): ProtectedTool {
  const tool = kept.get(name) ?? defineTool(name);
  if (kept.size < MOST_KEPT) kept.set(name, tool);
  return tool;
}

export function defineTool(name: string, rule: ToolRule = {}): ProtectedTool {
  parse(ruleSchema, rule, `rule for ${name}`);
  const { noEffect: _, target, perRequest, contract = 'none', timeout, ...fields } = rule;
  // With no `target`, the whole tool is the target. A live run's different calls all go through, and a rewording after
  // doubt, or from a regenerated run, does not.
  const identity = target
    ? { target, perRequest }
    : { target: () => name, sharedTarget: true, perRequest: perRequest ?? 100 };
  return { rule, action: defineCallerOnly({ ...fields, ...identity, name, contract, timeout }) };
}

/** Runs a tool as a write of the turn. It never rejects. */
export async function callTool<Output>(
  turn: Turn,
  tool: ProtectedTool,
  call: ToolCall<Output>,
): Promise<Called<Output>> {
  const run = new ToolRun(tool.rule, call);
  const answer = await turn.write(writeFor(tool, call, run));

  const { ending, doubt } = run;
  // What the tool returned is true even if the ledger has not recorded it yet.
  if (ending?.kind === 'returned' && (run.succeeded || answer.status === 'failed')) return { ...ending, answer };
  if (ending?.kind === 'threw' && answer.status === 'failed') return { ...ending, answer };
  if (doubt !== undefined && answer.effect === 'possible') {
    if (!tool.rule.noEffect && !call.errorsAreLocal) turn.adviseOnce(tool.action.name, NO_EFFECT_ADVICE);
    return { kind: 'answered', answer: inDoubtAfter(doubt, answer) };
  }
  const unheard = answer.status === 'unknown' && answer.operationId === undefined;
  return { kind: 'answered', answer: unheard ? notRun() : answer };
}

/** A call in the form that a turn takes. Leave `run` out to check for approval, when the tool must not run yet. */
export function writeFor<Output>(tool: ProtectedTool, call: CallOf<Output>, run?: ToolRun<Output>): Write {
  const { input, toolCallId, history, consent, mayResume, wait = tool.action.policy.timeout + MARGIN } = call;
  const action = bind(tool, call, run);
  return {
    action,
    readInput: () => toPlain(input),
    toolCallId,
    history,
    wait,
    consent,
    mayResume,
    isOver: () => run?.isOver ?? true,
  };
}

/** What a framework gets for a call. The tool's own error is thrown again, as it would have been. */
export function outputOf<Output>(called: Called<Output>): Output | TurnResult {
  if (called.kind === 'threw') throw called.error;
  return called.kind === 'returned' ? called.value : called.answer;
}

/** For a tool that the browser or the model's vendor runs, where no fence can stand in front of it. */
export function cannotRun(name: string): OncewardError {
  const advice = "Leave it out, or give it the rule 'read'.";
  return new OncewardError('invalid_input', `${name} has no execute function, so it cannot be protected. ${advice}`);
}

const NO_EFFECT_ADVICE =
  'A protected tool threw, which leaves doubt for a person to settle. Its rule can have `noEffect`, to say which errors mean that nothing happened.';

/** The action for one call. Its functions get the input as the tool sees it, and not the JSON that is frozen. */
function bind<Output>({ action }: ProtectedTool, call: CallOf<Output>, run?: ToolRun<Output>): Action {
  const { target, key, subjects, lookup } = action;
  const { input, errorsAreLocal } = call;
  return {
    ...action,
    policy: errorsAreLocal ? { ...action.policy, errorsAreLocal } : action.policy,
    target: () => target(input),
    key: key && (() => key(input)),
    subjects: subjects && (() => subjects(input)),
    lookup: lookup && ((_payload, context) => lookup(input, context)),
    execute: run ? () => run.attempt() : action.execute,
  };
}
