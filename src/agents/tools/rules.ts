// What a developer may say about a tool, and the action that the tool then becomes.
import { z } from 'zod';
import { defineCallerOnly, type Action, type ActionDefinition } from '../../domain/action/definition';
import type { OutgoingRequest } from '../../domain/ending/request';
import { isStrict, saysYes } from '../../domain/ending/rules';
import { OncewardError, parse } from '../../domain/errors';

/* eslint-disable @typescript-eslint/no-explicit-any -- a rule for an untyped tool reads whatever fields it has */

type ActionFields<Input> = Pick<
  ActionDefinition<z.ZodType<Input>>,
  | 'target'
  | 'sharedTarget'
  | 'key'
  | 'contract'
  | 'lookup'
  | 'perRequest'
  | 'cooldown'
  | 'limit'
  | 'subjects'
  | 'timeout'
>;

/**
 * What you know of one tool. The fields that an action has too mean what they do there, with other defaults: `timeout`
 * is five minutes, or a third of `keyRetention` if that is less, and `perRequest` is 100 unless there is a `target`.
 */
export interface ToolRule<Input = any, Output = any> extends Partial<ActionFields<Input>> {
  /** Whether this call only reads, for a tool such as a browser or a SQL runner. Such a call simply runs. */
  read?(input: Input): boolean;
  /** Whether one of the tool's HTTP requests changes nothing, though its method says that it may. */
  harmless?(request: OutgoingRequest): boolean;
  /** Whether a throw or a result shows that the tool did nothing. With it nothing is guessed: any other error is doubt. */
  noEffect?(ending: { error?: unknown; result?: Output }): boolean;
}

/** `'read'` leaves a tool as it is. */
export type Rule<Input = any, Output = any> = 'read' | ToolRule<Input, Output>;

/* eslint-enable @typescript-eslint/no-explicit-any */

export interface ProtectedTool {
  rule: ToolRule & { isStrict: boolean };
  /** The tool as an action. Each call completes it, with the code to run and the input as the tool sees it. */
  action: Action;
}

/** With no `target`, the most writes that one request may make with a tool. */
const PER_REQUEST = 100;

const anyValue = z.unknown().optional();
const aFunction = z.custom((value) => typeof value === 'function', 'expected a function').optional();
const ruleSchema = z.strictObject(
  {
    ...{ read: aFunction, harmless: aFunction, noEffect: aFunction },
    // The action's definition checks these.
    ...{ target: anyValue, sharedTarget: anyValue, key: anyValue, contract: anyValue, lookup: anyValue },
    ...{ perRequest: anyValue, cooldown: anyValue, limit: anyValue, subjects: anyValue, timeout: anyValue },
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
  const present = new Set(names);
  const stray = wanted.find((name) => !present.has(name));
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
  const { read: _read, noEffect: _noEffect, harmless, target, perRequest, contract, ...fields } = rule;
  // With no `target` the whole tool is the target, and the identifiers in each input tell its calls apart.
  const identity = target ? { target, perRequest } : { target: () => name, perRequest: perRequest ?? PER_REQUEST };
  const action = defineCallerOnly({ ...fields, ...identity, name, contract: contract ?? 'none' });
  // Each call copies the action and sets these, which is much slower for a field that is not there yet.
  const unset = { key: undefined, subjects: undefined, lookup: undefined };
  return {
    rule: { ...rule, isStrict: isStrict(rule) },
    action: { ...unset, ...action, harmless, untargeted: !target },
  };
}

export function onlyReads({ read }: ToolRule, input: unknown, onThrow?: () => void): boolean {
  return saysYes(() => read?.(input), onThrow);
}

/** The action for one call. Its functions get the input as the tool sees it, and not the JSON that is frozen. */
export function bind(action: Action, input: () => unknown): Action {
  const { target, key, subjects, lookup } = action;
  return {
    ...action,
    target: () => target(action.untargeted ? undefined : input()),
    key: key && (() => key(input())),
    subjects: subjects && (() => subjects(input())),
    lookup: lookup && ((_payload, context) => lookup(input(), context)),
  };
}
