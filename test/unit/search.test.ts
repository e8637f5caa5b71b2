import fc from 'fast-check';
import { readMoment } from '../../src/domain/moment';
import { stoppedBy } from '../../src/domain/operation/figures';
import { previewOf } from '../../src/domain/preview';
import { readSearch, termsOf } from '../../src/domain/search';

describe('a moment', () => {
  const now = Date.parse('2026-06-10T23:30:00Z');
  const read = (text: string | number) => {
    const span = readMoment(text, now);
    return span && [new Date(span.first).toISOString(), span.last - span.first + 1];
  };

  test.each([
    ...['2026-06-01', '2026/6/1', '1.6.2026', '1 June 2026', ' 1st  JUN ', 'June 1, 2026', '01-Jun-2026', 'jun. 1'],
    '2026-06-01 UTC',
  ])('%p is that whole day', (text) => expect(read(text)).toEqual(['2026-06-01T00:00:00.000Z', 86_400_000]));

  test.each([
    ['yesterday', '2026-06-09T00:00:00.000Z', 86_400_000],
    ['24 Dec', '2025-12-24T00:00:00.000Z', 86_400_000],
    ['14:30', '2026-06-10T14:30:00.000Z', 60_000],
    ['01:00 +02:00', '2026-06-10T23:00:00.000Z', 60_000],
    ['Yesterday at 2pm', '2026-06-09T14:00:00.000Z', 60_000],
    ['Jun 1, 2026, 12:05\u202fAM', '2026-06-01T00:05:00.000Z', 60_000],
    ['2026-06-01 14:30:05 UTC', '2026-06-01T14:30:05.000Z', 1000],
    ['2026-06-01T14:30:05.120Z', '2026-06-01T14:30:05.120Z', 1],
    ['2026-06-01T14:30-0530', '2026-06-01T20:00:00.000Z', 60_000],
    ['2h', '2026-06-10T21:30:00.000Z', 1],
    ['3 days ago', '2026-06-07T23:30:00.000Z', 1],
    ['now', '2026-06-10T23:30:00.000Z', 1],
    [String(now), '2026-06-10T23:30:00.000Z', 1],
  ])('%p begins at %s', (text, first, length) => expect(read(text)).toEqual([first, length]));

  test.each([
    '01/06/2026',
    '2026-06-31',
    '2026-13-01',
    '1 Junk',
    '25:00',
    '13pm',
    '14:30 EST',
    '2026',
    '30',
    '-2h',
    'soon',
    1e20,
  ])('%p is not guessed at', (text) => expect(read(text)).toBeUndefined());
});

describe('a preview', () => {
  test.each([
    [
      { to: ['ada@example.com'], amount: 1050, card: { last4: '42' } },
      'to: ["ada@example.com"], amount: 1050, card: {last4: "42"}',
    ],
    [{ body: 'x'.repeat(50), n: 1 }, `body: "${'x'.repeat(39)}…", n: 1`],
    [{ note: 'a", amount: 1\n', 'odd: key': null }, 'note: "a\\", amount: 1\\n", "odd: key": null'],
    [{ payment: 'pi_1', to: ['pi_1'], of: { a: 1, id: 'pi_1' } }, 'of: {a: 1, id: "pi_1"}'],
    ['text', '"text"'],
    [{}, ''],
  ])('of %j is one line in which text stays text', (payload, preview) => {
    expect(previewOf(JSON.stringify(payload), false, 'pi_1')).toBe(preview);
  });

  test('never passes off a number that was cut as the whole', () => {
    expect(previewOf('{"amount":10', true, 'pi_1')).toBe('amount: 10…');
  });

  test('is short and marked as cut, wherever its JSON was cut', () => {
    const payloads = fc.dictionary(fc.string(), fc.oneof(fc.jsonValue(), fc.string({ unit: 'binary-ascii' })), {
      minKeys: 1,
    });
    const holds = fc.property(payloads, fc.nat(), (payload, at) => {
      const json = JSON.stringify(payload);
      const preview = previewOf(json.slice(0, 1 + (at % (json.length - 1))), true, 'pi_1');
      expect([...preview].length).toBeLessThanOrEqual(160);
      expect(preview).toMatch(/^[^\n]*…"?$/);
    });
    fc.assert(holds, { seed: 1, numRuns: 500 });
  });
});

test('a target is found whatever its letter case and the spaces around it', () => {
  const holds = fc.property(fc.string({ unit: 'grapheme', minLength: 1 }), (text) => {
    const target = `t${text}`;
    for (const typed of [target.toUpperCase(), target.toLowerCase(), ` ${target}\t`]) {
      expect(readSearch(typed).terms).toContain(termsOf({ target })[0]);
    }
  });
  fc.assert(holds, { seed: 1, numRuns: 1000 });
});

test.each([
  ['fence_lost', '1', { delivery: 3 }],
  ['repeat', '', { replay: 3 }],
  ['repeat', 'own', { replay: 3 }],
  ['repeat', 'other', { agent_loop: 1, replay: 2 }],
  ['conflict', 'own', { agent_loop: 1, replay: 2 }],
  ['held', '', { agent_loop: 3 }],
] as const)('three sightings of %s %p are three stopped duplicates', (kind, ref, layers) => {
  const stopped = stoppedBy({ kind, ref, count: 3, hasFirst: true, toolCallId: 'own' });
  expect(stopped).toEqual({ agent_loop: 0, replay: 0, delivery: 0, ...layers });
});

test.each([
  ['OP_0A1B', 'op_0a1b'],
  [' 0a1b2c3d… ', 'op_0a1b2c3d'],
  [`<https://example.com/?url=%2Fconsole%2Foperations%2Fop_${'a'.repeat(32)}>`, `op_${'a'.repeat(32)}`],
  ['12345', undefined],
  ['op_', undefined],
])("%p is read as the start of an operation's ID: %p", (text, start) => {
  expect(readSearch(text).operationId).toBe(start);
});
