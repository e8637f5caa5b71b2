import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pages, read, root } from '../support/pages';

test('every code sample and example type-checks', () => {
  // Inside the checkout, so that the samples find its packages.
  mkdirSync(join(root, '.onceward'), { recursive: true });
  const dir = mkdtempSync(join(root, '.onceward/samples-'));
  const samples = pages.flatMap((page) =>
    [...read(page).matchAll(/^ *```(?:ts|typescript|js)\n(.*?)^ *```/gms)].map(([, code], index) => ({
      file: `${basename(page, '.md')}-${index + 1}.mts`,
      code: code!,
    })),
  );
  // The README's first sample is the config that its later ones import.
  samples[0]!.file = 'onceward.config.ts';
  samples.push({ file: 'wrong.mts', code: `import { noSuchThing } from 'onceward';` });
  for (const { file, code } of samples) writeFileSync(join(dir, file), code);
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
  expect(samples.length).toBeGreaterThan(10);
  expect(stdout.trim().split('\n')).toEqual([expect.stringMatching(/^wrong\.mts.*noSuchThing/)]);
}, 240_000);
