// Jest runs this only when a test of the `servers` or `release` project is selected.
require('tsx/cjs');
const { mkdtempSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { execFileSync } = require('node:child_process');
const { startPostgres } = require('../../src/local/postgres');
const { chromiumPath, pgbouncerPath } = require('./programs');
const { startSharedTemporal } = require('./shared-temporal');

module.exports = async () => {
  execFileSync(process.execPath, [require.resolve('../../scripts/bundle-workflow.js')], { stdio: 'inherit' });

  // Installed here so that no test's timeout has to cover it. Only the tests that need a missing program fail.
  for (const provide of [chromiumPath, pgbouncerPath]) await provide().catch((error) => console.error(error.message));

  const { env } = process;
  const started = (globalThis.oncewardServers = []);
  const keep = (server) => (started.push(server), server);
  try {
    env.ONCEWARD_TEST_DATABASE_URL ||= keep(await startPostgres()).url;
    env.ONCEWARD_TEST_TEMPORAL_ADDRESS ||= keep(await startSharedTemporal()).address;
  } catch (error) {
    await Promise.all(started.map((server) => server.stop()));
    console.error(error.message);
    process.exit(1);
  }
  env.ONCEWARD_TEST_SCRATCH = mkdtempSync(join(tmpdir(), 'onceward-test-'));
};
