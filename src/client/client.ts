import type { z } from 'zod';
import { byAnyName, type Action } from '../domain/action/definition';
import type { Duration } from '../domain/duration';
import { parse } from '../domain/errors';
import type { Event } from '../domain/operation/events';
import type { Outcome } from '../domain/operation/outcome';
import { outcomeOf } from '../ledger/read';
import { RemoteCalls } from '../agents/remote-calls';
import { Turn, type TurnOptions } from '../agents/turn';
import { waitField } from './call';
import { closeContext, find, openContext, type Context, type OperationRef } from './context';
import * as inspect from './inspect';
import * as intervene from './intervene';
import * as late from './late';
import { erase, prune, type Erased, type EraseRequest, type PruneRequest } from './operate/erase';
import { pause, pauses, resume, type Pause, type PauseRequest, type Resumed, type Scope } from './operate/pause';
import { recheck, type Rechecked, type RecheckRequest } from './operate/recheck';
import { unsubscribe, type UnsubscribeRequest } from './operate/unsubscribe';
import { verify, type Verified, type VerifyRequest } from './operate/verify';
import { retry, type RetryRequest } from './retry';
import { resolveSettings, type ClientOptions } from './settings';
import { settle } from './settle';
import { submit, type RunRequest, type SubmitRequest } from './submit';
import { logActivity } from '../telemetry/log';
import { Metrics } from '../telemetry/metrics';
import { Tokens } from './tokens';

const waitSchema = inspect.refSchema.extend({ wait: waitField });

/** What backends and operators call. It throws only `OncewardError`. */
export class Client {
  /** Credentials for `onceward serve`. */
  readonly tokens: Tokens;
  /** @internal Behind `/v1/attempts`. */
  readonly remoteCalls: RemoteCalls;
  readonly #context: Context;
  readonly #metrics: Metrics;

  /** Use {@link createClient}, or a worker's `client`. */
  constructor(context: Context) {
    this.#context = context;
    this.#metrics = new Metrics(context.ledger, context.logger);
    logActivity(context.ledger, context.logger);
    this.tokens = new Tokens(context.ledger);
    this.remoteCalls = new RemoteCalls(context);
  }

  /**
   * Runs the action at most once for this key, and waits until it is closed or needs a person.
   *
   * @example
   * const outcome = await client.run(refund, { tenant: 'acme', key: 'return-1042', input: { charge, cents: 500 } });
   * if (outcome.effect === 'possible') console.log('Not confirmed yet');
   */
  run<Schema extends z.ZodType, Result>(
    action: Action<Schema, Result>,
    request: RunRequest<z.input<Schema>>,
  ): Promise<Outcome<Result>> {
    return submit(this.#context, action, request, true) as Promise<Outcome<Result>>;
  }

  /** `run` without the wait. */
  submit<Schema extends z.ZodType, Result>(
    action: Action<Schema, Result>,
    request: SubmitRequest<z.input<Schema>>,
  ): Promise<Outcome<Result>> {
    return submit(this.#context, action, request, false) as Promise<Outcome<Result>>;
  }

  /**
   * Begins one run of a model. Call it as soon as the request arrives.
   *
   * @example
   * const turn = client.turn({ tenant: 'acme', conversationId: message.chatId, requestId: message.id });
   * const result = await turn.call(sendEmail, argumentsFromTheModel);
   * await deliver(result.message);
   * await turn.finish();
   */
  turn(options: TurnOptions): Turn {
    return new Turn(this.#context, options);
  }

  /** Waits until the operation is closed or needs a person, for 30 seconds by default. */
  async wait(request: OperationRef & { wait?: Duration }): Promise<Outcome> {
    const { wait, ...ref } = parse(waitSchema, request, 'request');
    return outcomeOf(await settle(this.#context, await find(this.#context, ref), { wait }));
  }

  /** The outcome with its frozen request. */
  get(request: OperationRef): Promise<inspect.Operation> {
    return inspect.get(this.#context, request);
  }

  /** Everything that happened to the operation, in order. */
  events(request: OperationRef): Promise<Event[]> {
    return inspect.events(this.#context, request);
  }

  /** Which layers tried to do it twice, and what an operator may decide now. */
  explain(request: OperationRef): Promise<inspect.Explanation> {
    return inspect.explain(this.#context, request);
  }

  /** A page of operations, of all tenants unless one is named. */
  list(request: inspect.ListRequest = {}): Promise<inspect.Page> {
    return inspect.list(this.#context, request);
  }

  approve(request: intervene.ReviewRequest): Promise<Outcome> {
    return intervene.review(this.#context, 'approve', request);
  }

  deny(request: intervene.ReviewRequest): Promise<Outcome> {
    return intervene.review(this.#context, 'deny', request);
  }

  /** Stops further attempts, a retry's too. The status becomes `cancelled` only if nothing can have happened. */
  cancel(request: intervene.CancelRequest): Promise<Outcome> {
    return intervene.cancel(this.#context, request);
  }

  /**
   * Makes a failed operation's one successor, however often it is called. That awaits approval if another operation on
   * its target is open, or may have taken effect since.
   */
  retry(request: RetryRequest): Promise<Outcome> {
    return retry(this.#context, request);
  }

  /** Records an operator's decision. One that the rules refuse throws `conflict`. */
  reconcile(request: intervene.ReconcileRequest): Promise<Outcome> {
    return intervene.reconcile(this.#context, request);
  }

  /** Records a late answer, such as a provider's webhook. Safe to repeat. */
  confirm(request: late.ConfirmRequest): Promise<Outcome> {
    return late.confirm(this.#context, request);
  }

  /** Stops new attempts of an action, and spends none. Lookups and attempts in flight go on. */
  pause(request: PauseRequest): Promise<Pause> {
    return pause(this.#context, request);
  }

  /** Lifts the pause of exactly this action and tenant, and wakes what waited on it. */
  resume(request: Scope): Promise<Resumed> {
    return resume(this.#context, request);
  }

  pauses(): Promise<Pause[]> {
    return pauses(this.#context);
  }

  /** Has open operations looked up again, and resent under the same key where that is still safe. */
  recheck(request: RecheckRequest): Promise<Rechecked> {
    return recheck(this.#context, request);
  }

  /** Removes personal data from closed operations, and reports those that it had to leave. */
  erase(request: EraseRequest): Promise<Erased> {
    return erase(this.#context, request);
  }

  /** `erase` for everything that closed long enough ago. */
  prune(request: PruneRequest): Promise<Erased> {
    return prune(this.#context, request);
  }

  /** Refolds every operation's events and compares them with its stored state. It changes nothing. */
  verify(request: VerifyRequest = {}): Promise<Verified> {
    return verify(this.#context, request);
  }

  /** Stops queueing for a hook that no worker has any more, and drops its undelivered notices. */
  unsubscribe(request: UnsubscribeRequest): Promise<{ dropped: number }> {
    return unsubscribe(this.#context, request);
  }

  /** Prometheus text: what is unfinished in the ledger, and what this client or its worker has done. */
  metrics(): Promise<string> {
    return this.#metrics.text();
  }

  /** Waits for inline requests in flight. Operations go on without it. A worker's client is closed by the worker, and this does nothing. */
  async close(): Promise<void> {
    if (this.#context.workflows.sharedWithWorker) return;
    await closeContext(this.#context);
  }
}

/**
 * Connects to the ledger and brings its schema up to date. Temporal is not needed until an operation is new.
 *
 * @example
 * const client = await createClient(); // from DATABASE_URL and TEMPORAL_ADDRESS
 */
export async function createClient(options: ClientOptions = {}): Promise<Client> {
  // A whole config may be given, as `onceward serve` does.
  const { actions = [] } = options as { actions?: readonly Action[] };
  return new Client(await openContext(resolveSettings(options), undefined, byAnyName(actions)));
}
