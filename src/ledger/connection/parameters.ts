/** Adds a value to a statement and returns its placeholder, so that each value is named where it is used. */
export type Bind = (value: unknown) => string;

/** A statement's text and values, as `query` takes them. */
export function statement(build: (bind: Bind) => string): [text: string, values: unknown[]] {
  const values: unknown[] = [];
  return [build((value) => `$${values.push(value)}`), values];
}
