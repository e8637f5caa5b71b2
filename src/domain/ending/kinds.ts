// Which kind a complaint is, by its name, code and first line, and those of its causes.
import { fieldsOf, hasScript, textsOf, type InputField } from './echoes';
import { signOfCode, signOfStatus, type Sign } from './error-codes';
import { causeIn, curlErrorIn, lineOf, MAX_TEXT, signOfLayout } from './error-lines';
import { signsOfWords } from './error-phrases';
import type { Complaint } from './evidence';
import { exitOf, saidBesideOutput } from './exits';
import { field, firstItems, isList, isObject, objectIn, textField } from './peek';

/** How many errors and causes are read. */
const MAX_PARTS = 24;

const NAME_FIELDS = ['name', 'code', 'type'];
/** The first of these that has text is the error's message. */
const MESSAGE_FIELDS = ['message', 'error_description', 'errorMessage', 'msg', 'detail', 'reason', 'data', 'body'];
/** The last five are where Stripe, Supabase, Mongoose, Sequelize and the AI SDK keep the cause. */
const CAUSE_FIELDS = ['cause', 'error', 'errors', 'detail', 'details', 'reason', 'original', 'lastError'];

interface Reading {
  signs: (Sign | undefined)[];
  causes: unknown[];
}

/** @param said A thrown value, or the parts of a result. */
export function kindOf(said: unknown[], input: unknown): Complaint['kind'] {
  const fields = fieldsOf(input);
  const seen = new Set<unknown>();

  function signsOf(part: unknown): (Sign | undefined)[] {
    if (!part || seen.has(part)) return [];
    // What is left unread may be a timeout.
    if (seen.size === MAX_PARTS) return ['either'];
    seen.add(part);
    const reading = typeof part === 'string' ? readText('', part, fields) : readValue(part, fields);
    const signs = [...reading.signs, ...reading.causes.flatMap(signsOf)];
    // Only its own words or causes can show that a failure of the network came before the connection.
    return signs.includes('network') && !signs.includes('never_connected')
      ? ['cut_off']
      : signs.filter((sign) => sign !== 'network');
  }

  return weigh(new Set(said.flatMap(signsOf)));
}

function weigh(signs: Set<Sign | undefined>): Complaint['kind'] {
  if (signs.has('cut_off')) return 'cut_off';
  const looksPlain = signs.has('plain') || signs.has('never_connected');
  if (signs.has('suspect')) return looksPlain ? 'unclear' : 'cut_off';
  return looksPlain && !signs.has('either') ? 'plain' : 'unclear';
}

function readValue(error: unknown, fields: InputField[]): Reading {
  if (isList(error)) return { signs: [], causes: firstItems(error, MAX_PARTS) };
  if (!isObject(error)) return { signs: [signOfStatus({ status: error })], causes: [] };

  const exit = exitOf(error);
  if (exit === 'killed') return { signs: ['cut_off'], causes: [] };
  if (exit === 'failed') {
    return { signs: ['plain'], causes: [curlErrorIn(textField(error, 'stderr')), ...saidBesideOutput(error)] };
  }

  // An issue of Zod's. If it is not about a field of the input, what was rejected may be the reply.
  if (isList(field(error, 'path')) && textField(error, 'code')) {
    const name = field(field(error, 'path'), 0);
    return { signs: [fields.some(({ key }) => key === name) ? 'plain' : 'either'], causes: [] };
  }

  const causes = CAUSE_FIELDS.map((name) => field(error, name));
  const status = signOfStatus(error);
  const code = signOfCode(error);
  if (code) return { signs: [status, code], causes: causes.filter(isObject) };

  const name = NAME_FIELDS.map((key) => nameIn(field(error, key))).filter(Boolean);
  const message = MESSAGE_FIELDS.map((key) => textField(error, key)).find(Boolean) ?? '';
  const text = readText(name.join(': '), message, fields);
  return { signs: [status, ...text.signs], causes: [...text.causes, ...causes] };
}

/** A negative number is a code of JSON-RPC. */
function nameIn(value: unknown): string {
  if (typeof value === 'number' && value < 0) return String(value);
  return typeof value === 'string' ? value.slice(0, 100) : '';
}

function readText(name: string, text: string, fields: InputField[]): Reading {
  let line = lineOf(text, textsOf(fields));
  const sign = signOfLayout(line, text);
  if (sign) return { signs: [sign], causes: [] };

  // A message often ends in the JSON of its cause.
  const jsonAt = line.search(/\{\s*("|$)|\[\s*(\{|$)/);
  const json = jsonAt < 0 ? undefined : objectIn(fromFirst(text, line.slice(jsonAt, jsonAt + 20)));
  if (json && hasWords(json)) line = line.slice(0, jsonAt);

  const echoes = textsOf(fields).filter((each) => each !== '' && line.includes(each));
  return { signs: signsOfWords(name, line, echoes, hasScript(fields)), causes: [json, causeIn(line, text)] };
}

function fromFirst(text: string, start: string): string {
  const at = text.slice(0, MAX_TEXT).indexOf(start);
  return at < 0 ? '' : text.slice(at, at + MAX_TEXT);
}

/** Whether it keeps its words where they are looked for. If not, they are read as part of the line. */
function hasWords(json: object): boolean {
  return isList(json) || [...MESSAGE_FIELDS, ...CAUSE_FIELDS].some((name) => field(json, name));
}
