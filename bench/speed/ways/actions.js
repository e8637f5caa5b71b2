import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { fakeAction } from '../../../dist/testing/fake-action.js';

const node = z.object({
  get child() {
    return node.optional();
  },
});
export const input = z.object({
  target: z.string(),
  version: z.number().optional(),
  text: z.string().optional(),
  fields: z.record(z.string(), z.number()).optional(),
  trees: z.array(node).optional(),
  items: z.array(z.object({ sku: z.string(), quantity: z.number(), note: z.string() })).optional(),
});

export const actionsAt = (url) => [
  fakeAction({ url, input, contract: 'none', name: 'write' }),
  fakeAction({ url, input, contract: 'none', name: 'reviewed', needsApproval: () => true }),
];

const BYTES = 2 ** 20 - 200;
const chain = (depth) => (depth === 0 ? {} : { child: chain(depth - 1) });
// Out of order, because the fingerprint sorts them.
const field = (_, n) => [`k${String((n * 7919) % 100_000).padStart(5, '0')}`, n % 10];

export const payloads = {
  '100 B': { text: 'x'.repeat(40) },
  'Long string': { text: randomBytes((BYTES * 3) / 4).toString('base64') },
  'Many keys': { fields: Object.fromEntries(Array.from({ length: BYTES / 11 }, field)) },
  'Not ASCII': { text: '返金 réglé 😀 '.repeat(BYTES / 20) },
  Deep: { trees: Array.from({ length: BYTES / 503 }, () => chain(50)) },
};

const item = (_, n) => ({ sku: `SKU-${1000 + n}`, quantity: n % 10, note: 'Leave it at the back door. '.repeat(2) });

/** About 10 kB, in 400 values. */
export const middling = { items: Array.from({ length: 100 }, item) };
