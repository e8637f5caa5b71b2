import ms from 'ms';
import { z } from 'zod';

/** Milliseconds, or text such as `'30s'` or `'24h'`. */
export type Duration = number | string;

const CENTURY = ms('100y');

function toMilliseconds(value: unknown): number {
  if (typeof value === 'number') return value;
  if (typeof value !== 'string') return NaN;
  const text = value.trim();
  if (text === '0') return 0;
  // `ms` reads a bare '30' as milliseconds, which is rarely what was meant.
  return /[a-z]$/i.test(text) ? ms(text as ms.StringValue) : NaN;
}

/** Reads a {@link Duration} as whole milliseconds. */
export const duration: z.ZodType<number, Duration> = z.custom<Duration>().transform((value, context) => {
  const milliseconds = toMilliseconds(value);
  if (milliseconds >= 0 && milliseconds <= CENTURY) return Math.ceil(milliseconds);
  context.addIssue(`expected a duration such as '30s' or '24h', or a number of milliseconds, got ${String(value)}`);
  return z.NEVER;
});

/** Node fires a timer that is set for longer than this at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;
