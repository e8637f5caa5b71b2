// A worker in its own process, for tests that kill one. The argument is the JSON of its fake actions' options.
import { fakeAction, type FakeActionOptions } from '../../src/testing/fake-action';
import { createOwnWorker } from '../../src/cli/own-worker';

export interface ProcessAction extends FakeActionOptions {
  /** Resends once by itself, as some SDKs do after a reset. */
  sdkResends?: boolean;
  taskQueue?: string;
}

function toAction({ sdkResends, taskQueue: _, ...options }: ProcessAction) {
  const action = fakeAction(options);
  if (!sdkResends) return action;
  return fakeAction({ ...options, execute: (...call) => action.execute(...call).catch(() => action.execute(...call)) });
}

async function main() {
  const options = JSON.parse(process.argv[2]!) as ProcessAction[];
  const worker = await createOwnWorker({ actions: options.map(toAction), taskQueue: options[0]?.taskQueue });
  const running = worker.run();
  process.stdout.write('ready\n');
  await running;
}

void main();
