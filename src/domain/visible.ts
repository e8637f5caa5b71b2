/**
 * Controls, line and paragraph separators, halves of a pair, what reorders its neighbours, and what Unicode says to draw
 * as nothing, such as fillers and variation selectors. The blank Braille pattern is in none of those classes.
 */
const HIDDEN = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]/gu;

const LAYOUT = new Set(['\t', '\n', '\r']);

const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

// The escapes are JSON's, so JSON text keeps its meaning.
const spellOut = (character: string): string => character.split('').map(escapeUnit).join('');

/** Spells out what cannot be seen, so that a person reads what is really sent. Tabs and line breaks stay. */
export function visible(text: string): string {
  return text.replace(HIDDEN, (character) => (LAYOUT.has(character) ? character : spellOut(character)));
}

/** The same as one line, which cannot steer a terminal or pass for two. */
export function visibleLine(text: string): string {
  return text.replace(HIDDEN, spellOut);
}
