// Writes that the server runs as tasks. The revision of 2025-11-25 gives a task's end by `tasks/result`, and the extension
// for 2026-07-28 gives it in `tasks/get`. The proxy asks for itself, because a host need not.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ProtocolErrorCode,
  type JSONRPCRequest,
  type JSONRPCResponse,
  type Result,
} from '@modelcontextprotocol/client';
import type { Outcome } from '../../../domain/operation/outcome';
import type { ProtectedTool } from '../../tools/rules';
import type { Catalog } from './catalog';
import type { Declines, Watch } from './declines';
import { dropOldest } from './drop-oldest';
import { endingOfTask } from './endings';
import { envelopeOf, hasEnvelope } from './envelope';
import { isFromThisEnvironment } from './environment';
import type { Peer } from './peer';
import type { Request, Requests } from './requests';
import { resultOf, ServerRun } from './run';

export interface Task extends Watch {
  taskId: string;
  operationId: string;
  tool: ProtectedTool;
  /** Of the call that began it. */
  params: NonNullable<JSONRPCRequest['params']> & { name: string };
  request: Request;
  /** How it ended, once that is recorded. */
  outcome?: Outcome;
  pollInterval?: number;
}

interface Parts {
  server: Peer;
  catalog: Catalog;
  requests: Requests;
  declines: Declines;
  redact(text: string): string;
}

const POLL = { least: 250, usual: 5000, most: 60_000 };
const CHECK_PATIENCE = 10_000;
const MOST_KEPT = 1000;

const ENDS: unknown[] = ['completed', 'failed', 'cancelled'];

const lost = (message: string): JSONRPCResponse => ({
  jsonrpc: '2.0',
  error: { code: ProtocolErrorCode.InternalError, message },
});

/** Whether the server's response to the host may show that a task is over. */
export function mayShowEnd({ method }: JSONRPCRequest, response: JSONRPCResponse): boolean {
  if (method === 'tasks/result') return true;
  return method === 'tasks/get' && ('error' in response || ENDS.includes(response.result.status));
}

export class Tasks {
  readonly #parts: Parts;
  readonly #open = new Map<unknown, Task>();
  readonly #ended = new Map<unknown, Task>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Asks after the task until its end is recorded. `handle` is the result that named it. */
  async follow(task: Task, handle: Result): Promise<void> {
    task.pollInterval = pollIntervalIn(Object(handle.task ?? handle));
    this.#open.set(task.taskId, task);
    this.#parts.declines.watches.add(task);
    while (!task.outcome && !this.#parts.server.isClosed) {
      await sleep(Math.min(Math.max(task.pollInterval ?? POLL.usual, POLL.least), POLL.most), undefined, {
        ref: false,
      });
      await this.#check(task);
    }
  }

  /** The host is about to hear of a task's end. Resolves with the task once the ledger has heard too. It never rejects. */
  async noteEnd(params: JSONRPCRequest['params']): Promise<Task | undefined> {
    const task = this.#open.get(params?.taskId) ?? this.#ended.get(params?.taskId);
    // It may be the task of a read, which must not wait for the ledger.
    if (!task) return void this.#takeOver(params).catch(() => {});
    await this.#check(task);
    return task;
  }

  /** The proxy is ending. A task is lost with its server's process or session, and with no session it goes on. */
  async leave(isRemote: boolean): Promise<void> {
    const ifOpen = lost('The proxy or the server stopped before the task had ended');
    const leaving = [...this.#open.values()].map((task) =>
      this.#check(task, isRemote && hasEnvelope(task.params) ? undefined : ifOpen),
    );
    await Promise.all(leaving);
  }

  /** Finds the operation of a task that an earlier proxy began. */
  async #takeOver(params: JSONRPCRequest['params']): Promise<void> {
    const { catalog, requests } = this.#parts;
    const taskId = String(params?.taskId);
    const request = await requests.outsideCalls();
    const { client, options } = request;
    const { operations } = await client.list({ tenant: options.tenant, search: taskId, status: 'processing' });
    const names = [...(await catalog.tools(params)).keys()];
    for (const { operationId, action, objectId } of operations) {
      const name = names.find((one) => action.endsWith(`.${one}`) && catalog.protect(one).action.name === action);
      if (name === undefined || objectId !== taskId) continue;
      if (!(await isFromThisEnvironment(operationId, action, request))) continue;
      const { input } = await client.get({ tenant: options.tenant, operationId });
      const call = { name, arguments: input, _meta: params?._meta };
      await this.#check({ taskId, operationId, tool: catalog.protect(name), params: call, request });
    }
  }

  /** Records the task's end, or else `ifOpen`. What goes wrong is left for the next check. */
  async #check(task: Task, ifOpen?: JSONRPCResponse): Promise<void> {
    if (task.outcome) return;
    const response = (await this.#endOf(task).catch(() => undefined)) ?? ifOpen;
    if (!response || task.outcome) return;

    const { taskId, operationId, tool, params, request, no } = task;
    const { name, arguments: input = {} } = params;
    const heard = { response, ending: endingOfTask(name, response, tool.rule), no };
    const run = new ServerRun(tool.rule, {
      input,
      run: () => resultOf(heard, name, input),
      redact: this.#parts.redact,
    });
    const ref = { tenant: request.options.tenant, operationId };
    const outcome = await request.client.proxyRecords.endTask(ref, taskId, () => run.attempt()).catch(() => undefined);
    // The task's beginning may not have been recorded yet.
    if (!outcome || outcome.status === 'pending') return;

    task.outcome = outcome;
    this.#parts.declines.watches.delete(task);
    this.#open.delete(taskId);
    this.#ended.set(taskId, task);
    dropOldest(this.#ended, MOST_KEPT);
  }

  /** The response that the call would have had with no task, if the task is over. */
  async #endOf(task: Task): Promise<JSONRPCResponse | undefined> {
    const params = { taskId: task.taskId, _meta: envelopeOf(task.params) };
    const ask = (method: string): Promise<JSONRPCResponse> =>
      this.#parts.server.request(method, params, { signal: AbortSignal.timeout(CHECK_PATIENCE) });

    const state = await ask('tasks/get');
    if ('error' in state) {
      const isForgotten = state.error.code === ProtocolErrorCode.InvalidParams;
      return isForgotten ? lost('The server no longer knows the task') : undefined;
    }
    const { status, statusMessage, result, error } = state.result;
    task.pollInterval = pollIntervalIn(state.result) ?? task.pollInterval;
    if (!ENDS.includes(status)) return undefined;
    // The work may have been half done, and may even go on.
    if (status === 'cancelled') return lost('The task was cancelled before it had ended');

    const ended = hasEnvelope(task.params) ? ({ ...state, result } as JSONRPCResponse) : await ask('tasks/result');
    if (error) return { jsonrpc: '2.0', error } as JSONRPCResponse;
    if ('error' in ended) return statusMessage ? lost(String(statusMessage)) : ended;
    if (!ended.result) return lost(`The task has ${status}, with no result`);
    return status === 'failed' ? { ...ended, result: { ...ended.result, isError: true } } : ended;
  }
}

function pollIntervalIn({ pollInterval, pollIntervalMs = pollInterval }: Result): number | undefined {
  return typeof pollIntervalMs === 'number' ? pollIntervalMs : undefined;
}
