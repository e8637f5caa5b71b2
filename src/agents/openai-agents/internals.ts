// This adapter relies on things that OpenAI Agents does not promise. Each is tried once, on a tool of our own, before one
// of the app's can run: after a silent change, a call that threw could be recorded as a success.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type * as Core from '@openai/agents-core';
import { OncewardError } from '../../domain/errors';
import { CaughtError, throwIfCaught, timeoutOf, withoutTrace } from './errors';

export type Sdk = typeof Core;

export interface Prepared {
  result: { success: true; value: unknown } | { success: false };
}

/** What the SDK offers to runners other than its own. */
export interface RunnerUtilities {
  prepareFunctionToolInput(tool: object, text: string): Prepared | undefined;
  setFunctionToolPreparedInput(details: object, prepared: Prepared): void;
}

/** Tools of one name in two namespaces are two tools. The SDK calls them `namespace.name` too. */
export function nameOf(tool: { name: string }): string {
  const key = Object.getOwnPropertySymbols(tool).find(({ description }) => description === 'functionToolNamespace');
  return key ? `${Reflect.get(tool, key)}.${tool.name}` : tool.name;
}

/** The SDK leaves no mark on its `invoke`, but the source passes on an option, whose name no minifier changes. */
export function isMadeBySdk({ invoke }: { invoke: unknown }): boolean {
  return String(invoke).includes('timeoutErrorFunction');
}

/** After `alwaysApprove` the SDK says yes to every call, even to one with no ID. */
export function approvesAll(context: Core.RunContext, toolName: string): boolean {
  return context.isToolApproved({ toolName, callId: '' }) === true;
}

const name = 'probe';
const CALL = { type: 'function_call', callId: 'call', name, arguments: '{}' } as const;

function probe(sdk: Sdk, execute: (input: unknown) => unknown): Core.FunctionTool {
  const parameters = { type: 'object' as const, properties: {}, required: [], additionalProperties: false as const };
  return sdk.tool({ name, description: name, parameters, execute }) as unknown as Core.FunctionTool;
}

const CHECKS: Record<string, (sdk: Sdk, utilities: RunnerUtilities) => Promise<boolean>> = {
  async "parses a tool's arguments"(sdk, utilities) {
    const [tool, details] = [probe(sdk, (input) => input), {}];
    const prepared = utilities.prepareFunctionToolInput(tool, '"sent"');
    if (!prepared?.result.success || prepared.result.value !== 'sent') return false;
    utilities.setFunctionToolPreparedInput(details, { ...prepared, result: { success: true, value: 'copy' } });
    return (await tool.invoke(new sdk.RunContext(), '"sent"', details)) === 'copy' && isMadeBySdk(tool);
  },

  async "catches a tool's error"(sdk) {
    const error = new Error();
    const tool = probe(sdk, () => Promise.reject(error));
    const caught = await throwIfCaught(name, () => tool.invoke(new sdk.RunContext(), '{}')).catch((thrown) => thrown);
    return caught instanceof CaughtError && caught.original === error;
  },

  async "names a tool's namespace"(sdk) {
    const [tool] = sdk.toolNamespace({ name: 'space', description: name, tools: [probe(sdk, String)] });
    return nameOf(tool) === `space.${name}`;
  },

  // The runner must call `invoke` on its own copy of the tool, and read that copy's guardrails only afterwards.
  async "runs a tool's guardrails"(sdk) {
    let guarded: string | undefined;
    const run: Core.ToolOutputGuardrailFunction = async ({ toolCall }) => {
      guarded = toolCall.callId;
      return { behavior: { type: 'allow' } };
    };
    async function invoke(this: Core.FunctionTool): Promise<string> {
      this.outputGuardrails = [{ type: 'tool_output', name, run }];
      return name;
    }
    const model = { getResponse: async () => ({ usage: new sdk.Usage(), output: [CALL] }) } as unknown as Core.Model;
    const tools = [{ ...probe(sdk, String), invoke }];
    const agent = new sdk.Agent({ name, model, tools, toolUseBehavior: 'stop_on_first_tool' });
    await new sdk.Runner({ tracingDisabled: true, modelProvider: { getModel: () => model } }).run(agent, name);
    return guarded === CALL.callId;
  },
};

async function tellsOfTimeout(sdk: Sdk): Promise<boolean> {
  let isTold = false;
  const invoke: Core.FunctionTool['invoke'] = (_context, _text, details) =>
    timeoutOf(details?.signal).catch(() => (isTold = true));
  const tool = { ...probe(sdk, String), timeoutMs: 1, invoke };
  await sdk.invokeFunctionTool({ tool, runContext: new sdk.RunContext(), input: '{}', details: {} });
  return isTold;
}

const passedChecks = new WeakMap<object, Set<string>>();

/** Throws unless the build that made this tool works as the adapter expects. */
export async function checkSdk(sdk: Sdk, utilities: RunnerUtilities, tool: { timeoutMs?: number }): Promise<void> {
  const passed = passedChecks.get(utilities) ?? new Set<string>();
  passedChecks.set(utilities, passed);
  // That check needs a timer, which an app's tests may have faked.
  const checks = tool.timeoutMs === undefined ? CHECKS : { ...CHECKS, 'times a tool out': tellsOfTimeout };
  for (const [what, check] of Object.entries(checks)) {
    if (passed.has(what)) continue;
    if (!(await withoutTrace(() => check(sdk, utilities)).catch(() => false))) throw sdkChanged(what);
    passed.add(what);
  }
}

/** Throws unless `approvesAll` can tell a yes to one call from a yes to all. */
export function checkApprovals(context: Core.RunContext): void {
  let Base = context.constructor as Sdk['RunContext'];
  // The app's subclass may need arguments.
  while (Object.getPrototypeOf(Base).prototype?.approveTool) Base = Object.getPrototypeOf(Base);
  const item = { name, toolName: name, agent: { name }, rawItem: CALL } as Core.RunToolApprovalItem;
  for (const alwaysApprove of [false, true]) {
    const blank = new Base();
    blank.approveTool(item, { alwaysApprove });
    if (approvesAll(blank, name) !== alwaysApprove) throw sdkChanged('keeps approvals');
  }
}

/** The SDK exports neither its version nor its package.json. In a bundle there is none. */
export function installedVersion(): string | undefined {
  try {
    const main = createRequire(__filename).resolve('@openai/agents-core');
    return JSON.parse(readFileSync(join(main, '../../package.json'), 'utf8')).version;
  } catch {
    return undefined;
  }
}

export function sdkChanged(what: string): OncewardError {
  const problem = `@openai/agents-core ${installedVersion() ?? 'in this bundle'} has changed how it ${what}`;
  const advice = 'Upgrade onceward, or install @openai/agents@0.20.0';
  return new OncewardError('invalid_input', `${problem}, so Onceward cannot protect its tools. ${advice}.`);
}
