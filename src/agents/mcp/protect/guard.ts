import type { JSONRPCRequest, Result, Tool } from '@modelcontextprotocol/server';
import { messageOf } from '../../../domain/errors';
import { Declines } from '../../../domain/mcp/declines';
import { Recent } from '../../../domain/mcp/recent';
import { mayShowEnd } from '../../../domain/mcp/tasks';
import { adviseOnce } from '../../../engine/advice';
import { observerOf, type Observer } from '../../../engine/observing/observer';
import { misnamed } from '../../answers/refusals';
import type { ProtectedTool } from '../../tools/rules';
import { takeAgainArgument, withAgainArgument } from '../writes/offers';
import { replyFor } from '../writes/replies';
import type { ServerRules } from '../writes/rules';
import type { Caller, Callers } from './callers';
import { paramsOf, senderOf, type SdkContext } from './context';
import { Exchange, responseOf, resultOrThrow } from './exchange';
import type { Handler, Internals } from './internals';
import { listenTo } from './listen';

const NO_ACTOR = 'The server cannot tell who is calling, so its developer must give protect() an actor that does.';

/** Stands inside one server, before its handlers. Calls of writes go through the fence, and all else passes as it is. */
export class Guard {
  readonly #declines = new Declines();
  /** How to take back each response, by the host's ID for its request. */
  readonly #cancellers = new Recent<unknown, () => void>(100);

  constructor(
    private readonly internals: Internals,
    private readonly rules: ServerRules,
    private readonly callers: Callers,
  ) {}

  install(): void {
    const { internals, callers } = this;
    internals.keepErrors();
    internals.wrapHandlers((method, own) => {
      if (method === 'tools/list') return (request, context) => this.#listTools(own, request, context);
      if (method === 'tools/call') return (request, context) => this.#callTool(own, request, context);
      return method.startsWith('tasks/') ? (request, context) => this.#askAboutTask(own, request, context) : own;
    });
    internals.onTransport((transport) =>
      listenTo(transport, {
        declines: this.#declines,
        onCancelled: (sender, id) => callers.find(sender)?.cancel(sender, id),
        onNotSent: (id) => this.#cancellers.get(id)?.(),
      }),
    );
  }

  async #listTools(own: Handler, request: JSONRPCRequest, context: SdkContext): Promise<Result> {
    this.#checkRules();
    const result = await own(request, context);
    if (this.#observer) return result;
    const isWrite = (tool: Tool): boolean => this.rules.kindOf(tool.name, tool) === 'write';
    return {
      ...result,
      tools: (result.tools as Tool[]).map((tool) => (isWrite(tool) ? withAgainArgument(tool) : tool)),
    };
  }

  async #callTool(own: Handler, request: JSONRPCRequest, context: SdkContext): Promise<Result> {
    const { internals, rules, callers } = this;
    this.#checkRules();
    const listed = internals.tool(request.params?.name);
    // The server refuses it.
    if (!listed) return own(request, context);

    const [params, again] = takeAgainArgument(paramsOf(request, context));
    const kind = rules.kindOf(params.name, listed, params);
    const pass = (): Promise<Result> =>
      own({ ...request, params: { ...request.params, arguments: params.arguments } }, context);
    if (kind !== 'write') {
      const caller = kind === 'repeatable' ? callers.find(senderOf(context)) : undefined;
      const onResult = (caller?.observed ?? caller?.writes)?.noteRepeatable(params);
      const result = await pass();
      if (onResult) onResult(result);
      return result;
    }

    let caller: Caller;
    try {
      caller = callers.of(senderOf(context));
    } catch (error) {
      const problem = `${messageOf(error)} ${NO_ACTOR}`;
      this.#advise(problem);
      this.#observer?.noteDrop(callers.tenant, `${internals.name}.${params.name}`);
      if (this.#observer) return pass();
      return resultOrThrow(replyFor({ params, listed }, misnamed(problem)));
    }
    const protect = (): ProtectedTool => rules.protect(internals.name, params.name);
    const exchange = this.#begin(caller, request, context);
    if (this.#observer) return exchange.observe(this.#observer, { params, protect }, pass);
    return resultOrThrow(await exchange.write({ params, listed, again, protect }));
  }

  async #askAboutTask(own: Handler, request: JSONRPCRequest, context: SdkContext): Promise<Result> {
    const { method } = request;
    const params = paramsOf(request, context);
    const caller = this.callers.find(senderOf(context));
    const tasks = caller?.tasks.get(params.taskId);
    if (!caller || !tasks) return own(request, context);

    if (method === 'tasks/update') tasks.noteReplies(params);
    const response = await responseOf(() => own(request, context));
    if (!mayShowEnd(method, response)) return resultOrThrow(response);
    return resultOrThrow(await this.#begin(caller, request, context).endOfTask(tasks, params, response));
  }

  #begin(caller: Caller, request: JSONRPCRequest, context: SdkContext): Exchange {
    const exchange = new Exchange({ internals: this.internals, declines: this.#declines, caller }, request, context);
    this.#cancellers.set(request.id, exchange.cancel);
    return exchange;
  }

  /** Not sooner, because tools may be registered after `protect`. Over HTTP, only the host would see the error. */
  #checkRules(): void {
    try {
      this.rules.check(this.internals.toolNames());
    } catch (error) {
      this.#advise(messageOf(error));
      if (!this.#observer) throw error;
    }
  }

  get #observer(): Observer | undefined {
    return observerOf(this.callers.client.context);
  }

  #advise(advice: string): void {
    adviseOnce(this.callers.client.context, advice, { server: this.internals.name }, advice);
  }
}
