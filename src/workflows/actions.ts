// `onceward/workflow`. It runs in the application's own workflows, so it may import nothing from Node.
import { CancellationScope, CancelledFailure, isCancellation, proxyActivities } from '@temporalio/workflow';
import type { z } from 'zod';
import type { Origin } from '../engine/admission/call';
import type { SubmitRequest } from '../engine/submit';
import type { Action } from '../domain/action/definition';
import type { Outcome } from '../domain/operation/outcome';

/** What `client.submit` takes. The tenant, and anything else that `proxyActions` was given, may be left out. */
export type ActionRequest<Input = unknown> = Omit<SubmitRequest<Input>, 'tenant' | 'tx' | 'toolCallId'> &
  Partial<Origin>;

type Proxied<One> =
  One extends Action<infer Schema, infer Result>
    ? (request: ActionRequest<z.input<Schema>>) => Promise<Outcome<Result>>
    : never;

/** A function for each action of a list, under its name, or for each action of an object, under its key. */
export type ActionProxies<Actions> = Actions extends readonly Action[]
  ? { [One in Actions[number] as One['name']]: Proxied<One> }
  : { [Name in keyof Actions]: Proxied<Actions[Name]> };

/** One operation, as the activities are told of it. */
export interface Called {
  action: string;
  tenant: string;
  operationId: string;
}

/** What `oncewardActivities` gives the application's worker. Their names are in histories, so none may ever change. */
export interface OncewardActivities {
  oncewardSubmit(action: string, request: ActionRequest & Origin): Promise<{ outcome: Outcome; closed: boolean }>;
  /** Fails, to be retried, for as long as the operation is open. */
  oncewardOutcome(called: Called): Promise<Outcome>;
  oncewardCancel(called: Called): Promise<void>;
}

// Each is safe to run any number of times. Temporal reports an activity that a worker lacks as `NotFoundError`.
const retry = { maximumInterval: '1m' } as const;
const { oncewardOutcome, oncewardCancel } = proxyActivities<OncewardActivities>({ startToCloseTimeout: '1m', retry });
const { oncewardSubmit } = proxyActivities<OncewardActivities>({
  startToCloseTimeout: '1m',
  retry: { ...retry, nonRetryableErrorTypes: ['NotFoundError'] },
});

/**
 * Actions, for workflow code. A call returns once its operation is closed, which is days later if a person was needed.
 *
 * @example
 * const { refund } = proxyActions<typeof actions>({ tenant });
 * const outcome = await refund({ key: returnId, input: { charge, cents: 500 } });
 */
export function proxyActions<Actions extends readonly Action[] | Record<string, Action>>(
  origin: Origin,
): ActionProxies<Actions> {
  return new Proxy({} as ActionProxies<Actions>, {
    get: (_, action) => (request: ActionRequest) => call(String(action), { ...origin, ...request }),
  });
}

async function call(action: string, request: ActionRequest & Origin): Promise<Outcome> {
  const scope = CancellationScope.current();
  if (scope.consideredCancelled) throw new CancelledFailure(`Cancelled before ${action} was called`);
  // If this were cancelled half way, there might be an operation that nobody would cancel.
  const { outcome, closed } = await CancellationScope.nonCancellable(() => oncewardSubmit(action, request));
  if (closed) return outcome;

  const called: Called = { action, tenant: request.tenant, operationId: outcome.operationId };
  try {
    return await oncewardOutcome(called);
  } catch (error) {
    if (!isCancellation(error)) throw error;
    const last = await CancellationScope.nonCancellable(async () => {
      await oncewardCancel(called);
      return oncewardOutcome(called);
    });
    if (last.status === 'cancelled') throw error;
    // It was too late. To say "cancelled" would hide a refund from the code that has to undo it.
    return last;
  }
}
