import { createHash, randomBytes } from 'node:crypto';
import { z } from 'zod';
import { OncewardError, parse } from '../domain/errors';
import { operationId, typedName } from '../domain/fields';
import type { Ledger } from '../ledger/ledger';
import * as stored from '../ledger/tokens';
import type { Role, Token } from '../ledger/tokens';
import type { OperationRef } from '../engine/context';

export type { Role, Token };

export interface TokenRequest {
  name: string;
  role: Role;
  /** Null makes an operator of all tenants. */
  tenant: string | null;
}

export const SESSION_LIFETIME = 12 * 3_600_000;

const requestSchema = z
  .strictObject({ name: typedName, role: z.enum(stored.ROLES), tenant: typedName.nullable() })
  .refine(({ role, tenant }) => role === 'operator' || tenant !== null, 'only an operator may cover all tenants');

const random = (bytes: number): string => randomBytes(bytes).toString('hex');

// A secret is 256 random bits, so a slow hash would add nothing.
const hash = (secret: string): string => createHash('sha256').update(secret).digest('hex');

/** The credentials of the HTTP service and its console. The ledger keeps only their hashes. */
export class Tokens {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** `token` is the secret, which cannot be read again. */
  async create(request: TokenRequest): Promise<Token & { token: string }> {
    const fields = { id: `tok_${random(6)}`, ...parse(requestSchema, request, 'token') };
    const token = `onceward_${random(32)}`;
    return { token, ...(await stored.insertToken(this.#ledger.database, hash(token), fields)) };
  }

  list(): Promise<Token[]> {
    return stored.listTokens(this.#ledger.database);
  }

  /** Stops the token and its console sessions from the next request on. Safe to repeat. */
  async revoke(id: string): Promise<Token> {
    const token = await stored.revokeToken(this.#ledger.database, parse(typedName, id, 'token ID'));
    // The ID is not quoted, because it may be a secret that was pasted in its place.
    if (!token) throw new OncewardError('not_found', 'No token has this ID. `onceward token list` shows the IDs.');
    return token;
  }

  /** The token that has this secret, unless it is revoked. */
  check(secret: string): Promise<Token | undefined> {
    return stored.readToken(this.#ledger.database, hash(secret));
  }

  /** An operation that the token may see. Another tenant's is as absent as one that never was. */
  async reach({ tenant }: Token, id: string): Promise<OperationRef> {
    const wanted = parse(operationId, id, 'operation ID');
    const row = await this.#ledger.read.byId(wanted);
    if (row && (tenant === null || tenant === row.tenant)) return { tenant: row.tenant, operationId: row.id };
    throw new OncewardError('not_found', `There is no operation ${wanted}.`);
  }

  /** A secret for the console's cookie. It is not the token, because browsers send cookies to every port of a host. */
  async openSession({ id }: Token): Promise<string> {
    const session = random(32);
    await stored.insertSession(this.#ledger.database, hash(session), id, SESSION_LIFETIME);
    return session;
  }

  checkSession(session: string): Promise<Token | undefined> {
    return stored.readSession(this.#ledger.database, hash(session));
  }

  closeSession(session: string): Promise<void> {
    return stored.deleteSession(this.#ledger.database, hash(session));
  }
}
