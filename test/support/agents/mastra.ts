/* eslint-disable @typescript-eslint/no-explicit-any -- Mastra's own types are checked in the docs' samples */
// Real Mastra agents, with a scripted model.
import { protect } from 'onceward/mastra';
import type { Step } from '../../../examples/support/model-server';
import { prompt, shownByAi, type Loop } from './loops';
import { mockModel, SDKS } from './models';
import { importUnsandboxed, realProcess } from './unsandboxed';

export const mastra: any = {};

beforeAll(async () => {
  Object.assign(realProcess.env, { MASTRA_TELEMETRY_DISABLED: '1', MASTRA_OFFLINE: '1' });
  for (const part of ['mastra', 'agent', 'tools', 'storage', 'workflows', 'request-context']) {
    Object.assign(mastra, await importUnsandboxed(`@mastra/core/${part}`));
  }
});

export type Method = 'generate' | 'stream';

/** An agent that can be suspended. `run` and `resume` go on until it ends or pauses. */
export function agentWith(tools: object, steps: (Step | Error)[], method: Method = 'generate') {
  const [, sdk, Model] = SDKS[0];
  const model = mockModel(sdk, Model, [...steps]);
  const agent = new mastra.Agent({ id: 'clerk', name: 'Clerk', instructions: 'Send things', model, tools });
  new mastra.Mastra({ agents: { agent }, storage: new mastra.InMemoryStore(), logger: false });
  const settings = { maxSteps: 30, modelSettings: { maxRetries: 0 } };
  async function ended(running: Promise<any>) {
    const result = await running;
    await result.consumeStream?.();
    return result;
  }
  return {
    shown: () => shownByAi(model),
    run: (options: object = {}, messages: unknown = prompt) =>
      ended(agent[method](messages, { ...settings, ...options })),
    resume: ({ runId }: any, data: object, options: object = {}) =>
      ended(agent[method === 'stream' ? 'resumeStream' : 'resumeGenerate'](data, { ...settings, runId, ...options })),
  };
}

export const mastraLoop =
  (method: Method, options: object = {}): Loop =>
  async (turn, { tools, input, rules, signal }, steps) => {
    const own = Object.entries(tools).map(([id, own]) => {
      const execute = async (given: unknown, { abortSignal }: any) => own(given, abortSignal);
      return [id, mastra.createTool({ id, description: 'Sends', inputSchema: input, execute })];
    });
    const agent = agentWith(protect(turn, Object.fromEntries(own), rules), [...steps, 'Sent.'], method);
    await agent.run({ abortSignal: signal, ...options });
    return agent.shown();
  };
