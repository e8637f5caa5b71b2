import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client as TemporalClient, Connection } from '@temporalio/client';
import pino from 'pino';
import { Client as PgClient } from 'pg';
import { createClient, type Client } from 'onceward';
import { startPostgres, startTemporal, type PostgresServer, type TemporalServer } from 'onceward/testing';
import type { ChildSettings } from './child';
import { CONTRACTS } from './contracts';
import { Fleet } from './fleet';
import { INLINE_ROLES, type Plan } from './plan';
import { Providers } from './providers';
import type { Kill } from './records';

const ROLES = ['worker', 'worker', 'worker', 'caller', 'caller', ...INLINE_ROLES] as const;

/** The servers and processes of one run. All are its own, and on loopback. */
export class Stage {
  readonly providers: Providers;
  readonly fleet: Fleet;
  readonly journal: string;
  readonly kills: Kill[] = [];
  readonly freezes: Promise<number>[] = [];
  /** The operator's. */
  client!: Client;
  private postgres!: PostgresServer;
  private temporal!: TemporalServer;

  constructor(
    readonly plan: Plan,
    private readonly folder: string,
    readonly signal: AbortSignal,
  ) {
    this.providers = new Providers(plan);
    this.fleet = new Fleet(folder);
    this.journal = join(folder, 'answers.jsonl');
  }

  async start() {
    await writeFile(this.journal, '');
    await this.providers.start();
    this.postgres = await startPostgres({ dir: this.folder });
    this.temporal = await startTemporal({ dir: this.folder });
    const { url: databaseUrl } = this.postgres;
    const { address, namespace } = this.temporal;

    // The worst that a user may have set: a crash loses recent commits, unless the ledger asks otherwise.
    const admin = new PgClient(databaseUrl);
    await admin.connect();
    await admin.query('alter database postgres set synchronous_commit = off').finally(() => admin.end());

    const temporal = { address, namespace, tls: false };
    this.client = await createClient({ databaseUrl, temporal, logger: pino({ level: 'silent' }) });
    const urls = Object.fromEntries(CONTRACTS.map((name) => [name, this.providers.all[name].url]));
    for (const role of ROLES) {
      const settings = { role, urls, freeze: this.plan.freeze, journal: this.journal } as ChildSettings;
      this.fleet.keep(settings, { DATABASE_URL: databaseUrl, TEMPORAL_ADDRESS: address });
    }
    await this.until(() => this.fleet.ready.size === ROLES.length);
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
    await Promise.all([this.providers.stop(), this.client?.close()]);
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
