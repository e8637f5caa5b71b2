// What an action's definition must look like, and the defaults of what it leaves out.
import { z } from 'zod';
import { duration } from '../duration';
import { limitSchema } from './limit';
import type { Policy } from './policy';

export const MAX_TIMEOUT = 3_600_000;

// A generator has done nothing when it is returned, and would pass for a receipt or for a yes.
const callback = z
  .custom((value) => typeof value === 'function', 'expected a function')
  .refine((value) => !Object.prototype.toString.call(value).includes('Generator'), 'must not be a generator');
const zodSchema = z.custom((value) => '_zod' in Object(value), 'expected a zod 4 schema');
const actionName = z.string().regex(/^[\w-]{1,64}$/, 'expected 1 to 64 letters, digits, _ or -');
const positive = duration.pipe(z.number().positive('must be longer than zero'));

const contract = z.preprocess(
  (value) => (value === 'none' ? { keyRetention: value } : value),
  z.strictObject(
    {
      keyRetention: z.preprocess((value) => (value === 'none' ? 0 : value), duration),
      absenceProvenAfter: duration.optional(),
      settleTime: duration.prefault('1m'),
      completesWithin: positive.optional(),
    },
    { error: ({ code }) => (code === 'invalid_type' ? "expected { keyRetention: '24h' } or 'none'" : undefined) },
  ),
);

// Strict, because a misspelt `authorize` would otherwise let everyone in.
export const definitionSchema = z
  .strictObject({
    name: actionName,
    formerly: z.array(actionName).max(10).optional(),
    description: z.string().optional(),
    input: zodSchema,
    output: zodSchema.optional(),
    target: callback,
    sharedTarget: z.boolean().optional(),
    perRequest: z.int().min(1).max(1000).optional(),
    cooldown: duration.optional(),
    key: callback.optional(),
    subjects: callback.optional(),
    contract,
    timeout: positive.pipe(z.number().max(MAX_TIMEOUT, 'must be an hour or less')).prefault('30s'),
    retry: z
      .strictObject({
        maxAttempts: z.int().min(1).max(1000).default(30),
        initialDelay: positive.prefault('1s'),
        maxDelay: positive.prefault('5m'),
      })
      .prefault({}),
    limit: limitSchema.optional(),
    startWithin: positive.prefault('24h'),
    approveWithin: positive.prefault('7d'),
    prepare: callback.optional(),
    execute: callback,
    lookup: callback.optional(),
    link: callback.optional(),
    authorize: callback.optional(),
    needsApproval: callback.optional(),
    // Present when an action is spread into a new definition; always worked out afresh.
    policy: z.unknown().optional(),
  })
  .refine(({ contract, timeout }) => !(contract.keyRetention > 0 && timeout > contract.keyRetention), {
    path: ['timeout'],
    error: "is longer than the key's window, contract.keyRetention",
  })
  .refine(({ contract, lookup }) => contract.absenceProvenAfter === undefined || lookup !== undefined, {
    path: ['contract', 'absenceProvenAfter'],
    error: 'needs a lookup',
  });

/** Five minutes, or less where that would leave a short-lived key no room for a resend. */
export function defaultTimeout(given: unknown): number {
  return Math.ceil(Math.min(300_000, (contract.safeParse(given).data?.keyRetention || Infinity) / 3));
}

export const storableName = z
  .string()
  .min(1)
  .max(255)
  .refine((text) => !/[\0\p{Surrogate}]/u.test(text), 'must be well-formed text with no NUL');

export function policyOf({
  contract,
  lookup,
  timeout,
  retry,
  startWithin,
  approveWithin,
}: z.output<typeof definitionSchema>): Policy {
  return { contract, hasLookup: lookup !== undefined, timeout, retry, startWithin, approveWithin };
}
