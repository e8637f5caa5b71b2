const LONGEST_PREVIEW = 160;
const LONGEST_VALUE = 40;

/** The inside of a JSON string, which may have been cut off: as much of it as can be decoded. */
export const STRING_BODY = String.raw`(?:[^"\\]|\\[^u]|\\u[\da-f]{4})*`;

/** A string with the colon that makes it a key, or a comma. Only a string that was cut off can end in half an escape. */
const TOKEN = new RegExp(String.raw`"(${STRING_BODY})(?:(")(:)?|.*$)|,`, 'gs');

export const decodeString = (body: string): string => JSON.parse(`"${body}"`) as string;

/** At most `length` characters, the last of which is an ellipsis if any were left out. */
export function shorten(text: string, length: number): string {
  const characters = [...text];
  return characters.length > length ? `${characters.slice(0, length - 1).join('')}…` : text;
}

/** One line that tells a payload from its neighbours, made from its JSON text or, if `isCut`, the start of that. */
export function previewOf(json: string, isCut: boolean): string {
  const spaced = json.replace(TOKEN, (_token, body?: string, closingQuote?: string, colon?: string) => {
    if (body === undefined) return ', ';
    const text = shorten(decodeString(body) + (closingQuote ? '' : '…'), LONGEST_VALUE);
    // Values keep their quotes, so that text cannot pass for another field.
    if (!colon) return JSON.stringify(text);
    return `${/^\w+$/.test(text) ? text : JSON.stringify(text)}: `;
  });
  const fields = spaced.startsWith('{') ? spaced.slice(1, isCut ? undefined : -1) : spaced;
  return shorten(isCut && !fields.endsWith('…"') ? `${fields}…` : fields, LONGEST_PREVIEW);
}
