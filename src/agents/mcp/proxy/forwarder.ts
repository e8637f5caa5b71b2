import type { JSONRPCMessage, JSONRPCRequest, JSONRPCResponse, RequestId } from '@modelcontextprotocol/client';
import type { Result, Tool } from '@modelcontextprotocol/client';
import { Recent } from '../../../domain/mcp/recent';
import { internalError, type ServerResponse } from '../../../domain/mcp/responses';
import { mayShowEnd } from '../../../domain/mcp/tasks';
import { isWhole } from '../transports/json';
import { hasEnvelope } from '../writes/call';
import { withAgainArgument } from '../writes/offers';
import { asToolsError } from './ends';
import type { Parts } from './parts';
import { NoAnswer } from './peer';
import type { Tasks } from '../writes/tasks';

const CONNECTION_ENDED = 'The connection to the server ended';

interface Passed {
  request: JSONRPCRequest;
  headers?: Record<string, string>;
  stream?: AbortController;
  /** For a call that is safe to repeat but not read-only. */
  onResult?(result: Result): void;
  onNotSent?(error: NoAnswer): void;
  /** For a write that is only observed. It is also given a response that comes after a cancellation. */
  onEnd?(response: ServerResponse | Error): void;
}

/** The host's requests that go to the server as they are, and what the proxy learns from their responses. */
export class Forwarder {
  /** Those that the host has not been answered, and has not cancelled. */
  readonly #passed = new Map<RequestId | undefined, Passed>();
  /** Those whose answer is a task's end, and waits for the ledger. */
  readonly #endsOnTheirWay = new Set<RequestId>();

  readonly #observed = new Recent<RequestId | undefined, NonNullable<Passed['onEnd']>>(10_000);

  /** With `observes`, no response is changed, or waits for the ledger. */
  constructor(
    private readonly parts: Parts & { tasks: Tasks },
    private readonly observes = false,
  ) {
    void parts.server.closed.then(() => {
      for (const id of this.#observed.keys()) this.#noteEnd(id, asToolsError(new NoAnswer(CONNECTION_ENDED)));
    });
  }

  pass(passed: Passed): void {
    const { host, server } = this.parts;
    const { request, headers, onNotSent } = passed;
    // With no session, a request is cancelled by closing its stream.
    const stream =
      server.transport.hasPerRequestStream && hasEnvelope(request.params) ? new AbortController() : undefined;
    this.#passed.set(request.id, { ...passed, stream });
    if (passed.onEnd) this.#observed.set(request.id, passed.onEnd);
    const unanswered = (error: NoAnswer): void => {
      this.#noteEnd(request.id, asToolsError(error));
      if (this.#passed.delete(request.id)) void host.respond(request, internalError(error.message));
    };
    const onRequestStreamEnd = (): void => unanswered(new NoAnswer(CONNECTION_ENDED));
    server.send(request, { headers, requestSignal: stream?.signal, onRequestStreamEnd }).catch((error: NoAnswer) => {
      unanswered(error);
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
    this.#noteEnd(response.id, response);
    if (passed && !this.observes && mayShowEnd(passed.request.method, response))
      return this.#answerWithEnd(passed.request, response);
    await this.parts.host.post(
      passed && 'result' in response ? { ...response, result: this.#read(passed, response.result) } : response,
    );
  }

  #noteEnd(id: RequestId | undefined, response: ServerResponse | Error): void {
    this.#observed.get(id)?.(response);
    this.#observed.delete(id);
  }

  #answerWithEnd(request: JSONRPCRequest, response: JSONRPCResponse): Promise<void> {
    const { host, tasks } = this.parts;
    this.#endsOnTheirWay.add(request.id);
    return tasks.passOnEnd(request, response, () => ({
      isCancelled: !this.#endsOnTheirWay.delete(request.id),
      sent: host.post(response),
    }));
  }

  /** Learns from a result, and gives it as the host must get it. */
  #read({ request, onResult }: Passed, result: Result): Result {
    const { catalog, server } = this.parts;
    if (request.method === 'initialize') {
      catalog.noteServer(result.serverInfo);
      server.transport.setProtocolVersion?.(String(result.protocolVersion));
    }
    onResult?.(result);
    if (this.observes || request.method !== 'tools/list' || !Array.isArray(result.tools) || !isWhole(result))
      return result;
    const tools = (result.tools as (Tool | null)[]).map((tool) =>
      tool && catalog.kindOf(tool.name, tool) === 'write' ? withAgainArgument(tool) : tool,
    );
    return { ...result, tools };
  }
}
