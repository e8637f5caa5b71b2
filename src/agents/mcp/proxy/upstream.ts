import { createHmac, scryptSync } from 'node:crypto';
import type { Transport } from '@modelcontextprotocol/client';
import { OncewardError } from '../../../domain/errors';
import { HttpTransport } from '../transports/http';
import { CommandTransport } from '../transports/stdio';

/** The server that the proxy stands in front of. Its arguments, environment, URL and headers may hold secrets, so they stay here. */
export interface Upstream {
  transport: Transport;
  /** The server's name in messages: the program, or the URL's origin. */
  label: string;
  /** A hash of the command or the URL. */
  fingerprint: string;
  /** A hash of the headers, or of a command's environment and working directory. See `environment.ts` for what both are for. */
  environment?: string;
  /** Removes anything that may be one of the server's secrets from an error's text. */
  redact(text: string): string;
  /** Removes the values of the headers from any text. A result is stored without them. */
  conceal?(text: string): string;
}

export interface GivenHeaders {
  /** By their names, in lower case. */
  values: Record<string, string>;
  /** The key of their hash. The ledger does not have it, so nobody can check a guess against what is stored. */
  key: Buffer;
}

/** Onceward's own variables, and those that its PostgreSQL and Temporal libraries read. */
const OUR_VARIABLES = /^(DATABASE_URL$|PG[A-Z]+$|TEMPORAL_|ONCEWARD_)/i;

/** Variables that shells, terminals, npm and Claude's hosts set anew for each session. They never choose an account. */
const SESSION_VARIABLES =
  /^(_|SHLVL|PATH|PWD|OLDPWD|COLUMNS|LINES|DISPLAY|WINDOWID|TMPDIR|TERM)$|^(npm|SSH|TERM|ITERM|VSCODE|XDG_SESSION|DBUS)_|^TMUX|^CLAUDE_CODE_(SESSION_ID|LAUNCHED_BY_SESSION_IDS|CHILD_NOTES_DIR|MESSAGING_\w+)$/;

/** Variables whose names suggest a secret, or a URL that may hold one. */
const SECRET_VARIABLES = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|COOKIE|HEADER|CONNECTION|DSN|UR[LI]|_(PAT|PWD)$/i;

/** Shorter words are rarely secrets, and are often part of an error's own wording. */
const SHORTEST_SECRET = 6;

/** The command gets the environment that it would have had without the proxy, less whatever opens the ledger. */
export function upstreamCommand(argv: string[], environment: NodeJS.ProcessEnv, databaseUrl: string): Upstream {
  const [command = '', ...args] = argv;
  const env: Record<string, string> = {};
  for (const [name, value] of Object.entries(environment)) {
    if (value !== undefined && !OUR_VARIABLES.test(name) && !value.includes(databaseUrl)) env[name] = value;
  }
  const names = Object.keys(env).sort();
  const lasting = names.filter((name) => !SESSION_VARIABLES.test(name)).map((name) => `${name}=${env[name]}`);
  const secrets = names.filter((name) => SECRET_VARIABLES.test(name)).map((name) => env[name] as string);
  return {
    transport: new CommandTransport(command, args, env),
    // A whole command line, secrets included, is sometimes given as one word by mistake.
    label: command.replace(/\s+(-|\S*[=:]).*/s, ' ...'),
    fingerprint: fingerprintOf(argv),
    environment: fingerprintOf([process.cwd(), ...lasting]),
    redact: redacting([...args, ...secrets]),
  };
}

export function upstreamUrl(text: string, given?: GivenHeaders): Upstream {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new OncewardError('invalid_input', '--url must be an http:// or https:// URL.');
  }
  const { href, origin } = url;
  // `fetch` refuses a URL that has credentials.
  const login = url.username || url.password ? `${decode(url.username)}:${decode(url.password)}` : '';
  const basic = Buffer.from(login).toString('base64');
  url.username = url.password = '';
  if (login && given?.values.authorization !== undefined) {
    throw new OncewardError('invalid_input', '--url has a user or password, and --header has Authorization. Give one.');
  }
  const headers = { ...given?.values, ...(login && { authorization: `Basic ${basic}` }) };
  const values = Object.values(given?.values ?? {});
  return {
    // The SDK follows a redirect only within the URL's origin, so no other gets the headers.
    transport: new HttpTransport(url, headers),
    label: origin,
    fingerprint: fingerprintOf([href]),
    environment: given && hashOfHeaders(given),
    redact: redacting([href, basic, ...values]),
    conceal: given && removing(values.flatMap((value) => [value, value.replace(/^\w+ +/, '')])),
  };
}

function hashOfHeaders({ values, key }: GivenHeaders): string {
  const lines = Object.entries(values).map(([name, value]) => `${name}: ${value}`);
  return createHmac('sha256', key).update(lines.sort().join('\n')).digest('hex').slice(0, 16);
}

/** A slow, short hash, so that the ledger is no help in guessing a password among the words. */
function fingerprintOf(words: string[]): string {
  return scryptSync(JSON.stringify(words), 'onceward proxy', 5).toString('hex');
}

/** Nothing says which word is the secret, so every word is removed, and so is each piece of `--token=...` or a URL. */
function redacting(words: string[]): (text: string) => string {
  return removing(words.flatMap((word) => [word, ...word.split(/[\s=:@/?&#,;"']+/)]));
}

function removing(pieces: string[]): (text: string) => string {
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
