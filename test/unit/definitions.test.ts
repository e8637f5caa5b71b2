import { createHmac } from 'node:crypto';
import canonicalize from 'canonicalize';
import fc from 'fast-check';
import { z } from 'zod';
import { defineAction } from 'onceward';
import { byName } from '../../src/domain/action/definition';
import { fold } from '../../src/domain/operation/evolve';
import { Identity } from '../../src/domain/admission/identity';
import { toJsonText } from '../../src/domain/json';
import { toSuccess } from '../../src/domain/action/receipt';
import { backOff } from '../../src/domain/operation/timing';

const valid = {
  name: 'refund',
  input: z.object({}),
  target: () => 'x',
  contract: { keyRetention: '24h' },
  execute: async () => ({}),
};

describe('an action', () => {
  test.each([
    [{ contract: undefined }, /contract: expected/],
    [{ contract: {} }, /contract.keyRetention/],
    [{ contract: { keyRetention: '24 huors' } }, /contract.keyRetention: .*24 huors/],
    [{ timeout: '30' }, /timeout: expected a duration/],
    [{ timeout: '2m', contract: { keyRetention: '1m' } }, /timeout: is longer than the key's window/],
    [{ contract: { keyRetention: 'none', absenceProvenAfter: '1m' } }, /absenceProvenAfter: needs a lookup/],
    [{ retry: { maxAttempts: 0 } }, /retry.maxAttempts/],
    [{ authorise: () => false }, /authorise/],
    [{ async *execute() {} }, /execute: must not be a generator/],
    [{ *authorize() {} }, /authorize: must not be a generator/],
    [{ name: 'send email' }, /name/],
    [{ target: undefined }, /target/],
  ])('defined with %j is refused, naming the field', (change, message) => {
    expect(() => defineAction({ ...valid, ...change } as never)).toThrow(message);
  });

  test('takes durations as people write them', () => {
    for (const keyRetention of ['24h', ' 24 Hours ', '1d', 86_400_000]) {
      expect(defineAction({ ...valid, contract: { keyRetention } }).policy.contract.keyRetention).toBe(86_400_000);
    }
  });

  test('needs a name of its own', () => {
    expect(() => byName([defineAction(valid), defineAction(valid)])).toThrow('two are named refund');
  });

  test("rides out an hour's outage by default", () => {
    const { policy } = defineAction(valid);
    const state = fold('op', [{ type: 'claimed', seq: 1, at: 0, policy, needsApproval: false, after: [] }]);
    const pauses = Array.from({ length: policy.retry.maxAttempts - 1 }, (_, n) => backOff(state, n + 1));
    expect(pauses.reduce((sum, pause) => sum + pause)).toBeGreaterThan(3_600_000);
  });
});

describe('identity', () => {
  const identity = new Identity('secret');

  // If this fails, stored operations would no longer be recognised, and their repeats would be sent again.
  test('never changes', () => {
    const intent = identity.intent('acme', 'refund', 'k');
    expect([
      identity.operationId(intent, 0),
      identity.content({ b: [1.5, 'é'], a: null }),
      identity.turnIntent(identity.name('request', 'acme', 'r'), identity.target('acme', 'refund', 't'), 0),
    ]).toMatchInlineSnapshot(`
     [
       "op_23c0d00182810af9080bb13c6b00b172",
       "c50e42abdb65cc5cd44d019c60bcfd92",
       "e139d5708a0689c900f877d74b593803",
     ]
    `);
  });

  test('does not depend on where one part ends and the next begins', () => {
    expect(identity.intent('a', 'b', 'c:d')).not.toBe(identity.intent('a:b', 'c', 'd'));
  });

  test('of content is that of its RFC 8785 form', () => {
    const wide = fc.dictionary(fc.string({ unit: 'binary' }), fc.double({ noNaN: true, noDefaultInfinity: true }), {
      minKeys: 210,
      maxKeys: 220,
    });
    const numbered = fc.dictionary(fc.nat().map(String), fc.constantFrom('\ud800', '\u2028', '\u007f', '"\\'));
    const property = fc.property(fc.oneof(fc.jsonValue({ stringUnit: 'binary' }), wide, numbered), (value) => {
      const expected = createHmac('sha256', 'secret').update(canonicalize(['content', value])!);
      expect(identity.content(value)).toBe(expected.digest('hex').slice(0, 32));
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test('of content survives storage and any order of keys', () => {
    const property = fc.property(fc.dictionary(fc.string(), fc.jsonValue()), (value) => {
      const reversed = Object.fromEntries(Object.entries(value).reverse());
      expect(identity.content(JSON.parse(toJsonText(reversed, 'input')))).toBe(identity.content(value));
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

test.each([
  ['invalid', { n: 'x' }, z.object({ n: z.number() })],
  ['too_large', 'x'.repeat(2 ** 20), undefined],
  ['unstorable', { n: 1n }, undefined],
])('a result that is %s is still a success', async (resultProblem, result, output) => {
  expect(await toSuccess({ objectId: 7, result }, output)).toMatchObject({ objectId: '7', resultProblem });
});
