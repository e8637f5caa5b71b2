// The tool's own word on how its call ended.
import { STATUSES, type Status } from '../operation/outcome';
import { fieldsOf, textsOf } from './echoes';
import { failedStatus, STATUS_FIELDS } from './error-codes';
import type { Complaint, Ending } from './evidence';
import { exitOf } from './exits';
import { kindOf } from './kinds';
import { field, firstItems, isErrorObject, isList, isObject, keysOf, objectIn, startOf, textField } from './peek';

const MAX_WORDS = 2000;

/** "Error sending mail", "### Error", and what `String(error)` gives. */
const BEGINS_WITH_ERROR = /^\W{0,12}([Ee]rror\b(?![-./]\w)|ERROR\b|[A-Z]\w{0,40}Error: )/;

const BEGINS_WITH_SUCCESS = /^\W{0,12}(ok|done|success(ful(ly)?)?|saved|sent|created|added|updated|deleted|booked)\b/i;

export function complaintIn(ending: Ending, input: unknown): Complaint | undefined {
  if ('error' in ending) return { kind: kindOf([ending.error], input), words: wordsOf(ending) };

  const { result } = ending;
  const parts = partsOf(result);
  const isMarked = isMarkedAsError(result);
  const answer = parts.find(isOurAnswer);
  if (answer) return isMarked ? { kind: kindOfAnswer(answer), words: wordsOf(ending) } : undefined;

  const complaints = parts.filter((part) => complains(part, input));
  if (complaints.length === 0) return undefined;
  // A command's exit says all. The text beside it is its output.
  const exits = complaints.filter((part) => exitOf(part) === 'failed' || exitOf(part) === 'killed');
  const said = exits.length > 0 ? exits : isMarked ? parts : complaints;
  const kind = kindOf(said, input);
  const isPartlyDone = kind === 'plain' && parts.some((part) => namesWhatItMade(part, input));
  return { kind: isPartlyDone ? 'unclear' : kind, words: wordsOf(ending) };
}

function namesWhatItMade(value: unknown, input: unknown): boolean {
  return hasNewId(value, input) || ['created', 'inserted', 'sent'].some((name) => !isEmpty(field(value, name)));
}

/** Whether a result that does not complain also says that the work was done. */
export function claimsSuccess(result: unknown, input: unknown): boolean {
  return partsOf(result).some((part) => {
    if (typeof part === 'string') return BEGINS_WITH_SUCCESS.test(part.slice(0, 100));
    return isObject(part) && (field(part, 'ok') === true || field(part, 'success') === true || hasNewId(part, input));
  });
}

export function isMarkedAsError(result: unknown): boolean {
  return field(result, 'isError') === true;
}

/** What the tool said, for the model and the timeline. */
export function wordsOf(ending: Ending): string {
  const said = 'error' in ending ? textField(ending.error, 'message') || ending.error : shownOf(ending.result);
  const words = said === undefined || said === null ? '' : startOf(said, MAX_WORDS).slice(0, MAX_WORDS);
  return words.trim() || 'The tool said nothing.';
}

function shownOf(result: unknown): unknown {
  if (isResponse(result)) {
    const status = field(result, 'status') ?? field(result, 'statusCode');
    return `HTTP ${startOf(status, 10)} ${startOf(field(result, 'data') ?? textField(result, 'statusText'), MAX_WORDS)}`;
  }
  const texts = textsIn(result).map((text) => text.slice(0, MAX_WORDS));
  return texts.join('\n') || (field(result, 'structuredContent') ?? result);
}

/** The result, and whatever it wraps, with JSON text parsed. */
function partsOf(result: unknown): unknown[] {
  const parts = [result, field(result, 'structuredContent'), ...textsIn(result)];
  return parts.map((part) => (typeof part === 'string' ? (objectIn(part) ?? part) : part));
}

/** The text of an MCP result, of its blocks alone, or of a LangChain `ToolMessage`. */
function textsIn(result: unknown): string[] {
  const content = field(result, 'content');
  if (typeof content === 'string') return field(result, 'tool_call_id') || isMarkedAsError(result) ? [content] : [];
  const blocks = isList(content) ? firstItems(content) : isList(result) ? firstItems(result) : [result];
  return blocks.filter((block) => field(block, 'type') === 'text').map((block) => textField(block, 'text'));
}

/** A tool may pass up the answer to a call that it made. That call counts as one of its writes. */
function isOurAnswer(value: unknown): boolean {
  const status = field(value, 'status');
  if (status !== 'refused' && !STATUSES.includes(status as Status)) return false;
  return ['none', 'possible', 'happened'].includes(textField(value, 'effect'));
}

/** An answer that is marked as an error may come from another Onceward, whose calls we do not see. */
function kindOfAnswer(answer: unknown): Complaint['kind'] {
  if (field(answer, 'effect') === 'none') return 'plain';
  return field(answer, 'status') === 'unknown' || field(answer, 'status') === 'abandoned' ? 'cut_off' : 'unclear';
}

function complains(value: unknown, input: unknown): boolean {
  if (typeof value === 'string') return BEGINS_WITH_ERROR.test(value.slice(0, 100)) && !beginsWithEcho(value, input);
  if (!isObject(value)) return false;
  if (isMarkedAsError(value) || isErrorObject(value)) return true;
  // `fetch` also says `ok: false` of a redirect.
  if (isResponse(value)) return STATUS_FIELDS.some((name) => failedStatus(field(value, name)));
  if (field(value, 'ok') === false || field(value, 'success') === false) return true;

  // Some shell tools call stderr `error`.
  const exit = exitOf(value);
  if (exit) return exit !== 'clean';
  return hasFailedStatus(value, input) || hasError(value, input);
}

function isResponse(value: unknown): boolean {
  const hasStatus = typeof (field(value, 'status') ?? field(value, 'statusCode')) === 'number';
  const isFromClient = ['statusText', 'statusMessage'].some((name) => typeof field(value, name) === 'string');
  return hasStatus && isFromClient && isObject(field(value, 'headers'));
}

function beginsWithEcho(text: string, input: unknown): boolean {
  // "Error" alone, as a label or a log level, is also how a real one begins.
  return textsOf(fieldsOf(input)).some((each) => each.length > 'Error: '.length && text.startsWith(each));
}

function hasFailedStatus(value: object, input: unknown): boolean {
  // Notion's server says "error" when its API's reply has no status in it.
  const status = STATUS_FIELDS.map((name) => field(value, name)).find((each) => failedStatus(each) || each === 'error');
  if (status === undefined) return false;
  // An amount of 500 is no reason to overlook a status of 500.
  const isEcho = fieldsOf(input).some((each) => /status|code|state/i.test(each.key) && isSame(each.value, status));
  // A record that was updated comes back with the ID that it was asked for by.
  return !isEcho && !(field(value, 'message') ? hasNewId(value, input) : idOf(value) !== undefined);
}

function hasError(value: object, input: unknown): boolean {
  const error = field(value, 'error');
  if (isEmpty(error) || hasNewId(value, input)) return false;
  const isText = typeof error === 'string';
  return !fieldsOf(input).some((each) => (isText || /error/i.test(each.key)) && isSame(each.value, error));
}

function isEmpty(value: unknown): boolean {
  if (!isObject(value)) return !value;
  if (isList(value)) return field(value, 'length') === 0;
  return !isErrorObject(value) && !field(value, 'message') && keysOf(value).length === 0;
}

/** An ID that the input gave names what the call was about, and is no sign that anything was made. */
function hasNewId(value: unknown, input: unknown): boolean {
  const id = idOf(value);
  return id !== undefined && !fieldsOf(input).some((each) => /id$/i.test(each.key) && isSame(each.value, id));
}

function idOf(value: unknown): unknown {
  // These two have an ID of the message itself.
  if (field(value, 'jsonrpc') || field(value, 'tool_call_id')) return undefined;
  return field(value, 'id') || field(value, '_id') || undefined;
}

function isSame(one: unknown, other: unknown): boolean {
  return startOf(one, 200) === startOf(other, 200);
}
