// The ranges of the peer dependencies claim no more than is true.
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { devDependencies, peerDependencies } from '../../package.json';
import { ROOT, runCommand, startCommand } from '../support/command';

const versionsIn = (range: string) => range.match(/\d+\.\d+\.\d+/g) ?? [];
const majorOf = (range: string) => versionsIn(range).at(-1)!.split('.')[0];

/** Unpacks a release, and those that it pins. For the rest of its dependencies, the checkout's will do. */
async function unpack(folder: string, name: string, version: string) {
  const target = join(folder, 'node_modules', name);
  if (!(await mkdir(target, { recursive: true }))) return;
  const tarball = await runCommand(['npm', 'pack', '--silent', '--prefer-offline', `${name}@${version}`], {
    cwd: target,
  });
  await runCommand(['tar', '-xzf', tarball.trim(), '--strip-components=1'], { cwd: target });
  const { dependencies = {} } = JSON.parse(await readFile(join(target, 'package.json'), 'utf8'));
  for (const [inner, range] of Object.entries<string>(dependencies)) {
    if (/^\d+\.\d+\.\d+$/.test(range)) await unpack(folder, inner, range);
  }
}

test.each(Object.entries(peerDependencies))('%s %s ends at the major version that is tested', (name, range) => {
  const tested = majorOf((devDependencies as Record<string, string>)[name]!);
  expect(range).toMatch(tested === '0' ? / <1$/ : new RegExp(`\\^${tested}\\.\\d+\\.\\d+$`));
});

test('the adapters type-check with the oldest release of each', async () => {
  // Inside the checkout, so that its other packages are found.
  await mkdir(join(ROOT, '.onceward'), { recursive: true });
  const folder = await mkdtemp(join(ROOT, '.onceward/peers-'));
  try {
    for (const [name, range] of Object.entries(peerDependencies)) await unpack(folder, name, versionsIn(range)[0]!);
    for (const path of ['src', 'tsconfig.json', 'package.json'])
      await cp(join(ROOT, path), join(folder, path), { recursive: true });
    await writeFile(join(folder, 'peers.json'), JSON.stringify({ extends: './tsconfig.json', include: ['src'] }));
    const tsc = [process.execPath, require.resolve('typescript/bin/tsc'), '--noEmit', '--project', 'peers.json'];
    expect(await startCommand(tsc, { cwd: folder }).done).toMatchObject({ stdout: '', code: 0 });
  } finally {
    await rm(folder, { recursive: true });
  }
}, 400_000);
