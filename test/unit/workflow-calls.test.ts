import { setTimeout as sleep } from 'node:timers/promises';
import { resolveSettings } from '../../src/client/settings';
import { Workflows } from '../../src/client/temporal/workflows';

// A cold process takes this long to load the real one, and does nothing else meanwhile.
jest.mock('@temporalio/client', () => {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  class Client {
    withDeadline = (_deadline: number, call: () => unknown) => call();
  }
  return { ...jest.requireActual('@temporalio/client'), Client, Connection: { lazy: () => ({}) } };
});

test("loading Temporal's client does not use up the time that a send waits for its workflow", async () => {
  const workflows = new Workflows(resolveSettings({ databaseUrl: 'postgres://unused' }));
  const answer = workflows.call(() => sleep(10, 'answered'));
  expect(await workflows.bestEffort(answer, 200)).toBe('answered');
});
