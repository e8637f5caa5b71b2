import { isDeepStrictEqual } from 'node:util';
import type { Action } from '../../domain/action/definition';

/** Copies of `value`, each with one number, text or flag changed. */
function* variants(value: unknown): Generator<unknown> {
  if (typeof value === 'number') yield* [value + 1, value - 1];
  else if (typeof value === 'string') yield* [`${value}x`, `${value}1`];
  else if (typeof value === 'boolean') yield !value;
  else if (typeof value === 'object' && value !== null) {
    for (const [field, inner] of Object.entries(value)) {
      for (const variant of variants(inner)) {
        yield Array.isArray(value) ? value.with(Number(field), variant) : { ...value, [field]: variant };
      }
    }
  }
}

/** Other arguments that the action's schema accepts and that `allowed` passes, as a model might reword a call. */
export async function vary(action: Action, input: unknown, allowed: (payload: unknown) => unknown): Promise<unknown> {
  const original = await action.input.parseAsync(input);
  for (const variant of variants(input)) {
    const { success, data } = await action.input.safeParseAsync(variant);
    if (success && !isDeepStrictEqual(data, original) && (await allowed(data))) return variant;
  }
  throw new Error('No small change to `input` gives other valid arguments. Pass `changedInput`.');
}
