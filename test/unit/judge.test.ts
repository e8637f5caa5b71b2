import type { Ending, SeenWrite } from '../../src/domain/ending/evidence';
import { fateOfCall, judge, type Evidence } from '../../src/domain/ending/judge';
import { defineTool, type ToolRule } from '../../src/agents/tools/rules';

type Fate = SeenWrite['fate'];

const throws = (message: string): Ending => ({ error: new Error(message) });
const PLAIN = throws('No such order');
const UNCLEAR = throws('Could not save');
const CUT_OFF = throws('The request timed out');
const MADE: Ending = { result: { id: 're_1' } };
const SILENT: Ending = { result: undefined };

/** The verdict in words, such as `errored: plain_error`. */
function verdict(ending: Ending, fates: Fate[] = [], more: Partial<Evidence> = {}) {
  const found = judge({ ending, input: {}, writes: fates.map((fate) => ({ fate })), isStrict: false, ...more });
  if (found.status === 'errored') return `errored: ${found.why}`;
  return found.status === 'unknown' && found.partDone ? 'unknown: a part was done' : found.status;
}

describe('the first row that applies decides', () => {
  test('an unsure write is doubt, whatever the tool or its rule says', () => {
    expect(verdict(MADE, ['unsure', 'accepted'])).toBe('unknown');
    expect(verdict(PLAIN, ['unsure'])).toBe('unknown');
    expect(verdict(PLAIN, ['unsure'], { said: 'no_effect' })).toBe('unknown');
    expect(verdict(PLAIN, ['unsure'], { noEffect: true })).toBe('unknown');
  });

  test('a write in flight is unsure only if something went wrong', () => {
    expect(verdict(MADE, ['accepted', 'in_flight'])).toBe('succeeded');
    expect(verdict(SILENT, ['in_flight'])).toBe('succeeded');
    expect(verdict(PLAIN, ['in_flight'])).toBe('unknown');
    expect(verdict(SILENT, ['in_flight'], { noEffect: true })).toBe('unknown');
    expect(verdict(PLAIN, ['in_flight'], { interrupted: true })).toBe('unknown');
  });

  test("the tool's own NoEffectError is believed, even after an accepted write that it may have undone", () => {
    expect(verdict(CUT_OFF, [], { said: 'no_effect' })).toBe('failed');
    expect(verdict(PLAIN, ['accepted', 'accepted'], { said: 'no_effect' })).toBe('failed');
  });

  test('its own UncertainError is always doubt', () => {
    expect(verdict(PLAIN, ['refused'], { said: 'uncertain', noEffect: true })).toBe('unknown');
  });

  test('a complaint or a pause after an accepted write is doubt, even if noEffect names it', () => {
    expect(verdict(PLAIN, ['accepted'])).toBe('unknown: a part was done');
    expect(verdict({ result: { ok: false } }, ['accepted'])).toBe('unknown: a part was done');
    expect(verdict(PLAIN, ['accepted', 'refused'], { noEffect: true })).toBe('unknown: a part was done');
    expect(verdict(SILENT, ['accepted', 'refused'], { noEffect: true })).toBe('unknown: a part was done');
    expect(verdict(PLAIN, ['accepted'], { interrupted: true })).toBe('unknown: a part was done');
    expect(verdict(PLAIN, ['answered'], { interrupted: true })).toBe('unknown: a part was done');
  });

  test('a pause before any write is a failure, so that the tool can run again', () => {
    expect(verdict(CUT_OFF, [], { interrupted: true })).toBe('failed');
    expect(verdict(UNCLEAR, ['refused'], { interrupted: true })).toBe('failed');
  });

  test('what noEffect names has failed, even in words that are cut off, or inside the last 200', () => {
    expect(verdict(CUT_OFF, [], { noEffect: true })).toBe('failed');
    expect(verdict({ result: { declined: true } }, ['accepted'], { noEffect: true })).toBe('failed');
  });

  test('a complaint that is cut off is doubt, even if every write was refused', () => {
    expect(verdict(CUT_OFF)).toBe('unknown');
    expect(verdict(CUT_OFF, ['refused'])).toBe('unknown');
    expect(verdict({ result: '{"status":504,"message":"Gateway Timeout"}' })).toBe('unknown');
  });

  test('any other complaint is an error, and claims nothing', () => {
    expect(verdict(PLAIN)).toBe('errored: plain_error');
    expect(verdict(UNCLEAR)).toBe('errored: unclear_error');
    expect(verdict(PLAIN, ['answered'])).toBe('errored: plain_error');
  });

  test.each<[Fate[], string]>([
    [['refused'], 'errored: plain_error'],
    [['not_taken', 'refused'], 'errored: plain_error'],
    [['not_taken', 'not_taken'], 'errored: not_taken'],
  ])('so is a call whose writes were %j, in unclear words or in none', (fates, expected) => {
    expect([verdict(UNCLEAR, fates), verdict(SILENT, fates)]).toEqual([expected, expected]);
  });

  test('that error is unclear if the tool claims success, or a write is still in flight', () => {
    expect(verdict(MADE, ['not_taken'])).toBe('errored: unclear_error');
    expect(verdict(SILENT, ['refused', 'in_flight'])).toBe('errored: unclear_error');
  });

  test('anything else has succeeded', () => {
    expect(verdict(SILENT)).toBe('succeeded');
    expect(verdict(MADE, ['not_taken', 'accepted'])).toBe('succeeded');
    expect(verdict(SILENT, ['answered', 'refused'])).toBe('succeeded');
  });
});

describe('those who wrote rules', () => {
  const under = (rule: ToolRule) => ({ isStrict: defineTool('save', rule).rule.isStrict });

  test.each<[string, ToolRule]>([
    ['key', { key: () => 'key' }],
    ['target', { target: () => 'target' }],
    ['contract', { contract: 'none' }],
    ['lookup', { lookup: async () => undefined }],
  ])('with a %s, only an unclear error becomes doubt', (_, rule) => {
    expect(verdict(UNCLEAR, [], under(rule))).toBe('unknown');
    expect(verdict(MADE, ['refused'], under(rule))).toBe('unknown');
    expect(verdict(PLAIN, [], under(rule))).toBe('errored: plain_error');
    expect(verdict(UNCLEAR, ['refused'], under(rule))).toBe('errored: plain_error');
  });

  test('other rules make nothing strict', () => {
    const rule = { read: () => false, harmless: () => false, perRequest: 3, sharedTarget: true };
    expect(verdict(UNCLEAR, [], under(rule))).toBe('errored: unclear_error');
  });

  test('with a noEffect, a tool complains only by throwing or by isError, and is never errored', () => {
    const unnamed = { noEffect: false };
    expect(verdict(PLAIN, ['refused'], unnamed)).toBe('unknown');
    expect(verdict({ result: { isError: true } }, [], unnamed)).toBe('unknown');
    expect(verdict({ result: { ok: false, error: 'timeout' } }, [], unnamed)).toBe('succeeded');
    expect(verdict(SILENT, ['refused'], unnamed)).toBe('succeeded');
  });
});

describe('a call inside a tool is one of its writes', () => {
  test.each<[Parameters<typeof fateOfCall>[0]['status'], Fate, Fate]>([
    ['succeeded', 'accepted', 'accepted'],
    ['processing', 'accepted', 'accepted'],
    ['refused', 'refused', 'refused'],
    ['failed', 'refused', 'refused'],
    ['cancelled', 'refused', 'refused'],
    ['awaiting_approval', 'refused', 'accepted'],
    ['pending', 'unsure', 'accepted'],
    ['unknown', 'unsure', 'accepted'],
  ])('%s is %s for a wrapped tool, and %s for an action, which goes on without its caller', (status, ...fates) => {
    expect([fateOfCall({ status }, true), fateOfCall({ status }, false)]).toEqual(fates);
  });

  test('an inner error keeps its kind', () => {
    const codes = ['plain_error', 'not_taken', 'unclear_error'] as const;
    const fates = codes.map((code) => fateOfCall({ status: 'errored', error: { code, message: '' } }, true));
    expect(fates).toEqual(['refused', 'not_taken', 'answered']);
  });
});
