// Models send text where a schema wants something else: `"1050"` for an amount, and `""` for a field that they have no value for.
import { mayBeRounded } from '../../domain/json';
import { allows, listed, type JsonSchema } from './schema';

const DECIMAL = /^-?(0|[1-9]\d*)(\.\d+)?$/;

/** Formats for which zod gives no pattern. */
const NEVER_EMPTY = new Set(['uri', 'jwt', 'date-time']);

/** Whether the text is empty, and none of the schemas takes that. */
export function isRejectedBlank(text: string, choices: JsonSchema[]): boolean {
  const strings = choices.filter((choice) => allows(choice, 'string'));
  if (strings.length === 0) return text.trim() === '';
  return text === '' && !strings.some(takesEmpty);
}

function takesEmpty(choice: JsonSchema): boolean {
  const { minLength = 0, pattern = '', format = '' } = choice;
  if (minLength > 0 || NEVER_EMPTY.has(format) || listed(choice)?.includes('') === false) return false;
  try {
    return new RegExp(pattern).test('');
  } catch {
    // It needs a flag that JSON Schema has lost.
    return true;
  }
}

/**
 * The number or boolean that the text spells, if a schema wants one. Any other text is returned as it is, for the schema
 * to refuse: `1,050` is a different amount in different countries, and `007` is an ID.
 */
export function readScalar(text: string, choices: JsonSchema[]): string | number | boolean {
  const trimmed = text.trim();
  if (/^(true|false)$/i.test(trimmed) && choices.some((choice) => allows(choice, 'boolean'))) {
    return trimmed.toLowerCase() === 'true';
  }
  return DECIMAL.test(trimmed) && choices.some((choice) => allows(choice, 'number')) ? Number(trimmed) : text;
}

/** Whether the number has every digit of the text that it was read from. */
export function isExact(number: number, text: string): boolean {
  const significant = (digits: string): string | undefined =>
    /[1-9](\d*[1-9])?/.exec(digits.replace(/e.*|\D/g, ''))?.[0];
  return !mayBeRounded(number) && significant(String(number)) === significant(text);
}
