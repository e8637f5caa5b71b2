import { proxyActions } from 'onceward/workflow';
import type { Actions } from './actions';

export interface Return {
  tenant: string;
  returnId: string;
  amount: number;
}

/** Each step happens at most once for a return, however often this workflow is retried, reset or started again. */
export async function handleReturn({ tenant, returnId, amount }: Return): Promise<string> {
  const { refund, email, closeTicket } = proxyActions<Actions>({ tenant });

  const refunded = await refund({ key: returnId, input: { target: `payment of ${returnId}`, amount } });
  if (refunded.status !== 'succeeded') return `The refund's status is ${refunded.status}`;
  const told = await email({ key: returnId, input: { target: `customer of ${returnId}` } });
  if (told.status !== 'succeeded') return `The email's status is ${told.status}`;
  const closed = await closeTicket({ key: returnId, input: { target: `ticket of ${returnId}` } });
  return `The ticket's closing has ${closed.status}`;
}
