import type { Logger } from 'pino';
import { messageOf } from '../domain/errors';
import type { Event } from '../domain/operation/events';
import { isClosed } from '../domain/operation/outcome';
import { readGauges } from '../ledger/lists/gauges';
import type { Change, Ledger } from '../ledger/ledger';
import type { Exposition, Tallies, Tally } from './exposition';

const ANSWERS: Partial<Record<Event['type'], string>> = {
  attempt_succeeded: 'success',
  attempt_rejected: 'no_effect',
  attempt_uncertain: 'uncertain',
  attempt_errored: 'errored',
  attempt_expired: 'expired',
};

/** A caller over HTTP may give its action any name. Names past this many share one label, so that memory is bounded. */
const MAX_ACTIONS = 1000;

function add(tally: Tally, action: string, label: string): void {
  const counts = tally.get(action) ?? {};
  counts[label] = (counts[label] ?? 0) + 1;
  tally.set(action, counts);
}

/** Counts what this process does in plain maps, so that prom-client is loaded only by an attempt or a scrape. */
export class Metrics {
  readonly #tallies: Tallies = { events: new Map(), closed: new Map(), stopped: new Map() };
  readonly #actions = new Set<string>();
  #exposition?: Promise<Exposition>;

  constructor(
    private readonly ledger: Ledger,
    private readonly logger: Logger,
  ) {
    ledger.on('change', (change) => this.#count(change));
    ledger.on('sighting', ({ action, kind }) => add(this.#tallies.stopped, this.#labelOf(action), kind));
  }

  /** The process's own figures are still given when the ledger does not answer. */
  async text(): Promise<string> {
    const gauges = await readGauges(this.ledger.database).catch((error: unknown) => {
      this.logger.warn({ error: messageOf(error) }, "The ledger's metrics could not be read");
      return undefined;
    });
    return (await this.#load()).text(this.#tallies, gauges);
  }

  #load(): Promise<Exposition> {
    return (this.#exposition ??= import('./exposition').then(({ Exposition }) => new Exposition()));
  }

  #labelOf(action: string): string {
    if (this.#actions.size < MAX_ACTIONS) this.#actions.add(action);
    return this.#actions.has(action) ? action : '(other)';
  }

  #count({ action: name, events, state, summary }: Change): void {
    const action = this.#labelOf(name);
    // A report of an object can close an operation with no `closed` event. It then becomes the summary's `detailSeq`,
    // which a report that adds nothing does not.
    const closing = events.some(
      ({ type, seq }) => type === 'closed' || (state.objects.length > 0 && seq === summary.detailSeq),
    );
    if (closing && isClosed(summary)) add(this.#tallies.closed, action, summary.status);
    for (const event of events) {
      add(this.#tallies.events, action, event.type);
      const answer = ANSWERS[event.type];
      const attempt = 'attempt' in event ? state.attempts[event.attempt - 1] : undefined;
      // An answer that comes after its attempt expired would count the attempt twice.
      if (!answer || attempt?.endedAt !== event.at) continue;
      const seconds = ((answer === 'expired' ? attempt.deadline : event.at) - attempt.startedAt) / 1000;
      void this.#load().then(({ attempts }) => attempts.observe({ action, answer }, seconds));
    }
  }
}
