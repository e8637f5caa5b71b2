import { identifiersLike } from './admission/identifiers';

/** White space, and what a paste can bring along unseen, such as a zero-width space. */
const BLANKS = /[\s\p{Default_Ignorable_Code_Point}]/gu;
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/gu;
const MOST_ADDRESSES = 100;

const unique = (texts: string[]): string[] => [...new Set(texts)].filter((text) => text !== '');

/**
 * The same for all texts that differ only in spaces and letter case. Hashes of it are stored, so it may never change.
 * It goes through both cases so that ß meets ss, and ς meets σ.
 */
function fold(text: string): string {
  return text.normalize('NFKC').replace(BLANKS, '').toLowerCase().toUpperCase().normalize('NFKC');
}

/** The texts that an operation was given. */
export interface Names {
  target: string;
  key?: string;
  conversationId?: string;
  requestId?: string;
  subjects?: string[];
}

/** The terms under which an operation is found. */
export function termsOf({ target, key = '', conversationId = '', requestId = '', subjects = [] }: Names): string[] {
  // An email to several people has them all in its target.
  const addresses = target.split(/[\s,;:<>]+/).filter((part) => part.includes('@'));
  return unique([target, key, conversationId, requestId, ...subjects, ...addresses.slice(0, MOST_ADDRESSES)].map(fold));
}

/** All that the text of a search may mean. */
export interface Reading {
  terms: string[];
  /** The loose spellings under which a wrapped tool's input may have it. */
  identifiers: string[];
  /** IDs, which match in any letter case. */
  ids: string[];
  /** Spellings to try where only the hash of an exact text was kept. Each costs a hash for each tenant. */
  spellings: string[];
  /** An operation's ID, or the start of one. */
  operationId?: string;
}

export function readSearch(typed: string): Reading {
  const text = typed.trim();
  const bare = unwrap(text);
  // A bracket or a stop may belong to the text, as in `Ada (work)` and `Acme Inc.`, or to the sentence around it.
  const forms = unique([text, text.replace(/[.,;!?)]$/, ''), text.replace(/^\((.*)\)\.?$/, '$1'), bare]);
  return {
    terms: unique(forms.map(fold)),
    identifiers: identifiersLike(bare.replace(INVISIBLE, '')),
    ids: unique([...forms, bare.replace(BLANKS, '')]),
    spellings: unique([...forms, bare.toLowerCase()]),
    operationId: operationIdIn(fold(bare).toLowerCase()),
  };
}

/** Takes off what comes along when text is copied: quotes, brackets, a stop, `mailto:`, or the name before an address. */
function unwrap(text: string): string {
  const inner = /<([^<>]+)>\W*$/.exec(text)?.[1] ?? text;
  return inner.replace(/^(?:["'`“‘([\s]|mailto:)+/i, '').replace(/["'`”’)\].,;!?…\s]+$/, '');
}

function operationIdIn(text: string): string | undefined {
  // Without its `op_`, fewer than six digits are far more likely an order's number, and would match strangers.
  const [, whole, unprefixed] = /^(?:op_([\da-f]{1,32})|([\da-f]{6,32}))$/.exec(text) ?? [];
  const [, linked] = /(?:\/|%2f)op_([\da-f]{32})/.exec(text) ?? [];
  const digits = whole ?? unprefixed ?? linked;
  return digits && `op_${digits}`;
}
