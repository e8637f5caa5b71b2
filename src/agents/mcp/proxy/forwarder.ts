import type { JSONRPCMessage, JSONRPCRequest, JSONRPCResponse, RequestId } from '@modelcontextprotocol/client';
import type { Result, Tool } from '@modelcontextprotocol/client';
import { complaintIn } from '../../../domain/ending/complaint';
import { internalError } from '../../../domain/mcp/responses';
import { givesOutcome, mayShowEnd } from '../../../domain/mcp/tasks';
import { answerFor } from '../../answers/outcomes';
import { isWhole } from '../transports/json';
import { hasEnvelope } from './envelope';
import { withAgainArgument } from './offers';
import type { Parts } from './parts';
import type { NoAnswer } from './peer';
import type { Tasks } from './tasks';

interface Passed {
  request: JSONRPCRequest;
  headers?: Record<string, string>;
  stream?: AbortController;
  /** For a call that is safe to repeat but not read-only. */
  onSuccess?(): void;
  onNotSent?(error: NoAnswer): void;
}

/** The host's requests that go to the server as they are, and what the proxy learns from their responses. */
export class Forwarder {
  /** Those that the host has not been answered, and has not cancelled. */
  readonly #passed = new Map<RequestId | undefined, Passed>();
  /** Those whose answer is a task's end, and waits for the ledger. */
  readonly #endsOnTheirWay = new Set<RequestId>();

  constructor(private readonly parts: Parts & { tasks: Tasks }) {}

  pass(passed: Passed): void {
    const { host, server } = this.parts;
    const { request, headers, onNotSent } = passed;
    // With no session, a request is cancelled by closing its stream.
    const stream =
      server.transport.hasPerRequestStream && hasEnvelope(request.params) ? new AbortController() : undefined;
    this.#passed.set(request.id, { ...passed, stream });
    const unanswered = (message: string): void => {
      if (this.#passed.delete(request.id)) void host.respond(request, internalError(message));
    };
    const onRequestStreamEnd = (): void => unanswered('The connection to the server ended');
    server.send(request, { headers, requestSignal: stream?.signal, onRequestStreamEnd }).catch((error: NoAnswer) => {
      unanswered(error.message);
      onNotSent?.(error);
    });
  }

  cancel(id: RequestId, notification: JSONRPCMessage): void {
    const passed = this.#passed.get(id);
    this.#passed.delete(id);
    this.#endsOnTheirWay.delete(id);
    if (passed?.stream) passed.stream.abort();
    else if (passed) void this.parts.server.post(notification);
  }

  /** Gives the host a response of the server's. */
  async answer(response: JSONRPCResponse): Promise<void> {
    const passed = this.#passed.get(response.id);
    this.#passed.delete(response.id);
    if (passed && mayShowEnd(passed.request.method, response)) return this.#answerWithEnd(passed.request, response);
    await this.parts.host.post(
      passed && 'result' in response ? { ...response, result: this.#read(passed, response.result) } : response,
    );
  }

  /** The ledger hears first, because the host's next call may follow at once. */
  async #answerWithEnd({ id, method, params }: JSONRPCRequest, response: JSONRPCResponse): Promise<void> {
    const { gate, host, requests, tasks } = this.parts;
    this.#endsOnTheirWay.add(id);
    const task = await gate.answerInTime(tasks.noteEnd(params), () => undefined, 0);
    const isCancelled = !this.#endsOnTheirWay.delete(id);
    const sent = host.post(response);
    if (!task?.outcome || !givesOutcome(method, !hasEnvelope(params), task.outcome.status)) return;
    const answer = answerFor(task.outcome);
    requests.answer(id, task.request, { tool: task.params.name, answer, response, isCancelled, sent });
  }

  /** Learns from a result, and gives it as the host must get it. */
  #read({ request, onSuccess }: Passed, result: Result): Result {
    const { catalog, server } = this.parts;
    if (request.method === 'initialize') {
      catalog.noteServer(result.serverInfo);
      server.transport.setProtocolVersion?.(String(result.protocolVersion));
    }
    if (onSuccess && !complaintIn({ result }, request.params?.arguments)) onSuccess();
    if (request.method !== 'tools/list' || !Array.isArray(result.tools) || !isWhole(result)) return result;
    const tools = (result.tools as (Tool | null)[]).map((tool) =>
      tool && catalog.kindOf(tool.name, tool) === 'write' ? withAgainArgument(tool) : tool,
    );
    return { ...result, tools };
  }
}
