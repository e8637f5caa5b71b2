import { upstreamCommand } from '../../src/agents/mcp/proxy/upstream';

// Nothing in this file starts the command.
const upstream = (environment: NodeJS.ProcessEnv) => upstreamCommand(['shop'], environment, 'postgres://ledger');

test("secrets in the server's environment are taken out of its errors", () => {
  const { redact } = upstream({ SHOP_TOKEN: 'sk_live_1234', SHOP_URL: 'mysql://ada:hunter22@db', STAGE: 'production' });
  expect(redact('In production: bad key sk_live_1234, bad password hunter22')).toBe(
    'In production: bad key [redacted], bad password [redacted]',
  );
});

test('another environment is the same server, and the difference is noticed', () => {
  const [work, home] = [upstream({ SHOP_TOKEN: 'work' }), upstream({ SHOP_TOKEN: 'home' })];
  expect(home.fingerprint).toBe(work.fingerprint);
  expect(home.environment).not.toBe(work.environment);
});

test('the order of variables, and those that a new terminal sets, are no difference', () => {
  const first = upstream({ A: '1', B: '2', SHLVL: '1', TERM_SESSION_ID: 'w0', ONCEWARD_TENANT: 'a' });
  expect(upstream({ B: '2', A: '1', SHLVL: '2', SSH_AUTH_SOCK: '/tmp/2' }).environment).toBe(first.environment);
});
