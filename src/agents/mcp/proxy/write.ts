import type { JSONRPCRequest, Result, Tool } from '@modelcontextprotocol/client';
import { NoEffectError, UncertainError } from '../../../domain/errors';
import { declineIn, type Watch } from '../../../domain/mcp/declines';
import { endingOf, resultOf, taskIdIn, type Ending, type ServerResponse } from '../../../domain/mcp/responses';
import { currentAttempt, type CurrentAttempt } from '../../../engine/wire/outgoing';
import { notRun, answerFor } from '../../answers/outcomes';
import type { TurnResult } from '../../answers/results';
import { runTool } from '../../tools/protect';
import type { ToolCall } from '../../tools/run';
import type { ProtectedTool } from '../../tools/rules';
import type { HostCall } from '../gate';
import { inputOf, mirroredHeaders, type CallParams } from './envelope';
import { isFromThisEnvironment } from './environment';
import type { Parts } from './parts';
import type { NoAnswer } from './peer';
import type { Request } from './requests';
import { namesProtocolError, ServerRun } from './run';
import type { Tasks } from './tasks';

/** The host's `tools/call` of a write. */
export interface WriteCall {
  message: JSONRPCRequest;
  /** As the server must get them. */
  params: CallParams;
  /** As the server lists the tool, if it does. */
  listed?: Tool;
  /** The value of the offer that it takes. */
  again?: string;
  /** The host has cancelled it, or gone. */
  signal: AbortSignal;
}

/** One call of a write, on its way through the fence to the server. */
export class Write {
  readonly input: unknown;
  /** Of the latest attempt. */
  heard?: { response: ServerResponse; ending: Ending };
  /** Resolves once no request is at the server. */
  atServer: Promise<unknown> = Promise.resolve();
  readonly #withdrawn = new AbortController();
  #run?: ServerRun;
  #sent?: { operationId: string; attempts: number };

  constructor(
    private readonly parts: Parts & { tasks: Tasks },
    private readonly call: WriteCall & HostCall,
    private readonly tool: ProtectedTool,
  ) {
    this.input = inputOf(call.params);
  }

  get wasSent(): boolean {
    return this.#sent !== undefined;
  }

  /** Makes the call in a turn. It may be made again once a person has answered. */
  run(request: Request, turn = request.turn, again = this.call.again): Promise<TurnResult> {
    const { gate, requests, redact } = this.parts;
    const tool = this.#withSubjects();
    const call: ToolCall<Result> = {
      input: this.input,
      run: () => this.#send(request),
      toolCallId: this.call.toolCallId,
      signal: AbortSignal.any([this.call.signal, this.#withdrawn.signal]),
      wait: gate.wait,
      mayResume: (operationId) => isFromThisEnvironment(operationId, tool.action.name, request),
      interrupts: () => this.heard?.ending === 'paused',
      redact,
      proxy: { outdated: requests.errors.outdated, again, told: request.told },
    };
    this.#run = new ServerRun(tool, call);
    return runTool(turn, this.#run);
  }

  /** Whether the server's own response is all that the model needs to know. */
  saysAll(answer: TurnResult): boolean {
    return answer.effect === 'none' || this.#run?.ownEnding(answer) !== undefined;
  }

  /** Nothing is sent from now on. */
  withdraw(): void {
    this.#withdrawn.abort();
  }

  /** What is true of a call that has run out of time, in the turn's queue or waiting for the ledger. */
  giveUp(): TurnResult {
    this.withdraw();
    if (!this.#sent) return notRun('an earlier call or its record took too long');
    return answerFor({ ...this.#sent, status: 'pending', effect: 'possible', repeat: false, needsOperator: false });
  }

  /** A turn's subjects would be those of its first call, so each call's go with its own action. */
  #withSubjects(): ProtectedTool {
    const { subjects = [] } = this.call;
    const { rule } = this.tool;
    // The only request in view is the proxy's own, to the server, and `Peer` says what came of that.
    const action = { ...this.tool.action, harmless: () => true };
    if (subjects.length === 0) return { rule, action };
    return { rule, action: { ...action, subjects: (input) => [...(action.subjects?.(input) ?? []), ...subjects] } };
  }

  async #send(request: Request): Promise<Result> {
    const { server, tasks, declines } = this.parts;
    const { params, listed } = this.call;
    const { operationId, attempt, idempotencyKey } = currentAttempt() as CurrentAttempt;
    this.#sent = { operationId, attempts: attempt };
    this.heard = undefined;

    // A cancellation is not passed on. The server would fall silent, and what it did could never be known.
    const keyed = { ...params, _meta: { ...params._meta, 'onceward/idempotencyKey': idempotencyKey } };
    const watch: Watch = { decline: declineIn(params.inputResponses) };
    declines.watches.add(watch);
    const sent = server.request('tools/call', keyed, { headers: mirroredHeaders(params, listed) });
    this.atServer = sent.catch(() => {}).then(() => declines.watches.delete(watch));
    const response = await sent.catch((error: NoAnswer) => {
      throw error.notTaken ? new NoEffectError(error.message) : new UncertainError(error.message);
    });

    const { tool } = this;
    const { decline } = watch;
    const heard = { response, decline, noEffect: namesProtocolError(tool.rule, response) };
    this.heard = { response, ending: endingOf(params.name, heard) };
    const result = resultOf(params.name, this.input, heard);
    const taskId = taskIdIn(result);
    if (taskId !== undefined) void tasks.follow({ taskId, operationId, tool, params, request, decline }, result);
    return result;
  }
}
