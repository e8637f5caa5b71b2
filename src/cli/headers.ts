// The proxy's `--header`. Any part of one may be a secret, so no message quotes it.

/** `${NAME}`, an editor's `${env:NAME}`, or `$NAME` as a whole word. Any other `$` is part of the value. */
const VARIABLE = /\$\{(?:env:)?([^}]*)\}|(?<=^|[\s:="'])\$([A-Za-z_]\w*)(?=$|[\s;"'])/g;

const QUOTED = /^\\?(["'])(.*?)\\?\1$|^[“‘](.*)[”’]$/;
const NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** Headers that HTTP or MCP sets for each request. */
const RESERVED =
  /^(host|connection|keep-alive|upgrade|expect|content-length|transfer-encoding|mcp-(session-id|protocol-version|method|name))$/;

/** The headers by their names in lower case, with their variables filled in. */
export function readHeaders(given: string[], environment: NodeJS.ProcessEnv): Record<string, string> {
  const headers = new Map<string, string>();
  for (const [index, text] of given.entries()) {
    const refuse = (problem: string): never => {
      throw new Error(`--header${given.length > 1 ? ` number ${index + 1}` : ''} ${problem}.`);
    };
    const [name, value] = split(fillIn(text, environment, refuse), refuse);
    if (headers.has(name)) refuse('has the same name as an earlier one');
    headers.set(name, value);
  }
  return Object.fromEntries(headers);
}

function fillIn(text: string, environment: NodeJS.ProcessEnv, refuse: (problem: string) => never): string {
  if (/\$\{[^}]*$/.test(text)) refuse('has a ${ with no }');
  return text.replace(VARIABLE, (_match, braced: string | undefined, bare: string) => {
    const name = braced?.trim() ?? bare;
    const value = Object.hasOwn(environment, name) ? environment[name]?.trim() : undefined;
    if (value) return unquoted(value);
    // A password may begin with a dollar sign.
    const variable = /^\w+$/.test(braced ?? '') || /^[A-Z_]+$/.test(name) ? `the variable ${name}` : 'a variable';
    return refuse(`names ${variable}, which is ${value === undefined ? 'not set' : 'empty'}`);
  });
}

function split(text: string, refuse: (problem: string) => never): [name: string, value: string] {
  if (/[\r\n\u2028\u2029]/.test(text)) refuse('has a line break');
  // As copied from JSON, with the name and the value each in quotes.
  const line = /^\s*(["'])[^:"']*\1\s*:/.test(text) ? text : unquoted(text);
  const colon = line.indexOf(':');
  if (colon < 0) refuse('has no colon. Write it as "Name: value", in one argument');
  const name = unquoted(line.slice(0, colon)).toLowerCase();
  const value = unquoted(line.slice(colon + 1)).replace(/^(bearer|basic)\s+(.*)/i, (_, a, b) => `${a} ${unquoted(b)}`);
  if (!NAME.test(name)) refuse('has no valid name before its colon');
  if (RESERVED.test(name)) refuse(`sets ${name}, which the proxy must set itself`);
  // A shell leaves this of a variable that it does not know.
  if (/^(bearer|basic)?\s*$/i.test(value)) refuse('has no value. Give it in one argument, and check its variable');
  if (/[^\t -~]/.test(value)) refuse('has a character that is not printable ASCII');
  return [name, value];
}

/** No shell reads a host's settings, so the quotes that were meant for one arrive here. */
function unquoted(text: string): string {
  const [, , plain, curly] = QUOTED.exec(text.trim()) ?? [];
  return (plain ?? curly ?? text).trim();
}
