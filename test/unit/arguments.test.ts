import { z } from 'zod';
import { defineAction } from 'onceward';
import { readArguments } from '../../src/agents/turns/arguments';
import { invalidInput } from '../../src/domain/action/input';
import { toTools } from '../../src/agents/tools/actions';

const count = z.coerce.number().optional();
const item = z.object({ count, label: z.string().nullable().optional() });
const tree: z.ZodType = z.object({ count, children: z.array(z.lazy(() => tree)).optional() });
const named = item.meta({ id: 'shop/item' });
const payment = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('card'), ref: count }),
  z.object({ kind: z.literal('cash'), ref: z.number().nullable() }),
]);
const dollars = z.preprocess((value) => (typeof value === 'string' ? Number(value) * 100 : value), z.int());
const field = (schema: z.ZodType) => z.object({ x: schema });

test.each<[string, z.ZodType, unknown, unknown]>([
  ['JSON text', item, ' {"count": 2}\n', { count: 2 }],
  ['JSON text encoded twice', item, JSON.stringify('{"count":2}'), { count: 2 }],
  ['no text at all', item, '', {}],
  ['JSON text in a field', field(z.array(item)), { x: '[{"count":null}]' }, { x: [{}] }],
  ['text where text is allowed', field(z.union([z.string(), item])), { x: '{}' }, { x: '{}' }],
  ['null, where it is and is not a value', item, { count: null, label: null }, { label: null }],
  ['null for a default', field(z.number().default(3)), { x: null }, {}],
  ['null for an enum', field(z.enum(['a']).optional()), { x: null }, {}],
  ['null for a coerced date', field(z.coerce.date().transform(String).optional()), { x: null }, {}],
  ['null for a transformed field', field(z.string().optional().transform(String)), { x: null }, {}],
  ['null in free-form data', field(z.unknown()), { x: { a: [null], b: null } }, { x: { a: [null], b: null } }],
  ['a tuple', field(z.tuple([z.null(), item])), { x: [null, { count: null }] }, { x: [null, {}] }],
  ['a record', field(z.record(z.string(), item)), { x: { a: { count: null } } }, { x: { a: {} } }],
  ['a nullable object', field(item.nullable()), { x: { count: null } }, { x: {} }],
  ['an intersection', field(item.and(field(count))), { x: { count: null, x: null } }, { x: {} }],
  ['a named schema', z.object({ a: named, b: named.optional() }), { a: { count: null }, b: null }, { a: {} }],
  ['a recursive schema', tree, { children: [{ count: null, children: null }] }, { children: [{}] }],
  ['one member of a union', field(payment), { x: { kind: 'card', ref: null } }, { x: { kind: 'card' } }],
  ['the other', field(payment), { x: { kind: 'cash', ref: null } }, { x: { kind: 'cash', ref: null } }],
  [
    'a union told apart by its fields',
    field(z.union([z.object({ a: z.string(), n: z.null() }), z.object({ b: z.string(), n: count })])),
    { x: { b: 'b', n: null } },
    { x: { b: 'b' } },
  ],
  [
    'names from Object.prototype',
    item,
    '{"__proto__":{"a":1},"constructor":null}',
    JSON.parse('{"__proto__":{"a":1},"constructor":null}'),
  ],
  ['exact numeric text', field(z.array(z.number())), { x: ['1050', ' -10.50 ', '0'] }, { x: [1050, -10.5, 0] }],
  [
    'numeric text for a whole number or a choice',
    z.object({ a: z.int(), b: z.literal([1, 2]) }),
    { a: '7', b: '2' },
    { a: 7, b: 2 },
  ],
  ['numeric text where text is allowed', field(z.union([z.string(), z.number()])), { x: '10' }, { x: '10' }],
  ['text that the action reads itself', field(dollars), { x: '10' }, { x: '10' }],
  [
    'text inside what the action reads itself',
    z.preprocess(() => ({ x: 1 }), field(z.number().optional())),
    { x: '' },
    { x: '' },
  ],
  ['"false", which coercion would make true', field(z.coerce.boolean()), { x: 'false' }, { x: false }],
  ['"" where it is a value', field(z.string().optional()), { x: '' }, { x: '' }],
  ['a long ID as text', field(z.string()), '{"x":"1234567890123456789"}', { x: '1234567890123456789' }],
])('reads %s', (_, schema, sent, meant) => {
  const read = readArguments(schema, sent);
  expect(JSON.stringify(read)).toBe(JSON.stringify(meant));
  expect(schema.safeParse(read).success).toBe(true);
});

test.each([
  z.email(),
  z.url(),
  z.uuid(),
  z.iso.date(),
  z.string().min(1),
  z.string().regex(/^ch_/),
  z.enum(['a']),
  z.number(),
  z.coerce.number(),
  z.boolean(),
  z.array(item),
  item,
])('leaves out "" that an optional field rejects (%#)', (schema) => {
  expect(readArguments(field(schema.optional()), { x: '' })).toEqual({});
});

test.each(['1,050', '007', '1e3', '$10', '0x10'])(
  'leaves %s, which is no exact number, for the schema to refuse',
  (x) => {
    expect(readArguments(field(z.number()), { x })).toEqual({ x });
  },
);

test('a refusal says which fields may be left out', () => {
  const line = z.object({ cc: z.email().optional(), to: z.email(), copies: z.int().default(1) });
  const input = z.object({ lines: z.array(line) }).transform((value) => value);
  const { error } = input.safeParse({ lines: [{ cc: 'none', to: 'none', copies: 'none' }] });
  const faults = invalidInput(input, error!).message.split('; ');
  expect(faults.map((fault) => fault.endsWith('(it may be left out)'))).toEqual([true, false, true]);
});

test.each<[string, z.ZodType, unknown, RegExp]>([
  [
    'an ID that JSON text would round',
    field(z.number()),
    '{"x":1234567890123456789}',
    /x: this number is beyond 2\^53/,
  ],
  ['one that a framework has rounded', field(z.unknown()), { x: { ids: [2 ** 60] } }, /x\.ids\.0: .* as a string/],
  ['numeric text that would be rounded', field(z.coerce.number()), { x: '1234567890123456789' }, /more digits/],
  ['a fraction that would be', field(z.number()), { x: '0.10000000000000000001' }, /more digits/],
  ['"" that would be coerced to 0', field(z.coerce.number()), { x: '' }, /x: must not be empty/],
  ['null that would be coerced', field(z.coerce.number()), { x: null }, /x: must not be null/],
  ['null in a list', field(z.array(z.coerce.number())), { x: [1, null] }, /x\.1: must not be null/],
  ['text that breaks off', item, '{"count": 1', /not a complete JSON object/],
  ['long text', item, `{"label":"${'x'.repeat(2 ** 20)}"}`, /over 1 MiB/],
  ['deep text', tree, `${'{"children":['.repeat(20_000)}${']}'.repeat(20_000)}`, /levels deep/],
  ['a date object', field(z.unknown()), { x: new Date() }, /x is not plain JSON/],
])('refuses %s', (_, schema, sent, message) => {
  expect(() => readArguments(schema, sent)).toThrow(message);
});

test('a recursive union is not tried every way at every level', () => {
  const node: z.ZodType = z.lazy(() =>
    z.union([z.object({ a: count, next: node.optional() }), z.object({ b: count, next: node.optional() })]),
  );
  const nest = (leaf: object) => Array.from({ length: 60 }).reduce((next) => ({ next }), leaf);
  expect(readArguments(node, nest({ a: null }))).toEqual(nest({}));
});

describe('tools', () => {
  const action = (input: z.ZodType, name = 'pay') =>
    defineAction({ name, input, target: () => 't', contract: 'none', execute: async () => ({}) });

  test.each([z.string(), z.array(item), payment, item.nullable()])('need an object schema (%#)', (input) => {
    expect(() => toTools([action(input)])).toThrow(/pay cannot be a tool: its input is not an object schema/);
  });

  test.each([named, item.transform(String), item.refine(Boolean), item.and(field(count)), tree])(
    'show the input side of one (%#)',
    (input) => {
      expect(toTools([action(input)])[0]!.parameters).toMatchObject({
        type: 'object',
        properties: { count: { type: 'number' } },
      });
    },
  );

  test('show nothing of how arguments are read', () => {
    expect(toTools([action(field(dollars))])[0]!.parameters.properties).toEqual(
      z.toJSONSchema(field(z.int())).properties,
    );
  });

  test.each<[z.ZodType, RegExp]>([
    [field(z.date()), /action pay: input: x is a date, .* Use z\.iso\.datetime/],
    [field(z.array(field(z.bigint().optional()))), /x\.\*\.x is a bigint/],
    [field(z.coerce.date()), /x is a date/],
    [field(z.string().pipe(z.coerce.date())), /x is a date/],
    [field(z.date().transform(String)), /x is a date/],
    [field(z.lazy(() => z.set(z.string()))), /x is a set, .* z\.array/],
    [field(z.union([z.map(z.string(), item), z.date()])), /x is a map/],
    [field(z.instanceof(URL)), /x is a URL/],
  ])('cannot be defined with a type that JSON cannot carry (%#)', (input, message) => {
    expect(() => action(input)).toThrow(message);
  });

  test.each([
    field(z.coerce.date().transform(String)),
    field(z.coerce.date()).transform(({ x }) => Number(x)),
    field(z.union([z.date(), z.string()])),
  ])('can be defined with one that a call can pass (%#)', (input) => {
    expect(() => JSON.stringify(action(input).input.parse({ x: '2027-01-02' }))).not.toThrow();
  });

  test('can be defined before a schema that they name', () => {
    const early = action(field(z.lazy(() => later)));
    const later = z.string();
    expect(early.input.parse({ x: 'a' })).toEqual({ x: 'a' });
  });

  test("leave the status tool's name alone", () => {
    expect(() => toTools([action(item, 'action_status')])).toThrow(/rename the action/);
  });
});
