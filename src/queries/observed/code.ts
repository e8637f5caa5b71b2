// Lines of code for a reader to paste. A name from a tool or a model stays a name in them.
import type { ToolCounts } from '../../ledger/lists/observed/counts';

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

export const literal = (text: string): string => (/^[\w .:/-]*$/.test(text) ? `'${text}'` : JSON.stringify(text));

/** An entry in the rules of `protect`, or in the `tools` of the proxy's config. */
export function ruleLine({ tool, mcpName }: ToolCounts, rule: string): string {
  const name = mcpName ?? tool;
  return `${IDENTIFIER.test(name) ? name : literal(name)}: ${rule}`;
}

export const fieldOfInput = (field: string): string =>
  IDENTIFIER.test(field) ? `input.${field}` : `input[${literal(field)}]`;

/** A test of `url`, for an ending from `readEndingOf`. */
export function pathEndsIn(ending: string): string {
  if (!ending.includes('*')) return `url.pathname.endsWith(${literal(ending)})`;
  return `/${ending.replace(/[./]/g, '\\$&').replace('*', '[A-Z_]\\w*')}$/.test(url.pathname)`;
}
