import { scryptSync } from 'node:crypto';
import { StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { OncewardError } from '../../domain/errors';

/** The server that the proxy stands in front of. Its arguments and URL may hold secrets, and stay in this file. */
export interface Upstream {
  transport: Transport;
  /** What messages call it: the program or the origin. */
  label: string;
  /** Tells it from other servers, across restarts. */
  fingerprint: string;
  /** Takes its arguments, or the parts of its URL, out of an error's text. */
  redact(text: string): string;
}

/** Ours, or read by the libraries that reach our database and Temporal. */
const OUR_VARIABLES = /^(DATABASE_URL$|PG[A-Z]+$|TEMPORAL_|ONCEWARD_)/i;

/** Shorter words are rarely secrets, and are often part of an error's own wording. */
const SHORTEST_SECRET = 6;

/** The command gets the environment that it would have had without the proxy, less whatever opens the ledger. */
export function upstreamCommand(argv: string[], environment: NodeJS.ProcessEnv, databaseUrl: string): Upstream {
  const [command = '', ...args] = argv;
  const env: Record<string, string> = {};
  for (const [name, value] of Object.entries(environment)) {
    if (value !== undefined && !OUR_VARIABLES.test(name) && !value.includes(databaseUrl)) env[name] = value;
  }
  return {
    // How large a message may be is the host's to say.
    transport: new StdioClientTransport({ command, args, env, maxBufferSize: Infinity }),
    // A whole command line is sometimes given as one word by mistake.
    label: command.replace(/\s+(-|\S*[=:]).*/s, ' ...'),
    fingerprint: fingerprintOf(argv),
    redact: redacting(args),
  };
}

export function upstreamUrl(text: string): Upstream {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new OncewardError('invalid_input', '--url must be an http:// or https:// URL.');
  }
  const { href, origin } = url;
  // `fetch` refuses a URL that has credentials.
  const login = url.username || url.password ? `${decode(url.username)}:${decode(url.password)}` : '';
  const basic = Buffer.from(login).toString('base64');
  url.username = url.password = '';
  const headers = login ? { authorization: `Basic ${basic}` } : undefined;
  return {
    transport: new StreamableHTTPClientTransport(url, { requestInit: { headers } }),
    label: origin,
    fingerprint: fingerprintOf([href]),
    redact: redacting([href, basic]),
  };
}

/** A slow, short hash, so that the ledger is no help in guessing a password among the words. */
function fingerprintOf(words: string[]): string {
  return scryptSync(JSON.stringify(words), 'onceward proxy', 5).toString('hex');
}

/** Nothing says which word is the secret, so all go: whole, and in the pieces of `--token=...` or a URL. */
function redacting(words: string[]): (text: string) => string {
  const pieces = words.flatMap((word) => [word, ...word.split(/[\s=:@/?&#,;"']+/)]);
  const secrets = [...new Set(pieces.flatMap((piece) => [piece, decode(piece)]))]
    .filter(({ length }) => length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length);
  return (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
