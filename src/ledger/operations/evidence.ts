import type { Logger } from 'pino';
import type { Evidence } from '../../domain/operation/diagnosis';
import { messageOf } from '../../domain/errors';
import type { Queryable } from '../connection/database';

/** Distinct sightings kept of each kind for one operation. A runaway loop must not fill the ledger. */
const KEPT = 25;
const FLUSH_AFTER = 1000;

// Sorted, so that two processes lock rows in the same order.
const UPSERT = `
with seen as (
  select s.*, exists (select from onceward.evidence e where (e.operation_id, e.kind, e.ref) = (s.id, s.kind, s.ref)) as known
  from unnest($1::text[], $2::text[], $3::text[], $4::int[]) with ordinality as s(id, kind, ref, count, place)
),
ranked as (select *, row_number() over (partition by id, kind, known order by place) as rank from seen),
kept as (
  insert into onceward.evidence as e
  select id, kind, ref, count, onceward.now(), onceward.now() from ranked r
  where known or rank + (select count(*) from onceward.evidence where operation_id = r.id and kind = r.kind) <= ${KEPT}
  order by id, kind, ref
  on conflict (operation_id, kind, ref) do update set count = e.count + excluded.count, last_at = excluded.last_at
  returning operation_id, kind, ref
)
insert into onceward.identifiers select ref, operation_id from kept where ref <> '' and kind <> 'fence_lost'
order by 1, 2 on conflict do nothing`;

type Sighted = Pick<Evidence, 'kind' | 'ref'> & { operationId: string };

/** Collects sightings and writes them in batches, off the caller's path. */
export class EvidenceLog {
  #batch = new Map<string, Sighted & { count: number }>();
  #timer?: NodeJS.Timeout;
  #flushed: Promise<void> = Promise.resolve();

  constructor(
    private readonly db: Queryable,
    private readonly logger: Logger,
  ) {}

  add({ operationId, kind, ref }: Sighted): void {
    const key = `${operationId} ${kind} ${ref}`;
    this.#batch.set(key, { operationId, kind, ref, count: (this.#batch.get(key)?.count ?? 0) + 1 });
    this.#timer ??= setTimeout(() => void this.flush(), FLUSH_AFTER).unref();
  }

  /** Never rejects: lost evidence changes no outcome. */
  flush(): Promise<void> {
    this.#flushed = this.#flushed.then(() => this.#write());
    return this.#flushed;
  }

  async read(operationId: string): Promise<Evidence[]> {
    await this.flush();
    return this.db.query(
      `select kind, ref, count::float8, onceward.ms(first_at) as "firstAt", onceward.ms(last_at) as "lastAt"
       from onceward.evidence where operation_id = $1 order by first_at, ref`,
      [operationId],
    );
  }

  async #write(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const batch = [...this.#batch.values()];
    this.#batch = new Map();
    if (batch.length === 0) return;
    const columns = (['operationId', 'kind', 'ref', 'count'] as const).map((field) => batch.map((row) => row[field]));
    await this.db.query(UPSERT, columns).catch((error: unknown) => {
      this.logger.warn({ error: messageOf(error) }, 'Evidence of repeats was not recorded');
    });
  }
}
