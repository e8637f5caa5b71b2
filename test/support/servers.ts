import { randomUUID } from 'node:crypto';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import pino from 'pino';
import { createDatabase, type Database } from '../../src/local/database';
import { temporalCli } from '../../src/local/programs';
import { installRuntime } from '../../src/workers/temporal';

/** From environment.js. */
declare const oncewardCleanUps: (() => Promise<void>)[];

export interface Servers {
  /** For `createWorker` and `createClient`. */
  settings: { databaseUrl: string; temporal: { address: string; namespace: string }; taskQueue: string };
  /** The same, for child processes. */
  env: { DATABASE_URL: string; TEMPORAL_ADDRESS: string; TEMPORAL_NAMESPACE: string; ONCEWARD_TASK_QUEUE: string };
  temporal: TestWorkflowEnvironment;
  /** The path of the `temporal` command. */
  temporalCli: string;
}

/**
 * Gives a test file its own database and task queue on the shared servers. Call it at the top of the file: the fields
 * are filled in `beforeAll`, so read them inside hooks and tests.
 */
export function useServers(): Servers {
  const servers = {} as Servers;
  let database: Database | undefined;

  beforeAll(async () => {
    const { ONCEWARD_TEST_DATABASE_URL: serverUrl, ONCEWARD_TEST_TEMPORAL_ADDRESS: address } = process.env;
    if (!serverUrl || !address)
      throw new Error('useServers() works only in files under test/servers/ and test/release/');
    const namespace = 'default';
    const taskQueue = `test-${randomUUID()}`;
    database = await createDatabase(serverUrl);
    servers.settings = { databaseUrl: database.url, temporal: { address, namespace }, taskQueue };
    servers.env = {
      DATABASE_URL: database.url,
      TEMPORAL_ADDRESS: address,
      TEMPORAL_NAMESPACE: namespace,
      ONCEWARD_TASK_QUEUE: taskQueue,
    };
    installRuntime(pino({ level: 'error' }, process.stderr));
    servers.temporal = await TestWorkflowEnvironment.createFromExistingServer({ address, namespace });
    servers.temporalCli = await temporalCli();
  });

  oncewardCleanUps.push(async () => {
    await servers.temporal?.teardown();
    await database?.drop();
  });

  return servers;
}
