import { runSuite } from '../support/wire/run';

test('requests are seen, and resends are stopped, on real sockets', async () => {
  expect(await runSuite('sockets', process.execPath)).toBeGreaterThan(150);
}, 120_000);
