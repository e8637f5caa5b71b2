import { runCommand } from '../support/command';
import { useServers } from '../support/servers';
import { LIMITS } from '../support/small-heap';

const servers = useServers();
const node = [
  process.execPath,
  '--max-old-space-size=256',
  '--import',
  'tsx',
  require.resolve('../support/small-heap'),
];

test.each(Object.keys(LIMITS))('under a heap of 256 MB, %s', async (name) => {
  const printed = await runCommand([...node, name], { env: servers.env });
  expect(printed.trim()).toMatch(LIMITS[name]![1]);
});
