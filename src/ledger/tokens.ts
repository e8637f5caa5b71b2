import { batched } from './connection/batch';
import type { Queryable } from './connection/database';

export const ROLES = ['agent', 'operator'] as const;
export type Role = (typeof ROLES)[number];

/** What is known of a token. Its secret is not. */
export interface Token {
  id: string;
  /** The actor of its calls and the author of its decisions. */
  name: string;
  role: Role;
  /** Null for an operator of all tenants. */
  tenant: string | null;
  createdAt: number;
  revokedAt: number | null;
}

const TOKEN = `t.id, t.name, t.role, t.tenant,
  onceward.ms(t.created_at) as "createdAt", onceward.ms(t.revoked_at) as "revokedAt"`;

export async function insertToken(
  db: Queryable,
  hash: string,
  { id, name, role, tenant }: Omit<Token, 'createdAt' | 'revokedAt'>,
): Promise<Token> {
  const [token] = await db.query<Token>(
    `insert into onceward.tokens as t (id, hash, name, role, tenant, created_at)
     values ($1, $2, $3, $4, $5, onceward.now()) returning ${TOKEN}`,
    [id, hash, name, role, tenant],
  );
  return token as Token;
}

export function listTokens(db: Queryable): Promise<Token[]> {
  return db.query(`select ${TOKEN} from onceward.tokens t order by t.created_at`);
}

export async function revokeToken(db: Queryable, id: string): Promise<Token | undefined> {
  const [token] = await db.query<Token>(
    `update onceward.tokens t set revoked_at = coalesce(t.revoked_at, onceward.now())
     where t.id = $1 returning ${TOKEN}`,
    [id],
  );
  return token;
}

/** Finds a live token by its hash. Nothing is cached, so revoking is instant. */
export const readToken = batched(async (db, hashes: readonly string[]): Promise<(Token | undefined)[]> => {
  const rows = await db.query<Token & { hash: string }>(
    `select t.hash, ${TOKEN} from onceward.tokens t where t.hash = any($1) and t.revoked_at is null`,
    [hashes],
  );
  const tokens = new Map(rows.map(({ hash, ...token }) => [hash, token]));
  return hashes.map((hash) => tokens.get(hash));
});

export async function insertSession(db: Queryable, hash: string, tokenId: string, lifetime: number): Promise<void> {
  await db.query(
    `with expired as (delete from onceward.sessions where expires_at < onceward.now())
     insert into onceward.sessions values ($1, $2, onceward.now() + $3 * interval '1 ms')`,
    [hash, tokenId, lifetime],
  );
}

export async function readSession(db: Queryable, hash: string): Promise<Token | undefined> {
  const [token] = await db.query<Token>(
    `select ${TOKEN} from onceward.sessions s join onceward.tokens t on t.id = s.token_id
     where s.hash = $1 and s.expires_at > onceward.now() and t.revoked_at is null`,
    [hash],
  );
  return token;
}

export async function deleteSession(db: Queryable, hash: string): Promise<void> {
  await db.query('delete from onceward.sessions where hash = $1', [hash]);
}
