import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { complaintIn } from '../../src/domain/ending/complaint';
import { realErrors, said, saidAsError } from '../support/complaints/real-errors';

const seeded = { seed: 20, numRuns: 300 };
const fail = () => {
  throw new Error('Do not read me');
};
const FIELDS = 'error errors cause message code status ok isError content type text id exitCode stdout path length';

describe('a value that is hard to read', () => {
  const revoked = Proxy.revocable({}, {});
  revoked.revoke();
  const cycle = { ok: false, message: 'No such order' };
  Object.assign(cycle, { cause: cycle, errors: [cycle], error: cycle });
  const endless = () => new Proxy({}, { get: endless, ownKeys: () => [] });

  test.each([
    ['a revoked proxy', revoked.proxy],
    ['a proxy that throws', new Proxy({}, { get: fail, ownKeys: fail, getPrototypeOf: fail })],
    ['a proxy with no end', endless()],
    ['an object with no prototype', Object.create(null)],
    ['a list of four billion holes', new Array(2 ** 32 - 1)],
  ])('is unclear as an error, and harmless as an input: %s', (_, value) => {
    expect(complaintIn({ error: value }, value)?.kind).toBe('unclear');
    expect(complaintIn({ result: { ok: false, error: value } }, value)?.kind).toBe('unclear');
    expect(complaintIn({ error: new Error('No such order') }, value)?.kind).toBe('plain');
  });

  test('is read around a getter that throws', () => {
    const getters = Object.fromEntries(FIELDS.split(' ').map((name) => [name, { get: fail, enumerable: true }]));
    const result = Object.defineProperties({ success: false, reason: 'Timed out' }, getters);
    expect(complaintIn({ result }, result)?.kind).toBe('cut_off');
  });

  test('is read once if it points back at itself', () => {
    expect(complaintIn({ result: cycle }, cycle)?.kind).toBe('plain');
  });

  test('never makes us throw, or show more than a few lines', () => {
    const key = fc.constantFrom(...FIELDS.split(' '));
    const values = [fc.string(), fc.constantFrom('text', 'Error', '{"error":', false, true, 0, 1, -1, 0.5, 404, NaN)];
    const anything = fc.anything({ key, values, withBigInt: true, withMap: true, withTypedArray: true });
    const property = fc.property(anything, anything, (value, input) => {
      expect(complaintIn({ error: value }, input).words.length).toBeLessThanOrEqual(2000);
      expect(complaintIn({ result: value }, input)?.words.length ?? 0).toBeLessThanOrEqual(2000);
    });
    fc.assert(property, seeded);
  });
});

describe('a huge value', () => {
  const text = 'é"\n'.repeat(14_000_000);

  test('is read no further when it is a thousand times as large', () => {
    const readsOf = (size) => {
      let reads = 0;
      const counted = (value) => new Proxy(value, { get: (target, key) => (reads++, target[key]) });
      const list = counted(new Array(size).fill(counted({ type: 'text', text: 'Error', message: 'No' })));
      let cause = counted({ message: 'No' });
      for (let depth = 0; depth < size; depth++) cause = counted({ message: 'No', cause });
      complaintIn({ result: counted({ isError: true, content: list, errors: list, cause }) }, { list, cause });
      complaintIn({ result: counted({ error: list, cause }) }, list);
      return reads;
    };
    expect(readsOf(300_000)).toBe(readsOf(300));
  });

  test('is judged by its start', () => {
    const message = `No such order\n${text}`;
    for (const ending of [{ error: new Error(message) }, { result: saidAsError(message) }]) {
      expect(complaintIn(ending, { text })).toEqual({ kind: 'plain', words: message.slice(0, 2000).trim() });
    }
    expect(complaintIn({ result: said(text) }, {})).toBeUndefined();
    expect(complaintIn({ result: { ok: false, file: Buffer.alloc(40_000_000) } }, {}).words).toContain('[bytes]');
  });

  const long = text.slice(0, 1_200_000);
  test.each([
    ['a field before it', { status: 504, body: long }, 'cut_off'],
    ['the error itself', { error: `Timed out\n${long}` }, 'cut_off'],
    ['a list inside the error', { error: { message: 'Not found', rows: new Array(600_000).fill(1) } }, 'plain'],
    ['nothing', { rows: [{ error: long }] }, undefined],
  ])('of JSON text is parsed only at its start, where %s complains', (_, value, kind) => {
    const json = JSON.stringify(value);
    const parse = jest.spyOn(JSON, 'parse');
    const complaint = complaintIn({ result: json }, {});
    const longest = Math.max(...parse.mock.calls.map(([each]) => each.length));
    parse.mockRestore();
    expect(complaint?.kind).toBe(kind);
    expect(longest).toBeLessThan(40_000);
  });
});

describe('any text', () => {
  const messages = realErrors.map(({ error }) => error?.message).filter(Boolean);

  test('that repeats a part of a real error is read to the end', () => {
    const part = fc.oneof(
      fc.constantFrom(' ', '\n', 'a', 'a ', 'a/', 'a.', '"', "'", '{', '[', '5', 'Aa', 'created but ', 'invalid '),
      fc.tuple(fc.constantFrom(...messages), fc.nat(40), fc.nat(20)).map(([all, at, n]) => all.slice(at, at + n + 1)),
    );
    const texts = fc.sample(part, seeded).map((each) => `${each.repeat(20_000)}!`);
    const readAll = () => texts.filter((each) => complaintIn({ error: new Error(each) }, { each })).length;
    // A pattern that backtracks without end would block Jest's own timeout.
    expect(runInNewContext('readAll()', { readAll }, { timeout: 80_000 })).toBe(texts.length);
  });

  test('cannot make an error plain whose cause was cut off', () => {
    const cutOff = realErrors
      .filter((row) => row.kind === 'cut_off' && row.error && !row.readAs)
      .map(({ error }) => error);
    const property = fc.property(fc.constantFrom(...messages), fc.constantFrom(...cutOff), (message, cause) => {
      expect(complaintIn({ error: new Error(message, { cause }) }, {}).kind).toBe('cut_off');
    });
    fc.assert(property, seeded);
  });
});
