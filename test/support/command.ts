import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const ROOT = join(__dirname, '..', '..');

/** Keeps a command from the local ledger of whoever runs the tests. It still finds the servers that were installed for them. */
export const NO_HOME = {
  HOME: join(process.env.ONCEWARD_TEST_SCRATCH ?? tmpdir(), 'onceward-no-home'),
  XDG_CACHE_HOME: process.env.XDG_CACHE_HOME || join(homedir(), '.cache'),
};

interface Options {
  cwd?: string;
  env?: Record<string, string>;
}

/** Starts a command in a process group of its own, as a terminal does, with none of this shell's Onceward settings. */
export function startCommand([command, ...args]: string[], { cwd = ROOT, env }: Options = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(DATABASE_URL|TEMPORAL_|ONCEWARD_)/.test(name));
  const child = spawn(command!, args, {
    cwd,
    env: { ...Object.fromEntries(inherited), ...env },
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  let running = true;
  const done = once(child, 'close').then(([code]) => {
    running = false;
    return { code: code as number | null, ...output };
  });

  return {
    child,
    done,
    /** Resolves with the match once either stream has printed it. */
    async printed(pattern: RegExp) {
      for (;;) {
        const text = output.stdout + output.stderr;
        const match = pattern.exec(text);
        if (match) return match;
        if (!running) throw new Error(`${args.join(' ')} ended without printing ${pattern}:\n${text}`);
        await sleep(25);
      }
    },
    /** Signals the whole group, as Ctrl-C does, and waits for the end. */
    signal(name: NodeJS.Signals) {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid!, name);
      return done;
    },
  };
}

export type RunningCommand = ReturnType<typeof startCommand>;

/** Runs a command to its end and returns what it printed. It must succeed. */
export async function runCommand(command: string[], options?: Options) {
  const { code, stdout, stderr } = await startCommand(command, options).done;
  if (code !== 0) throw new Error(`${command.join(' ')} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** Starts `onceward` from the sources. In any `cwd`, a config's imports of `onceward` resolve to them too. */
export function startCli(args: string[], { cwd, env }: Options = {}) {
  const main = [
    process.execPath,
    '--import',
    join(ROOT, 'node_modules/tsx/dist/loader.mjs'),
    join(ROOT, 'src/cli/main.ts'),
  ];
  const own = { TSX_TSCONFIG_PATH: join(ROOT, 'tsconfig.json'), ...NO_HOME };
  return startCommand([...main, ...args], { cwd, env: { ...own, ...env } });
}
