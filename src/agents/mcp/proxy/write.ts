import type { JSONRPCRequest, Result, Tool } from '@modelcontextprotocol/client';
import { currentAttempt, type CurrentAttempt } from '../../../engine/wire/outgoing';
import { NoEffectError, UncertainError } from '../../../domain/errors';
import { ownEnding, runTool, type ToolCall } from '../../tools/protect';
import type { TurnResult } from '../../answers/results';
import { notRun, answerFor } from '../../answers/outcomes';
import type { ProtectedTool } from '../../tools/rules';
import { noIn, type Declines, type Watch } from './declines';
import { endingOf, taskIdIn } from './endings';
import { inputOf, mirroredHeaders } from './envelope';
import { isFromThisEnvironment } from './environment';
import type { NoAnswer, Peer } from './peer';
import type { Request } from './requests';
import { resultOf, ServerRun, type Heard } from './run';
import type { Tasks } from './tasks';

export interface WriteOptions {
  server: Peer;
  tasks: Tasks;
  declines: Declines;
  redact(text: string): string;
  params: NonNullable<JSONRPCRequest['params']> & { name: string };
  /** As the server lists it, if it does. */
  listed?: Tool;
  tool: ProtectedTool;
  subjects?: string[];
  toolCallId?: string;
  wait: number;
  proxy: ToolCall<unknown>['proxy'];
  /** The host has cancelled the call, or gone. */
  signal: AbortSignal;
}

/** One call of a write, on its way through the fence to the server. */
export class Write {
  readonly input: unknown;
  /** Of the latest attempt. */
  heard?: Heard;
  /** Resolves once no request is at the server. */
  atServer: Promise<unknown> = Promise.resolve();
  readonly #options: WriteOptions;
  readonly #withdrawn = new AbortController();
  #run?: ServerRun;
  #sent?: { operationId: string; attempts: number };

  constructor(options: WriteOptions) {
    this.#options = options;
    this.input = inputOf(options.params);
  }

  get wasSent(): boolean {
    return this.#sent !== undefined;
  }

  /** Makes the call in a turn. It may be made again once a person has answered. */
  run(request: Request, turn = request.turn, again = this.#options.proxy?.again): Promise<TurnResult> {
    const { toolCallId, wait, redact, proxy } = this.#options;
    const tool = this.#tool();
    const call: ToolCall<Result> = {
      input: this.input,
      run: () => this.#send(request),
      toolCallId,
      signal: AbortSignal.any([this.#options.signal, this.#withdrawn.signal]),
      wait,
      mayResume: (operationId) => isFromThisEnvironment(operationId, tool.action.name, request),
      interrupts: () => this.heard?.ending === 'paused',
      redact,
      proxy: proxy && { ...proxy, again, told: request.told },
    };
    this.#run = new ServerRun(tool.rule, call);
    return runTool(turn, tool, call, this.#run);
  }

  /** Whether the server's own response is all that the model needs to know. */
  saysAll(answer: TurnResult): boolean {
    return answer.effect === 'none' || (this.#run !== undefined && ownEnding(this.#run, answer) !== undefined);
  }

  /** Nothing is sent from now on. */
  withdraw(): void {
    this.#withdrawn.abort();
  }

  /** What is true of a call that has run out of time, in the turn's queue or waiting for the ledger. */
  giveUp(): TurnResult {
    this.withdraw();
    return this.#sent ? this.#pending() : notRun('an earlier call or its record took too long');
  }

  #pending(): TurnResult {
    const { operationId = '', attempts = 0 } = this.#sent ?? {};
    return answerFor({
      operationId,
      status: 'pending',
      effect: 'possible',
      repeat: false,
      attempts,
      needsOperator: false,
    });
  }

  /** A turn's subjects would be those of its first call, so each call's go with its own action. */
  #tool(): ProtectedTool {
    const { tool, subjects = [] } = this.#options;
    const { rule } = tool;
    // The only request in view is the proxy's own, to the server, and `Peer` says what came of that.
    const action = { ...tool.action, harmless: () => true };
    if (subjects.length === 0) return { rule, action };
    return { rule, action: { ...action, subjects: (input) => [...(action.subjects?.(input) ?? []), ...subjects] } };
  }

  async #send(request: Request): Promise<Result> {
    const { server, tasks, declines, params, listed, tool } = this.#options;
    const { operationId, attempt, idempotencyKey } = currentAttempt() as CurrentAttempt;
    this.#sent = { operationId, attempts: attempt };
    this.heard = undefined;

    // A cancellation is not passed on. The server would fall silent, and what it did could never be known.
    const keyed = { ...params, _meta: { ...params._meta, 'onceward/idempotencyKey': idempotencyKey } };
    const watch: Watch = { no: noIn(Reflect.get(params, 'inputResponses')) };
    declines.watches.add(watch);
    const sent = server.request('tools/call', keyed, { headers: mirroredHeaders(params, listed) });
    this.atServer = sent.catch(() => {}).then(() => declines.watches.delete(watch));
    const response = await sent.catch((error: NoAnswer) => {
      throw error.notTaken ? new NoEffectError(error.message) : new UncertainError(error.message);
    });

    this.heard = { response, ending: endingOf(params.name, response, tool.rule), no: watch.no };
    const result = resultOf(this.heard, params.name, this.input);
    const taskId = taskIdIn(result);
    if (taskId !== undefined) void tasks.follow({ taskId, operationId, tool, params, request, no: watch.no }, result);
    return result;
  }
}
