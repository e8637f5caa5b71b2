import fc from 'fast-check';
import { KeptInput } from '../../src/agents/tools/kept-input';
import { identifiersIn } from '../../src/domain/admission/identifiers';
import { Identity } from '../../src/domain/admission/identity';
import { complaintIn } from '../../src/domain/ending/complaint';
import { toJsonText, toJsonTexts } from '../../src/domain/json';

const identity = new Identity('secret');

const wide = (fields: object = {}, count = 200): Record<string, unknown> => ({
  ...fields,
  ...Object.fromEntries(Array.from({ length: count }, (_, n) => [`k${(n * 7919) % 100_003}`, n])),
});

/** Few letters, so that one name is often the start of another, and those on either side of JSON's quote. */
const nameOf = (...letters: string[]) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 4 });
const plainName = nameOf('a', 'B', '#', ':', '0', '1', 'é', '\uffff');
const anyName = fc.oneof(
  nameOf('a', ' ', '!', '"', '#', '\\', '\n', '\0', '😀', '\ud800', '\uffff'),
  fc.constantFrom('__proto__', 'toJSON', 'length', 'orderId', 'to', 'from'),
);
const scalar = fc.oneof(
  anyName,
  fc.double({ min: -1e15, max: 1e15, noNaN: true }),
  fc.constantFrom(null, true, -0, 'ada@example.com', '+44 20 7946 0958', 'ORD-7'),
);
const { value: input } = fc.letrec((tie) => {
  const held = fc.option(tie('value'), { nil: undefined });
  const object = fc.oneof(...[plainName, anyName].map((name) => fc.array(fc.tuple(name, held), { maxLength: 6 })));
  return {
    value: fc.oneof(
      { maxDepth: 3 },
      scalar,
      fc.array(tie('value'), { maxLength: 3 }),
      object.map((fields) => Object.fromEntries(fields)),
      object.map((fields) => wide(Object.fromEntries(fields), 130)),
    ),
  };
});

test('an input has the same text, hash and identifiers, whether it is read directly or through its snapshot', () => {
  const property = fc.property(input, (value) => {
    const kept = new KeptInput(value);
    for (const read of [value, kept.plain]) {
      const { text, canonical } = toJsonTexts(read, 'input');
      expect([text, toJsonText(read, 'input')]).toEqual([JSON.stringify(value), JSON.stringify(value)]);
      expect(identity.contentOfText(canonical)).toBe(identity.content(value));
    }
    expect(identifiersIn(kept.plain)).toEqual(identifiersIn(value));
    expect(kept.toSend()).toStrictEqual(value);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a list with a `toJSON` of its own is written by that, beside a wide object too', () => {
  const value = wide({ tags: Object.assign(['hidden'], { toJSON: () => ({ b: 1, a: new Date(0) }) }) });
  const { text, canonical } = toJsonTexts(value, 'input');
  expect([text, identity.contentOfText(canonical)]).toEqual([JSON.stringify(value), identity.content(value)]);
});

test.each([{}, { at: new Date(0) }])(
  'changes to a wide input reach neither the tool nor the ledger, with %j',
  (more) => {
    const make = () => wide({ lines: [{ cents: 5 }], ...more }) as { lines: { cents: number }[]; extra?: number };
    const given = make();
    const kept = new KeptInput(given);
    for (const changed of [given, kept.toSend() as typeof given]) {
      changed.lines[0]!.cents = 500;
      changed.extra = 1;
    }
    expect(kept.toSend()).toStrictEqual(make());
    expect(toJsonTexts(kept.plain, 'input').text).toBe(JSON.stringify(make()));
  },
);

test.each<[string, () => unknown, RegExp]>([
  ['too large', () => wide({}, 110_000), /over 1 MiB/],
  ['too deep', () => wide({ deep: JSON.parse('['.repeat(64) + ']'.repeat(64)) }), /over 64 levels/],
  ['not all enumerable', () => Object.defineProperty(wide(), 'cents', { value: 5 }), /cannot be compared/],
])('a wide input that is %s is refused', (_name, make, message) => {
  expect(() => toJsonTexts(new KeptInput(make()).plain, 'input')).toThrow(message);
});

test('a result that only gives back a field of a wide input is no complaint', () => {
  const result = { error: 'Disk full' };
  expect(complaintIn({ result }, new KeptInput(wide(result)).plain)).toBeUndefined();
  expect(complaintIn({ result }, new KeptInput(wide()).plain)).toBeDefined();
});
