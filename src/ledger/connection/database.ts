import { Client, defaults, Pool } from 'pg';
import type { ClientBase, ClientConfig, PoolClient, QueryConfig, QueryResult } from 'pg';
import { OncewardError } from '../../domain/errors';
import { columnTypes } from './column-types';
import { explainFailure } from './failure';
import { StatementNames } from './statement-names';

const CONNECT_TIMEOUT = 5000;
const QUERY_TIMEOUT = 20_000;
/** A burst queues for a connection this long. */
const QUEUE_TIMEOUT = 30_000;
/**
 * A new connection logs in and plans every statement again, which costs as much as many calls. An agent writes seldom, so
 * an idle one is kept, though for less than the four minutes after which some clouds' networks forget it.
 */
const IDLE_TIMEOUT = 120_000;

// A frozen process must not keep an operation locked. The rules also rely on each statement seeing the latest commits.
const BEGIN = `begin isolation level read committed; set local idle_in_transaction_session_timeout = '10s'`;

/** Until a new ledger is analysed, the planner overrates our statements, and compiles them at every run. */
const NO_JIT = { now: `set_config('jit', 'off', false)`, atLogin: '-c jit=off' };

/** Any failure is `unavailable`. */
export interface Queryable {
  /** The rows of the last statement. Without `values`, `text` may hold several. */
  query<Row>(text: string, values?: unknown[], timeout?: number): Promise<Row[]>;
  /** For a statement that every call runs: it is planned once for each connection, where the connection allows. */
  prepared<Row>(text: string, values: unknown[]): Promise<Row[]>;
  /** It serves many callers, who may share a statement. */
  isShared: boolean;
}

function unavailable(cause: unknown): OncewardError {
  return new OncewardError('unavailable', explainFailure(cause), { cause });
}

/** The SQLSTATE behind an error from the ledger, if PostgreSQL gave one. */
export function sqlState(error: unknown): string | undefined {
  return (Object(error) as { cause?: { code?: string } }).cause?.code;
}

/** Whether PostgreSQL itself turned the statement down, as it does when it is read-only. Nothing was committed then. */
export function wasRefused(error: unknown): boolean {
  // Classes 08, 57 and 58 can end a session whose commit has just been made. Node's own codes begin with a letter.
  return /^(?!08|57|58)(\d|P0)/.test(sqlState(error) ?? '');
}

/** The errors of transactions that got no connection. */
const neverBegun = new WeakSet<object>();

/** Whether a write that failed with this error may have been committed all the same. */
export function mayHaveCommitted(error: unknown): boolean {
  return !wasRefused(error) && !neverBegun.has(error as object);
}

export const DEADLOCK = '40P01';
export const LOCK_NOT_AVAILABLE = '55P03';
export const SERIALIZATION_FAILURE = '40001';

/** With no `nameOf`, every statement is unnamed. */
export function queryable(client: Pool | ClientBase, nameOf?: (text: string) => string | undefined): Queryable {
  const run = async <Row>(config: QueryConfig & { query_timeout: number }, values?: unknown[]): Promise<Row[]> => {
    try {
      const results: QueryResult | QueryResult[] = await client.query(config, values);
      return (Array.isArray(results) ? (results.at(-1) as QueryResult) : results).rows as Row[];
    } catch (cause) {
      throw unavailable(cause);
    }
  };
  return {
    query: (text, values, timeout = QUERY_TIMEOUT) => run({ text, types: columnTypes, query_timeout: timeout }, values),
    prepared: (text, values) =>
      run({ name: nameOf?.(text), text, types: columnTypes, query_timeout: QUERY_TIMEOUT }, values),
    isShared: false,
  };
}

const MOST_TRIES = 10;

/** Runs `work` again if PostgreSQL cancels it with this SQLSTATE, after which it has done nothing. */
export function againAfter<T>(state: string, work: () => Promise<T>, tries = 1): Promise<T> {
  return work().catch((error: unknown) => {
    if (sqlState(error) !== state || tries === MOST_TRIES) throw error;
    return againAfter(state, work, tries + 1);
  });
}

const TIMEOUTS = ['statement_timeout', 'lock_timeout', 'idle_in_transaction_session_timeout', 'query_timeout'];

interface ConnectionConfig extends ClientConfig {
  /** Whether there is known to be no pooler in between, which would refuse a login that brings settings. */
  isDirect?: () => boolean;
}

class Connection extends Client {
  declare binary: boolean;
  declare connectionParameters: Record<string, unknown>;

  constructor(config?: ConnectionConfig) {
    super({ ...config, connectionTimeoutMillis: CONNECT_TIMEOUT, pipeline: true });
    // What an application puts in `pg.defaults` is meant for its own queries, and no option can turn it off again.
    this.binary = false;
    for (const name of TIMEOUTS) {
      if (this.connectionParameters[name] === Reflect.get(defaults, name)) this.connectionParameters[name] = false;
    }
    // Not in the config, where it would displace the options of the URL or of PGOPTIONS, or they would displace it.
    const { options } = this.connectionParameters as { options?: string };
    if (config?.isDirect?.()) this.connectionParameters.options = `${options ?? ''} ${NO_JIT.atLogin}`;
    // A dropped connection also fails the query that uses it. Unheard, this event would end the process.
    this.on('error', () => {});
  }
}

export class Database implements Queryable {
  readonly #pool: Pool;
  readonly query: Queryable['query'];
  readonly prepared: Queryable['prepared'];
  readonly isShared = true;
  #names?: StatementNames;
  readonly #nameOf = (text: string): string | undefined => this.#names?.next(text);

  constructor(url: string, poolSize?: number) {
    const connection: ConnectionConfig = { connectionString: url, isDirect: () => this.#names !== undefined };
    this.#pool = new Pool({
      ...connection,
      Client: Connection,
      max: poolSize,
      connectionTimeoutMillis: QUEUE_TIMEOUT,
      fallback_application_name: 'onceward',
      idleTimeoutMillis: IDLE_TIMEOUT,
      keepAlive: true,
      allowExitOnIdle: true,
    });
    // The pool discards an idle connection that breaks.
    this.#pool.on('error', () => {});
    const { query, prepared } = queryable(this.#pool, this.#nameOf);
    // Where the default isolation level is above read committed, PostgreSQL cancels statements that overlap, even reads.
    this.query = (...statement) => againAfter(SERIALIZATION_FAILURE, () => query(...statement));
    this.prepared = (...statement) => againAfter(SERIALIZATION_FAILURE, () => prepared(...statement));
  }

  /**
   * Reads the one row of `select`, and learns in the same round trip whether there is a pooler in between, which may send
   * each statement to another server process. A pooler gives itself away by the process ID that it makes up for the
   * connection. With none, statements are prepared from now on.
   */
  async readAndProbe<Row>(select: string): Promise<Row | undefined> {
    const text = `select *, case when pg_backend_pid() = $1 then ${NO_JIT.now} end is not null as "isDirect"
      from (${select}) as selected`;
    const client = await this.#connect();
    try {
      const { processID } = client as { processID?: number };
      const read = (): Promise<(Row & { isDirect: boolean })[]> => queryable(client).query(text, [processID]);
      const [row] = await againAfter(SERIALIZATION_FAILURE, read);
      if (row?.isDirect) this.#names ??= new StatementNames();
      return row;
    } finally {
      client.release();
    }
  }

  /**
   * Resolves only once the commit is acknowledged. The statements in `opening` share the round trip of the `begin`, and
   * `work` gets the rows of the last.
   */
  async transaction<T>(work: (tx: Queryable, opened: unknown[]) => Promise<T>, opening = ''): Promise<T> {
    const client = await this.#connect();
    const tx = queryable(client, this.#nameOf);
    try {
      const result = await work(tx, await tx.query(`${BEGIN}; ${opening}`));
      await tx.query('commit');
      client.release();
      return result;
    } catch (error) {
      // Closing the connection rolls back, whatever state it is in.
      client.release(true);
      throw error;
    }
  }

  /**
   * A transaction in one round trip: `opening`, the statements and the commit all leave before any is answered. It gives
   * the rows of the last statement, once the commit is acknowledged. `write` gives the statements, and is called only
   * once there is a connection, so that what they say of the time is still true when they leave.
   */
  async pipeline<Row>(opening: string, write: () => [text: string, values: unknown[]][]): Promise<Row[]> {
    const client = await this.#connect();
    const tx = queryable(client, this.#nameOf);
    const { stream } = client.connection;
    try {
      const statements = write();
      stream.cork();
      const sent = [
        tx.query(`${BEGIN}; ${opening}`),
        ...statements.map(([text, values]) => tx.prepared(text, values)),
        tx.query('commit'),
      ];
      stream.uncork();
      // After an error PostgreSQL refuses the rest, and takes the commit for a rollback.
      const results = await Promise.all(sent);
      client.release();
      return results.at(-2) as Row[];
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  /** `pg` can also throw before it returns a promise: it reads the URL and its certificate files for each connection. */
  async #connect(): Promise<PoolClient> {
    try {
      return await this.#pool.connect();
    } catch (cause) {
      const error = unavailable(cause);
      neverBegun.add(error);
      throw error;
    }
  }
}
