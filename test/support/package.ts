import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readFile, rename, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ROOT, runCommand } from './command';

/** A timeout for the hook or test that first asks for an install. */
export const INSTALL_TIMEOUT = 400_000;

const BUILD_INPUTS = [
  'package.json',
  'package-lock.json',
  'tsconfig.json',
  'tsconfig.build.json',
  '.gitignore',
  'scripts',
  'src',
];

/** Fills a folder once a Jest run, whichever test file asks first. The others wait for it. */
async function oncePerRun(name: string, fill: (folder: string) => Promise<unknown>) {
  const folder = join(process.env.ONCEWARD_TEST_SCRATCH!, name);
  const verdict = `${folder}.verdict`;
  const isFirst = await mkdir(folder).then(
    () => true,
    () => false,
  );
  if (isFirst) {
    const failure = await fill(folder).then(() => '', String);
    await writeFile(`${verdict}.new`, failure);
    await rename(`${verdict}.new`, verdict);
  }
  while (!existsSync(verdict)) await sleep(100);
  const failure = await readFile(verdict, 'utf8');
  if (failure) throw new Error(failure);
  return folder;
}

// Built from a copy, so that nothing is written to the checkout.
const copyInto = (folder: string) =>
  Promise.all(BUILD_INPUTS.map((path) => cp(join(ROOT, path), join(folder, path), { recursive: true })));

async function install(cwd: string, spec: string) {
  await writeFile(join(cwd, 'package.json'), '{ "private": true }');
  await runCommand(['npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', spec], { cwd });
}

/** A folder in which the result of `npm pack` is installed. Shared: write only in a {@link projectIn} it. */
export const packedInstall = () =>
  oncePerRun('packed', async (folder) => {
    const source = await mkdtemp(`${folder}-source-`);
    await copyInto(source);
    await symlink(join(ROOT, 'node_modules'), join(source, 'node_modules'));
    const tarball = (await runCommand(['npm', 'pack'], { cwd: source })).trim().split('\n').at(-1)!;
    await install(folder, join(source, tarball));
  });

/** The same, installed from a git URL, which npm has to build. */
export const gitInstall = () =>
  oncePerRun('git', async (folder) => {
    const cwd = await mkdtemp(`${folder}-source-`);
    await copyInto(cwd);
    const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgSign=false'];
    for (const args of [['init'], ['add', '.'], [...author, 'commit', '--message', 'Snapshot']]) {
      await runCommand(['git', ...args], { cwd });
    }
    await install(folder, `git+file://${cwd}`);
  });

/** A new project that sees the packages of `install`, and holds these files. */
export async function projectIn(install: string, type: 'module' | 'commonjs', files: Record<string, string> = {}) {
  const folder = await mkdtemp(join(install, `${type}-`));
  const all = { 'package.json': JSON.stringify({ private: true, type }), ...files };
  for (const [name, text] of Object.entries(all)) await writeFile(join(folder, name), text);
  return folder;
}
