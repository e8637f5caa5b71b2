// Never run: the compiler checks it, against the packed package, in test/release/protect.test.ts.
/* eslint-disable @typescript-eslint/no-unused-vars -- some values exist only for their types */
import { createSdkMcpServer, query, tool as claudeTool } from '@anthropic-ai/claude-agent-sdk';
import { tool as langChainTool } from '@langchain/core/tools';
import { Agent as MastraAgent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { Agent, run, tool as agentsTool, webSearchTool } from '@openai/agents';
import * as ai7 from 'ai';
import * as ai6 from 'ai-6';
import { createAgent } from 'langchain';
import { z } from 'zod';
import { defineAction, type Action, type Turn, type TurnResult } from 'onceward';
import * as forAi from 'onceward/ai';
import * as forClaude from 'onceward/claude-agent';
import * as forLangChain from 'onceward/langchain';
import * as forMastra from 'onceward/mastra';
import * as forOpenAi from 'onceward/openai';
import * as forAgents from 'onceward/openai-agents';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function same<A, B>(proof: Same<A, B>): void;
declare const turn: Turn;

const inputSchema = z.object({ id: z.string() });
const execute = async ({ id }: { id: string }) => ({ ok: id !== '' });

export function aiSdk7() {
  const own = {
    refund: ai7.tool({ inputSchema, execute }),
    ask: ai7.tool({ inputSchema, outputSchema: z.string() }),
    deploy: ai7.tool({
      inputSchema,
      async *execute() {
        yield { step: 1 };
      },
    }),
  };
  const tools = forAi.protect(turn, own, {
    ask: 'read',
    refund: { target: ({ id }) => id, noEffect: ({ result }) => result?.ok === false },
    deploy: { noEffect: ({ result }) => result?.step === 0 },
  });
  same<typeof tools, typeof own>(true);
  same<ai7.InferUITools<typeof tools>['refund'], { input: { id: string }; output: { ok: boolean } }>(true);
  // @ts-expect-error There is no such tool.
  forAi.protect(turn, own, { refnud: 'read' });
  // @ts-expect-error There is no such field in a rule.
  forAi.protect(turn, own, { refund: { noEfect: () => true } });
  // @ts-expect-error There is no such field in the input.
  forAi.protect(turn, own, { refund: { target: (input) => input.order } });
  // @ts-expect-error There is no such field in the result.
  forAi.protect(turn, own, { refund: { noEffect: ({ result }) => result?.failed } });
  forAi.protect(turn, own as ai7.ToolSet, { refund: { target: (input) => input.id } }) satisfies ai7.ToolSet;
}

export function aiSdk6() {
  const own = { refund: ai6.tool({ inputSchema, execute }) };
  const tools = forAi.protect(turn, own, { refund: { target: ({ id }) => id, noEffect: ({ result }) => !result?.ok } });
  same<ai6.InferUITools<typeof tools>['refund'], { input: { id: string }; output: { ok: boolean } }>(true);
  // @ts-expect-error There is no such field in the input.
  forAi.protect(turn, own, { refund: { target: (input) => input.order } });
}

export function actions(unnamed: Action) {
  const pay = defineAction({
    name: 'pay',
    input: z.object({ cents: z.string().transform(Number) }),
    target: ({ cents }) => cents.toFixed(),
    contract: 'none',
    execute: async () => ({ result: { receipt: 'r' } }),
  });
  const mail = defineAction({
    name: 'mail',
    input: inputSchema,
    target: ({ id }) => id,
    contract: 'none',
    prepare: () => 7,
    execute: async () => ({}),
  });
  const tools = forAi.oncewardTools(turn, [pay, mail]);
  type Pay = { input: { cents: string }; output: TurnResult<{ receipt: string }> };
  same<keyof typeof tools, 'pay' | 'mail' | 'action_status' | 'cancel_action'>(true);
  type Cancel = { input: { operationId: string }; output: Awaited<ReturnType<Turn['cancel']>> };
  same<NonNullable<ai7.InferUITools<typeof tools>['cancel_action']>, Cancel>(true);
  same<NonNullable<ai6.InferUITools<typeof tools>['cancel_action']>, Cancel>(true);
  void forAi
    .recordDenials([] as ai7.ModelMessage[], tools)
    .then((messages) => ai7.generateText({ model: 'm', messages }));
  void forAi
    .recordDenials([] as ai6.ModelMessage[], tools)
    .then((messages) => ai6.generateText({ model: 'm', messages }));
  // @ts-expect-error There is no such place.
  forAi.oncewardTools(turn, [pay], { approval: 'console' });
  same<ai7.InferUITools<typeof tools>['pay'], Pay>(true);
  same<ai6.InferUITools<typeof tools>['pay'], Pay>(true);
  same<ai7.InferUITools<typeof tools>['mail']['input'], { id: string }>(true);
  void ai7.generateText({ model: 'm', prompt: '', tools });
  void ai6.generateText({ model: 'm', prompt: '', tools });

  // As they were written before names had types.
  tools satisfies Record<string, forAi.AiTool>;
  [pay, mail] satisfies Action[];
  void tools.pay.execute('{"cents":"5"}', { toolCallId: 'call' });
  const mixed = forAi.oncewardTools(turn, [pay, unnamed]);
  same<typeof mixed, Record<string, forAi.AiTool>>(true);
}

export function openAiAgents() {
  const refund = agentsTool({ name: 'refund', description: '', parameters: inputSchema, execute });
  const tools = forAgents.protect(turn, [refund, webSearchTool()], { web_search: 'read' });
  same<(typeof tools)[0], typeof refund>(true);
  void run(new Agent({ name: 'clerk', tools }), '').then(({ state }) => forAgents.recordDenials(state));
  const shared = forAgents.protect((run: { context: { turn: Turn } }) => run.context.turn, [refund]);
  new Agent<{ turn: Turn }>({ name: 'clerk', tools: shared });
}

export function langChain() {
  const refund = langChainTool(execute, { name: 'refund', schema: inputSchema });
  const look = langChainTool(({ at }) => at, { name: 'look', schema: z.object({ at: z.number() }) });
  const tools = forLangChain.protect(turn, [refund, look], { look: 'read', refund: { target: ({ id }) => id } });
  same<typeof tools, [typeof refund, typeof look]>(true);
  createAgent({ model: 'm', tools });
  const shared = forLangChain.protect((run: { context: { turn: Turn } }) => run.context.turn, [refund]);
  createAgent({ model: 'm', tools: shared });
  // @ts-expect-error There is no such tool.
  forLangChain.protect(turn, [refund], { refnud: 'read' });
  // @ts-expect-error There is no such field in the input.
  forLangChain.protect(turn, [refund], { refund: { target: (input) => input.order } });
}

export function claudeAgent() {
  const refund = claudeTool('refund', 'Refunds', inputSchema.shape, async () => ({ content: [] }));
  const look = claudeTool('look', 'Looks', { at: z.number() }, async () => ({ content: [] }));
  const tools = forClaude.protect(turn, [refund, look], { look: 'read' });
  same<typeof tools, [typeof refund, typeof look]>(true);
  const shop = createSdkMcpServer({ name: 'shop', tools });
  query({ prompt: 'Hi', options: { mcpServers: { shop }, hooks: forClaude.turnHooks(() => turn) } });
}

export async function mastra() {
  const own = { refund: createTool({ id: 'refund', description: 'Refunds', inputSchema, execute }) };
  const tools = forMastra.protect(({ requestContext }) => requestContext.get('turn') as Turn, own, {
    refund: { target: ({ id }) => id },
  });
  same<typeof tools, typeof own>(true);
  const agent = new MastraAgent({ id: 'clerk', name: 'Clerk', instructions: '', model: 'a/b', tools });
  await forMastra.finishTurn(turn, await agent.generate('Hi'));
  // @ts-expect-error There is no such tool.
  forMastra.protect(turn, own, { refnud: 'read' });
  // @ts-expect-error There is no such field in the input.
  forMastra.protect(turn, own, { refund: { target: (input) => input.order } });
}

export async function plainFunctions() {
  const tools = forOpenAi.protect(turn, { execute }, { execute: { noEffect: ({ result }) => result?.ok === false } });
  const output = await tools.execute({ id: 'a' }, { toolCallId: 'call' });
  same<typeof output, { ok: boolean } | TurnResult>(true);
  // @ts-expect-error The input is checked.
  await tools.execute({ id: 1 });
  return output;
}
