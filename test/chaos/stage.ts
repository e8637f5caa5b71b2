import { execFile } from 'node:child_process';
import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Client as TemporalClient, Connection } from '@temporalio/client';
import pino from 'pino';
import { Pool } from 'pg';
import { createClient, type Client } from 'onceward';
import { startPostgres, type PostgresServer } from '../../src/local/postgres';
import { startTemporal, type TemporalServer } from '../../src/local/temporal';
import { ROOT } from '../support/command';
import { buildRelease } from '../support/release-0.1/build';
import type { ChildSettings, Role } from './child';
import { CONTRACTS } from './contracts';
import { Fleet } from './fleet';
import { Host } from './hosts';
import { PROXY_TENANTS, type Intent, type Lane } from './intents';
import type { Plan } from './plan';
import { Providers } from './providers';
import { Queue } from './queue';
import type { Kill, Outage } from './records';

/** These are never killed or replaced during the storm. */
export const STEADY: Role[] = ['worker', 'worker-no-temporal', 'inline-alone'];

/** They begin on release 0.2. A deploy replaces them in this order. */
const UPGRADED: Role[] = ['inline-alone', 'worker', 'caller', 'inline', 'inline-no-temporal'];

/** The others share the task queue that Temporal's workers serve. */
const QUEUES: Partial<Record<Role, string>> = { 'inline-alone': 'inline', 'worker-no-temporal': 'polled' };

/** The servers and processes of one run. All are its own, and on loopback. */
export class Stage {
  readonly providers: Providers;
  readonly fleet: Fleet;
  readonly queue = new Queue(this);
  readonly journals: { answers: string; samples: string };
  readonly replaceable: ChildSettings[] = [];
  readonly kills: Kill[] = [];
  readonly outages: Outage[] = [];
  /** By their tenants. */
  readonly hosts = new Map<string, Host>();
  /** It is too late to kill a tool with no rules, whose call would be `pending` for five minutes. */
  sparesTools = false;
  readonly freezes: Promise<number>[] = [];
  /** The operator's. */
  readonly clients = {} as Record<Lane, Client>;
  pool!: Pool;
  /** The folder of release 0.2. */
  private previous?: string;
  private postgres!: PostgresServer;
  private temporal?: TemporalServer;

  constructor(
    readonly plan: Plan,
    /** By their targets. */
    readonly intents: Map<string, Intent>,
    readonly folder: string,
    readonly signal: AbortSignal,
  ) {
    this.providers = new Providers(plan, intents);
    this.fleet = new Fleet(folder);
    this.journals = { answers: join(folder, 'answers.jsonl'), samples: join(folder, 'samples.jsonl') };
  }

  async startLedger() {
    await this.providers.start();
    this.postgres = await startPostgres({ dir: this.folder });
    // The worst that a user may have set: a crash loses recent commits, unless the ledger asks otherwise.
    this.pool = new Pool({ connectionString: this.postgres.url, max: 2, options: '-c jit=off' }).on('error', () => {});
    await this.pool.query('alter database postgres set synchronous_commit = off');
  }

  /** Starts the servers, and processes of release 0.2. */
  async startPrevious() {
    const source = (this.previous = buildRelease('0.2'));
    const startingTemporal = startTemporal({ dir: this.folder }).then((server) => (this.temporal = server));
    await Promise.all([this.startLedger(), startingTemporal]);
    this.replaceable.push(...UPGRADED.map((role) => ({ ...this.settingsOf(role), source })));
    await this.startProcesses(this.replaceable);
  }

  /** The operator's clients are the first of today's code to open the ledger. */
  async migrate() {
    // From now on 0.2 cannot start again.
    for (const place of this.replaceable) place.source = ROOT;
    const options = { databaseUrl: this.postgres.url, logger: pino({ level: 'silent' }) };
    const alone = (role: Role) => createClient({ ...options, temporal: false, taskQueue: QUEUES[role] });
    this.clients.everyday = this.clients.inline = await alone('inline-alone');
    this.clients.polled = await alone('worker-no-temporal');
    if (!this.temporal) return;
    const { address, namespace } = this.temporal;
    this.clients.served = await createClient({ ...options, temporal: { address, namespace, tls: false } });
  }

  /** The steady processes, and those that 0.2 does not have. */
  async startToday() {
    const samples = { path: this.journals.samples, every: Math.max(this.plan.gap / 3, 1500) };
    const worker = this.settingsOf('worker-no-temporal');
    this.replaceable.push(worker);
    for (const tenant of PROXY_TENANTS) this.hosts.set(tenant, new Host(this, tenant));
    await Promise.all([
      this.startProcesses([worker, ...STEADY.map((role) => ({ ...this.settingsOf(role), samples }))]),
      ...[...this.hosts.values()].map((host) => host.start(this.environmentOf('inline-alone'))),
    ]);
  }

  settingsOf(role: Role): ChildSettings {
    const { freeze, toolTimeout } = this.plan;
    const urls = Object.fromEntries(CONTRACTS.map((name) => [name, this.providers.all[name].url]));
    const journal = this.journals.answers;
    return { role, source: ROOT, version: 1, urls: urls as ChildSettings['urls'], freeze, toolTimeout, journal };
  }

  async startProcesses(all: ChildSettings[], environment: Record<string, string> = {}) {
    const { fleet } = this;
    fleet.failedStart = undefined;
    for (const settings of all) fleet.keep(settings, { ...this.environmentOf(settings.role), ...environment });
    const isReady = (settings: ChildSettings) => [...fleet.ready].some((child) => child.settings === settings);
    await this.until(() => all.every(isReady) || fleet.failedStart);
    if (fleet.failedStart) throw fleet.failedStart;
  }

  /** Like every wait of the run, it throws once the run is interrupted or out of time. */
  pause(ms: number) {
    return sleep(Math.max(ms, 0), undefined, { signal: this.signal });
  }

  /** Polls until `check` gives something truthy, which it returns, or until the time is up. */
  async until<T>(check: () => T | Promise<T>, { timeout = Infinity, every = 50 } = {}) {
    for (const deadline = Date.now() + timeout; ; await this.pause(every)) {
      const value = await check();
      if (value || Date.now() > deadline) return value;
    }
  }

  /** SIGQUIT ends PostgreSQL with no checkpoint and no flush, so the next start is a recovery from a crash. */
  async stopPostgres({ crash }: { crash: boolean }) {
    if (crash) {
      process.kill(this.postgres.pid, 'SIGQUIT');
      await this.postgres.exited;
    }
    await this.postgres.stop();
  }

  async resumePostgres() {
    this.postgres = await this.onSamePort(() => startPostgres({ dir: this.folder, port: this.postgres.port }));
  }

  /** A copy of PostgreSQL's files, which is far quicker to make and to restore than a dump. */
  async backUp() {
    await this.stopPostgres({ crash: false });
    await promisify(execFile)('cp', ['-a', 'data', 'backup'], { cwd: join(this.folder, 'postgres') });
    await this.resumePostgres();
  }

  async restore() {
    const [data, backup] = [join(this.folder, 'postgres/data'), join(this.folder, 'postgres/backup')];
    await this.stopPostgres({ crash: false });
    await rm(data, { recursive: true });
    await rename(backup, data);
    await this.resumePostgres();
  }

  async stopTemporal({ wipe }: { wipe: boolean }) {
    await this.temporal!.stop();
    if (wipe) await rm(join(this.folder, 'temporal'), { recursive: true });
  }

  async resumeTemporal() {
    this.temporal = await this.onSamePort(() => startTemporal({ dir: this.folder, port: this.temporal!.port }));
  }

  /** On a new connection, because one that has seen an outage is slow to try again. */
  async withTemporal<T>(work: (temporal: TemporalClient) => Promise<T>) {
    const connection = Connection.lazy({ address: this.temporal!.address });
    const temporal = new TemporalClient({ connection });
    return temporal.withDeadline(Date.now() + 15_000, () => work(temporal)).finally(() => connection.close());
  }

  async stopProcesses() {
    await Promise.all([this.fleet.stop(), ...[...this.hosts.values()].map((host) => host.stop())]);
  }

  async stop() {
    await this.stopProcesses();
    this.queue.close();
    const clients = [...new Set(Object.values(this.clients))].map((client) => client.close());
    await Promise.all([this.providers.stop(), this.pool?.end(), ...clients]);
    await Promise.all([this.temporal?.stop(), this.postgres?.stop()]);
    if (this.previous) await rm(this.previous, { recursive: true });
  }

  private environmentOf(role: Role): Record<string, string> {
    const queue = QUEUES[role];
    return {
      DATABASE_URL: this.postgres.url,
      ...(queue ? { ONCEWARD_TASK_QUEUE: queue } : { TEMPORAL_ADDRESS: this.temporal!.address }),
    };
  }

  /** Some outgoing connection may have been given the port in the meantime. */
  private async onSamePort<T>(start: () => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await start();
      } catch (error) {
        if (tries === 90) throw error;
        await this.pause(1000);
      }
    }
  }
}
