/* eslint-disable @typescript-eslint/no-explicit-any -- what a model was shown is read as each vendor would read it */
// Wrapped tools in each framework's own loop, called by a scripted model.
import type { BaseMessage } from '@langchain/core/messages';
import { tool as langChainTool } from '@langchain/core/tools';
import { Agent, run, tool as agentsTool } from '@openai/agents';
import { createAgent } from 'langchain';
import { z } from 'zod';
import type { Turn } from 'onceward';
import type { Rule } from '../../../src/agents/tools/rules';
import * as forAi from 'onceward/ai';
import * as forLangChain from 'onceward/langchain';
import * as forOpenAi from 'onceward/openai';
import * as forAgents from 'onceward/openai-agents';
import type { Step } from '../../../examples/support/model-server';
import { agentsModel, langChainModel, mockModel, SDKS } from './models';

export const prompt = 'Send it';
export const messages = [{ role: 'user' as const, content: prompt }];

export function read(text: any) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

// What each framework's model was last shown of its calls.
export const shownByAi = (model: ReturnType<typeof mockModel>): any[] =>
  [...model.doGenerateCalls, ...model.doStreamCalls]
    .at(-1)!
    .prompt.flatMap(({ role, content }: any) => (role === 'tool' ? content : []))
    .map(({ output }) => output.value);
export const shownByAgents = (model: ReturnType<typeof agentsModel>): any[] =>
  (model.lastCall!.request.input as any[])
    .filter(({ type }) => type === 'function_call_result')
    .map(({ output }) => read(output.text));
export const shownByLangChain = (all: BaseMessage[]): any[] =>
  all.filter(({ type }) => type === 'tool').map(({ content }) => read(content));

export type Execute = (input: any, signal?: AbortSignal) => unknown;

export interface Setup {
  tools: Record<string, Execute>;
  /** The schema of every tool. */
  input: z.ZodObject;
  rules?: Record<string, Rule>;
  signal?: AbortSignal;
}

/** Protects the tools, runs the framework's own loop, and gives what the model was shown. */
export type Loop = (turn: Turn, setup: Setup, steps: Step[]) => Promise<any[]>;

export const anyInput = z.looseObject({});

const MOST_STEPS = 30;

const each = <Made>(tools: Setup['tools'], make: (name: string, execute: Execute) => Made): [string, Made][] =>
  Object.entries(tools).map(([name, execute]) => [name, make(name, execute)]);

export const handWritten: Loop = async (turn, { tools, input, rules, signal }, steps) => {
  const own = each(
    tools,
    (_, execute) => (given: unknown, call: { signal?: AbortSignal }) => execute(given, call.signal),
  );
  const wrapped = forOpenAi.protect(turn, Object.fromEntries(own), rules);
  const shown: unknown[] = [];
  for (const step of steps as Exclude<Step, string>[]) {
    const answers = step.map(async ({ id, name, input: sent }) =>
      wrapped[name]!(input.parse(sent), { toolCallId: id, signal }),
    );
    shown.push(...(await Promise.all(answers.map((answer) => answer.catch(String)))));
  }
  return read(JSON.stringify(shown));
};

export const LOOPS: [string, Loop][] = [
  ...SDKS.map(([title, sdk, Model]): [string, Loop] => [
    title,
    async (turn, { tools, input, rules, signal }, steps) => {
      const model = mockModel(sdk, Model, [...steps, 'Sent.']);
      const own = each(tools, (_, execute) =>
        sdk.tool({ inputSchema: input, execute: async (given, { abortSignal }) => execute(given, abortSignal) }),
      );
      const wrapped = forAi.protect(turn, Object.fromEntries(own), rules);
      const stopWhen = sdk.stepCountIs(MOST_STEPS);
      await sdk.generateText({ model, prompt, tools: wrapped, stopWhen, abortSignal: signal });
      return shownByAi(model);
    },
  ]),
  [
    'OpenAI Agents',
    async (turn, { tools, input, rules, signal }, steps) => {
      const model = agentsModel([...steps, 'Sent.']);
      const own = each(tools, (name, execute) =>
        agentsTool({
          name,
          description: 'Sends',
          ...(input === anyInput
            ? { parameters: { type: 'object', properties: {} } as any, strict: false }
            : { parameters: input }),
          execute: async (given: unknown, _context: unknown, details: any) => execute(given, details?.signal),
          errorFunction: (_context: unknown, error: unknown) => String(error),
        }),
      ).map(([, tool]) => tool);
      const wrapped = forAgents.protect(({ context }: { context: { turn: Turn } }) => context.turn, own, rules);
      const agent = new Agent({ name: 'clerk', model, tools: wrapped });
      await run(agent, prompt, { context: { turn }, signal, maxTurns: MOST_STEPS });
      return shownByAgents(model);
    },
  ],
  [
    'LangChain',
    async (turn, { tools, input, rules, signal }, steps) => {
      const model = langChainModel([...steps, 'Sent.']);
      const own = each(tools, (name, execute) =>
        langChainTool(async (given, config) => execute(given, config.signal), { name, schema: input }),
      ).map(([, tool]) => tool);
      const wrapped = forLangChain.protect(({ context }: { context: { turn: Turn } }) => context.turn, own, rules);
      const agent = createAgent({ model, tools: wrapped, contextSchema: z.object({ turn: z.custom<Turn>() }) });
      const config = { context: { turn }, signal, recursionLimit: 2 * MOST_STEPS };
      return shownByLangChain((await agent.invoke({ messages }, config)).messages);
    },
  ],
  ['a hand-written loop', handWritten],
];
