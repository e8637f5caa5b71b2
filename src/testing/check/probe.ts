import { currentWire } from '../../engine/wire/outgoing';
import type { Action, ExecuteContext, Receipt } from '../../domain/action/definition';
import type { FaultProxy, ProxiedRequest } from '../fault-proxy';
import type { Relay } from '../relay';

/** One call of the action's `execute`. */
export interface Sent {
  payload: unknown;
  context: ExecuteContext;
  /** By the real clock. */
  at: Date;
  /** Aborts its signal, as the end of the action's timeout does. */
  timeOut(): void;
  /** What reached an HTTP proxy meanwhile. */
  writes: ProxiedRequest[];
  /** It tried to send a write again, which never reached the proxy. */
  stoppedResend?: boolean;
  end?: { receipt: Receipt } | { error: unknown };
}

/** What the action did in one trial, and the points at which the trial steps in. */
export class Probe {
  readonly sent: Sent[] = [];
  readonly operations = new Set<string>();
  readonly problems: string[] = [];
  readonly notes: string[] = [];
  prepareError?: unknown;
  /** The sandbox made an object, and the proxy kept the reply from the action. */
  replyLost = false;
  /** The next lookup fails, so that it cannot hide what a resend would do. */
  failLookup = false;
  /** Awaited before each fence and each lookup. */
  beforeStep?: (worker: string) => unknown;
  /** Awaited between a success and its recording. */
  beforeSaving?: () => unknown;
}

/** The user's action, unchanged but for the probe's hooks. */
export function instrument(action: Action, proxy: Relay, worker: string, current: () => Probe): Action {
  const { requests = [] } = proxy as Partial<FaultProxy>;
  const { policy } = action;
  const watched: Action = {
    ...action,
    // An operator can ask for a resend beyond `maxAttempts`, so the key is tested whatever that says.
    policy: { ...policy, retry: { ...policy.retry, maxAttempts: Math.max(policy.retry.maxAttempts, 2) } },
    async prepare(context) {
      const probe = current();
      await probe.beforeStep?.(worker);
      try {
        return await action.prepare?.(context);
      } catch (error) {
        probe.prepareError = error;
        throw error;
      }
    },
    async execute(payload, context) {
      const probe = current();
      const controller = new AbortController();
      const timeOut = (): void => controller.abort(new DOMException("The action's timeout ran out", 'TimeoutError'));
      context.signal.addEventListener('abort', timeOut);
      const sent: Sent = { payload: structuredClone(payload), context, at: new Date(), timeOut, writes: [] };
      probe.sent.push(sent);
      const before = requests.length;
      try {
        sent.end = { receipt: await action.execute(payload, { ...context, signal: controller.signal }) };
      } catch (error) {
        sent.end = { error };
        throw error;
      } finally {
        sent.writes = requests.slice(before);
        sent.stoppedResend = currentWire()?.stoppedResend;
      }
      await probe.beforeSaving?.();
      return sent.end.receipt;
    },
  };
  if (!action.lookup) return watched;
  return {
    ...watched,
    async lookup(payload, context) {
      const probe = current();
      if (probe.failLookup) {
        probe.failLookup = false;
        throw new Error('The check made this lookup fail');
      }
      // The ledger's clock may be days ahead of the sandbox's.
      return action.lookup!(payload, { ...context, firstSentAt: probe.sent[0]?.at ?? context.firstSentAt });
    },
  };
}
