import { randomUUID } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import pg from 'pg';
import { startFakeProvider } from '../../dist/testing/index.js';
import { createDatabase } from '../../dist/local/database.js';
import { startPostgres } from '../../dist/local/postgres.js';
import { startTemporal } from '../../dist/local/temporal.js';
import { startChild } from './child.js';
import { startRestate } from './restate-server.js';

export async function sql(connectionString, text, values) {
  const client = new pg.Client({ connectionString });
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

/** Runs `work` on servers of its own, all on loopback, so that nothing is left of one measurement in the next. */
export async function withStack(work) {
  const folder = await mkdtemp(join(tmpdir(), 'onceward-bench-'));
  const stops = [() => rm(folder, { recursive: true, force: true })];
  const keep = (server) => (stops.unshift(server.stop ?? server.kill), server);
  try {
    const [postgres, temporal] = await Promise.all([startPostgres().then(keep), startTemporal().then(keep)]);
    let bundle;
    return await work({
      postgres,
      temporal,
      folder,
      keep,
      provider: async (options) => keep(await startFakeProvider(options)),
      child: async (module, settings) => keep(await startChild(module, settings)),
      /** What a contender needs to start, or to start again where it stopped. */
      async settings({ module, options }, actions) {
        return {
          ...options,
          actions,
          databaseUrl: (await createDatabase(postgres.url)).url,
          temporal: { address: temporal.address, namespace: temporal.namespace },
          taskQueue: randomUUID(),
          ...(module.endsWith('temporal.js') && { bundle: await (bundle ??= bundleWorkflows(folder)) }),
          ...(module.endsWith('restate.js') && { restate: keep(await startRestate(folder)) }),
        };
      },
    });
  } catch (error) {
    // Stopping the servers makes other work fail, which would hide the first failure.
    console.error(error);
    throw error;
  } finally {
    for (const stop of stops) await stop();
  }
}

async function bundleWorkflows(folder) {
  const workflowsPath = fileURLToPath(new URL('../contenders/temporal-workflows.js', import.meta.url));
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  const path = join(folder, 'workflows.js');
  await writeFile(path, code);
  return path;
}
