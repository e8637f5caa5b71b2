import { complaintIn } from '../../src/domain/ending/complaint';
import { realErrors, said, saidAsError } from '../support/complaints/real-errors';

describe('a real error', () => {
  test.each(realErrors)('$what', (row) => {
    expect(complaintIn(row, row.input)?.kind).toBe(row.readAs ?? row.kind);
  });

  const thrown = realErrors.filter((row) => 'error' in row && !row.readAs);
  const misread = (rows, pass, isWrong) =>
    rows.filter((row) => isWrong(complaintIn(pass(row.error), row.input)?.kind, row.kind)).map((row) => row.what);

  test.each([
    ['the cause of "could not save"', (error) => ({ error: new Error('Could not save', { cause: error }) })],
    ['the `error` of a result', (error) => ({ result: { ok: false, error } })],
  ])('keeps its kind as %s', (_, pass) => {
    expect(misread(thrown, pass, (kind, label) => kind !== label)).toEqual([]);
  });

  describe.each([
    ['an MCP error', ({ message }) => ({ result: saidAsError(message) })],
    ['text', ({ message }) => ({ result: `Error saving the order: ${message}` })],
    ['JSON text', ({ message }) => ({ result: said(JSON.stringify({ success: false, error: message })) })],
  ])('of which only the message is left, as %s,', (_, pass) => {
    const labelled = (kind) => thrown.filter((row) => row.kind === kind && row.error.message);

    test('is never plain if it was cut off', () => {
      expect(misread(labelled('cut_off'), pass, (kind) => kind !== 'cut_off' && kind !== 'unclear')).toEqual([]);
    });

    test('is not cut off if it was plain, unless a connection that was never made reads like a broken one', () => {
      const wrong = misread(labelled('plain'), pass, (kind) => kind !== 'plain' && kind !== 'unclear');
      expect(wrong.filter((what) => !what.endsWith('nobody listens'))).toEqual([]);
    });
  });
});
