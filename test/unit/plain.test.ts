import { Readable } from 'node:stream';
import { toPlain } from '../../src/agents/tools/plain';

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

class Money {
  #cents: number;
  currency = 'EUR';
  constructor(cents: number) {
    this.#cents = cents;
  }
  format() {
    return `${this.#cents} ${this.currency}`;
  }
}

/** What a compiler makes of a private field for an older target. */
const centsOf = new WeakMap<object, number>();
class Compiled {
  currency = 'EUR';
  constructor(cents: number) {
    centsOf.set(this, cents);
  }
}

test.each<[string, unknown]>([
  ['a private field', new Money(5)],
  ['an inherited private field', new (class Fee extends Money {})(5)],
  ['a compiled private field', new Compiled(5)],
  ['a field under a symbol', { [Symbol('cents')]: 5 }],
  ['a field that is not enumerable', Object.defineProperty({}, 'cents', { value: 5 })],
  ['an inherited field', Object.create({ cents: 5 })],
  ['a function', () => 5],
  ['a symbol', Symbol('cents')],
  ['a promise', Promise.resolve(5)],
  ['an error', new Error('5')],
  ['a boxed number', Object(5)],
  ['an iterator', [5].values()],
  ['a stream', Readable.from(['5'])],
  ['a web stream', new Blob(['5']).stream()],
  ['a request', new Request('https://example.com/5')],
])('%s is refused, because two calls that differ in it would pass for the same', (_name, amount) => {
  expect(() => toPlain({ lines: [{ amount }] })).toThrow(/^Invalid input: amount: .*cannot be compared/);
});

test('an instance is read if all that it has is public, or if it says what it is', () => {
  class Order {
    note = 'tea';
    constructor(fields: object) {
      Object.assign(this, fields);
    }
    describe() {
      return this.note;
    }
  }
  class Price extends Money {
    toJSON() {
      return this.format();
    }
  }
  const input = { order: new Order({ id: 1 }), price: new Price(5), at: new URL('https://example.com/') };
  expect(toPlain({ ...input, signal: new AbortController().signal }).snapshot).toEqual({
    order: { note: 'tea', id: 1 },
    price: '5 EUR',
    at: 'https://example.com/',
    signal: {},
  });
});

test('an input whose lines point back at it is refused, and one that has a line twice is not', () => {
  const order = { lines: [] as object[] };
  order.lines.push({ order }, { order }, { order });
  expect(() => toPlain(order)).toThrow(/refers to itself/);
  const line = { sku: 'tea' };
  expect(toPlain([line, line]).snapshot).toEqual([line, line]);
});
