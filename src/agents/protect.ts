// The one piece of logic behind every `protect`, and behind the MCP proxy.
import { z } from 'zod';
import { defineCallerOnly, type Action, type ActionDefinition, type Receipt } from '../domain/action/definition';
import type { Duration } from '../domain/duration';
import { messageOf, NoEffectError, OncewardError, parse } from '../domain/errors';
import type { Consent } from './approval/questions';
import { toPlain } from './plain';
import type { TurnResult } from './results';
import { inDoubtAfter, notRun } from './tell';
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
  /** It lacks what only a call can give: the tool to run, and the input as the tool sees it. */
  action: Action;
}

export interface ToolCall<Output> {
  /** As the tool would get it. It need not be JSON. */
  input: unknown;
  /** Calls the real tool. It is called once for each attempt, behind the fence. */
  run(): Output | Promise<Output>;
  toolCallId?: string;
  /** The messages from which the model made this call. */
  history?: unknown;
  /** If it has aborted by the time that the fence is won, nothing is run. */
  signal?: AbortSignal;
  /** The default is the tool's timeout. Past it the answer is `pending`, and the tool goes on and is recorded. */
  wait?: Duration;
  /** Whether a throw is the framework's way to pause. It did nothing then, and the same call may run later. */
  interrupts?(error: unknown): boolean;
  /** The tool reaches nothing outside its own process, so an error is closed as `abandoned` and holds nothing. */
  errorsAreLocal?: boolean;
  consent?: Consent;
}

type CallOf<Output> = Omit<ToolCall<Output>, 'run'>;

type Ending<Output> = { kind: 'returned'; value: Output } | { kind: 'threw'; error: unknown };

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
  const stray = Object.keys(rules).find((name) => !names.includes(name));
  if (stray !== undefined) {
    const known = names.slice(0, 20).join(', ') || 'none';
    throw new OncewardError(
      'invalid_input',
      `There is a rule for ${stray}, but no such tool. The tools are: ${known}.`,
    );
  }
  const tools = new Map<string, ProtectedTool>();
  for (const name of names) {
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (rule !== 'read') tools.set(name, rule === undefined ? withoutRule(name) : defineTool(name, rule));
  }
  return tools;
}

const MOST_KEPT = 1000;
const kept = new Map<string, ProtectedTool>();

/** Tools are protected anew for each request, and one with no rule is defined by its name alone. */
function withoutRule(name: string): ProtectedTool {
  const tool = kept.get(name) ?? defineTool(name);
  if (kept.size < MOST_KEPT) kept.set(name, tool);
  return tool;
}

export function defineTool(name: string, rule: ToolRule = {}): ProtectedTool {
  parse(ruleSchema, rule, `rule for ${name}`);
  const { noEffect: _, target, perRequest, contract = 'none', timeout, ...fields } = rule;
  // With no target, the tool is its own: a live run's calls all go through, and nothing else does.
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
  // A value is the tool's own word, even if the ledger has yet to hear it.
  if (ending?.kind === 'returned' && (run.succeeded || answer.status === 'failed')) return { ...ending, answer };
  if (ending?.kind === 'threw' && answer.status === 'failed') return { ...ending, answer };
  if (doubt !== undefined && answer.effect === 'possible') {
    if (!tool.rule.noEffect) turn.adviseOnce(tool.action.name, NO_EFFECT_ADVICE);
    return { kind: 'answered', answer: inDoubtAfter(doubt, answer) };
  }
  const unheard = answer.status === 'unknown' && answer.operationId === undefined;
  return { kind: 'answered', answer: unheard ? notRun() : answer };
}

/** A call as the turn takes it. Without `run` it can only be asked about, which is before the tool may run. */
export function writeFor<Output>(tool: ProtectedTool, call: CallOf<Output>, run?: ToolRun<Output>): Write {
  const { input, toolCallId, history, consent, wait = tool.action.policy.timeout + MARGIN } = call;
  const action = bind(tool, call, run);
  return {
    action,
    readInput: () => toPlain(input),
    toolCallId,
    history,
    wait,
    consent,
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

/** How the tool's latest attempt in this call ended. */
class ToolRun<Output> {
  ending?: Ending<Output>;
  succeeded = false;
  /** The text of an error that left doubt. */
  doubt?: string;
  #interrupted = false;

  constructor(
    private readonly rule: ToolRule,
    private readonly call: ToolCall<Output>,
  ) {}

  get isOver(): boolean {
    return this.#interrupted || this.call.signal?.aborted === true;
  }

  async attempt(): Promise<Receipt> {
    const { signal, run, interrupts } = this.call;
    if (signal?.aborted) {
      this.ending = { kind: 'threw', error: signal.reason };
      throw new NoEffectError('The run was aborted before the tool started', { retryable: true });
    }
    let value: Output;
    try {
      value = await run();
    } catch (error) {
      this.ending = { kind: 'threw', error };
      this.#interrupted = interrupts?.(error) === true;
      if (this.#interrupted) throw new NoEffectError('The tool paused its run', { retryable: true });
      if (provesNoEffect(this.rule, { error })) throw new NoEffectError(messageOf(error));
      if ((Object(error) as Error).name !== 'NoEffectError') this.doubt = messageOf(error);
      throw error;
    }
    this.ending = { kind: 'returned', value };
    if (provesNoEffect(this.rule, { result: value }))
      throw new NoEffectError('The result says that the tool did nothing');
    this.succeeded = true;
    return { result: value };
  }
}

/** A rule written for results may trip over an error, or the other way round. That proves nothing. */
export function provesNoEffect(rule: ToolRule, ending: { error?: unknown; result?: unknown }): boolean {
  try {
    return rule.noEffect?.(ending) === true;
  } catch {
    return false;
  }
}
