// Writes that the server runs as tasks. The proxy asks for itself how they end, because a host need not.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Result } from '@modelcontextprotocol/client';
import type { Watch } from '../../../domain/mcp/declines';
import { Recent } from '../../../domain/mcp/recent';
import { resultOf, type ServerResponse } from '../../../domain/mcp/responses';
import { endAtStop, endOfTask, hasResultToFetch } from '../../../domain/mcp/tasks';
import type { Outcome } from '../../../domain/operation/outcome';
import { answerTo } from '../../../engine/attempts/send';
import { intervene } from '../../../engine/intervene';
import { get } from '../../../queries/inspect';
import { list } from '../../../queries/list';
import type { ProtectedTool } from '../../tools/rules';
import { envelopeOf, hasEnvelope, type CallParams, type Params } from './envelope';
import { isFromThisEnvironment } from './environment';
import type { Parts } from './parts';
import type { Request } from './requests';
import { namesProtocolError, ServerRun } from './run';

interface Task extends Watch {
  taskId: string;
  operationId: string;
  tool: ProtectedTool;
  /** Of the call that began it. */
  params: CallParams;
  request: Request;
  /** How it ended, once that is recorded. */
  outcome?: Outcome;
  pollInterval?: number;
}

const POLL = { least: 250, usual: 5000, most: 60_000 };
const CHECK_PATIENCE = 10_000;

export class Tasks {
  readonly #open = new Map<unknown, Task>();
  readonly #ended = new Recent<unknown, Task>();

  constructor(private readonly parts: Parts) {}

  /** Asks after the task until its end is recorded. `handle` is the result that named it. */
  async follow(task: Task, handle: Result): Promise<void> {
    task.pollInterval = pollIntervalIn(Object(handle.task ?? handle));
    this.#open.set(task.taskId, task);
    this.parts.declines.watches.add(task);
    while (!task.outcome && !this.parts.server.isClosed) {
      const interval = Math.min(Math.max(task.pollInterval ?? POLL.usual, POLL.least), POLL.most);
      await sleep(interval, undefined, { ref: false });
      await this.#check(task);
    }
  }

  /** The host is about to hear of a task's end. Resolves with the task once the ledger has heard too. It never rejects. */
  async noteEnd(params: Params): Promise<Task | undefined> {
    const task = this.#open.get(params?.taskId) ?? this.#ended.get(params?.taskId);
    // It may be the task of a read, which must not wait for the ledger.
    if (!task) return void this.#takeOver(params).catch(() => {});
    await this.#check(task);
    return task;
  }

  /** The proxy is ending. */
  async leave(isRemote: boolean): Promise<void> {
    const open = [...this.#open.values()];
    await Promise.all(open.map((task) => this.#check(task, endAtStop(isRemote, !hasEnvelope(task.params)))));
  }

  /** Finds the operation of a task that an earlier proxy began. */
  async #takeOver(params: Params): Promise<void> {
    const { catalog, requests } = this.parts;
    const taskId = String(params?.taskId);
    const request = await requests.outsideCalls();
    const { context } = request.client;
    const { tenant } = request.options;
    const { operations } = await list(context, { tenant, search: taskId, status: 'processing' });
    const names = [...(await catalog.tools(params)).keys()];
    for (const { operationId, action, objectId } of operations) {
      const name = names.find((one) => action.endsWith(`.${one}`) && catalog.protect(one).action.name === action);
      if (name === undefined || objectId !== taskId) continue;
      if (!(await isFromThisEnvironment(operationId, action, request))) continue;
      const { input } = await get(context, { tenant, operationId });
      const call = { name, arguments: input, _meta: params?._meta };
      await this.#check({ taskId, operationId, tool: catalog.protect(name), params: call, request });
    }
  }

  /** Records the task's end, or else `ifOpen`. What goes wrong is left for the next check. */
  async #check(task: Task, ifOpen?: ServerResponse): Promise<void> {
    if (task.outcome) return;
    const response = (await this.#endOf(task).catch(() => undefined)) ?? ifOpen;
    if (!response || task.outcome) return;

    const { taskId, operationId, tool, params, request, decline } = task;
    const { name, arguments: input = {} } = params;
    const heard = { response, decline, isOfTask: true, noEffect: namesProtocolError(tool.rule, response) };
    const run = new ServerRun(tool, { input, run: () => resultOf(name, input, heard), redact: this.parts.redact });
    const ending = { type: 'record_ending' as const, objectId: taskId, answer: await answerTo(() => run.attempt()) };
    const ref = { tenant: request.options.tenant, operationId };
    const outcome = (await intervene(request.client.context, ref, ending).catch(() => undefined))?.outcome;
    // The task's beginning may not have been recorded yet.
    if (!outcome || outcome.status === 'pending') return;

    task.outcome = outcome;
    this.parts.declines.watches.delete(task);
    this.#open.delete(taskId);
    this.#ended.set(taskId, task);
  }

  async #endOf(task: Task): Promise<ServerResponse | undefined> {
    const params = { taskId: task.taskId, _meta: envelopeOf(task.params) };
    const ask = (method: string): Promise<ServerResponse> =>
      this.parts.server.request(method, params, { signal: AbortSignal.timeout(CHECK_PATIENCE) });

    const state = await ask('tasks/get');
    if ('result' in state) task.pollInterval = pollIntervalIn(state.result) ?? task.pollInterval;
    const mustFetch = hasResultToFetch(state) && !hasEnvelope(task.params);
    return endOfTask(state, mustFetch ? await ask('tasks/result') : undefined);
  }
}

function pollIntervalIn({ pollInterval, pollIntervalMs = pollInterval }: Result): number | undefined {
  return typeof pollIntervalMs === 'number' ? pollIntervalMs : undefined;
}
