import { areTwoRequests } from '../../domain/admission/requests';
import { digestOfStamps, stampOf } from '../admission/digest';
import type { Facts } from '../admission/facts';
import type { Ledger } from '../ledger';
import type { OperationRow } from '../operations/read';
import { hasOperationIn, seeRequest, type FirstSeen, type Noted } from './turns';

/** Where a turn stands. The names are keyed hashes, and `began` is on the monotonic clock. */
export interface Position {
  conversation: string;
  /** It is certain only once the request is noted. */
  request: string;
  /** There if the turn's actor is a person. */
  actorHash?: string;
  began: number;
}

/** What a turn knows of its request in the ledger: whether its arrival is noted, and which operations it has made. */
export class KnownRequest {
  /** No earlier run has noted it. */
  isFirstRun = false;
  #noted?: Promise<void>;
  /** By ID, oldest first. */
  readonly #operations = new Map<string, { row: OperationRow; stamp?: string }>();

  constructor(
    private readonly ledger: Ledger,
    private readonly tenant: string,
    readonly position: Position,
  ) {
    // Now and not at the first write: the user may have typed this before an earlier reply reached them. Only a write
    // that comes at once takes the note with it.
    setImmediate(() => void this.noted().catch(() => {}));
  }

  get needsNote(): boolean {
    return this.#noted === undefined;
  }

  /** Resolves once the ledger has noted the request's arrival. If that failed before, it is tried again. */
  noted(): Promise<void> {
    return (this.#noted = this.#noted?.catch(() => this.#note()) ?? this.#note());
  }

  /** The note has gone with a claim. */
  noteSent(reply: Promise<Noted>): void {
    this.#noted = reply.then(({ isOwn, isNow }) => (isOwn ? void (this.isFirstRun = isNow) : this.#note()));
    this.#noted.catch(() => {});
  }

  /** The facts as they are on a quiet day: there is nothing but what this turn has made, and no report counts. */
  likelyFacts(): Facts {
    const known = [...this.#operations.values()];
    const digest = digestOfStamps(known.map((one) => (one.stamp ??= stampOf(one.row))));
    return { now: this.ledger.clock.now(), firstSeenAt: 0, holds: [], operations: known.map(({ row }) => row), digest };
  }

  /** The facts have been read. */
  learn({ operations }: Facts): void {
    this.#operations.clear();
    for (const row of operations) if (row.request === this.position.request) this.add(row);
  }

  add(operation: OperationRow): void {
    // Inputs and results may be large, and no rule reads them.
    const row = { ...operation, details: null, envelope: null, payload: null, arguments: null };
    this.#operations.set(row.id, { row });
  }

  /** One of its operations has moved on. Such a row need not have all that admission reads. */
  update({ id, summary, closedAt }: OperationRow): void {
    const known = this.#operations.get(id);
    if (known) this.#operations.set(id, { row: { ...known.row, summary, closedAt } });
  }

  async #note(): Promise<void> {
    const { ledger, tenant, position } = this;
    const { conversation, actorHash, began } = position;
    const see = async (request: string): Promise<FirstSeen> =>
      (await seeRequest(ledger.database, { tenant, conversation, actorHash, began, request })) ?? see(request);

    let first = await see(position.request);
    if (areTwoRequests(first, position) && !(await hasOperationIn(ledger.database, first.request, conversation))) {
      first = await see(ledger.identity.name('request', tenant, `${first.request} ${actorHash}`));
    }
    position.request = first.request;
    this.isFirstRun = first.isNow;
  }
}
