/** `ada@example.com`, or `Ada <ada@example.com>`. */
const ADDRESS = /^(?:[^<>]*<\s*)?([^\s@<>]+@[^\s@<>]+)\s*>?$/;

/**
 * The one spelling of a subject that is an email address. Subjects are stored as hashes, so two spellings could never
 * be matched afterwards. Any other subject is an ID, in which letter case may tell two people apart.
 */
export function canonicalSubject(subject: string): string {
  const address = ADDRESS.exec(subject)?.[1];
  return address ? address.toLowerCase().normalize() : subject;
}

/** The subject as given, which is how 0.1 stored it, and in its one spelling. */
export function spellingsOf(subject: string): string[] {
  return [...new Set([subject, canonicalSubject(subject)])];
}
