import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { sdkVersion } from './peers';

// A process of its own, because Temporal's bundler cannot load in a CommonJS Jest suite, and keeps much memory.
const BUNDLE = `
  const sdk = require('node:module').createRequire(process.argv[1])('@temporalio/worker');
  const workflowsPath = require('node:path').join(process.argv[1], '../dist/workflows/operation.js');
  sdk.bundleWorkflowCode({ workflowsPath, logger: new sdk.DefaultLogger('ERROR') })
    .then(({ code }) => process.stdout.write(code));`;

/** A bundle holds part of the SDK, and runs only on that very version. Making another takes a few seconds. */
export async function workflowBundle(): Promise<{ code: string }> {
  // Made by scripts/bundle-workflow.js. It is JSON so that an app's bundler carries it along unchanged.
  const code = require('../../dist/workflow-bundle.json') as string; // eslint-disable-line @typescript-eslint/no-require-imports
  const [header = ''] = code.split('\n', 1);
  if (header.includes(`"sdkVersion":"${sdkVersion()}"`)) return { code };
  const args = ['-e', BUNDLE, require.resolve('onceward/package.json')];
  const { stdout } = await promisify(execFile)(process.execPath, args, { maxBuffer: Infinity });
  return { code: stdout };
}
