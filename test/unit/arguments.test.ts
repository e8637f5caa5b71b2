import { z } from 'zod';
import { defineAction } from 'onceward';
import { readArguments } from '../../src/agents/arguments';
import { toTools } from '../../src/agents/tools';

const count = z.coerce.number().optional();
const item = z.object({ count, label: z.string().nullable().optional() });
const tree: z.ZodType = z.object({ count, children: z.array(z.lazy(() => tree)).optional() });
const named = item.meta({ id: 'shop/item' });
const payment = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('card'), ref: count }),
  z.object({ kind: z.literal('cash'), ref: z.number().nullable() }),
]);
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
])('reads %s', (_, schema, sent, meant) => {
  const read = readArguments(schema, sent);
  expect(JSON.stringify(read)).toBe(JSON.stringify(meant));
  expect(schema.safeParse(read).success).toBe(true);
});

test.each<[string, z.ZodType, unknown, RegExp]>([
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

  test("leave the status tool's name alone", () => {
    expect(() => toTools([action(item, 'action_status')])).toThrow(/rename the action/);
  });
});
