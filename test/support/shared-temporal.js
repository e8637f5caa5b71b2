const { join } = require('node:path');
const { freePort, LOOPBACK } = require('../../src/local/ports');
const { inFolder, launch } = require('../../src/local/process');
const { temporalCli } = require('../../src/local/programs');

const DYNAMIC_CONFIG = [
  'system.enableEagerWorkflowStart=true',
  'frontend.enableServerVersionCheck=false',
  // Each test has a task queue of its own, and the server's work for a queue grows with its partitions and metrics.
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
  'metrics.breakdownByTaskQueue=false',
  'metrics.breakdownByPartition=false',
  'metrics.breakdownByBuildID=false',
  'frontend.WorkerHeartbeatsEnabled=false',
  // Onceward finds workflows by ID only. On this server, listing them finds none, and schedules and batches do not run.
  'history.visibilityProcessorSchedulerWorkerCount=0',
  'worker.perNamespaceWorkerCount=0',
];

/**
 * The dev server that test files share, without the work that no test needs. Under emulation it uses more CPU than
 * anything else in a run. The chaos and `dev` suites start the server that users get, with `startTemporal`.
 */
exports.startSharedTemporal = async () => {
  const cli = await temporalCli();
  return inFolder(undefined, 'temporal', async (folder) => {
    const port = await freePort();
    const server = await launch({
      name: 'Temporal',
      command: [
        ...[cli, 'server', 'start-dev', '--headless', '--ip', LOOPBACK, '--port', String(port)],
        ...DYNAMIC_CONFIG.flatMap((value) => ['--dynamic-config-value', value]),
      ],
      env: { ...process.env, GOGC: '400' },
      log: join(folder, 'temporal.log'),
      ready: new RegExp(`Server: +\\S+:${port}`),
      stopSignal: 'KILL',
    });
    return { ...server, address: `${LOOPBACK}:${port}` };
  });
};
