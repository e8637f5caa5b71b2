import { toPlain } from '../../src/agents/plain';

function formWith(text: string) {
  const form = new FormData();
  form.set('note', text);
  return form;
}

test.each<[string, (text: string) => unknown]>([
  ['a Map', (text) => new Map([['note', text]])],
  ['an ArrayBuffer', (text) => new TextEncoder().encode(text).buffer],
  ['a RegExp', (text) => new RegExp(text)],
  ['Headers', (text) => new Headers({ note: text })],
  ['FormData', formWith],
])('inputs that differ only in %s are different calls', (_name, make) => {
  expect(toPlain({ value: make('tea') })).toEqual(toPlain({ value: make('tea') }));
  expect(toPlain({ value: make('tea') })).not.toEqual(toPlain({ value: make('jam') }));
});

test('a Blob is refused, because any two would pass for the same', () => {
  expect(() => toPlain({ file: new Blob(['tea']) })).toThrow(/^Invalid input: file: .*Uint8Array/);
});
