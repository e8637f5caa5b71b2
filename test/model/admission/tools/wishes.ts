// What users ask of wrapped tools, and the inputs that a model may write for each wish.

export interface Wish {
  /** Wishes of one name ask for the very same thing, and `nth` counts them. */
  name: string;
  nth: number;
  tool: string;
  /** What anyone who reads its inputs can see that it is about. */
  thing?: string;
  inputs: object[];
  /** The last input calls the thing by another name, which nobody could match with the first. */
  hasAlias?: boolean;
  /** A write that the tool makes through another wrapped tool. */
  inner?: Wish;
}

const wish = (name: string, tool: string, thing: string | undefined, ...inputs: object[]): Wish => ({
  name,
  nth: 1,
  tool,
  thing,
  inputs,
});

export const again = (first: Wish): Wish => ({ ...first, nth: first.nth + 1 });
export const unvaried = (one: Wish): Wish => ({ ...one, inputs: one.inputs.slice(0, 1) });

export const refund = wish('refund 1042', 'refund', '1042', { orderId: 1042 }, { orderId: 'ORD-1042', why: 'late' });
export const renamed: Wish = { ...refund, inputs: [...refund.inputs, { orderId: 'ch_77' }], hasAlias: true };
export const otherRefund = wish('refund 2000', 'refund', '2000', { orderId: 2000 });
export const thirdRefund = wish('refund 3000', 'refund', '3000', { orderId: 3000 });
export const wordy: Wish = { ...refund, inputs: [...refund.inputs, { orderId: '#1042' }] };
/** Another user's own wish, in the very same words. */
export const theirRefund: Wish = { ...unvaried(refund), name: 'their refund' };
export const detailed = wish('refund 1042', 'refund', '1042', { orderId: 1042 }, { orderId: 1042, customerId: 7 });
export const byEitherField = wish('refund 1042', 'refund', '1042', { orderId: 1042 }, { email: 'ada@example.com' });

const from = 'shop@example.com';
export const mailAda = wish(
  'mail Ada',
  'mail',
  'Ada',
  { from, message: { to: ['ada@example.com'] } },
  { from, message: { to: ['Ada <ADA@example.com>'] } },
);
export const mailBob = wish('mail Bob', 'mail', 'Bob', { from, message: { to: ['bob@example.com'] } });
export const misaddressed = wish('mail Eve', 'mail', undefined, { from, message: { to: ['eve'] } });
export const textAda = wish('text Ada', 'text', 'Ada', { to: '+44 7700 900123' }, { to: '07700 900123' });
export const textBob = wish('text Bob', 'text', 'Bob', { to: '+44 7700 900456' });

const many = Array.from({ length: 210 }, (_, index) => index + 1);
export const archive = wish('archive', 'archive', undefined, { ids: many }, { ids: many.toReversed() });
export const post = wish('post', 'post', undefined, { text: 'Hi', requestId: 'a1' }, { text: 'Hi', requestId: 'b2' });
export const pay = wish('pay', 'pay', 'invoice', { invoiceId: 'INV-2024-001' }, { invoiceId: 'INV2024001' });
export const invite = wish('invite', 'invite', 'Ada', { userId: 'ada@example.com' }, { userId: 'U123' });
export const otherPost = wish('other post', 'post', undefined, { text: 'Bye' });
export const ticket = (id: number) => wish(`ticket ${id}`, 'reply', `ticket ${id}`, { teamId: 1, ticketId: id });

export const note = wish('note', 'note', '1042', { orderId: 1042 });
export const lock = wish('lock', 'door', '5', { doorId: 5, locked: true });
export const unlock = wish('unlock', 'door', '5', { doorId: 5, locked: false });
export const refundAndNote: Wish = { ...unvaried(refund), inner: note };
