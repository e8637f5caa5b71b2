// One example of each phrase and code that no recorded error has. They are written by hand, and model-labelled.
import { complaintIn } from '../../src/domain/ending/complaint';
import { said, saidAsError } from '../support/complaints/real-errors';

const kindOf = (error, input = {}) => complaintIn({ error }, input)?.kind;
const list = (text) => text.split(/\s*[|\n]\s*/).filter(Boolean);

const CUT_OFF = list(`
  broken pipe | Premature close | reset by peer | MySQL server has gone away | httpx.ReadError | Empty reply from server
  Request was retried 2 times | interrupted | context canceled | asyncio.CancelledError | Service Unavailable | Overloaded
  out of memory | disk I/O error | UncertainError | outcome unknown | it may have been applied | time limit exceeded
  Bad control character in JSON at position 4 | it is not valid JSON | looking for beginning of value | cannot unmarshal
  error decoding response body | Response validation failed | it does not fit the output schema | Response too large
  signal: killed | terminated by signal 9 | Segmentation fault | Page crashed | thread panicked | it took too long
  not found after creating it | partially applied | the host did not respond | Failed to fetch | no response
  Max retries exceeded | error sending request | EHOSTUNREACH | net::ERR_FAILED | NullPointerException
  runtime error: nil map | Unexpected token < | object has no attribute x | string indices must be integers
  unsupported operand | missing 1 required positional argument | too many values to unpack | < not supported between them
`);

const PLAIN = list(`
  Server selection timed out | no such host | Name or service not known | Temporary failure in name resolution
  certificate verify failed | self-signed certificate | Not a valid date | Malformed address | Bad Request
  Unprocessable Entity | Expected string, received number | It exceeds the balance | Unsupported currency
  EUR is not supported | Unrecognized key | The column is ambiguous | Could not find the order | No matches | File exists
  The folder is not empty | Forbidden | Unauthorized | It is read-only | Authentication failed | Insufficient funds
  The coupon has expired | Out of stock | We are fully booked | Throttled | Over quota | table t has no column x
  Lock wait timeout exceeded | deadlock detected | Amount above limit: 500 | Order not found: 503 | Not a checkbox
  It can only be used on a dialog | It does not handle the modal state | Message failed: 554 Looks like spam
  Email not sent: invalid address | It was already sent | created_at is required | The issue is already closed
  Not found at https://example.com/abort | Cannot find ./timeout/a | Cannot find timeout.ts | Column timeout is ambiguous
`);

const NOT_PLAIN = list(`
  Created issue #12. Failed to add label: not found | Payment succeeded. Receipt not sent: invalid email
  Sent to 2 of 3 recipients; invalid address: x | Inserted 2 rows before error: duplicate key | Result exceeds the maximum
  Order 12 created. Email failed: invalid recipient | Failed to send confirmation email: invalid address
  Notification failed: user not found | Expected 201, got 200 | Commit failed: connection is invalid | Invalid JSON
  Session expired while waiting | Polling failed: 404 | Job not found after submit | Client has already been released
  It is already being processed | Message failed: 452 Too many messages | Unexpected error: not found
  net::ERR_HTTP_RESPONSE_CODE_FAILURE at https://example.com/a
`);

test.each(CUT_OFF)('%j is cut off', (text) => expect(kindOf(text)).toBe('cut_off'));
test.each(PLAIN)('%j is plain', (text) => expect(kindOf(text)).toBe('plain'));
test.each(NOT_PLAIN)('%j may come after a write', (text) => expect(kindOf(text)).toBe('unclear'));

test.each([
  ...list('ENOENT | 08001 | 23505 | SQLITE_CONSTRAINT_UNIQUE | P2002').map((code) => [code, 'Timeout', 'plain']),
  ...list('EIO | 40003 | SQLITE_IOERR | HPE_INVALID_CHUNK_SIZE').map((code) => [code, 'Invalid', 'cut_off']),
])('the code %s outweighs the message %j', (code, message, kind) => {
  expect(kindOf({ code, message })).toBe(kind);
});

test.each([
  saidAsError(JSON.stringify({ id: 'i_12', error: 'Label not found' })),
  saidAsError('Created issue #12', 'Error: label not found'),
  said(JSON.stringify({ success: false, created: ['a', 'b'], error: '1 of 3 items is invalid' })),
])('a refusal beside what was made is unclear: %j', (result) => {
  expect(complaintIn({ result }, {})?.kind).toBe('unclear');
});

test.each(['timeout', '  const timeout = 5;\n  abort();', 'throw new Error("Request timed out");\nfoo'])(
  'a second line that quotes the input is not read: %j',
  (oldText) => {
    const message = `Could not find exact match for edit:\n${oldText}`;
    expect(kindOf(message, { edits: [{ oldText }] })).toBe('plain');
    expect(kindOf(message)).not.toBe('plain');
  },
);

test.each([
  ['curl: (52) Empty reply from server', 'cut_off'],
  ['curl: (56) Recv failure', 'cut_off'],
  ['curl: (22) The requested URL returned error: 502', 'cut_off'],
  ['curl: (22) The requested URL returned error: 404', 'plain'],
  ['curl: (52) Empty reply from server\n1 test failed', 'plain'],
])("curl's last line is read: %j", (stderr, kind) => {
  expect(kindOf({ exitCode: 1, stderr })).toBe(kind);
  expect(kindOf(`Command failed: curl -d a=1 example.com\n${stderr}\n`)).toBe(kind);
});

test.each([
  ['elementHandle.press("Enter")', 'cut_off'],
  ['element is not enabled\n  - retrying click action', 'plain'],
  ['retrying click action\n  - performing click action', 'cut_off'],
  ['retrying click action\n  - navigated to "/paid"', 'cut_off'],
])("Playwright's timeout is plain only if it never acted: %j", (steps, kind) => {
  const log = `Call log:\n  - waiting for locator('#a')\n  - locator resolved to <input/>\n  - ${steps}`;
  expect(kindOf(`### Error\nTimeoutError: browserBackend.callTool: Timeout 1500ms exceeded.\n${log}`)).toBe(kind);
});
