import { randomUUID } from 'node:crypto';
import { tool } from 'ai';
import { z } from 'zod';
import { defineAction } from 'onceward';

/** These stand in for the payment provider and the help desk. */
export const refunds: { id: string; order: string; dollars: number }[] = [];
export const notes: string[] = [];

export const refund = defineAction({
  name: 'refund',
  description: 'Refund an order',
  input: z.object({ order: z.string(), dollars: z.int().positive() }),
  target: ({ order }) => order,
  contract: 'none',
  needsApproval: ({ input }) => input.dollars > 50,
  async execute(input) {
    const id = `re_${randomUUID()}`;
    refunds.push({ id, ...input });
    // The provider has it. Its webhook says later whether the money arrived.
    return { objectId: id, processing: true };
  },
});

/** A tool that the shop already had, which knows nothing of Onceward. */
export const add_note = tool({
  description: "Add a note to the customer's ticket",
  inputSchema: z.object({ text: z.string() }),
  async execute({ text }) {
    notes.push(text);
    return 'Noted.';
  },
});
