// What a tool's requests suggest that its author should change. These only give advice, and decide nothing.
import type { SeenRequest } from '../ending/request';

const READ_WORDS =
  'get|list|search|query|find|lookup|fetch|read|check|verify|validate|preview|estimate|calculate|count|describe|filter';
/** At the start of a path's last part, as in `/orders/lookup`, `/orders.list`, `/orders:search` or `/getOrder`. */
const READS = new RegExp(`([/.:]_?(?:${READ_WORDS}))([A-Z_]\\w*)?(/?)$`);

/**
 * For a POST that seems only to read, how its path ends, such as `/lookup` or `/get*`. Only our own words are kept of it,
 * since a token may travel in a path.
 */
export function readEndingOf({ method, url }: SeenRequest): string | undefined {
  const [, word, more, slash] = (method === 'POST' && READS.exec(url.pathname.slice(-200))) || [];
  return word && `${word}${more ? '*' : ''}${slash}`;
}

export function carriesKey({ url, headers, body }: SeenRequest, key: string): boolean {
  return [url.href, body.text, ...Object.values(headers)].some((text) => text?.includes(key));
}
