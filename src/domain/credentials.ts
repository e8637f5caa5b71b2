// Providers quote API keys in their refusals, and HTTP clients quote URLs. An error's words are stored, and shown to models.
import { field, keysOf } from './ending/peek';

const REDACTED = '[redacted]';
const SECRET_NAME = /(?:key|token|secret|pass|password|credentials?|authorization|signature|[_-]pat|[_-]pwd)$/i;
/** A shorter value is seldom a secret, and may well be one of the error's own words. */
const SHORTEST_SECRET = 8;
const MOST_LEVELS = 3;
const MOST_FIELDS = 1000;

/** The text without what has the form of a credential, or is a value with a credential's name in one of `holders`. */
export function withoutCredentials(text: string, holders: unknown[]): string {
  const secrets = holders.flatMap((holder) => secretsIn(holder, MOST_LEVELS)).sort((a, b) => b.length - a.length);
  return secrets
    .reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text)
    .replace(/(:\/\/[^\s/:@]*:)[^\s/]+@/g, `$1${REDACTED}@`)
    .replace(/\b(Bearer|Basic) (?=[\w.~+/-]*[\d=])[\w.~+/=-]{8,}/g, `$1 ${REDACTED}`)
    .replace(/([?&]([\w.-]+)=)[^\s&#"']+/g, (all, start: string, name: string) =>
      SECRET_NAME.test(name) ? start + REDACTED : all,
    );
}

function secretsIn(holder: unknown, levels: number): string[] {
  if (levels === 0) return [];
  return keysOf(holder)
    .slice(0, MOST_FIELDS)
    .flatMap((name) => {
      const value = field(holder, name);
      if (typeof value !== 'string') return secretsIn(value, levels - 1);
      return SECRET_NAME.test(name) && value.length >= SHORTEST_SECRET ? [value] : [];
    });
}
