import { randomUUID } from 'node:crypto';
import { fakeAction, type FakeAction } from '../../testing/fake-action';

export const TENANT = 'tour';

/** One action for each kind of provider: with idempotency keys, with only a search, and with neither. */
export function tourActions(url: string): Record<'refund' | 'ticket' | 'email', FakeAction> {
  const quick = { url, timeout: '5s', retry: { initialDelay: '200ms' } };
  return {
    refund: fakeAction({ ...quick, name: 'tour_refund', contract: { keyRetention: '24h' } }),
    ticket: fakeAction({ ...quick, name: 'tour_ticket', contract: 'none', lookup: true }),
    email: fakeAction({ ...quick, name: 'tour_email', contract: 'none' }),
  };
}

/** One request to the provider. It has an ID of its own, so the provider takes it for a new one. */
function send(action: FakeAction, input: { target: string }): Promise<unknown> {
  const id = randomUUID();
  const context = { idempotencyKey: id, operationId: id, tenant: TENANT, attempt: 1, prepared: undefined };
  return action.execute(input, { ...context, signal: AbortSignal.timeout(action.policy.timeout) });
}

/** What an agent does unaided: if the tool fails, it calls it again. */
export async function naiveRetry(action: FakeAction, target: string): Promise<void> {
  await send(action, { target }).catch(() => send(action, { target }));
}
