// A tool as most people have it: it knows nothing of Onceward, sends no idempotency key, and cannot look anything up.
import { setTimeout as sleep } from 'node:timers/promises';
import { TIMEOUT } from './contracts';

export interface Refund {
  orderId: string;
  amount: number;
  note: string;
}

interface Sending {
  url: string;
  /** Only for the provider's records, which the operator and the judge read. */
  operationId: string;
  /** How often its HTTP client sends the request again by itself, after a lost reply or a 5xx. */
  resends: number;
}

const REASONS: Record<number, string> = {
  400: 'Bad request',
  404: 'Order not found',
  422: 'Invalid amount',
  429: 'Too many requests',
};

async function post(body: string, sending: Sending): Promise<Response> {
  const { url, operationId, resends } = sending;
  try {
    const headers = { 'content-type': 'application/json', 'operation-id': operationId };
    const signal = AbortSignal.timeout(TIMEOUT);
    const response = await fetch(`${url}/objects`, { method: 'POST', headers, body, signal });
    if (response.status < 500 || resends === 0) return response;
    await response.text();
  } catch (error) {
    if (resends === 0) throw error;
  }
  await sleep(50);
  return post(body, { ...sending, resends: resends - 1 });
}

export async function refund({ orderId, amount, note }: Refund, sending: Sending): Promise<{ id: string }> {
  if (!/\d$/.test(orderId)) throw new Error(`No such order: ${orderId}`);
  const response = await post(
    JSON.stringify({ target: orderId, amount: amount * 100, currency: 'usd', note }),
    sending,
  );
  const { id } = (await response.json()) as { id: string };
  if (response.ok) return { id };
  throw new Error(`The shop answered ${response.status}: ${REASONS[response.status] ?? 'Something went wrong'}`);
}
