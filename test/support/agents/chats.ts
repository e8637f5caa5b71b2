/* eslint-disable @typescript-eslint/no-explicit-any -- what a model was shown is read as each vendor would read it */
// A chat that pauses for approval, in each framework's own loop. All that outlives a run goes through JSON text.
import { randomUUID } from 'node:crypto';
import { tool as langChainTool } from '@langchain/core/tools';
import { Command, MemorySaver } from '@langchain/langgraph';
import { Agent, run, RunState, tool as agentsTool } from '@openai/agents';
import type { ModelMessage, UIMessage } from 'ai';
import { createAgent } from 'langchain';
import { z } from 'zod';
import type { Action, Turn } from 'onceward';
import type { ApprovalOptions } from '../../../src/agents/tools/actions';
import * as forAi from 'onceward/ai';
import * as forLangChain from 'onceward/langchain';
import * as forAgents from 'onceward/openai-agents';
import type { Step } from '../../../examples/support/model-server';
import { agentsModel, langChainModel, mockModel, SDKS } from './models';

export const sendSchema = z.object({ target: z.string(), amount: z.number() });

export interface Setup {
  actions: Action[];
  options?: ApprovalOptions;
  /** The code of a wrapped tool, `send`. */
  send?(input: z.output<typeof sendSchema>): Promise<unknown>;
  /** Whether `send` has an approval of its own. */
  sendAsks?: boolean;
}

export interface Ran {
  /** How many calls the framework asks the user about. */
  asked: number;
  /** The tools' results, as the model had them when it was last called. */
  shown: any[];
  /** Goes on from here with the user's answer. It can be called again, as a replay. `edit` changes the stored text. */
  answer(turn: Turn, approved: boolean, steps?: Step[], edit?: (text: string) => string): Promise<Ran>;
}

export type Chat = (setup: Setup, turn: Turn, steps: Step[]) => Promise<Ran>;

function read(text: any) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

const same = (text: string) => text;
const prompt = 'Refund it';

export function aiChat(
  [, sdk, Model]: (typeof SDKS)[number],
  streams: boolean,
  more: (tools: any) => object = () => ({}),
): Chat {
  async function go(setup: Setup, turn: Turn, steps: Step[], stored: any[]): Promise<Ran> {
    const { actions, options, send, sendAsks } = setup;
    const own = send && { send: sdk.tool({ inputSchema: sendSchema, execute: send, needsApproval: sendAsks }) };
    const tools = { ...forAi.oncewardTools(turn, actions, options), ...forAi.protect(turn, own ?? {}, {}, options) };
    const model = mockModel(sdk, Model, [...steps]);
    const history: ModelMessage[] = streams ? await sdk.convertToModelMessages(stored, { tools }) : stored;
    const settings = {
      model,
      tools,
      messages: await forAi.recordDenials(history, tools),
      stopWhen: sdk.stepCountIs(9),
      ...more(tools),
    };

    let after: any[];
    if (streams) {
      const last: UIMessage = stored.at(-1);
      let message = last.role === 'assistant' ? last : undefined;
      const stream = sdk.streamText(settings).toUIMessageStream({ originalMessages: stored });
      for await (const latest of sdk.readUIMessageStream({ stream, message, terminateOnError: true })) message = latest;
      after = [stored[0], message];
    } else {
      const result: any = await sdk.generateText(settings);
      after = [...stored, ...(result.responseMessages ?? result.response.messages)];
    }

    const isOpen = (part: any) => part.state === 'approval-requested' || part.type === 'tool-approval-request';
    const openIn = (messages: any[]) =>
      (messages.at(-1).parts ?? messages.findLast(({ role }) => role === 'assistant').content).filter(isOpen);
    const seen: any[] = [...model.doGenerateCalls, ...model.doStreamCalls].at(-1)?.prompt ?? [];
    const results = seen.flatMap(({ role, content }) => (role === 'tool' ? content : []));
    return {
      asked: openIn(after).length,
      shown: results.map(({ output }) => output.value ?? read(output.reason)),
      answer(next, approved, steps = ['Done.'], edit = same) {
        const messages = JSON.parse(edit(JSON.stringify(after)));
        const open = openIn(messages);
        if (streams) {
          for (const part of open)
            Object.assign(part, { state: 'approval-responded', approval: { ...part.approval, approved } });
        } else {
          const content = open.map(({ approvalId }: any) => ({ type: 'tool-approval-response', approvalId, approved }));
          messages.push({ role: 'tool', content });
        }
        return go(setup, next, steps, messages);
      },
    };
  }
  const first = streams
    ? { id: 'm', role: 'user', parts: [{ type: 'text', text: prompt }] }
    : { role: 'user', content: prompt };
  return (setup, turn, steps) => go(setup, turn, steps, [first]);
}

export function agentsChat({ alwaysApprove = false, change = (tool: any) => tool } = {}): Chat {
  async function go(
    setup: Setup,
    turn: Turn,
    steps: Step[],
    paused?: { text: string; approved: boolean },
  ): Promise<Ran> {
    const { actions, options, send, sendAsks } = setup;
    const own = send
      ? [agentsTool({ name: 'send', description: '', parameters: sendSchema, execute: send, needsApproval: sendAsks })]
      : [];
    const tools = [...forAgents.oncewardTools(turn, actions, options), ...forAgents.protect(turn, own, {}, options)];
    const model = agentsModel(steps);
    const agent = new Agent({ name: 'clerk', model, tools: tools.map(change) });
    const state = paused && (await RunState.fromString(agent, paused.text));
    if (state) {
      for (const item of state.getInterruptions()) {
        if (paused.approved) state.approve(item, { alwaysApprove });
        else state.reject(item);
      }
      turn.recall(state.history);
      await forAgents.recordDenials(state);
    }
    const result = await run(agent, state ?? prompt);
    const input: any[] = [(model.lastCall?.request as any)?.input ?? []].flat();
    return {
      asked: result.interruptions.length,
      shown: input.filter(({ type }) => type === 'function_call_result').map(({ output }) => read(output.text)),
      answer: (next, approved, steps = ['Done.'], edit = same) =>
        go(setup, next, steps, { text: edit(result.state.toString()), approved }),
    };
  }
  return go;
}

export function langChainChat(version: 'v1' | 'v2'): Chat {
  return (setup, turn, steps) => {
    const { actions, options, send } = setup;
    const checkpointer = new MemorySaver();
    const thread = { thread_id: randomUUID() };

    async function go(turn: Turn, steps: Step[], input: any): Promise<Ran> {
      const own = send ? [langChainTool(send, { name: 'send', schema: sendSchema })] : [];
      const tools = [
        ...forLangChain.oncewardTools(turn, actions, options),
        ...forLangChain.protect(turn, own, {}, options),
      ];
      const model = langChainModel(steps);
      const result: any = await createAgent({ model, tools, checkpointer, version }).invoke(input, {
        configurable: thread,
      });
      const interrupts: any[] = result.__interrupt__ ?? [];
      const stored = structuredClone({ storage: { ...checkpointer.storage }, writes: { ...checkpointer.writes } });
      return {
        asked: interrupts.length,
        shown: result.messages.filter(({ type }: any) => type === 'tool').map(({ content }: any) => read(content)),
        answer(next, approved, steps = ['Done.'], edit = same) {
          Object.assign(checkpointer, structuredClone(stored));
          const resume = JSON.parse(edit(JSON.stringify({ operationId: interrupts[0].value.operationId, approved })));
          return go(next, steps, new Command({ resume }));
        },
      };
    }
    return go(turn, steps, { messages: [{ role: 'user', content: prompt }] });
  };
}

/** Those whose answers come back in text that a client could have changed. */
export const AI_CHATS: [string, Chat][] = SDKS.flatMap((one): [string, Chat][] => [
  [`${one[0]} generateText`, aiChat(one, false)],
  [`${one[0]} streamText`, aiChat(one, true)],
]);

export const CHATS: [string, Chat][] = [
  ...AI_CHATS,
  ['OpenAI Agents', agentsChat()],
  ['LangGraph, a task for each call', langChainChat('v2')],
  ['LangGraph, one task', langChainChat('v1')],
];
