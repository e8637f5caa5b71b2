import {
  ProtocolErrorCode,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type JSONRPCResponse,
  type RequestId,
  type Result,
  type Tool,
  type Transport,
} from '@modelcontextprotocol/client';
import { complaintIn } from '../../../domain/ending/complaint';
import { answerInTime } from '../calls';
import { answerFor } from '../../answers/outcomes';
import type { Catalog } from './catalog';
import { hasEnvelope } from './envelope';
import { isWhole } from './json';
import { withAgainArgument, type Errors } from './offers';
import type { NoAnswer, Peer } from './peer';
import { reachesModel } from './replies';
import type { Requests } from './requests';
import { mayShowEnd, type Tasks } from './tasks';

interface Parts {
  host: Peer;
  server: Peer;
  /** The server's. */
  transport: Transport;
  catalog: Catalog;
  requests: Requests;
  errors: Errors;
  tasks: Tasks;
}

interface Passed {
  request: JSONRPCRequest;
  headers?: Record<string, string>;
  stream?: AbortController;
  /** For a call that is safe to repeat but not read-only. */
  onSuccess?(): void;
  onNotSent?(error: NoAnswer): void;
}

/** The host's requests that go to the server as they are, and what the proxy learns from their responses. */
export class Passage {
  readonly #parts: Parts;
  /** Those that the host has not been answered, and has not cancelled. */
  readonly #passed = new Map<RequestId | undefined, Passed>();
  /** Those whose answer is a task's end, and waits for the ledger. */
  readonly #endsOnTheirWay = new Set<RequestId>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  pass(passed: Passed): void {
    const { host, server, transport } = this.#parts;
    const { request, headers, onNotSent } = passed;
    const { method: _, params, ...frame } = request;
    // With no session, a request is cancelled by closing its stream.
    const stream = transport.hasPerRequestStream && hasEnvelope(params) ? new AbortController() : undefined;
    this.#passed.set(frame.id, { ...passed, stream });
    const unanswered = (message: string): void => {
      if (this.#passed.delete(frame.id))
        void host.post({ ...frame, error: { code: ProtocolErrorCode.InternalError, message } });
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
    else if (passed) void this.#parts.server.post(notification);
  }

  /** Gives the host a response of the server's. */
  async answer(response: JSONRPCResponse): Promise<void> {
    const passed = this.#passed.get(response.id);
    this.#passed.delete(response.id);
    if (passed && mayShowEnd(passed.request, response)) return this.#answerWithEnd(passed.request, response);
    await this.#parts.host.post(
      passed && 'result' in response ? { ...response, result: this.#read(passed, response.result) } : response,
    );
  }

  /** The ledger hears first, because the host's next call may follow at once. */
  async #answerWithEnd({ id, method, params }: JSONRPCRequest, response: JSONRPCResponse): Promise<void> {
    const { host, requests, errors, tasks } = this.#parts;
    this.#endsOnTheirWay.add(id);
    const task = await answerInTime(0, tasks.noteEnd(params), () => undefined);
    const isWanted = this.#endsOnTheirWay.delete(id);
    const sent = host.post(response);
    if (!task?.outcome || !isWanted || !reachesModel(response)) return;
    // In the older revision, a status says that there is a result and does not give it.
    if (method === 'tasks/get' && !hasEnvelope(params) && task.outcome.status === 'succeeded') return;
    errors.noteDelivered(task.params, answerFor(task.outcome));
    requests.deliver(id, task.request, answerFor(task.outcome), sent);
  }

  /** Learns from a result, and gives it as the host must get it. */
  #read({ request, onSuccess }: Passed, result: Result): Result {
    const { catalog, transport } = this.#parts;
    if (request.method === 'initialize') {
      catalog.noteServer(result.serverInfo);
      transport.setProtocolVersion?.(String(result.protocolVersion));
    }
    if (onSuccess && !complaintIn({ result }, request.params?.arguments)) onSuccess();
    if (request.method !== 'tools/list' || !Array.isArray(result.tools) || !isWhole(result)) return result;
    const tools = (result.tools as (Tool | null)[]).map((tool) =>
      tool && catalog.isWrite(tool.name, tool) ? withAgainArgument(tool) : tool,
    );
    return { ...result, tools };
  }
}
