import fc from 'fast-check';
import { changesIn, readJson, readPlainJson, RESPELT, writeJson } from '../../src/agents/mcp/transports/json';
import { Lines, messageIn } from '../../src/agents/mcp/transports/lines';
import { saysNotDone } from '../../src/domain/ending/declined';

const read = (text: string) => readPlainJson(Buffer.from(text));
const written = (value: unknown) => Buffer.concat(writeJson(value)).toString();
const orError = (parse: () => unknown) => {
  try {
    return JSON.stringify(parse());
  } catch {
    return 'error';
  }
};

test('any JSON is read as JSON.parse reads it, and written on one line', () => {
  const same = fc.property(fc.jsonValue({ stringUnit: 'binary' }), fc.nat(2), (value, indent) => {
    const text = JSON.stringify({ value }, null, indent);
    expect(JSON.stringify(read(text))).toBe(JSON.stringify({ value }));
    const view = readJson(Buffer.from(text));
    expect(written(view)).not.toContain('\n');
    expect(JSON.stringify(JSON.parse(written(view)))).toBe(JSON.stringify({ value }));
  });
  fc.assert(same, { seed: 1, numRuns: 500 });
});

test('a number that is kept as it was spelt changes nothing in the rest of its message', () => {
  const same = fc.property(fc.json({ stringUnit: 'binary' }), (json) => {
    const alone = readJson(Buffer.from(`{"value":${json}}`));
    const beside = readJson(Buffer.from(`{"value":${json},"price":1.50}`));
    expect(written(beside)).toBe(`${written(alone).slice(0, -1)},"price":1.50}`);
  });
  fc.assert(same, { seed: 1, numRuns: 500 });
});

test.each(['9007199254740992', '-9007199254740993', '1e+21', '1E3', '1.0', '-0', '0.10000000000000001', '1e999'])(
  '%s is noticed as the only inexact number, and leaves as it came',
  (number) => {
    const text = `{"note":"\\\\","list":[1,${number}]}`;
    const view = readJson(Buffer.from(text));
    expect([changesIn(view), written(view)]).toEqual([RESPELT, text]);
  },
);

test('what JSON.parse refuses is refused', () => {
  const pieces = fc.constantFrom(...'{}[],:" \\-.e01', '"a"', 'true', 'null', '"__proto__"');
  const same = fc.property(fc.array(pieces, { maxLength: 8 }), (all) => {
    const text = all.join('');
    expect(orError(() => read(text))).toBe(orError(() => JSON.parse(text)));
  });
  fc.assert(same, { seed: 1, numRuns: 5000 });
});

test('a copy keeps the spelling of the numbers that were not replaced', () => {
  const view = readJson(Buffer.from('{"id":9007199254740993,"price":1.50,"zero":-0,"count":2.0}')) as object;
  expect(JSON.stringify(view)).toBe('{"id":"9007199254740993","price":1.5,"zero":0,"count":2}');
  expect(written({ ...view, count: 3 })).toBe('{"id":9007199254740993,"price":1.50,"zero":-0,"count":3}');
  expect(changesIn(readJson(Buffer.from('{"id":9007199254740991,"price":1.5}')))).toBe(0);
});

test('messages are found however their bytes arrive, and other lines are left out', () => {
  const bytes = Buffer.from(
    '{"jsonrpc":"2.0","method":"thé"}\r\nStarted\n{"level":30}\n{"jsonrpc":"2.0","id":1,"result":{}}\n',
  );
  const lines = new Lines();
  const found = [...bytes].flatMap((byte) => [...lines.add(Buffer.of(byte))]).flatMap((line) => messageIn(line) ?? []);
  expect(found).toMatchObject([{ method: 'thé' }, { id: 1 }]);
});

test.each([
  ['Cancelled.', 'invoice', true],
  ['OK, the invoice was not created', 'invoice', true],
  ['User declined; nothing was sent', 'invoice', true],
  ["OK, I won't create the invoice.", 'invoice', true],
  ['Order not cancelled', 'cancel_order', true],
  ['Order cancelled', 'cancel_order', false],
  ['Invoice created with no note', 'invoice', false],
  ['No note was added, but the invoice is there', 'invoice', false],
  ['Created. The user declined a copy.', 'invoice', false],
  ['OK', 'invoice', false],
])('after a no, whether %j from %s says that nothing was done is %s', (words, tool, expected) => {
  expect(saysNotDone(words, tool)).toBe(expected);
});
