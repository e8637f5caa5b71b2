import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readFile, rename, symlink, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { version } from '../../package.json';
import { ROOT, runCommand, startCommand } from './command';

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

const QUIETLY = ['--prefer-offline', '--no-audit', '--no-fund'];

/** Makes `cwd` a project, and installs each list of packages in turn. */
export async function install(cwd: string, ...lists: string[][]) {
  await writeFile(join(cwd, 'package.json'), '{ "private": true }');
  for (const specs of lists) await runCommand(['npm', 'install', ...QUIETLY, ...specs], { cwd });
}

export async function tarball() {
  const source = await oncePerRun('tarball', async (cwd) => {
    await copyInto(cwd);
    await symlink(join(ROOT, 'node_modules'), join(cwd, 'node_modules'));
    await runCommand(['npm', 'pack'], { cwd });
  });
  return join(source, `onceward-${version}.tgz`);
}

/** A folder in which the result of `npm pack` is installed alone. Shared: write only in a {@link projectIn} it. */
export const lightInstall = () => oncePerRun('light', async (folder) => install(folder, [await tarball()]));

/** The same, installed from a git URL, which npm has to build. */
export const gitInstall = () =>
  oncePerRun('git', async (folder) => {
    const cwd = await mkdtemp(`${folder}-source-`);
    await copyInto(cwd);
    const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgSign=false'];
    for (const args of [['init'], ['add', '.'], [...author, 'commit', '--message', 'Snapshot']]) {
      await runCommand(['git', ...args], { cwd });
    }
    await install(folder, [`git+file://${cwd}`]);
  });

/** Does what a user does who is told that Temporal's SDK is missing: runs the command in the message. */
export async function installPeers(cwd: string) {
  const script = `require('onceward/testing').createTestEnvironment({ actions: [] })`;
  const { stderr } = await startCommand([process.execPath, '-e', script], { cwd }).done;
  const command = /Run: (npm install @.*)/.exec(stderr)![1]!;
  await runCommand([...command.split(' '), ...QUIETLY], { cwd });
}

/** A copy of an install, with Temporal's SDK added. It is shared too. */
export const withPeers = (light: string) =>
  oncePerRun(`${basename(light)}-with-peers`, async (cwd) => {
    await runCommand(['cp', '-a', 'package.json', 'package-lock.json', 'node_modules', cwd], { cwd: light });
    await installPeers(cwd);
  });

export const packedInstall = async () => withPeers(await lightInstall());

/** A new project that sees the packages of `install`, and holds these files. */
export async function projectIn(install: string, type: 'module' | 'commonjs', files: Record<string, string> = {}) {
  const folder = await mkdtemp(join(install, `${type}-`));
  const all = { 'package.json': JSON.stringify({ private: true, type }), ...files };
  for (const [name, text] of Object.entries(all)) await writeFile(join(folder, name), text);
  return folder;
}
