// The IDs that remote callers give their attempts. They are kept with an operation's other identifiers, and outlive erasure.
import type { Database, Queryable } from '../connection/database';

/** Both are keyed hashes. */
export interface AttemptId {
  /** Of the tenant and the caller's ID. It is the attempt's token at the fence. */
  token: string;
  /** Of the token and all that the request asks for. */
  fingerprint: string;
}

export interface Use {
  operationId: string;
  sameRequest: boolean;
}

/** The operation for which an ID has been used, if any. */
export async function readUse(
  db: Queryable,
  { token, fingerprint }: Pick<AttemptId, 'token'> & Partial<AttemptId>,
): Promise<Use | undefined> {
  const [use] = await db.query<Use>(
    `select operation_id as "operationId", exists (select from onceward.identifiers where value = $2) as "sameRequest"
     from onceward.identifiers where value = $1`,
    [token, fingerprint],
  );
  return use;
}

/** Ties an ID to an operation, unless it is tied already. Either way it returns the use that stands. */
export function claimUse(database: Database, id: AttemptId, operationId: string): Promise<Use> {
  return database.transaction(async (tx) => {
    await tx.query('select pg_advisory_xact_lock(hashtextextended($1, 0))', [id.token]);
    const earlier = await readUse(tx, id);
    if (earlier) return earlier;
    await tx.query('insert into onceward.identifiers (value, operation_id) values ($1, $3), ($2, $3)', [
      id.token,
      id.fingerprint,
      operationId,
    ]);
    return { operationId, sameRequest: true };
  });
}
