import { createHash, randomBytes } from 'node:crypto';
import { z } from 'zod';
import { OncewardError, parse } from '../domain/errors';
import { operationId, typedName } from '../domain/fields';
import { batched } from './connection/batch';
import type { Ledger } from './ledger';

export type Role = 'agent' | 'operator';

export interface TokenRequest {
  /** The actor of its calls and the author of its decisions. */
  name: string;
  role: Role;
  /** Null for an operator of all tenants. */
  tenant: string | null;
}

/** What is known of a token. Its secret is not. */
export interface Token extends TokenRequest {
  id: string;
  createdAt: number;
  revokedAt: number | null;
}

export const SESSION_LIFETIME = 12 * 3_600_000;

const requestSchema = z
  .strictObject({ name: typedName, role: z.enum(['agent', 'operator']), tenant: typedName.nullable() })
  .refine(({ role, tenant }) => role === 'operator' || tenant !== null, 'only an operator may cover all tenants');

const random = (bytes: number): string => randomBytes(bytes).toString('hex');

// A secret is 256 random bits, so a slow hash would add nothing.
const hashOf = (secret: string): string => createHash('sha256').update(secret).digest('hex');

const TOKEN = `t.id, t.name, t.role, t.tenant,
  onceward.ms(t.created_at) as "createdAt", onceward.ms(t.revoked_at) as "revokedAt"`;

/** Finds a live token by its hash. Nothing is cached, so revoking is instant. */
const readToken = batched(async (db, hashes: readonly string[]): Promise<(Token | undefined)[]> => {
  const rows = await db.query<Token & { hash: string }>(
    `select t.hash, ${TOKEN} from onceward.tokens t where t.hash = any($1) and t.revoked_at is null`,
    [hashes],
  );
  const tokens = new Map(rows.map(({ hash, ...token }) => [hash, token]));
  return hashes.map((hash) => tokens.get(hash));
});

/** The credentials of the HTTP service and its console. The ledger keeps only their hashes. */
export class Tokens {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** `token` is the secret, which cannot be read again. */
  async create(request: TokenRequest): Promise<Token & { token: string }> {
    const { name, role, tenant } = parse(requestSchema, request, 'token');
    const token = `onceward_${random(32)}`;
    const [created] = await this.#ledger.database.query<Token>(
      `insert into onceward.tokens as t (id, hash, name, role, tenant, created_at)
       values ($1, $2, $3, $4, $5, onceward.now()) returning ${TOKEN}`,
      [`tok_${random(6)}`, hashOf(token), name, role, tenant],
    );
    return { token, ...(created as Token) };
  }

  list(): Promise<Token[]> {
    return this.#ledger.database.query(`select ${TOKEN} from onceward.tokens t order by t.created_at`);
  }

  /** Stops the token and its console sessions from the next request on. Safe to repeat. */
  async revoke(id: string): Promise<Token> {
    const [token] = await this.#ledger.database.query<Token>(
      `update onceward.tokens t set revoked_at = coalesce(t.revoked_at, onceward.now())
       where t.id = $1 returning ${TOKEN}`,
      [parse(typedName, id, 'token ID')],
    );
    // The ID is not quoted, because it may be a secret that was pasted in its place.
    if (!token) throw new OncewardError('not_found', 'No token has this ID. `onceward token list` shows the IDs.');
    return token;
  }

  /** The token that has this secret, unless it is revoked. */
  check(secret: string): Promise<Token | undefined> {
    return readToken(this.#ledger.database, hashOf(secret));
  }

  /** An operation that the token may see. Another tenant's is as absent as one that never was. */
  async reach({ tenant }: Token, id: string): Promise<{ tenant: string; operationId: string }> {
    const wanted = parse(operationId, id, 'operation ID');
    const row = await this.#ledger.read.byId(wanted);
    if (row && (tenant === null || tenant === row.tenant)) return { tenant: row.tenant, operationId: row.id };
    throw new OncewardError('not_found', `There is no operation ${wanted}.`);
  }

  /** A secret for the console's cookie. It is not the token, because browsers send cookies to every port of a host. */
  async openSession({ id }: Token): Promise<string> {
    const session = random(32);
    await this.#ledger.database.query(
      `with expired as (delete from onceward.sessions where expires_at < onceward.now())
       insert into onceward.sessions values ($1, $2, onceward.now() + $3 * interval '1 ms')`,
      [hashOf(session), id, SESSION_LIFETIME],
    );
    return session;
  }

  async checkSession(session: string): Promise<Token | undefined> {
    const [token] = await this.#ledger.database.query<Token>(
      `select ${TOKEN} from onceward.sessions s join onceward.tokens t on t.id = s.token_id
       where s.hash = $1 and s.expires_at > onceward.now() and t.revoked_at is null`,
      [hashOf(session)],
    );
    return token;
  }

  async closeSession(session: string): Promise<void> {
    await this.#ledger.database.query('delete from onceward.sessions where hash = $1', [hashOf(session)]);
  }
}
