import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { codeBlocks, pages, root } from '../support/pages';

test('every code sample and example type-checks', () => {
  // Inside the checkout, so that the samples find its packages.
  mkdirSync(join(root, '.onceward'), { recursive: true });
  const dir = mkdtempSync(join(root, '.onceward/samples-'));
  const files = new Map([['wrong.mts', `import { noSuchThing } from 'onceward';`]]);
  for (const page of pages) {
    const folder = relative(root, page).replace(/\.md$/, '');
    const samples = codeBlocks(page).filter(({ language }) => ['ts', 'typescript', 'js'].includes(language));
    for (const [index, { code, file }] of samples.entries()) {
      // A sample that names its file can be imported by the others of its page. They get its first version.
      const canImport = file !== undefined && /\.[cm]?ts$/.test(file) && !files.has(join(folder, file));
      files.set(join(folder, canImport ? file : join(dirname(file ?? '.'), `sample-${index + 1}.mts`)), code);
    }
  }
  for (const [file, code] of files) {
    mkdirSync(dirname(join(dir, file)), { recursive: true });
    writeFileSync(join(dir, file), code);
  }
  const config = {
    extends: '../../examples/tsconfig.json',
    compilerOptions: { types: ['node', 'jest'] },
    include: ['.', '../../examples'],
  };
  writeFileSync(join(dir, 'tsconfig.json'), JSON.stringify(config));

  const { stdout } = spawnSync(process.execPath, [require.resolve('typescript/bin/tsc')], {
    cwd: dir,
    encoding: 'utf8',
  });
  rmSync(dir, { recursive: true });
  expect(files.size).toBeGreaterThan(10);
  expect(stdout.trim().split('\n')).toEqual([expect.stringMatching(/^wrong\.mts.*noSuchThing/)]);
}, 240_000);
