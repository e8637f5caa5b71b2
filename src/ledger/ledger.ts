import { EventEmitter } from 'node:events';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import { OncewardError } from '../domain/errors';
import type { Evidence } from '../domain/operation/diagnosis';
import type { Event } from '../domain/operation/events';
import { Identity } from '../domain/admission/identity';
import type { Summary } from '../domain/operation/outcome';
import type { State } from '../domain/operation/state';
import { ClockEstimate } from './connection/clock';
import { Database } from './connection/database';
import { EvidenceLog } from './operations/evidence';
import { openSchema } from './migrations/migrate';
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

/** What a ledger says of itself when it is opened. */
interface Facts {
  id: string;
  queue: string;
  identity: Identity;
  clock: ClockEstimate;
}

/** One process's connection to the ledger. What is done with it has a folder for each subject. */
export class Ledger extends EventEmitter<{ change: [Change]; sighting: [Sighting] }> {
  readonly read: Reader;
  readonly waiters: Waiters;
  readonly evidence: EvidenceLog;
  /** For work that is likely to wait for a lock, and so must not have more than one connection. */
  readonly oneAtATime = pLimit(1);
  readonly database: Database;
  readonly #migrates: boolean;
  #facts?: Facts;
  #opening?: Promise<void>;
  #closed?: Promise<void>;

  /** It is of no use until it is `opened`. Only a client that observes goes on without that. */
  constructor({ databaseUrl, poolSize, migrate, logger }: LedgerSettings) {
    super();
    const database = (this.database = new Database(databaseUrl, poolSize));
    this.#migrates = migrate;
    this.read = createReader(database);
    this.waiters = new Waiters(database);
    this.evidence = new EvidenceLog(database, logger);
    this.on('change', ({ state, summary }) => this.waiters.hint(state.operationId, summary));
    this.on('sighting', (sighting) => this.evidence.add(sighting));
  }

  static async open(settings: LedgerSettings): Promise<Ledger> {
    const ledger = new Ledger(settings);
    try {
      await ledger.opened();
      return ledger;
    } catch (error) {
      await ledger.database.close();
      throw error;
    }
  }

  get isOpen(): boolean {
    return this.#facts !== undefined;
  }

  /** Brings the schema up to date and reads the ledger's facts, once. If that failed before, it is tried again. */
  opened(): Promise<void> {
    return (this.#opening ??= openSchema(this.database, this.#migrates).then(
      ({ id, secret, queue, now }) => {
        this.#facts = { id, queue, identity: new Identity(secret), clock: new ClockEstimate(now) };
      },
      (error: unknown) => {
        this.#opening = undefined;
        throw error;
      },
    ));
  }

  whenOpen<T>(work: () => Promise<T>): Promise<T> {
    return this.isOpen ? work() : this.opened().then(work);
  }

  get id(): string {
    return this.#known.id;
  }

  get identity(): Identity {
    return this.#known.identity;
  }

  get clock(): ClockEstimate {
    return this.#known.clock;
  }

  /** The task queue of those who name none. */
  get defaultQueue(): string {
    return this.#known.queue;
  }

  get #known(): Facts {
    if (this.#facts) return this.#facts;
    this.opened().catch(() => {});
    throw new OncewardError('unavailable', 'The ledger has not been reached yet. Try again.');
  }

  close(): Promise<void> {
    this.waiters.close();
    return (this.#closed ??= this.evidence.flush().then(() => this.database.close()));
  }
}
