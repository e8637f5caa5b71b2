// What servers do with a write and what they then say, with the real rules' verdict on each.
import type { Watch } from '../../../src/domain/mcp/declines';
import type { Heard, ServerResponse } from '../../../src/domain/mcp/responses';
import { DONE, FREE, NOTHING, PAGED, TWICE, type McpRules, type Property } from './rules';

/** `made` is what is true at the server. With `unsaid`, nothing was made but nothing shows that. */
type Made = 'all' | 'some' | 'nothing' | 'unsaid';

const TOOL = 'book';
const error = (code: number, message: string): ServerResponse => ({ error: { code, message } });
const says = (text: string, isError?: true) => ({ result: { content: [{ type: 'text', text }], isError } });

const RESPONSES: [Made, ServerResponse][] = [
  ['all', says('Booked')],
  ['some', says('Timed out', true)],
  ['some', error(-32603, 'Room not found')],
  ['some', error(-32602, 'Invalid tools/call result: content')],
  ['some', says('MCP error -32602: Output validation error: Invalid structured content for tool book', true)],
  ['some', says('MCP error -32602: Tool charge not found', true)],
  ['some', says('Input validation error: Invalid arguments for tool charge: cents', true)],
  ['nothing', says('MCP error -32602: Tool book not found', true)],
  ['nothing', says('Input validation error: Invalid arguments for tool book: room', true)],
  ['nothing', { result: { resultType: 'input_required' } }],
  ['nothing', error(-32042, 'Sign in first')],
  ...[-32700, -32600, -32601, -32602, -32020, -32021, -32022].map((code): [Made, ServerResponse] => [
    'nothing',
    error(code, 'Refused'),
  ]),
];

/** The answers to `tasks/get` and `tasks/result`. */
const TASKS: [Made, ServerResponse, ServerResponse?][] = [
  ['all', { result: { status: 'completed' } }, says('Booked')],
  ['all', { result: { status: 'completed', ...says('Booked') } }],
  ['some', { result: { status: 'working', ...says('Booked') } }],
  ['some', { result: { status: 'cancelled', ...says('Booked') } }],
  ['some', { result: { status: 'completed' } }],
  ['unsaid', { result: { status: 'failed' } }, says('The room is taken')],
  ['some', { result: { status: 'failed', error: { code: -32602, message: 'No such card' } } }],
  ['some', { result: { status: 'failed' } }, error(-32601, 'No such method')],
  ['some', error(-32602, 'No such task')],
];

/** The user's replies to the server's own questions, in order. */
const DECLINE = { action: 'decline' };
const NO_MAIL = { action: 'accept', content: { notify: false } };
const QUESTIONS: [Made, object[], ServerResponse][] = [
  ['nothing', [DECLINE], says('Not booked')],
  ['nothing', [{ action: 'accept', content: { confirm: false } }], says('Not booked')],
  ['nothing', [DECLINE, NO_MAIL], says('Not booked')],
  ['unsaid', [DECLINE], says('As you like it')],
  ['all', [DECLINE], says('Booked. The guest was not notified')],
  ['all', [NO_MAIL], says('Not notified')],
  ['some', [DECLINE], says('Timed out, not confirmed', true)],
  ['some', [DECLINE], says('Not confirmed in time because the request was aborted', true)],
];

/** A gateway may give these when the server behind it has the request. */
const AFTER_TAKING = [200, 202, 301, 302, 303, 408, 409, 422, 499, 500, 502, 503, 504];

function statusOf({ resultOf, endingOf, judge }: McpRules, heard: Heard) {
  const evidence = { input: {}, writes: [], isStrict: false, interrupted: endingOf(TOOL, heard) === 'paused' };
  try {
    return judge({ ...evidence, ending: { result: resultOf(TOOL, {}, heard) } });
  } catch (error) {
    const said = ({ NoEffectError: 'no_effect', UncertainError: 'uncertain' } as const)[(error as Error).name];
    return judge({ ...evidence, ending: { error }, said });
  }
}

function brokenBy(rules: McpRules, made: Made, heard: Heard): Property | false {
  const verdict = statusOf(rules, heard);
  if (verdict.status === 'succeeded') return made !== 'all' && DONE;
  if (verdict.status === 'unknown') return made === 'nothing' && PAGED;
  const mayHaveMade = made === 'all' || made === 'some';
  if (verdict.status === 'errored') return mayHaveMade && verdict.why !== 'unclear_error' && FREE;
  return mayHaveMade && NOTHING;
}

export function* serverCases(rules: McpRules): Generator<[string, Property | false]> {
  const label = (made: Made, ...said: unknown[]) => `${made} was made, and the proxy hears ${JSON.stringify(said)}`;
  for (const [made, response] of RESPONSES) yield [label(made, response), brokenBy(rules, made, { response })];
  for (const [made, state, fetched] of TASKS) {
    const response = rules.endOfTask(state, fetched);
    yield [label(made, state, fetched), response ? brokenBy(rules, made, { response, isOfTask: true }) : false];
  }
  const isDelivered = rules.givesOutcome('tasks/get', true, 'succeeded');
  yield ['an older server says that a task is complete, and its model has no result', isDelivered && TWICE];
  for (const [made, replies, response] of QUESTIONS) {
    const [declines, watch] = [new rules.Declines(), {} as Watch];
    declines.watches.add(watch);
    for (const [id, reply] of replies.entries()) {
      declines.noteQuestion(id, undefined);
      declines.noteReply(id, reply);
    }
    yield [label(made, replies, response), brokenBy(rules, made, { response, decline: watch.decline })];
  }
  for (const status of AFTER_TAKING) yield [label('some', status), rules.TURNED_AWAY.includes(status) && NOTHING];
}
