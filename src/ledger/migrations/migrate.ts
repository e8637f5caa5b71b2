import { OncewardError } from '../../domain/errors';
import { againAfter, DEADLOCK, sqlState, type Database, type Queryable } from '../connection/database';
import { ledger } from './001-ledger';
import { admission } from './002-admission';
import { noticeTenants } from './003-notice-tenants';
import { lateResults } from './004-late-results';
import { search } from './005-search';
import { limits } from './006-limits';
import { identifiers } from './007-identifiers';
import { observations } from './008-observations';

/** A migration's number is its place here. Once released, one is never edited. */
const MIGRATIONS = [ledger, admission, noticeTenants, lateResults, search, limits, identifiers, observations];

const MIGRATION_TIMEOUT = 3_600_000;

/** What a process must know of its ledger before it starts. */
export interface LedgerRow {
  id: string;
  secret: string;
  queue: string;
  now: number;
  version: number;
}

const LEDGER_ROW = `select id, secret, default_queue as queue, onceward.ms(onceward.now()) as now,
  (select max(version) from onceward.migrations) as version from onceward.ledger`;

/** The SQLSTATEs for a schema, table, column, function or privilege that is not there. */
const SOMETHING_IS_MISSING = /^(42|3F)/;

/** Reads the ledger's own row, from a schema that is up to date. That is one round trip, unless the schema is not. */
export async function openSchema(database: Database, mayMigrate: boolean): Promise<LedgerRow> {
  const row = await database.readAndProbe<LedgerRow>(LEDGER_ROW).catch((error: unknown) => {
    if (!SOMETHING_IS_MISSING.test(sqlState(error) ?? '')) throw error;
  });
  if (row?.version === MIGRATIONS.length) return row;
  await (mayMigrate ? migrate(database) : requireCurrentSchema(database));
  return (await database.readAndProbe<LedgerRow>(LEDGER_ROW)) as LedgerRow;
}

/** Brings the schema up to date. Processes that start together take turns, and an up-to-date schema needs no lock. */
export async function migrate(database: Database): Promise<void> {
  if ((await schemaVersion(database)) === MIGRATIONS.length) return;
  // Processes of the last release are still at work, and take the tables' locks in an order of their own.
  await againAfter(DEADLOCK, () => applyMissing(database));
}

async function applyMissing(database: Database): Promise<void> {
  await database.transaction(async (tx) => {
    // A transaction's lock, not a session's, so that it passes PgBouncer.
    await tx.query(`select pg_advisory_xact_lock(hashtextextended('onceward.migrations', 0))`, [], MIGRATION_TIMEOUT);
    const applied = await schemaVersion(tx);
    if (applied === 0) await createSchema(tx);
    for (const [index, sql] of MIGRATIONS.entries()) {
      if (index < applied) continue;
      await tx.query(`${sql}; insert into onceward.migrations values (${index + 1})`, [], MIGRATION_TIMEOUT);
    }
    // Operation IDs rest on the secret that the first migration makes.
    await tx.query('select onceward.durable()');
  });
}

async function createSchema(tx: Queryable): Promise<void> {
  // `create schema if not exists` needs CREATE on the database even when the schema is there.
  const existing = await tx.query(`select from pg_namespace where nspname = 'onceward'`);
  if (existing.length === 0) await tx.query('create schema onceward');
  await tx.query(
    'create table onceward.migrations (version int primary key, applied_at timestamptz not null default now())',
  );
}

async function requireCurrentSchema(database: Database): Promise<void> {
  if ((await schemaVersion(database)) === MIGRATIONS.length) return;
  throw new OncewardError(
    'unavailable',
    "The ledger's schema is missing or out of date: run `onceward migrate`. But first check that DATABASE_URL names the right database.",
  );
}

async function schemaVersion(db: Queryable): Promise<number> {
  const tables = await db.query(`select from pg_tables where schemaname = 'onceward' and tablename = 'migrations'`);
  if (tables.length === 0) return 0;
  const [row] = await db.query<{ version: number }>('select max(version) as version from onceward.migrations');
  const version = row?.version ?? 0;
  if (version <= MIGRATIONS.length) return version;
  throw new OncewardError(
    'unavailable',
    `The ledger's schema is version ${version}, and this release knows up to ${MIGRATIONS.length}: upgrade onceward.`,
  );
}
