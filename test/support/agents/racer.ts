// A backend in its own process. At its parent's word it makes all its calls at once, and sends back their results.
import { once } from 'node:events';
import { createClient } from 'onceward';
import type { TurnOptions } from '../../../src/agents/turns/turn-state';
import { fakeAction } from '../../../src/testing/fake-action';

async function main() {
  const { url, calls } = JSON.parse(process.argv[2]!) as { url: string; calls: [TurnOptions, unknown][] };
  const action = fakeAction({ url, contract: { keyRetention: '24h' } });
  const client = await createClient();
  process.send!('ready');
  await once(process, 'message');
  const results = await Promise.all(calls.map(([turn, input]) => client.turn(turn).call(action, input)));
  await client.close();
  process.send!(results, () => process.disconnect());
}

void main();
