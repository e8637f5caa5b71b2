// A worker in its own process, for tests that kill one. The argument is the JSON of its fake actions' options.
import { fakeAction, type FakeActionOptions } from '../../src/testing/fake-action';
import { createWorker } from 'onceward/worker';

async function main() {
  const options = JSON.parse(process.argv[2]!) as FakeActionOptions[];
  const worker = await createWorker({ actions: options.map(fakeAction) });
  const running = worker.run();
  process.stdout.write('ready\n');
  await running;
}

void main();
