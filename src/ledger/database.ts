import { Client, Pool, type ClientBase, type ClientConfig, type QueryConfig, type QueryResult } from 'pg';
import { OncewardError } from '../domain/errors';
import { explainFailure } from './failure';

const CONNECT_TIMEOUT = 5000;
const QUERY_TIMEOUT = 20_000;
/** A burst queues for a connection this long. */
const QUEUE_TIMEOUT = 30_000;

// A frozen process must not keep an operation locked. The rules also rely on each statement seeing the latest commits.
const BEGIN = `begin isolation level read committed; set local idle_in_transaction_session_timeout = '10s'`;

/** Statements are unnamed, so that they pass PgBouncer. Any failure is `unavailable`. */
export interface Queryable {
  /** The rows of the last statement. Without `values`, `text` may hold several. */
  query<Row>(text: string, values?: unknown[], timeout?: number): Promise<Row[]>;
}

/** `pg` can also throw before it returns a promise: it reads the URL and its certificate files for each connection. */
async function orUnavailable<T>(call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (cause) {
    throw new OncewardError('unavailable', explainFailure(cause), { cause });
  }
}

/** The SQLSTATE behind an error from the ledger, if PostgreSQL gave one. */
export function sqlState(error: unknown): string | undefined {
  return (Object(error) as { cause?: { code?: string } }).cause?.code;
}

/** Whether PostgreSQL itself turned the statement down, as it does when it is read-only. Nothing was committed then. */
export function wasRefused(error: unknown): boolean {
  return (Object(error) as { cause?: { severity?: string } }).cause?.severity === 'ERROR';
}

export const LOCK_NOT_AVAILABLE = '55P03';

export function queryable(client: Pool | ClientBase): Queryable {
  return {
    async query<Row>(text: string, values?: unknown[], timeout = QUERY_TIMEOUT): Promise<Row[]> {
      const config: QueryConfig & { query_timeout: number } = { text, values, query_timeout: timeout };
      const results: QueryResult | QueryResult[] = await orUnavailable(() => client.query(config));
      return [results].flat().at(-1)?.rows as Row[];
    },
  };
}

class Connection extends Client {
  constructor(config?: ClientConfig) {
    super({ ...config, connectionTimeoutMillis: CONNECT_TIMEOUT });
    // A dropped connection also fails the query that uses it. Unheard, this event would end the process.
    this.on('error', () => {});
  }
}

export class Database implements Queryable {
  readonly #pool: Pool;
  readonly query: Queryable['query'];

  constructor(url: string, poolSize?: number) {
    this.#pool = new Pool({
      Client: Connection,
      connectionString: url,
      max: poolSize,
      connectionTimeoutMillis: QUEUE_TIMEOUT,
      fallback_application_name: 'onceward',
      keepAlive: true,
      allowExitOnIdle: true,
    });
    // The pool discards an idle connection that breaks.
    this.#pool.on('error', () => {});
    this.query = queryable(this.#pool).query;
  }

  /** Resolves only once the commit is acknowledged. */
  async transaction<T>(work: (tx: Queryable) => Promise<T>): Promise<T> {
    const client = await orUnavailable(() => this.#pool.connect());
    const tx = queryable(client);
    try {
      await tx.query(BEGIN);
      const result = await work(tx);
      await tx.query('commit');
      client.release();
      return result;
    } catch (error) {
      // Closing the connection rolls back, whatever state it is in.
      client.release(true);
      throw error;
    }
  }

  close(): Promise<void> {
    return this.#pool.end();
  }
}
