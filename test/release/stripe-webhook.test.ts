import { randomUUID } from 'node:crypto';
import Stripe from 'stripe';
import { startCommand, type RunningCommand } from '../support/command';
import { ref, tenant, useFixtures } from '../support/core';
import { useServers } from '../support/servers';
import { startStripe } from '../support/stand-ins/stripe';

const SECRET = 'whsec_invented';
const servers = useServers();
const start = useFixtures(servers);

let example: RunningCommand;
let origin: string;
beforeAll(async () => {
  const env = { ...servers.env, PORT: '0', STRIPE_WEBHOOK_SECRET: SECRET };
  example = startCommand([process.execPath, '--import', 'tsx', 'examples/stripe-webhook.mts'], { env });
  [origin] = await example.printed(/http:\S+(?=\n)/);
});
afterAll(() => example.signal('SIGTERM'));

/** Delivers an event as Stripe does, and returns the answer's status. */
async function deliver(type: string, object: object, { secret = SECRET, to = tenant } = {}) {
  const payload = JSON.stringify({ id: `evt_${randomUUID()}`, object: 'event', type, data: { object } }, null, 2);
  const headers = { 'stripe-signature': Stripe.webhooks.generateTestHeaderString({ payload, secret }) };
  return (await fetch(`${origin}/stripe/${to}`, { method: 'POST', headers, body: payload })).status;
}

/** A refund that every lookup finds pending, so that only the webhook can settle it. */
async function pendingRefund() {
  const stripe = await startStripe();
  start.defer(() => stripe.close());
  const action = stripe.action(stripe.url);
  const { client } = await start.worker([action]);
  stripe.nextStatus('pending');
  const input = { paymentIntent: `pi_${randomUUID().slice(0, 8)}`, amount: 500 };
  const outcome = await client.run(action, { tenant, key: randomUUID(), input, wait: '60s' });
  expect(outcome.status).toBe('processing');
  const as = (status: string, failure_reason?: string) => ({ ...stripe.refunds[0]!, status, failure_reason });
  return { stripe, as, read: () => client.get(ref(outcome)) };
}

test('a refund succeeds and later fails, whatever is repeated or comes late', async () => {
  const { stripe, as, read } = await pendingRefund();
  expect(await deliver('refund.updated', as('pending'))).toBe(204);
  expect(await read()).toMatchObject({ status: 'processing' });

  for (const refund of [as('succeeded'), as('succeeded'), as('pending')]) {
    expect(await deliver('refund.updated', refund)).toBe(204);
    expect(await read()).toMatchObject({ status: 'succeeded', result: { status: 'succeeded' }, needsOperator: false });
  }

  const failed = as('failed', 'lost_or_stolen_card');
  const events = [
    ['refund.failed', failed],
    ['refund.updated', failed],
    ['refund.updated', as('succeeded')],
  ] as const;
  for (const [type, refund] of events) {
    expect(await deliver(type, refund)).toBe(204);
    expect(await read()).toMatchObject({
      status: 'failed',
      effect: 'none',
      error: { message: expect.stringContaining('lost_or_stolen_card') },
    });
  }
  expect(stripe.countObjects()).toBe(1);
});

test("only a signed event about the tenant's own refund changes anything", async () => {
  const { as, read } = await pendingRefund();
  const canceled = as('canceled');
  const unknown = { onceward_operation: `op_${'0'.repeat(32)}` };
  expect(await deliver('refund.updated', canceled, { secret: 'whsec_wrong' })).toBe(400);
  expect(await deliver('refund.updated', canceled, { to: 'other' })).toBe(404);
  expect(await deliver('charge.updated', canceled)).toBe(204);
  expect(await deliver('refund.updated', { ...canceled, id: 're_manual', metadata: {} })).toBe(204);
  expect(await deliver('refund.updated', { ...canceled, id: 're_staging', metadata: unknown })).toBe(204);
  expect(await read()).toMatchObject({ status: 'processing' });

  expect(await deliver('refund.updated', canceled)).toBe(204);
  expect(await read()).toMatchObject({ status: 'failed' });
});
