import { runInNewContext } from 'node:vm';
import { complaintIn, wordsOf } from '../../src/domain/ending/complaint';
import { said, saidAsError } from '../support/complaints/real-errors';

const kindOfResult = (result, input = {}) => complaintIn({ result }, input)?.kind;
const kindOfThrow = (error, input = {}) => complaintIn({ error }, input)?.kind;
const errorWith = (message, fields) => Object.assign(new Error(message), fields);
const tests = { command: 'npm test' };

describe.each([
  ['a value', (value) => value],
  ['JSON text', (value) => JSON.stringify(value)],
  ['an MCP text block', (value) => said('Here it is', JSON.stringify(value, null, 2))],
  ['MCP structured content', (value) => ({ content: [], structuredContent: value })],
  ['a bare list of blocks', (value) => said(JSON.stringify(value)).content],
  ["LangChain's ToolMessage", (value) => ({ id: 'm1', tool_call_id: 'c1', content: JSON.stringify(value) })],
])('a result, as %s,', (_, wrap) => {
  test.each([
    [{ ok: false }, 'unclear'],
    [{ success: false, message: 'No such order' }, 'plain'],
    [{ error: 'socket hang up' }, 'cut_off'],
    [{ error: true, message: 'Request timed out' }, 'cut_off'],
    [{ error: { code: 404, message: 'Gone away' } }, 'plain'],
    [{ status: 504, object: 'error', code: 'gateway_timeout' }, 'cut_off'],
    [{ statusCode: '422' }, 'plain'],
    [{ status: 'error', message: 'Could not save' }, 'unclear'],
    [{ jsonrpc: '2.0', id: 1, error: { code: -32603, message: 'Oh dear' } }, 'cut_off'],
    [{ jsonrpc: '2.0', id: 1, error: { code: -32603, message: 'No such order' } }, 'unclear'],
    [{ exitCode: 2 }, 'plain'],
    [{ exit_code: 137, stdout: '' }, 'cut_off'],
    [{ returncode: -9 }, 'cut_off'],
    [{ status: 200, stdout: '', code: 1 }, 'plain'],
  ])('complains with %j', (value, kind) => {
    expect(kindOfResult(wrap(value))).toBe(kind);
  });

  test.each([
    ['the ID that it was given', { id: 7, error: 'Request timed out' }, { orderId: 7 }],
    ['a status that is also its amount', { status: 500 }, { amount: 500 }],
    ['a status and a message beside the ID that it was given', { id: 7, status: 503, message: 'Later' }, { id: 7 }],
  ])('complains in spite of %s', (_, value, input) => {
    expect(kindOfResult(wrap(value), input)).toBe('cut_off');
  });

  test.each([
    ['an empty error', { error: null }],
    ['an empty text', { error: '' }],
    ['an empty list', { error: [] }],
    ['an empty object', { error: {} }],
    ['an error below the top', { incident: { error: 'timeout', status: 500 } }],
    ['a list of records', [{ error: 'timeout' }]],
    ['the error of a record that was made', { id: 'inc_1', error: 'TypeError: x is not a function' }],
    ['the status of a redirect that was made', { id: 'r_1', path: '/old', status: 410 }],
    ['the status of a record that was updated', { id: 7, status: 410 }, { id: 7 }],
    ['an error that echoes the input', { logged: true, error: 'disk timeout' }, { entry: { text: 'disk timeout' } }],
    ['a status that echoes the input', { path: '/old', status: 410 }, { statusCode: '410' }],
    ['a status that is no failure', { status: 201 }],
    ['a number that is no status', { status: 4000 }],
    ['what a command that passed printed', { exitCode: 0, stdout: 'Error: timeout', error: 'warning' }, tests],
    ['our answer to a call of its own', { status: 'failed', effect: 'none', error: { code: 'rejected' } }],
  ])('holds %s as data', (...[, value, input]) => {
    expect(kindOfResult(wrap(value), input)).toBeUndefined();
  });

  test.each([
    [{ exitCode: 1, stdout: 'TypeError: x is not a function', stderr: 'Error: Test timed out' }, 'plain'],
    [{ exitCode: 1, output: '', error: 'Error: read ECONNRESET' }, 'plain'],
    [{ exitCode: 1, stderr: 'Test timed out\n', message: 'Test timed out\n  at a.js' }, 'plain'],
    [{ exitCode: 1, stdout: '', stderr: '', error: 'Command timed out' }, 'cut_off'],
    [{ exitCode: 1, message: 'socket hang up' }, 'cut_off'],
    [{ exitCode: 1, stdout: '', timedOut: true }, 'cut_off'],
  ])("is read by a command's exit and its runner's words, never by its output: %j", (value, kind) => {
    expect(kindOfResult(wrap(value), tests)).toBe(kind);
  });
});

describe('a result that is text', () => {
  test.each([
    ['Error sending email: unexpected end of JSON input', 'cut_off'],
    ['error: no such order', 'plain'],
    ['❌ ERROR could not save', 'unclear'],
    ['### Error\nRef e12 not found in the current page snapshot', 'plain'],
    ['TimeoutError: gave up', 'cut_off'],
    ['Errors: 0', undefined],
    ['error.log was written', undefined],
    ['Saved. No error, no timeout', undefined],
    ['{"error": "half of the JSON', 'unclear'],
    ['', undefined],
  ])('%j is %s', (text, kind) => {
    expect([kindOfResult(text), kindOfResult(said(text))]).toEqual([kind, kind]);
  });

  test('is data if it begins with words of the input', () => {
    expect(kindOfResult('Error pages time out: created', { title: 'Error pages time out' })).toBeUndefined();
    expect(kindOfResult('Error: timed out', { label: 'Error' })).toBe('cut_off');
  });

  test('is data in the `content` of a record', () => {
    expect(kindOfResult({ path: 'a.log', content: 'Error: timed out' })).toBeUndefined();
  });
});

describe('other results', () => {
  test.each([undefined, null, 0, 500, false, 10n, Symbol('s'), Buffer.from('Error'), () => {}])(
    '%p is no complaint',
    (result) => expect(kindOfResult(result)).toBeUndefined(),
  );

  test('an error that is returned complains, whichever realm made it', () => {
    expect(kindOfResult(new Error('No such order'))).toBe('plain');
    expect(kindOfResult(runInNewContext('new Error("No such order")'))).toBe('plain');
  });

  test('a Response complains by its status', () => {
    const kinds = [201, 302, 404, 408, 502].map((status) => kindOfResult(new Response(null, { status })));
    expect(kinds).toEqual([undefined, undefined, 'plain', 'cut_off', 'cut_off']);
  });

  test('every text block of an MCP error is read', () => {
    const content = [{ type: 'image', data: 'AA==' }, ...said('Invalid state', 'Request timed out').content];
    expect(kindOfResult({ isError: true, content })).toBe('cut_off');
    expect(kindOfResult(saidAsError())).toBe('unclear');
  });

  test("the text beside a command's exit is its output", () => {
    const result = { ...saidAsError('Test timed out'), structuredContent: { exitCode: 1 } };
    expect(kindOfResult(result, tests)).toBe('plain');
  });

  test.each([
    [{ status: 'refused', effect: 'none' }, 'plain'],
    [{ status: 'unknown', effect: 'possible' }, 'cut_off'],
    [{ status: 'errored', effect: 'possible' }, 'unclear'],
  ])("another Onceward's answer %j is %s", (answer, kind) => {
    expect(kindOfResult(saidAsError(JSON.stringify(answer)))).toBe(kind);
  });
});

describe('the words of a complaint', () => {
  const expectKind = (kind) => (message) => expect(kindOfThrow(new Error(message))).toBe(kind);

  test.each([
    'Atlas is taken at 09:00',
    'The 18:00 show is sold out',
    'A refund of 8000 is greater than the 80 that is left',
    'Not enough credit',
    'This order is no longer eligible',
    'Order 503 not found',
    'Expected at most 100, got 500',
    'Cannot post 500 items: too many',
    'The server replied 550 5.1.1 No such user',
    'timeout must be a number',
    'Unknown option abort',
    'No such file /srv/timeout/internal_error.log',
    'relation "timeouts" does not exist',
    'No such order\n    at Timeout._onTimeout (node:internal/timers)',
    'Command failed: npm test\nTypeError: x is not a function\nCaused by: timeout',
    'current transaction is aborted, commands ignored until end of transaction block',
    'connect ETIMEDOUT 192.0.2.1:443',
    'getaddrinfo ENOTFOUND api.example.com',
    '### Result\nError: Ref e12 not found in the current page snapshot',
    'MCP error -32602: Invalid arguments for tool abort: [{"code":"invalid_type","path":["timeout"]}]',
    'API said {"status":422,"message":"No"}',
  ])('are plain: %j', expectKind('plain'));

  test.each([
    'Invalid state: the request timed out',
    'Order not found (HTTP 503)',
    'Invalid response from the bank',
    'The issue was created, but its label does not exist',
    'Failed to read back the issue: not found',
    'Failed to fetch the created issue: 404',
    'Invalid state\nCaused by: java.net.SocketTimeoutException: Read timed out',
    'Could not save: "socket hang up"',
    'Invalid request: {\n  "error": { "code": 503 }\n}',
    'MCP error -32602: Output validation error: Invalid structured content for tool refund',
    '<!DOCTYPE html>\n<title>504 Gateway Time-out</title>',
    'Command failed with exit code 137: make',
    'API error: 502',
    'The shop answered 500: Something went wrong',
    'The shop answered with a 503',
    'Stripe responded 502',
    'The server replied 500',
    'The API returned a 500',
    'The API returned an HTTP 500',
    'Got 503 from the shop',
    'Received a 504 response',
    'Got a 500',
    'The shop gave a 502 error',
    'Refund failed with a 500',
    'Shop API 500: Something went wrong',
    'POST /refunds 500',
    'POST https://shop.example.com/refunds -> 503',
    'Refund failed - 500',
    'Could not refund: status was 500',
  ])('are cut off: %j', expectKind('cut_off'));

  test.each([
    'Could not save',
    '',
    'Failed to get the issue: not found',
    'The response is missing an id',
    'No id found in the API response',
    'Invalid payment: "Read timed out"',
    'Command failed: ./deploy.sh',
  ])('are unclear: %j', expectKind('unclear'));

  test("are not the model's own, given back", () => {
    const title = 'Checkout timed out';
    expect(kindOfThrow(new Error(`An issue called ${title} already exists`), { title })).toBe('plain');
    expect(kindOfThrow(new Error(`Could not save "${title}"`), { title })).toBe('unclear');
    expect(kindOfThrow(new Error('Request timed out'), { title: 'timed out' })).toBe('cut_off');
  });

  test.each([
    [{ code: 'rows[0].save()' }, 'plain'],
    [{ expression: 'window.cart.total' }, 'plain'],
    [{ command: 'node a.js' }, 'plain'],
    [{ code: 'SPRING=10' }, 'cut_off'],
    [{ command: 'start' }, 'cut_off'],
    [{ source: 'https://example.com/?a=1' }, 'cut_off'],
  ])("make a crash plain only in the model's own script: %j is %s", (input, kind) => {
    expect(kindOfThrow(new TypeError('x is not a function'), input)).toBe(kind);
  });

  test('do not outweigh a cause that was cut off', () => {
    expect(kindOfThrow(errorWith('Not found', { status: 404, cause: new Error('socket hang up') }))).toBe('cut_off');
  });

  test('of many failed connections are plain only if none was made', () => {
    const never = errorWith('connect ETIMEDOUT', { code: 'ETIMEDOUT', syscall: 'connect' });
    const broken = errorWith('read ETIMEDOUT', { code: 'ETIMEDOUT', syscall: 'read' });
    const all = (errors) => Object.assign(new AggregateError(errors), { code: 'ETIMEDOUT' });
    expect([[never, never], [never, broken], []].map((errors) => kindOfThrow(all(errors)))).toEqual([
      'plain',
      'cut_off',
      'cut_off',
    ]);
  });

  test('are not plain if some causes were left unread', () => {
    const errors = [...Array.from({ length: 50 }, () => new Error('Not found')), new Error('Timed out')];
    expect(kindOfThrow(new AggregateError(errors))).toBe('unclear');
  });

  test.each([
    ['No such order', 'plain'],
    [404, 'plain'],
    [undefined, 'unclear'],
    [null, 'unclear'],
  ])('may be any thrown value: %p', (error, kind) => {
    expect(kindOfThrow(error)).toBe(kind);
  });
});

describe('what is shown of a complaint', () => {
  test.each([
    [{ error: new Error('No such order') }, 'No such order'],
    [{ error: undefined }, 'The tool said nothing.'],
    [{ result: saidAsError('One', 'Two') }, 'One\nTwo'],
    [{ result: { ok: false, error: new Error('No') } }, '{"ok":false,"error":"No"}'],
    [{ result: new Response(null, { status: 502, statusText: 'Bad Gateway' }) }, 'HTTP 502 Bad Gateway'],
  ])('is its own words: %#', (ending, words) => {
    expect(wordsOf(ending)).toBe(words);
  });

  test("leaves out a client's credentials", () => {
    const headers = { authorization: 'Bearer secret' };
    expect(wordsOf({ result: { ok: false, headers, error: { config: { headers } } } })).not.toContain('secret');
  });
});
