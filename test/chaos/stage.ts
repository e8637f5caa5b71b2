import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client as TemporalClient, Connection } from '@temporalio/client';
import pino from 'pino';
import { Pool } from 'pg';
import { createClient, type Client } from 'onceward';
import { startPostgres, type PostgresServer } from '../../src/local/postgres';
import { startTemporal, type TemporalServer } from '../../src/local/temporal';
import type { ChildSettings, Role } from './child';
import { CONTRACTS } from './contracts';
import { Fleet } from './fleet';
import type { Intent, Lane } from './intents';
import type { Plan } from './plan';
import { Providers } from './providers';
import { Queue } from './queue';
import type { Kill } from './records';

/** These are never killed or replaced. */
export const STEADY: Role[] = ['worker', 'inline-alone'];

/** In the order in which a deploy replaces them. */
const REPLACEABLE: Role[] = [
  'inline-alone',
  'worker',
  'caller',
  'inline',
  'inline-no-temporal',
  'inline-alone',
  'worker',
];

const QUEUE_WITHOUT_WORKERS = 'inline';

/** The servers and processes of one run. All are its own, and on loopback. */
export class Stage {
  readonly providers: Providers;
  readonly fleet: Fleet;
  readonly queue = new Queue(this);
  readonly journals: { answers: string; samples: string };
  readonly replaceable: ChildSettings[] = [];
  readonly kills: Kill[] = [];
  readonly freezes: Promise<number>[] = [];
  /** The operator's. */
  readonly clients = {} as Record<Lane, Client>;
  pool!: Pool;
  private postgres!: PostgresServer;
  private temporal!: TemporalServer;

  constructor(
    readonly plan: Plan,
    /** By their targets. */
    readonly intents: Map<string, Intent>,
    private readonly folder: string,
    readonly signal: AbortSignal,
  ) {
    this.providers = new Providers(plan, intents);
    this.fleet = new Fleet(folder);
    this.journals = { answers: join(folder, 'answers.jsonl'), samples: join(folder, 'samples.jsonl') };
  }

  async start() {
    await this.providers.start();
    this.postgres = await startPostgres({ dir: this.folder });
    this.temporal = await startTemporal({ dir: this.folder });
    const { url: databaseUrl } = this.postgres;
    const { address, namespace } = this.temporal;

    // The worst that a user may have set: a crash loses recent commits, unless the ledger asks otherwise.
    this.pool = new Pool({ connectionString: databaseUrl, max: 2, options: '-c jit=off' }).on('error', () => {});
    await this.pool.query('alter database postgres set synchronous_commit = off');

    const temporal = { address, namespace, tls: false };
    const options = { databaseUrl, logger: pino({ level: 'silent' }) };
    this.clients.served = await createClient({ ...options, temporal });
    this.clients.inline = await createClient({ ...options, temporal: false, taskQueue: QUEUE_WITHOUT_WORKERS });

    const urls = Object.fromEntries(CONTRACTS.map((name) => [name, this.providers.all[name].url]));
    const common = { version: 1, urls, freeze: this.plan.freeze, journal: this.journals.answers };
    const samples = { path: this.journals.samples, every: Math.max(this.plan.gap / 3, 1500) };
    this.replaceable.push(...REPLACEABLE.map((role) => ({ ...common, role }) as ChildSettings));
    const all = [...STEADY.map((role) => ({ ...common, role, samples }) as ChildSettings), ...this.replaceable];
    for (const settings of all) {
      const queue = settings.role === 'inline-alone' && { ONCEWARD_TASK_QUEUE: QUEUE_WITHOUT_WORKERS };
      this.fleet.keep(settings, { DATABASE_URL: databaseUrl, TEMPORAL_ADDRESS: address, ...queue });
    }
    await this.until(() => this.fleet.ready.size === all.length || this.fleet.failedStart);
    if (this.fleet.failedStart) throw this.fleet.failedStart;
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

  async stopTemporal({ wipe }: { wipe: boolean }) {
    await this.temporal.stop();
    if (wipe) await rm(join(this.folder, 'temporal'), { recursive: true });
  }

  async resumeTemporal() {
    this.temporal = await this.onSamePort(() => startTemporal({ dir: this.folder, port: this.temporal.port }));
  }

  /** On a new connection, because one that has seen an outage is slow to try again. */
  async withTemporal<T>(work: (temporal: TemporalClient) => Promise<T>) {
    const connection = Connection.lazy({ address: this.temporal.address });
    const temporal = new TemporalClient({ connection });
    return temporal.withDeadline(Date.now() + 15_000, () => work(temporal)).finally(() => connection.close());
  }

  async stop() {
    await this.fleet.stop();
    this.queue.close();
    const clients = Object.values(this.clients).map((client) => client.close());
    await Promise.all([this.providers.stop(), this.pool?.end(), ...clients]);
    await Promise.all([this.temporal?.stop(), this.postgres?.stop()]);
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
