import type { JSONRPCRequest, Result } from '@modelcontextprotocol/server';
import { LONGEST_TIMER } from '../../../domain/duration';
import { messageOf } from '../../../domain/errors';
import type { Declines } from '../../../domain/mcp/declines';
import { INTERNAL_ERROR, type ServerResponse } from '../../../domain/mcp/responses';
import { within } from '../../../engine/deadline';
import type { Observer } from '../../../engine/observing/observer';
import { currentAttempt, type CurrentAttempt } from '../../../engine/wire/outgoing';
import { hasEnvelope, type CalledServer, type CallingHost, type Params, type WriteCall } from '../writes/call';
import { Tasks } from '../writes/tasks';
import type { Caller } from './callers';
import type { Cancellations } from './cancellations';
import { connectionSignalOf, detach, paramsOf, senderOf, signalsOf, type SdkContext } from './context';
import { ownEnding, type Internals } from './internals';
import { isStateless, withoutToken } from './people';

/** How long a response waits for the ledger to note that it was given. Without that note, a later call is only held. */
const REPORT_PATIENCE = 2000;

/** One request of one person, whose response the ledger must hear of. */
export class Exchange {
  readonly #call: ReturnType<Caller['begin']>;
  #isAnswered = false;

  constructor(
    private readonly parts: { internals: Internals; declines: Declines; caller: Caller },
    private readonly request: JSONRPCRequest,
    private readonly context: SdkContext,
  ) {
    this.#call = parts.caller.begin(senderOf(context), request.id);
  }

  /** The host will not get the response, or has not. */
  get cancel(): () => void {
    return this.#call.cancel;
  }

  /** Answers the call of a write, which may go on afterwards. */
  write(call: Pick<WriteCall, 'params' | 'listed' | 'again' | 'protect'>): Promise<ServerResponse> {
    const { caller, declines } = this.parts;
    const { id, signal } = this.#call;
    return this.#answer((respond) =>
      caller.writes.serve({ ...call, id, signal, declines, host: this.#host(respond), server: this.#server() }),
    );
  }

  /** Runs the call of a write through the server's own handler, and only looks on. */
  async observe(
    observer: Observer,
    call: Pick<WriteCall, 'params' | 'protect'>,
    own: () => Promise<Result>,
  ): Promise<Result> {
    const { caller, declines } = this.parts;
    const { redact, unwrap } = this.#server();
    const observed = caller.observed?.begin(observer, { ...call, id: this.#call.id, declines, redact, unwrap });
    if (!observed) return own();
    for (const signal of signalsOf(this.context)) signal.addEventListener('abort', this.cancel);
    const running = observed.enter(async () => own());
    observed.end(await responseOf(() => running));
    this.#listenOnlyToConnection();
    return running;
  }

  /** Passes on a response that may show the end of a write's task. */
  endOfTask(tasks: Tasks, params: Params, response: ServerResponse): Promise<ServerResponse> {
    const { id, signal } = this.#call;
    return this.#answer((respond) =>
      tasks.passOnEnd({ id, method: this.request.method, params }, response, () => ({
        isCancelled: signal.aborted,
        sent: respond(response),
      })),
    );
  }

  async #answer(serve: (respond: CallingHost['respond']) => Promise<void>): Promise<ServerResponse> {
    const signals = signalsOf(this.context);
    for (const signal of signals) signal.addEventListener('abort', this.cancel);
    const elsewhere = this.#cancellationsElsewhere();
    const unwatch = elsewhere?.watch(this.request.id, this.cancel);
    try {
      // This call may be an earlier one in new words, and must not join its turn.
      if (elsewhere?.hasSeveral) await within(REPORT_PATIENCE, () => elsewhere.check().catch(() => {}));
      const response = await new Promise<ServerResponse>((resolve, reject) => {
        const respond = async (given: ServerResponse): Promise<boolean> => {
          resolve(given);
          await elsewhere?.check().catch(this.cancel);
          return !this.#call.signal.aborted;
        };
        serve(respond).catch(reject);
        if (signals.some(({ aborted }) => aborted)) this.cancel();
      });
      // Before the response and not after: the next call may reach another process at once, and this one may be frozen.
      // If the host turns out not to get it, `cancel` takes the report back.
      await within(REPORT_PATIENCE, () => this.parts.caller.requests.report());
      return response;
    } finally {
      this.#isAnswered = true;
      unwatch?.();
      this.#listenOnlyToConnection();
    }
  }

  /** A server that was built for this request now closes, which aborts the rest. The response has yet to be written. */
  #listenOnlyToConnection(): void {
    const connection = connectionSignalOf(this.context);
    for (const signal of signalsOf(this.context)) {
      if (signal !== connection) signal.removeEventListener('abort', this.cancel);
    }
  }

  /** A newer host cancels by closing the call's own connection. */
  #cancellationsElsewhere(): Cancellations | undefined {
    const mayCancelElsewhere =
      isStateless(senderOf(this.context)) && !hasEnvelope(paramsOf(this.request, this.context));
    return mayCancelElsewhere ? this.parts.caller.cancellations : undefined;
  }

  #host(respond: CallingHost['respond']): CallingHost {
    const { server, canAsk } = this.parts.internals;
    const options = { relatedRequestId: this.request.id, signal: this.#call.signal, timeout: LONGEST_TIMER };
    return {
      capabilities: canAsk ? server.getClientCapabilities() : undefined,
      ask: (form) => server.elicitInput(form, options).catch(() => undefined),
      respond,
    };
  }

  #server(): CalledServer {
    const { caller, declines } = this.parts;
    const { authInfo } = senderOf(this.context);
    const redact = (words: string): string => withoutToken(words, authInfo);
    const conceal = authInfo && redact;
    return {
      send: (params) => this.#handle('tools/call', params, currentAttempt() as CurrentAttempt),
      follow: (task, handle) => {
        const server = { isClosed: false, request: this.#handle.bind(this) };
        const tasks = new Tasks({ gate: caller.gate, requests: caller.requests, declines, server, redact, conceal });
        caller.tasks.set(task.taskId, tasks);
        return tasks.follow(task, handle);
      },
      unwrap: ownEnding,
      redact,
      conceal,
    };
  }

  /** Makes a request of the server in this person's name. */
  #handle(method: string, params: Params, { signal }: { signal: AbortSignal }): Promise<ServerResponse> {
    const isAwaited = (): boolean => !this.#isAnswered && !this.#call.signal.aborted;
    const detached = detach(this.context, { id: this.request.id, method, params, signal, isAwaited });
    return responseOf(async () => {
      const handler = this.parts.internals.handler(method);
      if (!handler) throw new Error(`The server has no ${method}`);
      return handler(...detached);
    });
  }
}

/** What the SDK would send for a handler's result or error. */
export async function responseOf(handle: () => Promise<Result>): Promise<ServerResponse> {
  try {
    return { result: await handle() };
  } catch (thrown) {
    const { code, data } = Object(thrown) as { code?: number; data?: unknown };
    const error = {
      code: Number.isSafeInteger(code) ? Number(code) : INTERNAL_ERROR,
      message: messageOf(thrown),
      data,
    };
    return { error };
  }
}

/** The other way round. */
export function resultOrThrow(response: ServerResponse): Result {
  if ('error' in response) throw Object.assign(new Error(response.error.message), response.error);
  return response.result;
}
