// What a call's input tells us about the tool's words: which of them are only the model's own, given back.
import { field, firstItems, isList, isObject, keysOf } from './peek';

export interface InputField {
  key: string;
  value: unknown;
}

const MAX_FIELDS = 200;

/** The input's first fields at any depth, the shallow ones first. */
export function fieldsOf(input: unknown): InputField[] {
  const fields: InputField[] = [{ key: '', value: input }];
  for (const { key, value } of fields) {
    const room = MAX_FIELDS - fields.length;
    if (room === 0) break;
    if (isList(value)) fields.push(...firstItems(value, room).map((item) => ({ key, value: item })));
    else if (isObject(value)) {
      for (const name of keysOf(value).slice(0, room)) fields.push({ key: name, value: field(value, name) });
    }
  }
  return fields;
}

export function textsOf(fields: InputField[]): string[] {
  return fields.map(({ value }) => value).filter((value) => typeof value === 'string');
}

/** A field's name, and what its text must have. A coupon's `code` is no script, and "start" is no command line. */
const SCRIPTS: [RegExp, RegExp][] = [
  [/^(script|function|expression|js|javascript|python)$/i, /[(=.\n]/],
  [/^(code|source)$/i, /[(\n]| = /],
  [/^(commands?|cmd)$/i, /[ /]/],
];

/** Whether the tool runs a script or a command line that the model wrote. */
export function hasScript(fields: InputField[]): boolean {
  return fields.some(
    ({ key, value }) =>
      typeof value === 'string' && SCRIPTS.some(([name, text]) => name.test(key) && text.test(value.slice(0, 500))),
  );
}
