import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { defineAction } from 'onceward';

/** Stands in for the mail provider. */
export const outbox: string[] = [];

export const sendEmail = defineAction({
  name: 'send_email',
  description: 'Send an email to a customer',
  input: z.object({ to: z.email(), body: z.string() }),
  target: ({ to }) => to.toLowerCase(),
  contract: 'none',
  async execute({ to }) {
    outbox.push(to);
    return { objectId: `email_${outbox.length}` };
  },
});

const to = `customer-${randomUUID()}@example.com`;

/** What every example's model does: it sends the email, sends it again, and then rewords it. */
export const calls = ['Your order has shipped.', 'Your order has shipped.', 'It is on its way!'].map((body, n) => ({
  id: `call_${n + 1}`,
  name: 'send_email',
  input: { to, body },
}));

export const prompt = 'Tell the customer that their order has shipped.';
export const reply = 'I have told them.';
