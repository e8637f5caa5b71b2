import { Declines, type Watch } from '../../src/domain/mcp/declines';
import { Recent } from '../../src/domain/mcp/recent';
import { RequestTracker } from '../../src/domain/mcp/requests';
import { endingOf } from '../../src/domain/mcp/responses';
import { kindOfTool } from '../../src/domain/mcp/servers';
import { StandingErrors } from '../../src/domain/mcp/standing-errors';
import { endAtStop, givesOutcome } from '../../src/domain/mcp/tasks';

test.each([
  [{ error: { code: -32603, message: 'Internal error' } }, 'doubt'],
  [{ error: { code: -32602, message: 'Invalid tools/call result: content' } }, 'doubt'],
  [{ error: { code: -32042, message: 'Sign in first' } }, 'paused'],
  ['MCP error -32602: Input validation error: Invalid arguments for tool order: item', 'no_effect'],
  ['MCP error -32602: Tool order not found', 'no_effect'],
  ['MCP error -32602: Tool charge not found', 'doubt'],
  ['Could not bill: MCP error -32602: Input validation error: Invalid arguments for tool charge: cents', 'doubt'],
  ['Unknown tool: charge', 'doubt'],
  ['Unknown tool: order', 'result'],
  ['MCP error -32602: item is required', 'result'],
  ['MCP error -32602: Output validation error: Invalid structured content for tool order', 'doubt'],
])('%j ends in %s', (given, ending) => {
  const body = typeof given === 'string' ? { result: { isError: true, content: [{ text: given }] } } : given;
  expect(endingOf('order', { response: body })).toBe(ending);
});

test('a noEffect rule can name a protocol error, of a task too', () => {
  const response = { error: { code: -32603, message: 'Out of stock' } };
  for (const isOfTask of [false, true])
    expect(endingOf('order', { response, noEffect: true, isOfTask })).toBe('no_effect');
});

test("an older server's status gives a failure, but only promises a result", () => {
  expect(givesOutcome('tasks/get', true, 'succeeded')).toBe(false);
  expect(givesOutcome('tasks/get', true, 'errored')).toBe(true);
  expect(givesOutcome('tasks/result', true, 'succeeded')).toBe(true);
  expect(givesOutcome('tasks/get', false, 'succeeded')).toBe(true);
});

test('only the task of a remote server with no session outlives the proxy', () => {
  expect(endAtStop(true, false)).toBeUndefined();
  for (const response of [endAtStop(true, true), endAtStop(false, false)]) {
    expect(endingOf('order', { response: response!, isOfTask: true })).toBe('doubt');
  }
});

test.each([
  [{}, 'write'],
  [{ idempotentHint: true }, 'repeatable'],
  [{ readOnlyHint: true }, 'read'],
  [{ isInOnly: false }, 'repeatable'],
  [{ rule: 'read' as const }, 'read'],
  [{ rule: {}, readOnlyHint: true }, 'write'],
])('a tool with %j is of the kind %s', (facts, kind) => {
  expect(kindOfTool(facts)).toBe(kind);
});

test('calls are one request while they overlap, in one conversation, unless one is late for its tool', () => {
  const tracker = new RequestTracker<number, { conversationId: string }>();
  let [id, requests] = [0, 0];
  const join = (tool: string, at: number, conversationId = 'a') =>
    tracker.join({ id: id++, tool, at, conversationId }, () => ++requests);
  expect([join('order', 0), join('order', 1000), join('order', 1000, 'b'), join('note', 5000)]).toEqual([1, 1, 2, 1]);
  expect(join('order', 5000)).toBe(3);
});

test("an error is outdated only by another tool's success that came after it, in its conversation", () => {
  const errors = new StandingErrors();
  const begunEarlier = errors.noteWrite({ tool: 'login', conversationId: 'a' });
  errors.noteDelivered({ tool: 'order', conversationId: 'a' }, { status: 'errored', operationId: 'op' });
  begunEarlier();
  errors.noteWrite({ tool: 'order', conversationId: 'a' })();
  errors.noteWrite({ tool: 'login', conversationId: 'b' })();
  const succeed = errors.noteWrite({ tool: 'login', conversationId: 'a' });
  expect(errors.outdated.has('op')).toBe(false);
  succeed();
  expect(errors.outdated.has('op')).toBe(true);
});

test('a no counts for the task that was asked about, or else for every call that was at the server', () => {
  const declines = new Declines();
  const [call, task, later]: Watch[] = [{}, { taskId: 't' }, {}];
  declines.watches.add(call!).add(task!);
  declines.noteQuestion(1, undefined);
  declines.watches.add(later!);
  declines.noteReply(1, { action: 'decline' });
  declines.noteRepliesToTask('t', { mail: { action: 'accept', content: { notify: false } } });
  expect([call, task, later]).toEqual([{ decline: 'declined' }, { taskId: 't', decline: 'answered' }, {}]);
});

test('what is remembered is bounded', () => {
  expect([...new Recent(2).set('a', 1).set('b', 2).set('c', 3).keys()]).toEqual(['b', 'c']);
});
