import { randomUUID } from 'node:crypto';
import { fakeAction, type FakeAction } from '../../testing/fake-action';

/** One action for each kind of provider: with idempotency keys, with only a search, and with neither. */
export function tourActions(url: string): Record<'refund' | 'ticket' | 'email', FakeAction> {
  const quick = { url, timeout: '5s', retry: { initialDelay: '200ms' } };
  return {
    refund: fakeAction({ ...quick, name: 'tour_refund', contract: { keyRetention: '24h' } }),
    ticket: fakeAction({ ...quick, name: 'tour_ticket', contract: 'none', lookup: true }),
    email: fakeAction({ ...quick, name: 'tour_email', contract: 'none' }),
  };
}

/** What an agent does unaided: it calls the tool again until it hears "done", and each call is new to the provider. */
export async function naiveRetry(action: FakeAction, target: string, tries = 3): Promise<void> {
  const id = randomUUID();
  const context = { idempotencyKey: id, operationId: id, tenant: 'tour', attempt: 1, prepared: undefined };
  try {
    await action.execute({ target }, { ...context, signal: AbortSignal.timeout(action.policy.timeout) });
  } catch (error) {
    if (tries === 1) throw error;
    await naiveRetry(action, target, tries - 1);
  }
}
