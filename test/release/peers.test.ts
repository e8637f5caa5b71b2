// The scripted conversations of `npm run peers`: what docs/reference/comparison.md says of them still holds.
import { cp, mkdir, mkdtemp, readFile, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { ROOT, runCommand } from '../support/command';

type Counts = Record<string, number>;

let conversations: Record<string, Record<string, Counts>>;

beforeAll(async () => {
  await runCommand([process.execPath, 'bench/install.js']);
  // The comparison runs on a build. A copy leaves the checkout's alone, and inside the checkout it finds the packages.
  await mkdir(join(ROOT, '.onceward'), { recursive: true });
  const cwd = await mkdtemp(join(ROOT, '.onceward/comparison-'));
  try {
    const bench = ['package.json', 'contenders', 'peers', 'support'].map((name) => join('bench', name));
    for (const path of ['package.json', 'dist/workflow-bundle.json', ...bench])
      await cp(join(ROOT, path), join(cwd, path), { recursive: true });
    await symlink(join(ROOT, 'bench/node_modules'), join(cwd, 'bench/node_modules'));
    const build = ['--project', 'tsconfig.build.json', '--noCheck', '--declaration', 'false'];
    await runCommand([
      process.execPath,
      require.resolve('typescript/bin/tsc'),
      ...build,
      '--outDir',
      join(cwd, 'dist'),
    ]);
    conversations = JSON.parse(await runCommand([process.execPath, 'bench/peers/conversations/counts.js'], { cwd }));
  } finally {
    await rm(cwd, { recursive: true });
  }
}, 400_000);

describe('conversations', () => {
  const having = (guard: string, measure: string) =>
    Object.keys(conversations[guard]!).filter((id) => conversations[guard]![id]![measure]! > 0);

  test('with no protection the model sends all that is wanted, and repeats itself', () => {
    expect([...having('none', 'silent'), ...having('none', 'refused')]).toEqual([]);
    const repeats = ['timeout', 'regenerated', 'tryAgain', 'reload', 'replayed', 'restarted'];
    expect(having('none', 'duplicates')).toEqual(expect.arrayContaining(repeats));
  });

  test('a target fails only on another address, and on "try again" after "sent"', () => {
    expect(having('target', 'duplicates')).toEqual(['alias', 'tryAgainWhenDone', 'tryAgainWhenDone-reworded']);
  });

  test('a wish that is answered as done is told from one that is refused', () => {
    expect(having('hash', 'silent')).toEqual(['second', 'twice']);
    expect(having('target', 'silent')).toEqual(['twice']);
    expect(having('target', 'refused')).toEqual(['onePerson', 'afterLostReply']);
  });

  test.each([
    ['target', '`protect` with a `target`'],
    ['noRules', '`protect` with no rules'],
    ['callId', 'Key: the tool-call ID'],
    ['hash', 'Key: a hash of the arguments'],
    ['messageHash', "Key: that hash and the message's ID"],
    ['messageRecipient', "Key: the recipient and the message's ID"],
    ['none', 'No protection'],
  ])('the page has the figures of %s', async (guard, label) => {
    const total = (measure: string) =>
      Object.values(conversations[guard]!).reduce((sum, one) => sum + one[measure]!, 0);
    const page = await readFile(join(ROOT, 'docs/reference/comparison.md'), 'utf8');
    const row = `| ${[label, ...['duplicates', 'silent', 'refused'].map(total)].join(' | ')} |`;
    expect(page.replace(/ +/g, ' ')).toContain(row);
  });
});
