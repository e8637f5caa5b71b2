const MAX_LENGTH = 500;
const TELLING_LENGTH = 8;
const REDACTED = '[redacted]';

/** Makes a provider's words fit for the ledger: short, and with no credential, even one echoed in part or encoded. */
export function redact(text: string, secrets: readonly string[]): string {
  const forms = secrets.filter(Boolean).flatMap((secret) => [secret, encodeURIComponent(secret), base64(secret)]);
  const tells = (word: string): boolean => {
    for (let start = 0; start + TELLING_LENGTH <= word.length; start++) {
      const piece = word.slice(start, start + TELLING_LENGTH);
      if (forms.some((form) => form.includes(piece))) return true;
    }
    return false;
  };
  return forms
    .reduce((rest, form) => rest.replaceAll(form, REDACTED), text)
    .slice(0, MAX_LENGTH)
    .replace(/\S+/g, (word) => (tells(word) ? REDACTED : word));
}

export function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}
