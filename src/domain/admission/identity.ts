import { createHmac, createSecretKey, type KeyObject } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';
import type { Identifier } from './identifiers';

/** What is kept of a call's content, even after erasure, to tell a repeat from a conflict. */
export interface Fingerprint {
  argumentsHash: string;
  payloadHash: string;
}

/** Keyed hashes under one ledger's secret. They are stored, so none of them may ever change. */
export class Identity {
  readonly #secret: KeyObject;

  constructor(secret: string) {
    this.#secret = createSecretKey(secret, 'utf8');
  }

  /** All generations of one intent share this. */
  intent(tenant: string, action: string, key: string): string {
    return this.#hash('key', tenant, action, key);
  }

  /** The intent of a request's nth operation on a target. No application key can collide with it. */
  turnIntent(request: string, target: string, ordinal: number): string {
    return this.#hash('turn', request, target, ordinal);
  }

  operationId(intent: string, generation: number): string {
    return `op_${this.#hash('operation', intent, generation)}`;
  }

  target(tenant: string, action: string, target: string): string {
    return this.#hash('target', tenant, action, target);
  }

  name(kind: 'conversation' | 'request' | 'subject', tenant: string, name: string): string {
    return this.#hash(kind, tenant, name);
  }

  /** One actor's calls of one tool. */
  actor(target: string, actor: unknown): string {
    return this.#hash('actor', target, personIn(actor));
  }

  /** An identifier as it is stored. The hash of its value is also its search term. */
  identifier({ field, value, others = [] }: Identifier): string {
    const hashes = others.map((other) => this.identifierValue(other));
    return [this.identifierValue(value), this.#hash('field', field).slice(0, 8), ...hashes].join(':');
  }

  identifierValue(value: string): string {
    return this.#hash('identifier', value);
  }

  content(value: unknown): string {
    return this.#hash('content', value);
  }

  /** The same for a value that is already in its canonical form. */
  contentOfText(canonical: string): string {
    return this.#hashText(`["content",${canonical}]`);
  }

  #hash(...parts: unknown[]): string {
    // For plain JSON this is RFC 8785's canonical form.
    return this.#hashText(stringify(parts));
  }

  #hashText(text: string): string {
    return createHmac('sha256', this.#secret).update(text).digest('hex').slice(0, 32);
  }
}

/** An actor may be a whole session, whose other fields change at each sign-in. Over HTTP it is a token and a user. */
export function personIn(actor: unknown): unknown {
  if (typeof actor !== 'object' || actor === null) return actor;
  const { id, userId, sub, token, user } = actor as Record<string, unknown>;
  if (typeof token === 'string' && user !== undefined) return [token, personIn(user)];
  const name = id ?? userId ?? sub;
  return typeof name === 'string' || typeof name === 'number' ? String(name) : actor;
}

/** Whether a call has an operation's arguments, or other arguments that parse to its payload. */
export const sameContent = (a: Fingerprint, b: Partial<Fingerprint>): boolean =>
  a.argumentsHash === b.argumentsHash || a.payloadHash === b.payloadHash;
