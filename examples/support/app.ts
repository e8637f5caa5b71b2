import { randomUUID } from 'node:crypto';
import type { Client } from 'onceward';
import { createWorker } from 'onceward/worker';
import { outbox, sendEmail } from './shop';

/** In an application these come from the session and from the stored message of the user. */
export const request = { tenant: 'acme', actor: randomUUID(), conversationId: randomUUID(), requestId: randomUUID() };

/** Runs an example beside a worker of its own, then counts the emails. */
export async function withClient(example: (client: Client) => Promise<void>): Promise<void> {
  const worker = await createWorker({ actions: [sendEmail], taskQueue: `example-${randomUUID()}` });
  const running = worker.run();
  await Promise.race([example(worker.client), running]).finally(() => worker.shutdown());
  console.log(`Emails sent: ${outbox.length}`);
}

/** Prints what the model was told about a call. */
export function show(result: unknown): void {
  const { status, message } = typeof result === 'string' ? JSON.parse(result) : result;
  console.log(`${status}: ${message}`);
}
