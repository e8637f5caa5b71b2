import { recallInto } from '../../src/agents/turns/history';
import { Identity } from '../../src/domain/admission/identity';
import { emptyMemory } from '../../src/domain/admission/memory';

const answer = (operationId: string) => ({ operationId, status: 'succeeded', effect: 'happened', message: 'Done.' });

function shownBy(history: unknown) {
  const memory = emptyMemory();
  recallInto(memory, history, new Identity('secret'));
  return [...memory.shown.keys()];
}

test('answers are found at both ends of a long history, as values and as text', () => {
  const chat = Array.from({ length: 100_000 }, () => ({ role: 'user', content: [{ type: 'text', text: 'Hello' }] }));
  const history = [{ output: answer('op_1') }, ...chat, { content: JSON.stringify(answer('op_2')) }];
  expect(shownBy(history)).toEqual(['op_1', 'op_2']);
});

test('a history whose messages point back at it is read to its end', () => {
  const history: object[] = [];
  for (let at = 0; at < 1000; at++) history.push({ thread: history, output: answer(`op_${at}`) });
  expect(shownBy(history)).toHaveLength(1000);
});

test('its long results are not parsed again and again', () => {
  const history: object[] = [];
  const result = 'long '.repeat(4000);
  for (let at = 0; at < 40; at++) {
    history.push({ thread: history, content: JSON.stringify({ ...answer(`op_${at}`), result }) });
  }
  const parse = jest.spyOn(JSON, 'parse');
  const [shown, parsed] = [shownBy(history), parse.mock.calls.length];
  parse.mockRestore();
  expect(shown).toHaveLength(40);
  expect(parsed).toBeLessThan(2000);
});
