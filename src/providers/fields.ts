import { z } from 'zod';

/** Models in strict mode send null for a field that they leave out. Both must freeze to the same payload. */
export function optional<Schema extends z.ZodType>(
  schema: Schema,
): z.ZodPipe<z.ZodOptional<z.ZodNullable<Schema>>, z.ZodTransform<NonNullable<z.output<Schema>> | null>> {
  return schema.nullish().transform((value) => value ?? null);
}

/** A subject or a title. A line break would start another header, so it becomes a space. */
export function line(maxLength: number): z.ZodString {
  return z
    .string()
    .overwrite((text) => text.replace(/[\p{Cc}\u2028\u2029]+/gu, ' ').trim())
    .min(1)
    .max(maxLength);
}
