// `protect` from onceward/mcp, in processes of its own.
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { answerIn } from '../support/agents/proxy';
import { useProtectedServers, wordsIn } from '../support/agents/protected';
import { text, type Setting } from '../support/agents/protected-shop';
import { ROOT, startCommand } from '../support/command';
import { until } from '../support/core';

const { servers, start, connect, connectTo, inTurn, scene } = useProtectedServers();

const argsFor = (way: string, { provider, tenant }: Setting) => [
  ...['--import', 'tsx', 'test/support/agents/protected-shop.ts'],
  ...[way, provider, tenant!],
];

test.each(['stdio', 'sdk 1, stdio'])('on %s, a timeout and a restart make no second object', async (way) => {
  const { setting, made, holdNext, dropNext, timesOut, statuses } = await scene();
  const program = { command: process.execPath, args: argsFor(way, setting), cwd: ROOT, env: servers.env };
  const first = await connect(new StdioClientTransport(program), { modern: way === 'stdio' });
  expect(await first.call('order', 'desk')).toMatchObject(text('Ordered desk as #1'));
  const release = holdNext();
  await timesOut((options) => first.call('order', 'lamp', options));
  await first.call('look', 'unicorn');
  release();
  await until(async () => (await statuses())[1] === 'succeeded');
  await first.host.close();

  const { call } = await connect(new StdioClientTransport(program));
  expect(wordsIn(await call('order', 'lamp'))).toContain('Ordered lamp as #2');
  expect(answerIn(await call('order', 'desk'))).toMatchObject({ again: expect.any(String) });
  dropNext();
  expect(answerIn(await call('insist', 'sofa'))).toMatchObject({ status: 'unknown' });
  expect(made).toEqual(['desk', 'lamp', 'sofa']);
});

test('two processes on one ledger serve two people', async () => {
  const { setting, made, holdNext, timesOut, statuses } = await scene();
  const urls = await Promise.all(
    [1, 2].map(async () => {
      const server = startCommand([process.execPath, ...argsFor('no handshake', setting)], { env: servers.env });
      start.defer(() => server.signal('SIGKILL'));
      return (await server.printed(/http:\S+\/\n/))[0].trim();
    }),
  );
  const { url } = await inTurn(urls);
  const [ada, bob] = [await connectTo(url, 'ada', { modern: true }), await connectTo(url, 'bob')];

  // Each call reaches the process that did not answer the last, and none is held.
  for (const { call } of [ada, bob]) for (const item of ['a', 'b', 'c']) await call('order', item);
  expect(made.splice(0)).toEqual(['a', 'b', 'c', 'a', 'b', 'c']);

  await Promise.all([1, 2, 3, 4].map(() => ada.call('order', 'desk')));
  const release = holdNext();
  await timesOut((options) => ada.call('order', 'lamp', options));
  expect(answerIn(await ada.call('order', 'a lamp'))).toMatchObject({ earlier: { status: 'pending' } });
  expect(await bob.call('order', 'lamp')).toMatchObject(text('Ordered lamp as #3'));
  release();
  expect(wordsIn(await ada.call('order', 'lamp'))).toContain('Ordered lamp as #2');
  expect(made).toEqual(['desk', 'lamp', 'lamp']);
  expect(new Set(await statuses())).toEqual(new Set(['succeeded']));
});
