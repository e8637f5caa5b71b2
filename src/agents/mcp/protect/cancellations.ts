// Before MCP 2026-07-28, a host that gives up on a call leaves its connection open, and cancels in a request of its own.
// With no session that may reach any process, so the ledger carries it to the one that has the call.
import { messageOf } from '../../../domain/errors';
import type { Context } from '../../../engine/context';
import { noteCancellation, readCancellations } from '../../../ledger/turns/cancellations';
import { scoped } from '../gate';
import { CROSSING } from '../writes/requests';

interface Watched {
  name: string;
  /** On the monotonic clock. */
  arrivedAt: number;
  cancel(): void;
}

/** Those of one person. */
export class Cancellations {
  readonly #watched = new Set<Watched>();

  constructor(
    private readonly context: Context,
    private readonly tenant: string,
    private readonly actor: string,
  ) {}

  publish(hostsId: unknown): void {
    const { ledger, logger } = this.context;
    noteCancellation(ledger.database, this.tenant, this.#nameOf(hostsId)).catch((error: unknown) =>
      logger.warn({ error: messageOf(error) }, "A host's cancellation could not be passed on to other processes"),
    );
  }

  /** Watches a call that has just arrived. Call what this returns once it is answered. */
  watch(hostsId: unknown, cancel: () => void): () => void {
    const call = { name: this.#nameOf(hostsId), arrivedAt: performance.now(), cancel };
    this.#watched.add(call);
    const checkLast = (): void => {
      // An answer that is wrongly taken back costs its model one more step.
      this.#check([call]).catch(cancel);
      this.#watched.delete(call);
    };
    return () => void setTimeout(checkLast, CROSSING).unref();
  }

  /** Whether another call is unanswered, or was answered a moment ago. */
  get hasSeveral(): boolean {
    return this.#watched.size > 1;
  }

  /** Cancels each watched call that its host has cancelled elsewhere. */
  check(): Promise<void> {
    return this.#check([...this.#watched]);
  }

  async #check(calls: Watched[]): Promise<void> {
    const names = calls.map(({ name }) => name);
    for (const { name, ago } of await readCancellations(this.context.ledger.database, names)) {
      const notedAt = performance.now() - ago;
      for (const call of calls) if (call.name === name && call.arrivedAt <= notedAt) call.cancel();
    }
  }

  #nameOf(hostsId: unknown): string {
    const name = scoped('cancellation', JSON.stringify([this.actor, hostsId]));
    return this.context.ledger.identity.name('request', this.tenant, name);
  }
}
