import { visible, visibleLine } from '../../src/domain/visible';

test.each([
  ['a combining grapheme joiner', '\u034f', '\\u034f'],
  ['a line separator', '\u2028', '\\u2028'],
  ['a Hangul filler', '\u3164', '\\u3164'],
  ['a variation selector', '\ufe0f', '\\ufe0f'],
  ['a supplementary variation selector', '\u{e0100}', '\\udb40\\udd00'],
  ['a right-to-left override', '\u202e', '\\u202e'],
  ['a blank Braille pattern', '\u2800', '\\u2800'],
  ['half of a pair', '\ud83d', '\\ud83d'],
])('%s is spelt out, and JSON keeps its meaning', (_name, character, spelt) => {
  for (const show of [visible, visibleLine]) {
    expect(show(`a${character}b`)).toBe(`a${spelt}b`);
    expect(JSON.parse(show(JSON.stringify(character)))).toBe(character);
  }
});

test('text in any script stays as it is, and only one line loses its breaks', () => {
  const text = 'café e\u0301 שלום 한글 😀';
  expect(visible(`${text}\n\t`)).toBe(`${text}\n\t`);
  expect(visibleLine(`${text}\n\t`)).toBe(`${text}\\u000a\\u0009`);
});
