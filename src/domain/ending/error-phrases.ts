// What the words of an error show. A wrong "plain" can make a duplicate, and a wrong "cut off" pages a person, so a
// phrase that is said in both cases belongs in `SUSPECT` or `EITHER`.
import type { Sign } from './error-codes';
import { KILLED_CODES } from './exits';

// Tables are matched against lower-case words: `ReadTimeout` and `read_timeout` are both "read timeout".

const BROKEN_CONNECTION = [
  /\b(econnreset|econnaborted|epipe|enetreset|eof|und err socket)\b/,
  /socket (hang up|closed|close|ended|disconnected)|other side closed|broken pipe|premature(ly)? close|reset by peer/,
  /(connection|stream|transport|channel|socket) ([\w.:]+ ){0,3}(reset|closed|closing|lost|terminated|broken|dropped|ended|killed)\b/,
  /(lost|closed|closing|terminating|dropped|bad) (the |network )?connection|has gone away|(server|remote|client) disconnected/,
  /incomplete (chunked )?read|(?<!bulk )(read|write|remote protocol|chunked encoding) error|(^|: )terminated$/,
  /empty (reply|response)|(browser|target|page|session) (has been |was )?closed|context was destroyed/,
  // A client that tried before may have got through then.
  /request was retried|max retries per request/,
  // An SMTP server that went down with the message in hand, and curl's codes for a transfer that broke.
  /message failed: 421|curl: \((18|28|52|55|56|92)\)/,
];

const ABORT = [
  /\babort(ed|ing)?\b|\binterrupted\b/,
  /(context|request|operation|call|task|query|command|err) (was |has been )?cancell?ed|^cancell?ed$|cancelled error/,
];

/** The statuses after which a write may have been done, and that are seldom anything else. */
const UNSURE = '(50[0-478]|52\\d|408)\\b(?![.,]\\d)';

const SERVER_FAULT = [
  /(status|status ?code|http|http\/[\d.]+|http error|error code|response code|responded with|returned( error)?)\W{1,4}(5\d\d|408|499)\b/,
  // The same, as people word it by hand. `…` stands for an address.
  new RegExp(
    `\\b((answered|replied|responded)( with)?|status (was|is|of)|(post|put|patch|delete) …)\\W{1,4}(a )?${UNSURE}`,
  ),
  new RegExp(`\\b(returned|got|received|gave|failed with) a ${UNSURE}`),
  /internal (\w+ )?(error|failure|exception)|(?<!mongo )server error|bad gateway|(service|server|temporarily) (is )?unavailable/,
  /(backend|fatal) error|\boverloaded\b|out of memory|no space left|(i\/o|input\/output) error/,
  // gRPC, as Node, Go and Python print it.
  /(\b\d\d? |code = |status code\.)(cancell?ed|unknown|internal|data loss)(:| desc|$)/,
  // Our own word for doubt, and others'.
  /uncertain error|write concern|(outcome|result) (is )?(unknown|ambiguous)|may (or may not )?have (been|succeeded)/,
];

const UNREADABLE_REPLY = [
  /unexpected end of (json|data|file|stream)|in json at position|is not valid json/,
  /expecting value: line|looking for beginning of value|cannot unmarshal|can't decode byte|decode json|invalid json (response|received)/,
  /(parse|parsing|decode|decoding|unmarshal|deserialize|read|reading) (\w+ ){0,2}(response|reply)\b/,
  /(invalid|malformed|unexpected|bad|unreadable) ([\w/]+ ){0,2}(response|reply|result|output)\b(?! (format|type|path|dir|file|url|to))/,
  /(output|response|result) validation|validation errors? for [\w ]*(output|response)\b|output schema/,
  /(response|reply) (\w+ )?is not complete|cannot return null for/,
  /expected http\/|received message larger|max ?(buffer|content length)|(response|reply|stdout) (\w+ ){0,2}(too large|larger)/,
];

const KILLED = [
  /\bsig(kill|term|segv|abrt|int|bus)\b|signal: \w|(killed|terminated) (by|with) signal|segmentation fault/,
  new RegExp(`exit(ed with)? (code|status):? (-\\d|(${KILLED_CODES.join('|')})\\b)`),
  /\bcrashed\b|\bpanic(ked)?\b/,
];

/** The tool admits that it had written before it failed. */
const PART_DONE = [
  /(?<!(not|be) )\b(created|saved|sent|charged|posted|updated|written|inserted|placed|booked|succeeded)\b.{0,80}\b(but|however)\b.{0,80}(fail|could|unable|error|not\b)/,
  /after (it was |being )?(creat|sav|send|charg|insert|commit)|read(ing)? (\w+ ){0,2}back\b|partial(ly)? (succe|fail|appl|compl)/,
  /(fetch|retriev|get|read|load|find)\w* (the )?(newly )?(created|updated|inserted|saved) /,
];

const CUT_OFF = [...BROKEN_CONNECTION, ...ABORT, ...SERVER_FAULT, ...UNREADABLE_REPLY, ...KILLED, ...PART_DONE];

const TIMEOUT = [/time[d -]{0,2}outs?\b|deadline (exceeded|expired)|time limit exceeded|took too long|did not respond/];

const CONNECT_TIMEOUT = [/connect (timeout|etimedout)|server selection/];

const NEVER_CONNECTED = [
  /\b(econnrefused|enotfound|eai again|getaddrinfo)\b|connection refused|connect call failed|no such host/,
  /name or service not known|name (not )?resol(ution|ved)(?!: \d)/,
  /all connection attempts failed|can't reach database/,
  /certificate (verify failed|has expired|signed by unknown)|self.signed certificate/,
];

const NETWORK = [
  /fetch failed|failed to fetch$|no (response|reply)\b|unable to fetch data|(network|connection|socket|transport) (error|failure|exception)/,
  /error occurred with our connection|max retries exceeded|error sending request|\b(ehostunreach|enetunreach|econnection|esocket)\b/,
  /(\b14 |code = |status code\.|^\W*)unavailable(:| desc|$)|net::err/,
];

const SUSPECT = [
  // A number that stands where a status would. JSON-RPC's "internal error", which servers also use for a typo.
  /(^|[:('[]|\berror|\bcode|\bwith) ?(50[0-478]|52\d|408)\b(?![.,]\d)|-32603/,
  new RegExp(
    `(\\bapi|\\bfailed\\W{0,3}) ${UNSURE}|\\b(got|received) ${UNSURE} from\\b|\\b${UNSURE} (response|error)\\b`,
  ),
  /<html>|unexpected (error|exception)|unhandled (error|exception|rejection)/,
];

const EITHER = [
  // A read that failed may have come after the write.
  /(failed to|could not|couldn't|unable to|error) (fetch|retriev|get|load|verify|confirm)/,
  // What did not fit may be the reply.
  /invalid json|expected 2\d\d|validation errors? for (?![\w ]*arguments|call\[)/,
  /\b(response|reply|result) (body |payload )?(is|was|has|had|did|does|missing|lacks|exceeds)\b|\b(in|from) (\w+ ){0,2}(response|reply|result)\b/,
  // It tells of something done, or of a step that follows a write.
  /(?<!(not|n't|never|be|not been|already|already been) )\b(created|sent|inserted|saved|posted|charged|succeeded)\b(?! (at|by)\b)/,
  /commit failed|\b(polling|waiting)\b|after submit|(transaction|client|body) (has )?already/,
  /(confirmation|notification|receipt) (\w+ )?failed|to send (\w+ )?(confirmation|notification|receipt)/,
  // The rows before the bad one stay written.
  /bulk write|of pipeline caused/,
  // An earlier request is still at work, or SMTP put off a message that it had been given.
  /in.progress|being processed|message failed: 4\d\d/,
];

const PLAIN = [
  // The input is wrong.
  /\binvalid|not (a )?valid|validation|malformed|bad (request|argument|input)|unprocessable/,
  /\b(required|missing|must|should (be|have|match))\b|(cannot|can't|can not) be (empty|blank|null|negative)|\bexpected .{1,60}(received|got)\b/,
  /too (long|short|large|big|small|many|few)|out of range|\bexceeds\b|unsupported|not supported|\bunrecogni[sz]ed|is ambiguous/,
  /unknown (column|field|tool|argument|option|parameter|property|user|key|command|type|table|database)|no recipients/,
  /\b(wrong|incorrect)(type| (number|kind|type|\w+ value))|mismatch|\brequires\b|immutable|\bunimplemented|no value provided/,
  /(greater|more|less|fewer|larger|smaller) (\w+ )?than|(above|over|below) (the )?limit|can only be|does not handle|cannot (apply|type|query)|parse url|parsing (css )?selector/,
  // It is not there, or is there already.
  /not ?found|no such|(does not|doesn't|do not|did not) (exist|match)|(could not|couldn't|cannot|can't|unable to) (find|locate)/,
  /no (\w+ ){1,3}(found|named)|no match|\balready\b|duplicate|\bconflict\b|file exists|(is|not) a (directory|git repo)|not empty/,
  // It is not allowed.
  /not (allowed|permitted|authori[sz]ed|authed|in channel)|denied|forbidden|unauthori[sz]ed|unauthenticated|read.only/,
  /authentication failed|insufficient|declined|\bexpired\b|precondition/,
  /\b(is|are) (taken|closed|full|locked|booked|occupied|in use|reserved|archived)\b|sold out|out of stock|fully booked/,
  /not (eligible|enough (?!data|bytes))|no longer|conditional (check|request) failed/,
  /rate.?limit|throttl|quota|resource exhausted/,
  // A 4xx, and SMTP's refusals.
  /((^|[:('[]) ?|(status|code|http|error|returned|with)\W{1,4})4[0-3]\d\b(?![.,]\d)|\b5\d\d([ -]5\.\d\.\d|, b\W)/,
  /recipients were rejected|message failed: 5\d\d/,
  // The model's SQL, page or command.
  /syntax error|sql syntax|violat(es|ion)|constraint|division by zero|has no column/,
  /have a default value|values were supplied|incomplete input/,
  /not (clickable|visible|enabled|editable|an? <?(input|select|checkbox))|command failed|exit(ed with)? (code|status):? [1-9]/,
  /\be(noent|exist|acces|perm|isdir|notdir|notempty)\b/,
];

/** Matched as written, since "SyntaxError" is a crash and "syntax error" is the model's SQL. */
const CRASH = [
  /(?<![\w.])(Type|Reference|Range|Syntax|URI|DataClone|Key|Index|Attribute|Name|UnboundLocal|ZeroDivision|Recursion|Assertion)Error\b(?!: syntax error)/,
  /NullPointerException|runtime error: /,
  // The usual messages of JavaScript, and then of Python, whose KeyError is only the key.
  /Cannot (read|set|destructure|convert) (propert|undefined)|is not (a function|defined|iterable|a constructor)|Maximum call stack/,
  /Invalid time value|circular structure|serialize a BigInt|argument must be of type|URI malformed/,
  /Unexpected token(?!.* selector)|Assignment to constant|Expected values to be/,
  /object (has no attribute|is not \w+able)|index out of range|not JSON serializable|indices must be|unsupported operand/,
  /positional argument|values to unpack|NoneType|supported between|only concatenate|^Error: +'\w+'$/,
];

/** `fetch` throws a TypeError for these too. */
const NO_CRASH = [...NETWORK, /(invalid|parse) url/];

/** A database that undid the work, and says so with an alarming word. */
const ROLLED_BACK = /\b10 ABORTED\b|transaction is aborted|EXECABORT|Lock wait timeout|deadlock/gi;

/** A URL or a path. */
const ADDRESS =
  /\bhttps?:\/\/[^\s'"]*[^\s'":]|(?<=^|[\s'"`(])[.~]{0,2}\/[^\s'":]+|[\w/-]{1,80}\.(txt|md|json|[jt]sx?|py|log)\b/g;
const QUOTED = /"[^"]*"|(?<!\w)'(?!NoneType)[^']*'|`[^`]*`/g;

/** An alarming word or number where it is the name of something. */
const AS_A_NAME = [
  /\b(invalid|unknown|missing|column|field|parameter|argument|option|property|table|named|for|failed|found|exists?|(no such|unknown) \w+):? [\w.-]*(timeout|abort)\w*(?= value|$)/gi,
  /\b(invalid|unknown|missing|column|field|parameter|argument|option|property|table|named) [\w.-]*(timeout|abort)\w*/gi,
  /(timeout|abort)\w*(?=:? (must|should be|(is |is a )?required|expected|invalid|cannot be|value|parameter|is not|not found))/gi,
  /\b(?<=(found|exists?|limit|amount|total|no such \w{1,20}|invalid \w{1,20}): )\d{3}$/gi,
];

/**
 * The signs in an error's name and line.
 *
 * @param echoes The input's texts that the line holds.
 * @param ranScript A crash is then that of the model's own script.
 */
export function signsOfWords(name: string, line: string, echoes: string[], ranScript: boolean): Sign[] {
  const read = (text: string): Sign[] => signsIn(name, text, ranScript);
  const said = line
    .replace(QUOTED, (quote) => (echoes.includes(quote.slice(1, -1)) ? '""' : quote))
    .replace(ADDRESS, '…')
    .replace(ROLLED_BACK, 'conflict');

  // What is quoted, echoed or named may be anyone's words, but it may also be the cause. So it is left out only if the
  // rest is plain by itself.
  let own = said.replace(QUOTED, '""');
  for (const pattern of AS_A_NAME) own = own.replace(pattern, (found) => found.replace(/timeout|abort|\d/gi, 'x'));
  const withoutEchoes = echoes
    .filter((echo) => /\s/.test(echo))
    .reduce((text, echo) => text.replaceAll(echo, '…'), own);
  const signs = read(withoutEchoes);
  if (!signs.includes('plain')) return read(said);
  // One quoted word is a name. A quoted sentence that the model did not write may be the cause after all.
  const sentences = (said.match(QUOTED) ?? []).filter((quote) => quote.includes(' '));
  return signsIn('', sentences.join(' '), ranScript).includes('cut_off') ? [...signs, 'either'] : signs;
}

function signsIn(name: string, line: string, ranScript: boolean): Sign[] {
  const parts = [wordsIn(name), wordsIn(line)];
  const has = (table: RegExp[]): boolean => table.some((pattern) => parts.some((part) => pattern.test(part)));

  if (has(CUT_OFF)) return ['cut_off'];
  if (has(CONNECT_TIMEOUT)) return ['never_connected'];
  if (has(TIMEOUT)) return ['cut_off'];
  if (!has(NO_CRASH) && CRASH.some((pattern) => pattern.test(line) || pattern.test(`${name}: ${line}`))) {
    return [ranScript ? 'plain' : 'cut_off'];
  }

  const signs: Sign[] = [];
  if (has(NEVER_CONNECTED)) signs.push('never_connected');
  if (has(NETWORK)) signs.push('network');
  if (has(SUSPECT)) signs.push('suspect');
  if (has(EITHER)) signs.push('either');
  if (has(PLAIN)) signs.push('plain');
  return signs;
}

function wordsIn(text: string): string {
  return text
    .replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_/g, ' ')
    .toLowerCase()
    .trim();
}
