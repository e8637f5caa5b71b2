import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { launch } from '../../src/local/process';
import type { ChildSettings, Role } from './child';

export interface Child {
  /** What its successor is started with. */
  settings: ChildSettings;
  role: Role;
  source: string;
  version: ChildSettings['version'];
  /** It is never killed or replaced, so that a leak would show. */
  steady: boolean;
  pid: number;
  port: number;
  frozen: boolean;
  kill(): Promise<void>;
  /** Asks it to stop, as a deploy does. */
  retire(): void;
}

const READY = /Ready on port (\d+)\./;
export const NODE = [process.execPath, '--import', require.resolve('tsx')];
const COMMAND = [...NODE, '--expose-gc', join(__dirname, 'child.ts')];

/** How long a process has between SIGTERM and SIGKILL. */
const GRACE = 20_000;

/** Keeps workers and callers running, as a supervisor would. None outlives this process, even if frozen. */
export class Fleet {
  readonly ready = new Set<Child>();
  /** The logs of processes that ended without being killed. */
  readonly crashes: string[] = [];
  /** Why a process last failed to start. */
  failedStart?: Error;
  /** Every process that has been ready, by its ID. */
  private readonly known = new Map<number, Child>();
  private readonly supervisors: Promise<void>[] = [];
  private started = 0;
  private stopping = false;

  constructor(private readonly folder: string) {}

  keep(settings: ChildSettings, env: Record<string, string>) {
    const supervise = async () => {
      // A process that starts while a server is down exits, and is started again.
      while (!this.stopping) {
        await this.live(settings, env).catch((error: Error) => {
          this.failedStart = error;
          return sleep(500);
        });
      }
    };
    this.supervisors.push(supervise());
  }

  awake(role: Role) {
    return [...this.ready].filter((child) => child.role === role && !child.frozen);
  }

  /** The process that the ledger knows by this name. */
  named(name: string) {
    return this.known.get(Number.parseInt(name));
  }

  /** Resolves after the thaw, with how long the freeze really lasted. */
  async freeze(child: Child, length: number) {
    const began = Date.now();
    child.frozen = process.kill(child.pid, 'SIGSTOP');
    await sleep(length, undefined, { ref: false });
    if (this.ready.has(child)) process.kill(child.pid, 'SIGCONT');
    child.frozen = false;
    return Date.now() - began;
  }

  /** Kills them all. Others may be started afterwards. */
  async stop() {
    this.stopping = true;
    await Promise.all([...[...this.known.values()].map((child) => child.kill()), ...this.supervisors]);
    this.stopping = false;
  }

  private async live(settings: ChildSettings, env: Record<string, string>) {
    const { role, source, version, samples } = settings;
    const log = join(this.folder, `${role}-${++this.started}.log`);
    const { pid, exited, stop } = await launch({
      name: role,
      command: [...COMMAND, JSON.stringify(settings)],
      env: { ...env, PATH: process.env.PATH, TSX_TSCONFIG_PATH: join(source, 'tsconfig.json') },
      log,
      ready: READY,
      stopSignal: 'KILL',
    });
    const [, port] = READY.exec(await readFile(log, 'utf8'))!;
    if (this.stopping) return stop();

    const child: Child = {
      ...{ settings, role, source, version, steady: samples !== undefined, pid, port: Number(port), frozen: false },
      kill: () => (this.ready.delete(child), stop()),
      retire: () => {
        this.ready.delete(child);
        process.kill(pid, 'SIGTERM');
        setTimeout(stop, GRACE).unref();
      },
    };
    this.known.set(pid, child);
    this.ready.add(child);
    await exited;
    if (this.ready.delete(child)) this.crashes.push(log);
    await stop();
  }
}
