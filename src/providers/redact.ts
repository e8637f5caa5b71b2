const MAX_LENGTH = 500;
/** A word that shares this many characters in a row with a secret is taken to quote it. */
const SHORTEST_PIECE = 8;
const REDACTED = '[redacted]';

/** Makes a provider's words fit for the ledger: short, and with no credential, even one echoed in part or encoded. */
export function redact(text: string, secrets: readonly string[]): string {
  const forms = secrets.filter(Boolean).flatMap((secret) => [secret, encodeURIComponent(secret), base64(secret)]);
  const holdsPieceOfSecret = (word: string): boolean => {
    for (let start = 0; start + SHORTEST_PIECE <= word.length; start++) {
      const piece = word.slice(start, start + SHORTEST_PIECE);
      if (forms.some((form) => form.includes(piece))) return true;
    }
    return false;
  };
  return forms
    .reduce((rest, form) => rest.replaceAll(form, REDACTED), text)
    .slice(0, MAX_LENGTH)
    .replace(/\S+/g, (word) => (holdsPieceOfSecret(word) ? REDACTED : word));
}

export function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}
