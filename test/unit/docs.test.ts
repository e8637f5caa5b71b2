import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

const root = join(__dirname, '../..');
const docs = readdirSync(join(root, 'docs')).filter((file) => file.endsWith('.md'));
const pages = ['README.md', ...docs.map((file) => `docs/${file}`)].map((file) => join(root, file));
const read = (page: string) => readFileSync(page, 'utf8');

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

test('every link between pages leads somewhere, and the README lists every page', () => {
  const anchors = (page: string) =>
    [...read(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title!
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(target) && (!anchor || anchors(target).includes(anchor)) ? [] : `${basename(page)}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
  for (const file of docs) expect(read(pages[0]!)).toContain(`(docs/${file})`);
});
