import type { Complaint } from './evidence';
import { field, firstItems, isObject } from './peek';

const NEVER_CONNECTED = /\b(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)\b/;
const CUT_OFF =
  /timed? ?out|abort|ECONNRESET|EPIPE|socket hang up|fetch failed|internal (server )?error|unexpected (end|token)|\b(Type|Reference|Key|Attribute|Uncertain)Error|^5\d\d\b|(status|code|HTTP):? 5\d\d/im;
const PLAIN =
  /invalid|not found|no such|does not exist|not allowed|denied|already exists|duplicate|rate limit|required|syntax error|^4\d\d\b|(status|code|HTTP):? 4\d\d/im;

export function kindOf(error: unknown): Complaint['kind'] {
  if (typeof field(error, 'signal') === 'string') return 'cut_off';
  if (typeof field(error, 'exitCode') === 'number') return 'plain';
  const text = linesOf(error, 0)
    .join('\n')
    .replace(/"[^"\n]*"/g, '""');
  if (NEVER_CONNECTED.test(text)) return 'plain';
  if (CUT_OFF.test(text)) return 'cut_off';
  return PLAIN.test(text) ? 'plain' : 'unclear';
}

function linesOf(error: unknown, depth: number): string[] {
  if (typeof error === 'string') return error.slice(0, 500).split('\n', 1);
  if (typeof error === 'number') return [String(error)];
  if (!isObject(error) || depth > 3) return [];
  const parts = ['name', 'code', 'status', 'statusCode', 'message', 'error', 'cause'].map((key) => field(error, key));
  return [...parts, ...firstItems(field(error, 'errors'))].flatMap((part) => linesOf(part, depth + 1));
}
