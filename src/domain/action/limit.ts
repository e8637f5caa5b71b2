import { z } from 'zod';
import { duration } from '../duration';

/** How hard an action's attempts may press its provider, counted across all workers and inline callers. */
export interface LimitDefinition {
  /** The most attempts in flight at one time. */
  concurrency?: number;
  /** The most attempts in any stretch of time, such as `'10/s'`, `'600 per minute'` or `'100/15m'`. */
  rate?: string;
  /** Whether each tenant has the whole limit, which is the default, or all tenants share it. */
  per?: 'tenant' | 'action';
}

/** At most `count` attempts in any `period` of milliseconds. */
export interface Rate {
  count: number;
  period: number;
}

export interface Limit {
  concurrency?: number;
  rate?: Rate;
  per: 'tenant' | 'action';
}

const COUNT = String.raw`(\d{1,3}(?:[,_]\d{3})+|\d*\.?\d+)\s*(?:(?:req|request|call|attempt)s?\s*)?`;
const PERIOD = String.raw`(?:\/|(?:per|every|an?)\s)\s*(\d*\.?\d+)?\s*([a-z]+)|[rq]p([smh])`;
const RATE = new RegExp(`^${COUNT}(?:${PERIOD})$`, 'i');

function readRate(text: string): Rate | undefined {
  const [, digits, units = '1', unit, shortUnit] = RATE.exec(text.trim()) ?? [];
  const count = Number(digits?.replaceAll(/[,_]/g, ''));
  const period = duration.safeParse(`${units}${unit ?? shortUnit}`).data;
  if (!period || !(count <= Number.MAX_SAFE_INTEGER)) return undefined;
  // There is no half of an attempt, so '0.5/s' is one in two seconds.
  return Number.isInteger(count) ? { count, period } : { count: 1, period: Math.ceil(period / count) };
}

const EXPECTED_RATE = "expected a rate such as '10/s', '600 per minute' or '100/15m'";
const NOT_ZERO = 'must be more than zero. To stop an action, pause it';

const rate = z.string(EXPECTED_RATE).transform((text, context) => {
  const read = readRate(text);
  if (read && read.count > 0) return read;
  context.addIssue(read ? NOT_ZERO : `${EXPECTED_RATE}, got '${text}'`);
  return z.NEVER;
});

/** Reads a {@link LimitDefinition}. */
export const limitSchema: z.ZodType<Limit, LimitDefinition> = z
  .strictObject(
    {
      concurrency: z.int('expected a whole number').min(1, NOT_ZERO).optional(),
      rate: rate.optional(),
      per: z.enum(['tenant', 'action']).default('tenant'),
    },
    { error: ({ code }) => (code === 'invalid_type' ? "expected { concurrency: 5 } or { rate: '10/s' }" : undefined) },
  )
  .refine(({ concurrency, rate }) => concurrency !== undefined || rate !== undefined, 'needs a concurrency or a rate');
