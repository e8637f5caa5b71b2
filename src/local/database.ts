import { randomBytes } from 'node:crypto';
import { Client } from 'pg';

export interface Database {
  url: string;
  /** Removes the database, closing any connection that is still open. */
  drop(): Promise<void>;
}

/** Makes an empty database, with a name of its own, on the server at `serverUrl`. */
export async function createDatabase(serverUrl: string): Promise<Database> {
  const name = `onceward_${randomBytes(8).toString('hex')}`;
  await execute(serverUrl, `CREATE DATABASE ${name}`);
  const url = new URL(serverUrl);
  url.pathname = name;
  return { url: url.href, drop: () => execute(serverUrl, `DROP DATABASE IF EXISTS ${name} WITH (FORCE)`) };
}

async function execute(connectionString: string, statement: string): Promise<void> {
  const client = new Client({ connectionString });
  await client.connect();
  try {
    await client.query(statement);
  } finally {
    await client.end();
  }
}
