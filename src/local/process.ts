import { spawn, type SpawnOptions } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export interface ServerOptions {
  /** Where the data is kept between runs. Without it, the data is thrown away on `stop`. */
  dir?: string;
  /** On 127.0.0.1. Any free port by default. */
  port?: number;
}

export interface Server {
  port: number;
  pid: number;
  /** Resolves when the process has ended, for whatever reason. */
  exited: Promise<void>;
  stop(): Promise<void>;
}

interface Launch extends Pick<SpawnOptions, 'uid' | 'gid' | 'env'> {
  name: string;
  command: string[];
  log: string;
  /** What the log says once the server accepts connections. */
  ready: RegExp;
  stopSignal: 'INT' | 'KILL';
  /** Open files that the server gets as descriptors 3 and up. */
  descriptors?: number[];
}

const START_TIMEOUT = 120_000;
/** The line that says why. A long stack follows it. */
const GO_CRASH = /^(panic|fatal error): /;

// The server gets a process group of its own, so Ctrl-C does not reach it before its users have finished. A watcher in
// that group signals the group when our end of the pipe closes, which a `kill -9` of this process also does. So no
// server is left behind, and no process ID is ever read from a file and killed.
const STOP_WITH_PARENT = 'exec 9<&0; ( (read _ <&9; kill -s "$0" 0) & ); exec "$@" </dev/null 9<&-';

/** Starts a server that lives no longer than this process, and waits until it is ready. */
export async function launch(options: Launch, tries = 3): Promise<Omit<Server, 'port'>> {
  const { name, command, log, ready, stopSignal, descriptors = [], ...identity } = options;
  const output = openSync(log, 'w', 0o600);
  const child = spawn('/bin/sh', ['-c', STOP_WITH_PARENT, stopSignal, ...command], {
    ...identity,
    cwd: '/',
    detached: true,
    stdio: ['pipe', output, output, ...descriptors],
  });
  closeSync(output);

  let running = true;
  const exited = new Promise((resolve) => child.on('exit', resolve).on('error', resolve)).then(() => {
    running = false;
  });
  const stop = (): Promise<void> => {
    child.stdin?.destroy();
    return exited;
  };

  const deadline = performance.now() + START_TIMEOUT;
  while (!ready.test(readFileSync(log, 'utf8'))) {
    if (!running || performance.now() > deadline) {
      await stop();
      const lines = readFileSync(log, 'utf8').trim().split('\n');
      const crash = lines.find((line) => GO_CRASH.test(line));
      // Temporal picks ports for itself some time before it binds them, and crashes if one is taken meanwhile.
      if (crash && tries > 1) return launch(options, tries - 1);
      throw new Error(`${name} did not start: ${crash ?? lines.slice(-3).join(' ')}`);
    }
    await sleep(25);
  }
  return { pid: child.pid!, exited, stop };
}

/** Runs `start` in a private folder: `name` under `dir`, or a temporary one that goes when the server stops. */
export async function inFolder<Started extends Server>(
  dir: string | undefined,
  name: string,
  start: (folder: string) => Promise<Started>,
): Promise<Started> {
  if (dir !== undefined) {
    const folder = resolve(dir, name);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    return start(folder);
  }
  const folder = await mkdtemp(join(tmpdir(), `onceward-${name}-`));
  const discard = (): Promise<void> => rm(folder, { recursive: true, force: true });
  try {
    const server = await start(folder);
    return { ...server, stop: () => server.stop().then(discard) };
  } catch (error) {
    await discard();
    throw error;
  }
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
