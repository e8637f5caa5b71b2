const LONGEST_PREVIEW = 160;
const LONGEST_VALUE = 40;

/** The inside of a JSON string, which may have been cut off: as much of it as can be decoded. */
export const STRING_BODY = String.raw`(?:[^"\\]|\\[^u]|\\u[\da-f]{4})*`;

/** A string with the colon that makes it a key, or punctuation. Only a string that was cut off can end in half an escape. */
const TOKEN = new RegExp(String.raw`"(${STRING_BODY})(?:(")(:)?|.*$)|[,{}[\]]`, 'gs');

export const decodeString = (body: string): string => JSON.parse(`"${body}"`) as string;

/** At most `length` characters, the last of which is an ellipsis if any were left out. */
export function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  const characters = [...text.slice(0, 2 * length + 1)];
  return characters.length > length ? `${characters.slice(0, length - 1).join('')}…` : text;
}

/**
 * One line that tells a payload from its neighbours, made from its JSON text or, if `isCut`, the start of that.
 * A field that is only the target is left out, since a list shows that anyway.
 */
export function previewOf(json: string, isCut: boolean, target: string): string {
  const fields = json.startsWith('{') ? splitFields(json.slice(1, isCut ? undefined : -1)) : [json];
  const quoted = JSON.stringify(target);
  const others = fields.filter((field) => !field.endsWith(`":${quoted}`) && !field.endsWith(`":[${quoted}]`));
  const line = others.map(spellOut).join(', ');
  return shorten(isCut && !line.endsWith('…"') ? `${line}…` : line, LONGEST_PREVIEW);
}

function splitFields(inside: string): string[] {
  const commas: number[] = [];
  let depth = 0;
  for (const { 0: token, index } of inside.matchAll(TOKEN)) {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (token === ',' && depth === 0) commas.push(index);
  }
  return [-1, ...commas].map((comma, at) => inside.slice(comma + 1, commas[at]));
}

function spellOut(json: string): string {
  return json.replace(TOKEN, (token, body?: string, closingQuote?: string, colon?: string) => {
    if (body === undefined) return token === ',' ? ', ' : token;
    const text = shorten(decodeString(body) + (closingQuote ? '' : '…'), LONGEST_VALUE);
    // Values keep their quotes, so that text cannot pass for another field.
    if (!colon) return JSON.stringify(text);
    return `${/^\w+$/.test(text) ? text : JSON.stringify(text)}: `;
  });
}
