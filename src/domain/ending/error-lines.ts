// Which line of an error's text says what went wrong. It is the first, but for a few well-known layouts.
import type { Sign } from './error-codes';

/** Every pattern runs on text of at most these lengths, which is what bounds its time. */
const MAX_LINE = 600;
export const MAX_TEXT = 8000;

/** Python's MCP servers name the tool, which may be `set_timeout`. */
const TOOL_NAME = /^Error (executing|calling) tool '?[\w.-]+'?:?/;

/** What follows is the command or its output. */
const BEFORE_OUTPUT = /((^|: )Command failed|\bexit(ed with)? (code|status) \d+): /;

/** Drizzle and Knex quote the statement, whose words show nothing. */
const STATEMENT = /(?<=Failed query: ).*|(?<=^|: )(insert into|update \S+ set|delete from) .*? - /;

/** @param inputTexts A second line that is one of these is only quoted. */
export function lineOf(text: string, inputTexts: string[]): string {
  const [first = '', second = ''] = linesIn(text.slice(0, MAX_TEXT));
  let line = first;
  if (first.includes('Traceback (most recent call last)')) line = raisedIn(linesIn(text.slice(-MAX_TEXT)));
  // Prisma begins every error with "Invalid `prisma.order.create()` invocation", whatever went wrong.
  else if (/Invalid `[^`]*` invocation/.test(`${first}${/:$/.test(first) ? second : ''}`)) {
    const lines = linesIn(text.slice(-MAX_TEXT));
    line = lines.at(lines.at(-1)?.startsWith('Please ') ? -2 : -1) ?? '';
  } else if (/^\s*<(!doctype html|html)/i.test(first)) {
    line = `<html> ${/<title>([^<]{0,200})/i.exec(text.slice(0, MAX_TEXT))?.[1] ?? ''}`;
  } else if (/^\W*(error|result)\W*$|:$/i.test(first) && !isQuoted(second, inputTexts)) line = `${first} ${second}`;

  const output = BEFORE_OUTPUT.exec(line);
  if (output) line = line.slice(0, output.index + output[0].length);
  return line.replace(TOOL_NAME, 'Error:').replace(STATEMENT, '').slice(0, MAX_LINE);
}

function isQuoted(line: string, inputTexts: string[]): boolean {
  return inputTexts.some((text) => linesIn(text.slice(0, MAX_LINE))[0] === line);
}

/** The one line of a command's output that is read: curl's last, which says how its request ended. */
export function curlErrorIn(output: string): string | undefined {
  const last = linesIn(output.slice(-MAX_LINE)).at(-1);
  return last && /^curl: \(\d+\)/.test(last) ? last : undefined;
}

/** The rest of the text from the next cause on, as Java and Rust print it. */
export function causeIn(line: string, text: string): string | undefined {
  if (BEFORE_OUTPUT.test(line)) return curlErrorIn(text);
  return /\nCaused by:([^]*)/.exec(text.slice(0, MAX_TEXT))?.[1];
}

function linesIn(text: string): string[] {
  return text
    .split('\n')
    .map((line) => line.slice(0, MAX_LINE).trimEnd())
    .filter(Boolean);
}

/** Python names the exception after the last frame. That of a group has a bar before each line. */
function raisedIn(traceback: string[]): string {
  const lines = traceback.map((line) => line.replace(/^ *\| /, ''));
  const lastFrame = lines.map((line) => line.startsWith('  File "')).lastIndexOf(true);
  return lines.slice(lastFrame + 1).find((line) => !line.startsWith(' ')) ?? '';
}

/** The sign of a text whose words would mislead. */
export function signOfLayout(line: string, text: string): Sign | undefined {
  // An MCP server says this before it runs the tool.
  if (/^(MCP error -32602: )?(Input validation error|Invalid arguments for tool)/.test(line)) return 'plain';
  // Python's timeouts and broken reads have no message. A server that hides the message leaves out the colon.
  if (/^Error (executing|calling) tool \S+: ?$/.test(text.slice(0, MAX_LINE))) return 'cut_off';
  // `exec` says the same of a command that was killed, which leaves no last words.
  if (line.endsWith('Command failed: ') && linesIn(text.slice(0, MAX_TEXT)).length === 1) return 'either';
  // Chromium says this of any 4xx or 5xx that has no body.
  if (line.includes('net::ERR_HTTP_RESPONSE_CODE_FAILURE')) return 'either';
  return /Timeout \d+ms exceeded/.test(line) ? signOfCallLog(line, text) : undefined;
}

/** Playwright says "Timeout" both of an element that is not there and of a click that hung. Its call log tells which. */
function signOfCallLog(line: string, text: string): Sign {
  if (text.length > MAX_TEXT || !/waiting for (locator|getBy)/.test(text)) return 'cut_off';
  const neverActed = !text.includes('locator resolved to') || /retrying [\w ]+ action/.test(text);
  if (!neverActed || /performing \w+ action|navigat(ed|ion)\b/.test(text)) return 'cut_off';
  // What a tool only waits for or reads may be the confirmation of its click.
  return /\.(waitFor\w*|textContent|innerText|innerHTML|getAttribute|inputValue):/.test(line) ? 'either' : 'plain';
}
