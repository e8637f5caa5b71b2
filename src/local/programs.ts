import { execFile } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { mkdir, readdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import {
  apt,
  cachedBin,
  condaForge,
  homebrew,
  installCommand,
  intoCache,
  micromambaCreate,
  provide,
  runQuietly,
  versionsIn,
  which,
  whichAll,
  type Installer,
} from './install';

const TEMPORAL_PACKAGE = 'temporalio-cli';
const X86_LIBRARIES = '/usr/x86_64-linux-gnu';

/** Where packages put PostgreSQL's programs, which is seldom on `PATH`. */
const postgresFolders = (): string[] => [
  cachedBin('postgresql'),
  ...versionsIn('/usr/lib/postgresql'),
  ...versionsIn('/usr', 'pgsql-'),
  ...['/opt/homebrew/opt', '/usr/local/opt', '/home/linuxbrew/.linuxbrew/opt'].flatMap((parent) =>
    versionsIn(parent, 'postgresql'),
  ),
  ...versionsIn('/Applications/Postgres.app/Contents/Versions'),
];

/** The folder that holds `postgres`, `initdb` and `pg_dump`. PostgreSQL is installed if it is missing. */
export async function postgresBin(mayInstall = true): Promise<string> {
  const postgres = await provide({
    name: 'PostgreSQL',
    find: () => which('postgres', postgresFolders()),
    installers: () => (mayInstall ? [condaForge('postgresql'), homebrew('postgresql@17'), apt('postgresql')] : []),
    command: installCommand({ brew: 'postgresql@17', apt: 'postgresql', dnf: 'postgresql-server' }),
  });
  return dirname(realpathSync(postgres));
}

/** The same for the major version that made the data in `folder`. `lastBin` is where it was then, if that is known. */
export async function postgresBinOf(version: string, folder: string, lastBin: string): Promise<string> {
  for (const postgres of whichAll('postgres', [lastBin, ...postgresFolders()].filter(Boolean))) {
    const { stdout } = await promisify(execFile)(postgres, ['--version']).catch(() => ({ stdout: '' }));
    // Before version 10, a major version had two numbers.
    if (/\) (\d\.\d|\d+)/.exec(stdout)?.[1] === version) return dirname(realpathSync(postgres));
  }
  const names = { brew: `postgresql@${version}`, apt: `postgresql-${version}`, dnf: `postgresql${version}-server` };
  throw new Error(
    `The data in ${folder} is from PostgreSQL ${version}, which is not installed. Nothing was changed. Run: ${installCommand(names)}`,
  );
}

/** The path of the `temporal` command, which is installed if it is missing. */
export function temporalCli(): Promise<string> {
  return provide({
    name: 'Temporal',
    find: () => which('temporal', [cachedBin(TEMPORAL_PACKAGE)]),
    installers: () => [
      condaForge(TEMPORAL_PACKAGE),
      emulated(TEMPORAL_PACKAGE, 'temporal'),
      sdkDownload(),
      homebrew('temporal'),
    ],
    command:
      process.platform === 'darwin' ? 'brew install temporal' : `conda install -c conda-forge ${TEMPORAL_PACKAGE}`,
  });
}

/** For Arm machines whose conda-forge mirror has only the x86 build. */
export function emulated(name: string, program: string, spec = name): Installer {
  const qemu = apt('qemu-user-static', 'libc6-amd64-cross');
  const hasQemu = which('qemu-x86_64-static') !== undefined && existsSync(X86_LIBRARIES);
  const isArmLinux = process.platform === 'linux' && process.arch === 'arm64';
  return {
    source: 'conda-forge (the x86 build, under QEMU)',
    usable: isArmLinux && which('micromamba') !== undefined && (hasQemu || qemu.usable),
    install: () =>
      intoCache(name, async (prefix) => {
        await micromambaCreate(prefix, ['--platform', 'linux-64', spec], { CONDA_OVERRIDE_GLIBC: '2.36' });
        if (!hasQemu) await qemu.install();
        const command = join(prefix, 'bin', program);
        await rename(command, `${command}.x86`);
        const wrapper = `#!/bin/sh\nexec qemu-x86_64-static -L ${X86_LIBRARIES} "$0.x86" "$@"\n`;
        await writeFile(command, wrapper, { mode: 0o755 });
      }),
  };
}

// The SDK downloads only as part of starting a server. A process of its own keeps Temporal's runtime out of this one.
const DOWNLOAD = `
  const [, sdk, downloadDir] = process.argv;
  const server = { executable: { type: 'cached-download', downloadDir }, startupTimeout: '1m' };
  require(sdk).TestWorkflowEnvironment.createLocal({ server }).then(
    (environment) => environment.teardown(),
    (error) => { console.error(error.message); process.exit(1); },
  );`;

function sdkDownload(): Installer {
  return {
    source: "Temporal's own download",
    usable: true,
    install: () =>
      intoCache(TEMPORAL_PACKAGE, async (prefix) => {
        const bin = join(prefix, 'bin');
        await mkdir(bin, { recursive: true });
        await runQuietly(process.execPath, ['-e', DOWNLOAD, require.resolve('@temporalio/testing'), bin]);
        const [download = ''] = await readdir(bin);
        await rename(join(bin, download), join(bin, 'temporal'));
      }),
  };
}
