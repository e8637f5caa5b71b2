// The hooks are close to the internals of Node and undici, so they are tried on the oldest line and on the newest.
import { newestNodePath, NEWEST_LINE } from '../support/newest-node';
import { useServers } from '../support/servers';
import { runSuite } from '../support/wire/run';

const servers = useServers();
const TIMEOUT = 900_000;

test(
  'real clients inside a wrapped tool make one object and get a true answer, on this Node',
  async () => expect(await runSuite('real-clients', process.execPath, servers.env)).toBeGreaterThan(90),
  TIMEOUT,
);

test(
  `they do so on Node ${NEWEST_LINE}`,
  async () => expect(await runSuite('real-clients', await newestNodePath(), servers.env)).toBeGreaterThan(90),
  TIMEOUT,
);

test(
  `requests are seen, and resends are stopped, on the sockets of Node ${NEWEST_LINE}`,
  async () => expect(await runSuite('sockets', await newestNodePath())).toBeGreaterThan(150),
  TIMEOUT,
);
