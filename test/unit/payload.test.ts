import { z } from 'zod';
import { fingerprintOf } from '../../src/domain/action/fingerprint';
import { checkPayload } from '../../src/domain/action/payload';

let counter = 0;
const amount = z.object({ amount: z.number() });
const stamp = { stamp: z.number().default(() => ++counter) };
const cents = z.object({ amount: z.number().transform((n) => n * 100) });

/** What a worker sends for a caller's arguments, or that it will not. */
async function sent(
  callers: z.ZodType,
  workers: z.ZodType,
  given: object,
  schemaHash: string | null = fingerprintOf(callers),
) {
  const payload = JSON.stringify(callers.parse(given));
  const check = await checkPayload(workers, { arguments: JSON.stringify(given), payload, schemaHash });
  if (check.kind === 'different') return 'nothing';
  return check.kind === 'same' ? 'the frozen payload' : JSON.parse(check.payload);
}

const lines = (line: z.ZodType) => z.object({ lines: z.array(line) });

test.each<[string, z.ZodType, z.ZodType, object, unknown]>([
  ['a looser check', amount, z.object({ amount: z.number().max(9) }), { amount: 5 }, 'the frozen payload'],
  ['a check that now fails', amount, z.object({ amount: z.number().max(4) }), { amount: 5 }, 'nothing'],
  [
    'fields in another order',
    amount.extend({ b: z.int() }),
    z.object({ b: z.int(), amount: z.int() }),
    { amount: 5, b: 1 },
    'the frozen payload',
  ],
  ['a transform added', amount, cents, { amount: 5 }, 'nothing'],
  ['a transform removed', cents, amount, { amount: 5 }, 'nothing'],
  ['a transform changed', cents, z.object({ amount: z.number().transform((n) => n * 1000) }), { amount: 5 }, 'nothing'],
  [
    'a derived field changed',
    amount.transform((it) => ({ cents: it.amount * 100 })),
    amount.transform((it) => ({ cents: it.amount })),
    { amount: 5 },
    'nothing',
  ],
  ['a field that the worker would drop', amount.extend({ part: z.int() }), amount, { amount: 5, part: 1 }, 'nothing'],
  [
    'a default that the worker would drop',
    amount.extend({ fee: z.int().default(3) }),
    amount,
    { amount: 5 },
    'nothing',
  ],
  [
    'a field that the caller dropped',
    amount,
    amount.extend({ part: z.int().optional() }),
    { amount: 5, part: 1 },
    'nothing',
  ],
  ['a new optional field', amount, amount.extend({ part: z.int().optional() }), { amount: 5 }, 'the frozen payload'],
  ['a new default', amount, amount.extend({ fee: z.int().default(3) }), { amount: 5 }, { amount: 5, fee: 3 }],
  [
    'a new default in a list',
    lines(amount),
    lines(amount.extend({ fee: z.int().default(3) })),
    { lines: [{ amount: 5 }] },
    { lines: [{ amount: 5, fee: 3 }] },
  ],
  [
    'a list that grows',
    lines(amount),
    lines(amount).transform((it) => ({ lines: [...it.lines, ...it.lines] })),
    { lines: [{ amount: 5 }] },
    'nothing',
  ],
  [
    'a default changed',
    amount.extend({ fee: z.int().default(3) }),
    amount.extend({ fee: z.number().default(4) }),
    { amount: 5 },
    'the frozen payload',
  ],
  [
    'a default made required',
    amount.extend({ fee: z.int().default(3) }),
    amount.extend({ fee: z.int() }),
    { amount: 5 },
    'the frozen payload',
  ],
  [
    'a default in another unit',
    z.object({ amount: z.number().default(5) }),
    z.object({ amount: cents.shape.amount.default(500) }),
    {},
    'nothing',
  ],
  [
    'a default that differs each time',
    lines(amount.extend(stamp)),
    lines(z.object({ amount: z.int(), ...stamp })),
    { lines: [{ amount: 5 }] },
    'the frozen payload',
  ],
])('%s', async (_, callers, workers, given, expected) => {
  expect(await sent(callers, workers, given)).toEqual(expected);
});

test('a transform that differs each time is trusted only under its own fingerprint', async () => {
  const stamped = amount.transform((it) => ({ ...it, stamp: ++counter }));
  expect(await sent(stamped, stamped, { amount: 5 })).toBe('the frozen payload');
  expect(await sent(stamped, stamped, { amount: 5 }, null)).toBe('nothing');
});

test('a fingerprint is the same for the same source, before a parse and after, and runs no default', () => {
  const make = () => {
    const node: z.ZodType = z.object({
      id: z.email().trim(),
      kind: z.discriminatedUnion('type', [z.object({ type: z.literal('a') }), z.object({ type: z.enum(['b', 'c']) })]),
      ...stamp,
      get children() {
        return z.array(node).optional();
      },
    });
    return node;
  };
  const used = make();
  used.parse({ id: 'a@example.com', kind: { type: 'a' }, children: [] });
  const before = counter;
  expect(fingerprintOf(used)).toBe(fingerprintOf(make()));
  expect(counter).toBe(before);

  const endless = (): z.ZodType => z.lazy(() => z.object({ left: endless().optional(), right: endless().optional() }));
  expect(fingerprintOf(endless())).toBe(fingerprintOf(endless()));
});
