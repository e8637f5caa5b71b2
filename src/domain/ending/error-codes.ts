// What an error's codes and statuses show.
import { wasNeverSent } from './never-sent';
import { field, isObject, textField } from './peek';

/**
 * What one part of a complaint shows. `kinds.ts` weighs them.
 *
 * - `cut_off` and `plain` are the kinds of those names.
 * - `never_connected`: nothing was sent.
 * - `network`: a client's wrapper for any failure of the network. It is cut off, unless it never connected.
 * - `suspect`: cut off, unless something else looks plain. Then it is unclear.
 * - `either`: it may look plain, but is also said after a write.
 */
export type Sign = 'cut_off' | 'never_connected' | 'network' | 'suspect' | 'either' | 'plain';

/** Codes that say all, so that the message, which may quote anything, is not read. The first match decides. */
const CODES: [RegExp, Sign][] = [
  // Files. A full disk or a device's error can come halfway through a write.
  [/^E(NOENT|EXIST|ACCES|PERM|ISDIR|NOTDIR|NOTEMPTY|NAMETOOLONG|LOOP|ROFS|XDEV|INVAL)$/, 'plain'],
  [/^E(IO|NOSPC|DQUOT|NOMEM)$/, 'cut_off'],
  // A reply that is not HTTP.
  [/^HPE_/, 'cut_off'],
  // SQLSTATE: no connection; a lost one, an unknown commit, a shutdown, a fault; bad data, SQL or rights, a rollback.
  // 08P01 is also what PostgreSQL says of too few parameters.
  [/^(08001|08004|53300|57P03)$/, 'never_connected'],
  [/^(40003|70100|080\d\d|(57|58|XX)[0-9A-Z]{3})$/, 'cut_off'],
  [/^(0A|2[1-358B]|3[DF]|4[024])[0-9A-Z]{3}$/, 'plain'],
  // SQLite. `SQLITE_ERROR` is its code for a mistake in the SQL.
  [/^SQLITE_(ERROR|CONSTRAINT|MISMATCH|RANGE|TOOBIG|READONLY|AUTH|PERM|CANTOPEN)/, 'plain'],
  [/^SQLITE_(IOERR|FULL|CORRUPT|INTERRUPT|NOMEM|INTERNAL)/, 'cut_off'],
  // Prisma: a stored row that it cannot read back, or a transaction that had ended;
  // a value, a constraint or a record that the query got wrong.
  [/^P20(05|23|28|32)$/, 'either'],
  [/^P20(0\d|1[1-9]|2[0-25]|34)$/, 'plain'],
];

/** The sign of a code that says all. */
export function signOfCode(error: unknown): Sign | undefined {
  const syscall = textField(error, 'syscall');
  const code = textField(error, 'code').slice(0, 100);
  if (wasNeverSent({ syscall, code })) return 'never_connected';

  // SMTP's numbers are not HTTP's. A 5xx is a refusal, and so is a 4xx that comes before the message. After it, 421
  // is a server that is going down.
  const reply = field(error, 'responseCode');
  if (typeof reply === 'number' && reply >= 400 && /^E(ENVELOPE|MESSAGE|AUTH)$/.test(code)) {
    if (reply >= 500 || code !== 'EMESSAGE') return 'plain';
    return reply === 421 ? 'cut_off' : 'either';
  }

  if (field(error, 'timeoutType') === 'GREETING_TIMEOUT') return 'never_connected';
  // Node also gives this code, with no `syscall`, to the wrapper of several connections that were never made.
  if (code === 'ETIMEDOUT') return syscall ? 'cut_off' : 'network';

  const codes = [code, textField(error, 'sqlState').slice(0, 100), textField(error, 'errorCode').slice(0, 100)];
  return CODES.find(([pattern]) => codes.some((each) => pattern.test(each)))?.[1];
}

export const STATUS_FIELDS = ['status', 'statusCode', 'status_code', 'httpStatus', 'httpStatusCode'];

/** The value as an HTTP status of 400 or more. */
export function failedStatus(value: unknown): number | undefined {
  const status = typeof value === 'string' && value.length === 3 ? Number(value) : value;
  return typeof status === 'number' && Number.isInteger(status) && status >= 400 && status < 600 ? status : undefined;
}

function statusesOf(value: unknown): unknown[] {
  return STATUS_FIELDS.map((name) => field(value, name));
}

export function signOfStatus(error: unknown): Sign | undefined {
  const response = field(error, 'response');
  const replies = [response, field(error, '$metadata'), field(error, 'meta')].flatMap(statusesOf);
  const status = [...statusesOf(error), ...replies, field(error, 'code')].map(failedStatus).find(Boolean);
  if (!status) {
    // The request was taken, unless this is GraphQL, which refuses inside a 200.
    const wasTaken = replies.some((each) => typeof each === 'number' && each >= 200 && each < 300);
    return wasTaken && !field(response, 'errors') ? 'either' : undefined;
  }
  // Octokit makes up a 500 when there was no response.
  if (status === 500 && field(error, 'name') === 'HttpError' && !response && isObject(field(error, 'cause'))) {
    return 'network';
  }
  // 408 is a timeout, and 499 a request that its client gave up.
  return status >= 500 || status === 408 || status === 499 ? 'cut_off' : 'plain';
}
