// Tells Onceward how a Stripe refund ended, as soon as Stripe knows. Lookups alone would settle a pending refund too,
// later, but only a webhook brings word of one that fails after it had succeeded.
//
//   STRIPE_WEBHOOK_SECRET=whsec_... node --env-file=.onceward/env --import tsx examples/stripe-webhook.mts
//
// In Stripe, give each tenant the endpoint /stripe/TENANT, for `refund.updated` and `refund.failed`.
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createClient, OncewardError } from 'onceward';
import getRawBody from 'raw-body';
import Stripe from 'stripe';

if (!process.env.STRIPE_WEBHOOK_SECRET) throw new Error("Set STRIPE_WEBHOOK_SECRET to the endpoint's signing secret");

/** Each endpoint has a secret of its own, which is what keeps one tenant's Stripe account from speaking for another. */
const secrets = new Map([['acme', process.env.STRIPE_WEBHOOK_SECRET]]);

const client = await createClient();

/** Stripe sends events more than once and in any order. Both calls allow for that. */
async function report(tenant: string, refund: Stripe.Refund): Promise<void> {
  // `stripeRefund` puts it there, so this works even if the answer to the request itself was lost.
  const operationId = refund.metadata?.onceward_operation;
  if (!operationId) return;

  const { id, amount, currency, status, failure_reason } = refund;
  const word = { tenant, operationId, objectId: id, source: 'stripe-webhook' };
  if (status === 'succeeded') await client.confirm({ ...word, result: { id, amount, currency, status } });
  if (status === 'failed' || status === 'canceled') {
    await client.reportFailure({ ...word, reason: failure_reason ?? status });
  }
}

/** Returns the status to answer with. After anything but a 2xx, Stripe sends the event again. */
async function receive(request: IncomingMessage): Promise<number> {
  const tenant = request.url?.replace('/stripe/', '') ?? '';
  const secret = secrets.get(tenant);
  if (request.method !== 'POST' || !secret) return 404;

  let event: Stripe.Event;
  try {
    // The signature covers the bytes as they came, so the body must not be parsed first.
    const body = await getRawBody(request, { limit: '1mb' });
    event = Stripe.webhooks.constructEvent(body, request.headers['stripe-signature'] ?? '', secret);
  } catch {
    return 400;
  }

  try {
    if (event.type === 'refund.updated' || event.type === 'refund.failed') await report(tenant, event.data.object);
    return 204;
  } catch (error) {
    console.error(`${event.id} was not recorded:`, error);
    // Another deployment's refund, or one that has been pruned. Sending it again would change nothing.
    return error instanceof OncewardError && error.code === 'not_found' ? 204 : 500;
  }
}

const server = createServer((request, response) => {
  void receive(request).then((status) => response.writeHead(status).end());
});
server.listen(Number(process.env.PORT ?? 4242), '127.0.0.1', () => {
  console.log(`Listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});
