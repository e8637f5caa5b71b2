import type { LedgerClient } from '../../src/agents/mcp/writes/requests';
import { useProxies } from '../support/agents/proxy';

const { scene } = useProxies();

test('a ledger that is started again on demand still hears what the host was told, and so holds nothing', async () => {
  const { launch, ledger, made } = scene();
  let isUp = true;
  const client: LedgerClient = {
    context: ledger.context,
    turn: (options) => (isUp ? ledger.turn(options) : ({ finish: async () => {} } as never)),
  };
  const { call } = await launch({ connect: async () => ((isUp = true), client) });
  await call('order', 'tea');
  isUp = false;
  await call('order', 'jam');
  expect(made).toEqual(['tea', 'jam']);
});
