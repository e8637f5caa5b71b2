import { z } from 'zod';
import type { ActionDefinition, Requester } from '../domain/action/definition';
import { invalid, parse } from '../domain/errors';

/** A value, or a function that finds it before each attempt and lookup: for a tenant, or for one of its users. */
export type PerTenant<Value = string> = Value | ((tenant: string, requester: Requester) => Value | Promise<Value>);

/** What a ready-made action knows about its provider. Replacing one of these would void its contract. */
type ProviderFields = 'input' | 'output' | 'contract' | 'prepare' | 'execute' | 'lookup';

/** The fields of a ready-made action that you may replace: all that do not describe the provider. */
export type Overrides<Schema extends z.ZodType> = Partial<Omit<ActionDefinition<Schema>, ProviderFields>>;

// The ledger keeps only the name of an error thrown by `prepare`, so the name has to say what is wrong.
class InvalidTenantSettingError extends Error {
  override readonly name = 'InvalidTenantSettingError';
}

/** Trimmed, because a secret read from a file ends in a line break. */
export const headerValue = z
  .string('is missing')
  .trim()
  .min(1, 'is empty')
  .regex(/^[ -~]*$/, 'holds a line break or a character that is not ASCII');

/** Checks a fixed value now, and a function's value each time it is asked for. No error repeats the value. */
export function perTenant<Given, Value>(
  name: string,
  setting: PerTenant<Given>,
  schema: z.ZodType<Value>,
): (requester: Requester) => Promise<Value> {
  if (typeof setting !== 'function') {
    const value = parse(schema, setting, name);
    return () => Promise.resolve(value);
  }
  return async (requester) => {
    const parsed = schema.safeParse(
      await (setting as (tenant: string, requester: Requester) => unknown)(requester.tenant, requester),
    );
    if (parsed.success) return parsed.data;
    throw new InvalidTenantSettingError(invalid(name, parsed.error).message);
  };
}
