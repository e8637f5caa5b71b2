import type { Result } from '@modelcontextprotocol/client';
import { declineIn, type Watch } from '../../../domain/mcp/declines';
import { endingOf, resultOf, taskIdIn, type Ending, type ServerResponse } from '../../../domain/mcp/responses';
import { currentAttempt, type CurrentAttempt } from '../../../engine/wire/outgoing';
import { notRun, answerFor } from '../../answers/outcomes';
import type { TurnResult } from '../../answers/results';
import { runTool } from '../../tools/protect';
import type { ToolCall } from '../../tools/run';
import type { ProtectedTool } from '../../tools/rules';
import type { Gate, HostCall } from '../gate';
import { inputOf, withSubjects, type WriteCall } from './call';
import { isFromThisEnvironment } from './environment';
import { takesKey, withGivenKey, withKeyArgument } from './key-argument';
import type { Request, Requests } from './requests';
import { namesProtocolError, ServerRun } from './run';

/** One call of a write, on its way through the fence to the server. */
export class Write {
  readonly input: unknown;
  /** Of the latest attempt. */
  heard?: { response: ServerResponse; ending: Ending };
  /** Resolves once no request is at the server. */
  atServer: Promise<unknown> = Promise.resolve();
  readonly #withdrawn = new AbortController();
  readonly #takesKey: boolean;
  #run?: ServerRun;
  #sent?: { operationId: string; attempts: number };

  constructor(
    private readonly parts: { gate: Gate; requests: Requests },
    private readonly call: WriteCall & HostCall,
    private readonly tool: ProtectedTool,
  ) {
    this.#takesKey = takesKey(tool, call);
    this.input = inputOf(this.#takesKey ? withKeyArgument(call.params) : call.params);
    if (this.#takesKey) this.tool = withGivenKey(tool, call.params);
  }

  get wasSent(): boolean {
    return this.#sent !== undefined;
  }

  /** Makes the call in a turn. It may be made again once a person has answered. */
  run(request: Request, turn = request.turn, again = this.call.again): Promise<TurnResult> {
    const { gate, requests } = this.parts;
    const { redact, unwrap, conceal } = this.call.server;
    const tool = withSubjects(this.tool, this.call.subjects);
    const call: ToolCall<Result> = {
      input: this.input,
      run: () => this.#send(request),
      toolCallId: this.call.toolCallId,
      signal: AbortSignal.any([this.call.signal, this.#withdrawn.signal]),
      wait: gate.wait,
      mayResume: (operationId) => isFromThisEnvironment(operationId, tool.action.name, request),
      interrupts: () => this.heard?.ending === 'paused',
      redact,
      unwrap,
      proxy: { outdated: requests.errors.outdated, again, told: request.told },
    };
    this.#run = new ServerRun(tool, call, conceal);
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

  async #send(request: Request): Promise<Result> {
    const { server, declines } = this.call;
    const { operationId, attempt, idempotencyKey } = currentAttempt() as CurrentAttempt;
    const params = this.#takesKey ? withKeyArgument(this.call.params, idempotencyKey) : this.call.params;
    this.#sent = { operationId, attempts: attempt };
    this.heard = undefined;

    // A cancellation is not passed on. The server would fall silent, and what it did could never be known.
    const keyed = { ...params, _meta: { ...params._meta, 'onceward/idempotencyKey': idempotencyKey } };
    const watch: Watch = { decline: declineIn(params.inputResponses) };
    declines.watches.add(watch);
    const sent = server.send(keyed);
    this.atServer = sent.catch(() => {}).then(() => declines.watches.delete(watch));
    const response = await sent;

    const { tool } = this;
    const { decline } = watch;
    const heard = { response, decline, noEffect: namesProtocolError(tool.rule, response) };
    this.heard = { response, ending: endingOf(params.name, heard) };
    const result = resultOf(params.name, this.input, heard);
    const taskId = taskIdIn(result);
    if (taskId !== undefined) void server.follow?.({ taskId, operationId, tool, params, request, decline }, result);
    return result;
  }
}
