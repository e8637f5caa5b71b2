import { spawn } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

export const isRoot = process.getuid?.() === 0;

// PostgreSQL drops root, and its account could not reach a program under root's home.
const CACHE = join(isRoot ? '/var/cache' : process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'onceward');

/** A desktop MCP host starts a command with a `PATH` that lacks most of these. */
const USUAL_PLACES = [
  join(homedir(), '.local', 'bin'),
  ...['/opt/homebrew', '/home/linuxbrew/.linuxbrew', '/usr/local', '/usr'].map((prefix) => join(prefix, 'bin')),
];

export interface Installer {
  /** Where the program comes from, for the progress line. */
  source: string;
  usable: boolean;
  install(): Promise<void>;
}

export interface Program {
  name: string;
  find(): string | undefined;
  /** Tried in order until `find` succeeds. */
  installers(): Installer[];
  /** What a person should run when none of them does. */
  command: string;
}

/** The path of a program, which is installed first if it is missing. */
export async function provide(program: Program): Promise<string> {
  const present = program.find();
  if (present) return present;
  for (const installer of program.installers().filter(({ usable }) => usable)) {
    process.stderr.write(`Installing ${program.name} from ${installer.source} `);
    const dots = setInterval(() => process.stderr.write('.'), 1000);
    const failure = await installer.install().catch((error: Error) => error);
    clearInterval(dots);
    const path = program.find();
    process.stderr.write(path ? ' done\n' : ` not available (${failure?.message ?? 'the package lacks it'})\n`);
    if (path) return path;
  }
  throw new Error(`${program.name} is missing and could not be installed. Run: ${program.command}`);
}

/** Every copy of a program: on `PATH`, then in `folders`, then in the usual places. */
export function whichAll(file: string, folders: string[] = []): string[] {
  const path = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  const candidates = [...path, ...folders, ...USUAL_PLACES].map((folder) => join(folder, file));
  return candidates.filter((candidate) => existsSync(candidate));
}

export const which = (file: string, folders?: string[]): string | undefined => whichAll(file, folders)[0];

/** The `bin` folders of the versions installed side by side under `parent`, newest first. */
export function versionsIn(parent: string, prefix = ''): string[] {
  return (existsSync(parent) ? readdirSync(parent) : [])
    .filter((name) => name.startsWith(prefix))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((name) => join(parent, name, 'bin'));
}

export function cachedBin(name: string): string {
  return join(CACHE, name, 'bin');
}

/** Fills a new folder and only then links it into the cache, so an interrupted or concurrent install does no harm. */
export async function intoCache(name: string, fill: (prefix: string) => Promise<void>): Promise<void> {
  await mkdir(CACHE, { recursive: true });
  const prefix = await mkdtemp(join(CACHE, `${name}-`));
  await rm(prefix, { recursive: true }); // micromamba insists on making the folder itself
  try {
    await fill(prefix);
    await symlink(prefix, join(CACHE, name));
  } catch (error) {
    await rm(prefix, { recursive: true, force: true });
    throw error;
  }
}

/** Runs an installer's command quietly. A failure's message is the last line that it printed. */
export function runQuietly(command: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<void> {
  return new Promise((resolve, reject) => {
    const child = spawn(which(command) ?? command, args, {
      env: { ...process.env, ...env },
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    let errors = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => (errors += text));
    child.on('error', reject).on('close', (code) => {
      if (code === 0) resolve();
      else reject(new Error(errors.trim().split('\n').at(-1)?.trim() || `${command} failed`));
    });
  });
}

export function micromambaCreate(prefix: string, args: string[], env?: NodeJS.ProcessEnv): Promise<void> {
  const create = ['create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  return runQuietly('micromamba', [...create, ...args], env);
}

export function condaForge(name: string, spec = name): Installer {
  return {
    source: 'conda-forge',
    usable: which('micromamba') !== undefined,
    install: () => intoCache(name, (prefix) => micromambaCreate(prefix, [spec])),
  };
}

/** Takes turns with our other processes: `apt-get update` fails, and does not wait, while another one runs. */
export function aptUpdate(): Promise<void> {
  return runQuietly('flock', ['/var/lib/apt/lists', 'apt-get', 'update']);
}

export function apt(...packages: string[]): Installer {
  const wait = ['-o', 'DPkg::Lock::Timeout=300'];
  return {
    source: "the system's packages",
    usable: isRoot && which('apt-get') !== undefined,
    async install() {
      await aptUpdate();
      await runQuietly('apt-get', [...wait, 'install', '--yes', '--no-install-recommends', ...packages], {
        DEBIAN_FRONTEND: 'noninteractive',
        // dpkg refuses to run without these.
        PATH: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin',
      });
    },
  };
}

export function homebrew(formula: string): Installer {
  return {
    source: 'Homebrew',
    usable: !isRoot && which('brew') !== undefined,
    install: () => runQuietly('brew', ['install', formula]),
  };
}

/** The command that installs a package by hand on this machine. */
export function installCommand(names: { brew: string; apt: string; dnf: string }): string {
  if (process.platform === 'darwin') return `brew install ${names.brew}`;
  return which('dnf') ? `sudo dnf install ${names.dnf}` : `sudo apt-get install ${names.apt}`;
}
