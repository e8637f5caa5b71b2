// A server asks its user before it acts, is told no, and returns an ordinary result. Or its question was optional, and it
// went ahead. Only its words can say which.

const SAYS_NO =
  /\b(declined|cancell?ed|aborted|rejected|denied|dismissed|skipped|unconfirmed|not|never|won't|didn't|wasn't)\b|^(no|nothing)\b/gi;
const SAYS_NOTHING = /^(ok|okay|understood|fine|sure|all right|alright|error|status|as requested|as you wish)?$/i;
const BETWEEN_CLAUSES = /[.;:,!()\n]|\s(?:but|and|so|though|without|with|because|after|as|[-–—])\s/i;
const LONGEST = 300;

/** Whether every clause says that something was not done. "Cancelled" is no such word from a tool that cancels. */
export function saysNotDone(words: string, tool: string): boolean {
  if (words.length > LONGEST) return false;
  const isNo = (word: string): boolean =>
    word.length < 6 || !tool.toLowerCase().includes(word.slice(0, 3).toLowerCase());
  const clauses = words.split(BETWEEN_CLAUSES).map((clause) => clause.trim());
  const telling = clauses.filter((clause) => !SAYS_NOTHING.test(clause));
  return telling.length > 0 && telling.every((clause) => clause.match(SAYS_NO)?.some(isNo));
}
