// Bundles the workflow ahead of time. Temporal's bundler takes seconds and cannot load in a CommonJS Jest suite.
// A worker on another version of the SDK makes its own: see src/workers/workflow-bundle.ts.
const { mkdirSync, renameSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { bundleWorkflowCode, DefaultLogger } = require('@temporalio/worker');

async function main() {
  const workflowsPath = join(__dirname, '../src/workflows/operation.ts');
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  const dist = join(__dirname, '../dist');
  mkdirSync(dist, { recursive: true });
  // Renamed into place, so that a worker starting meanwhile never reads half of it.
  writeFileSync(join(dist, `${process.pid}.tmp`), JSON.stringify(code));
  renameSync(join(dist, `${process.pid}.tmp`), join(dist, 'workflow-bundle.json'));
}

void main();
