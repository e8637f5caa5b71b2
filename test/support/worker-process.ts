// A worker in its own process, for tests that kill one. The argument is the JSON of its fake actions' options.
import { fakeAction, type FakeActionOptions } from '../../src/testing/fake-action';
import { createOwnWorker } from '../../src/cli/own-worker';

export interface ProcessAction extends FakeActionOptions {
  /** Resends once by itself, as some SDKs do after a reset. */
  sdkResends?: boolean;
  taskQueue?: string;
  withoutTemporal?: boolean;
}

function toAction({ sdkResends, taskQueue: _queue, withoutTemporal: _mode, ...options }: ProcessAction) {
  const action = fakeAction(options);
  if (!sdkResends) return action;
  return fakeAction({ ...options, execute: (...call) => action.execute(...call).catch(() => action.execute(...call)) });
}

async function main() {
  const options = JSON.parse(process.argv[2]!) as ProcessAction[];
  const worker = await createOwnWorker({
    actions: options.map(toAction),
    temporal: options[0]?.withoutTemporal ? false : undefined,
    taskQueue: options[0]?.taskQueue,
  });
  const running = worker.run();
  process.stdout.write('ready\n');
  await running;
}

void main();
