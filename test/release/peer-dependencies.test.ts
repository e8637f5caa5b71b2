// The ranges of the peer dependencies claim no more than is true.
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { devDependencies, peerDependencies } from '../../package.json';
import { ROOT, runCommand, startCommand } from '../support/command';

// Temporal's range admits any application's own SDK. package.test.ts tries the oldest on which a worker starts.
const frameworks = Object.entries(peerDependencies).filter(([name]) => !name.startsWith('@temporalio/'));

const versionsIn = (range: string) => range.match(/\d+\.\d+\.\d+/g) ?? [];
const majorOf = (range: string) => versionsIn(range).at(-1)!.split('.')[0];

/** Unpacks a release into the folder's `node_modules`, and returns the dependencies that it pins. */
async function unpack(folder: string, name: string, version: string) {
  const cwd = join(folder, 'node_modules', name);
  await mkdir(cwd, { recursive: true });
  const tarball = await runCommand(['npm', 'pack', '--silent', '--prefer-offline', `${name}@${version}`], { cwd });
  await runCommand(['tar', '-xzf', tarball.trim(), '--strip-components=1'], { cwd });
  const { dependencies = {} } = JSON.parse(await readFile(join(cwd, 'package.json'), 'utf8'));
  return Object.entries<string>(dependencies).filter(([, range]) => /^\d+\.\d+\.\d+$/.test(range));
}

test.each(frameworks)('%s %s ends at the major version that is tested', (name, range) => {
  const tested = majorOf((devDependencies as Record<string, string>)[name]!);
  expect(range).toMatch(tested === '0' ? / <1$/ : new RegExp(`\\^${tested}\\.\\d+\\.\\d+$`));
});

describe('with the oldest release of each', () => {
  let folder: string;

  beforeAll(async () => {
    // Inside the checkout, so that its other packages are found.
    await mkdir(join(ROOT, '.onceward'), { recursive: true });
    folder = await mkdtemp(join(ROOT, '.onceward/peers-'));
    for (const [name, range] of frameworks) {
      // Its own parts must match it. For the rest of its dependencies, the checkout's will do.
      for (const [part, version] of await unpack(folder, name, versionsIn(range)[0]!))
        await unpack(folder, part, version);
    }
    for (const path of ['src', 'tsconfig.json', 'package.json'])
      await cp(join(ROOT, path), join(folder, path), { recursive: true });
  }, 400_000);

  afterAll(() => rm(folder, { recursive: true }));

  test('the adapters type-check', async () => {
    await writeFile(join(folder, 'peers.json'), JSON.stringify({ extends: './tsconfig.json', include: ['src'] }));
    const tsc = [process.execPath, require.resolve('typescript/bin/tsc'), '--noEmit', '--project', 'peers.json'];
    expect(await startCommand(tsc, { cwd: folder }).done).toMatchObject({ stdout: '', code: 0 });
  }, 400_000);

  test('the AI SDK shows the model that a record takes any key', async () => {
    const tags = { type: 'object', additionalProperties: { type: 'string' } };
    const script = `
      const { asSchema } = require('ai');
      const { unchecked } = require('./src/agents/tools/actions.ts');
      const { jsonSchema } = asSchema(unchecked(${JSON.stringify({ type: 'object', properties: { tags } })}));
      Promise.resolve(jsonSchema).then((shown) => console.log(JSON.stringify(shown.properties.tags)));`;
    const shown = await runCommand([process.execPath, '--import', 'tsx', '--eval', script], { cwd: folder });
    expect(JSON.parse(shown)).toEqual(tags);
  });
});
