// The application's worker and Onceward's in one process, made in the order given, for tests that kill it or read its log.
import { NativeConnection, Worker } from '@temporalio/worker';
import { createClient } from 'onceward';
import { createWorker, oncewardActivities } from 'onceward/worker';
import { defineActions } from '../../examples/workflow/actions';

const [url, codePath, taskQueue, first] = process.argv.slice(2) as [string, string, string, 'ours' | 'theirs'];
const actions = defineActions(url);

async function theirs() {
  const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
  const activities = oncewardActivities(await createClient(), actions);
  void (await Worker.create({ connection, taskQueue, workflowBundle: { codePath }, activities })).run();
}

async function ours() {
  void (await createWorker({ actions: Object.values(actions) })).run();
}

async function main() {
  for (const make of first === 'ours' ? [ours, theirs] : [theirs, ours]) await make();
  console.log('ready');
}

void main();
