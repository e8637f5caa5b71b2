import { EventEmitter } from 'node:events';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import type { Evidence } from '../domain/operation/diagnosis';
import type { Event } from '../domain/operation/events';
import { Identity } from '../domain/admission/identity';
import type { Summary } from '../domain/operation/outcome';
import type { State } from '../domain/operation/state';
import { ClockEstimate } from './connection/clock';
import { Database } from './connection/database';
import { EvidenceLog } from './operations/evidence';
import { migrate, requireCurrentSchema } from './migrations/migrate';
import { createReader, type Reader } from './operations/read';
import { Waiters } from './operations/wait';

/** Events that this process has appended. */
export interface Change {
  tenant: string;
  action: string;
  events: Event[];
  state: State;
  summary: Summary;
  awaitsErasure?: boolean;
}

export interface Sighting extends Pick<Evidence, 'kind' | 'ref'> {
  operationId: string;
  action: string;
}

interface LedgerSettings {
  databaseUrl: string;
  poolSize?: number;
  migrate: boolean;
  logger: Logger;
}

/** One process's connection to the ledger. What is done with it has a folder for each subject. */
export class Ledger extends EventEmitter<{ change: [Change]; sighting: [Sighting] }> {
  readonly read: Reader;
  readonly waiters: Waiters;
  readonly evidence: EvidenceLog;
  /** For work that is likely to wait for a lock, and so must not have more than one connection. */
  readonly oneAtATime = pLimit(1);
  #closed?: Promise<void>;

  private constructor(
    readonly database: Database,
    readonly id: string,
    readonly identity: Identity,
    readonly clock: ClockEstimate,
    /** The task queue of those who name none. */
    readonly defaultQueue: string,
    logger: Logger,
  ) {
    super();
    this.read = createReader(database);
    this.waiters = new Waiters(database);
    this.evidence = new EvidenceLog(database, logger);
    this.on('change', ({ state, summary }) => this.waiters.hint(state.operationId, summary));
    this.on('sighting', (sighting) => this.evidence.add(sighting));
  }

  static async open(settings: LedgerSettings): Promise<Ledger> {
    const database = new Database(settings.databaseUrl, settings.poolSize);
    try {
      await (settings.migrate ? migrate(database) : requireCurrentSchema(database));
      await database.prepareIfDirect();
      const rows = await database.query(
        'select id, secret, default_queue as queue, onceward.ms(onceward.now()) as now from onceward.ledger',
      );
      const { id, secret, queue, now } = rows[0] as { id: string; secret: string; queue: string; now: number };
      return new Ledger(database, id, new Identity(secret), new ClockEstimate(now), queue, settings.logger);
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  close(): Promise<void> {
    this.waiters.close();
    return (this.#closed ??= this.evidence.flush().then(() => this.database.close()));
  }
}
