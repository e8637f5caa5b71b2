import { fakeAction } from 'onceward/testing';

/** Three writes at a fake provider that has no idempotency keys. A refund above 100 needs a person. */
export const defineActions = (url: string) => ({
  refund: fakeAction({
    url,
    name: 'refund',
    contract: 'none',
    needsApproval: ({ input }) => (input.amount ?? 0) > 100,
  }),
  email: fakeAction({ url, name: 'email', contract: 'none' }),
  closeTicket: fakeAction({ url, name: 'close_ticket', contract: 'none' }),
});

export type Actions = ReturnType<typeof defineActions>;
