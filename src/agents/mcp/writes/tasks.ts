// Writes that the server runs as tasks. We ask for ourselves how they end, because a host need not.
import { setTimeout as sleep } from 'node:timers/promises';
import type { JSONRPCRequest, Result } from '@modelcontextprotocol/client';
import type { Declines } from '../../../domain/mcp/declines';
import { Recent } from '../../../domain/mcp/recent';
import { resultOf, type ServerResponse } from '../../../domain/mcp/responses';
import { endAtStop, endOfTask, givesOutcome, hasResultToFetch } from '../../../domain/mcp/tasks';
import type { Outcome } from '../../../domain/operation/outcome';
import { answerTo } from '../../../engine/attempts/send';
import { intervene } from '../../../engine/intervene';
import { answerFor } from '../../answers/outcomes';
import type { Gate } from '../gate';
import { envelopeOf, hasEnvelope, type BegunTask, type Params } from './call';
import type { Requests } from './requests';
import { namesProtocolError, ServerRun } from './run';

interface TaskParts {
  gate: Gate;
  requests: Requests;
  declines: Declines;
  server: {
    isClosed: boolean;
    request(method: string, params: Params, options: { signal: AbortSignal }): Promise<ServerResponse>;
  };
  redact(text: string): string;
  conceal?(text: string): string;
  /** Finds the writes that began a task before this process did. */
  findEarlier?(params: Params): Promise<BegunTask[]>;
}

interface Task extends BegunTask {
  /** How it ended, once that is recorded. */
  outcome?: Outcome;
  pollInterval?: number;
}

const POLL = { least: 250, usual: 5000, most: 60_000 };
const CHECK_PATIENCE = 10_000;

export class Tasks {
  readonly #open = new Map<unknown, Task>();
  readonly #ended = new Recent<unknown, Task>();

  constructor(private readonly parts: TaskParts) {}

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

  /** The host has sent the user's replies to a task's questions. */
  noteReplies(params: Params): void {
    this.parts.declines.noteRepliesToTask(params?.taskId, params?.inputResponses);
  }

  /** Gives the host a response that may show a task's end. The ledger hears first: the next call may follow at once. */
  async passOnEnd(
    { id, method, params }: Pick<JSONRPCRequest, 'id' | 'method' | 'params'>,
    response: ServerResponse,
    send: () => { isCancelled: boolean; sent: Promise<boolean> },
  ): Promise<void> {
    const { gate, requests } = this.parts;
    const task = await gate.answerInTime(this.#noteEnd(params), () => undefined, 0);
    const sending = send();
    if (!task?.outcome || !givesOutcome(method, !hasEnvelope(params), task.outcome.status)) return;
    requests.answer(id, task.request, {
      tool: task.params.name,
      answer: answerFor(task.outcome),
      response,
      ...sending,
    });
  }

  /** Resolves with the task once the ledger has heard of its end. It never rejects. */
  async #noteEnd(params: Params): Promise<Task | undefined> {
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

  async #takeOver(params: Params): Promise<void> {
    for (const task of (await this.parts.findEarlier?.(params)) ?? []) await this.#check(task);
  }

  /** Records the task's end, or else `ifOpen`. What goes wrong is left for the next check. */
  async #check(task: Task, ifOpen?: ServerResponse): Promise<void> {
    if (task.outcome) return;
    const response = (await this.#endOf(task).catch(() => undefined)) ?? ifOpen;
    if (!response || task.outcome) return;

    const { taskId, operationId, tool, params, request, decline } = task;
    const { name, arguments: input = {} } = params;
    const heard = { response, decline, isOfTask: true, noEffect: namesProtocolError(tool.rule, response) };
    const { redact, conceal } = this.parts;
    const run = new ServerRun(tool, { input, run: () => resultOf(name, input, heard), redact }, conceal);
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
