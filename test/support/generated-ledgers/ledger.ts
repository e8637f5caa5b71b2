// A ledger that grows by seeded calls, whose operations then end in every way. It keeps only what admission reads.
import type { Admission, Known } from '../../../src/domain/admission/situation';
import { isClosed, type Summary } from '../../../src/domain/operation/outcome';
import type { PlacedCall } from '../../../src/ledger/admission/situation';
import type { Queryable } from '../../../src/ledger/connection/database';
import { ROW, type OperationRow } from '../../../src/ledger/operations/read';
import { hold, report } from '../../../src/ledger/turns/turns';
import { MINUTE, nextVersion, type Dice, type Message, type Version } from './calls';

/** It stands still, and is set for one transaction. */
export const SETTABLE_CLOCK = `create or replace function onceward.now() returns timestamptz language sql
  as $$select onceward.at(current_setting('test.now')::float8)$$`;

const ALL_ROWS = `select ${ROW}, o.about, o.actor_hash as "actorHash", array(
    select json_build_object('conversation', conversation, 'status', status, 'at', onceward.ms(reported_at)) from (
      select conversation, status, reported_at from onceward.reports where operation_id = o.id
      union all select o.conversation, o.reported_status, o.reported_at where o.reported_at is not null) told) as reports
  from onceward.operations o where tenant = 'acme' and action = any($1) order by seq`;

const INSERT = `insert into onceward.operations (id, tenant, action, intent, generation, named_by, arguments_hash,
    payload_hash, target_hash, about, actor_hash, conversation, request, follows, status, summary,
    task_queue, version, created_at, updated_at)
  select *, '', 1, onceward.now(), onceward.now() from json_to_record($1) as given(id text, tenant text, action text,
    intent text, generation int, "namedBy" text, "argumentsHash" text, "payloadHash" text, "targetHash" text, about text[],
    "actorHash" text, conversation text, request text, follows text, status text, summary json)
  on conflict do nothing`;

const END = `update onceward.operations set summary = $3, status = $2, due_at = onceward.now(),
  closed_at = case when $4 then case when status = $2 then closed_at else onceward.now() end end where id = $1`;

type Ending = Pick<Summary, 'status'> & Partial<Summary>;

const SUCCEEDED: Ending = { status: 'succeeded' };
const ENDINGS: Ending[] = [
  ...[SUCCEEDED, SUCCEEDED, SUCCEEDED, SUCCEEDED],
  ...(['unknown', 'processing', 'abandoned'] as const).map((status) => ({ status })),
  { status: 'failed', cause: 'rejected' },
  { status: 'cancelled', cause: 'cancelled', attempts: 0 },
];
const TOOL_ENDINGS: Ending[] = [
  ...ENDINGS,
  { status: 'errored', cause: 'plain_error' },
  { status: 'errored', cause: 'unclear_error' },
  { status: 'errored', cause: 'unclear_error' },
  { status: 'failed', cause: 'call_over', attempts: 0 },
  { status: 'abandoned', cause: 'local_error' },
];
const LATE_ENDINGS: Ending[] = [
  SUCCEEDED,
  { status: 'failed', cause: 'failed_at_provider' },
  { status: 'failed', cause: 'disputed' },
];

export class GeneratedLedger {
  version: Version;
  readonly #messages: Message[] = [];
  #now = Date.parse('2026-06-01');
  #made = 0;

  constructor(
    private readonly db: Queryable,
    private readonly dice: Dice,
  ) {
    this.version = nextVersion(dice);
  }

  /** Every operation of the tenant and the action, with all that is known of it. */
  allRows(): Promise<OperationRow[]> {
    return this.db.prepared(ALL_ROWS, [this.version.names]);
  }

  async passTime(): Promise<void> {
    const { chance, pick } = this.dice;
    this.#now += MINUTE * (chance(0.85) ? pick([0, 0.1, 1]) : pick([6, 20, 13 * 60, 24 * 60]));
    await this.db.prepared(`select set_config('test.now', $1, true)`, [String(this.#now)]);
    if (chance(0.05)) this.version = nextVersion(this.dice, this.version);
  }

  /** The latest message, an earlier one that is regenerated, a new one, or none for a backend's call. */
  async nextMessage(): Promise<Message | undefined> {
    const { chance, pick } = this.dice;
    if (chance(this.version.kind === 'action' ? 0.3 : 0.03)) return undefined;
    if (this.#messages.length > 0 && chance(0.5)) return chance(0.7) ? this.#messages.at(-1) : pick(this.#messages);
    const [conversation, actor] = pick([
      ['ada 1', 'ada'],
      ['ada 1', 'ada'],
      ['ada 2', 'ada'],
      ['bob', 'bob'],
      ['guest'],
    ]);
    const message = { conversation, actor, request: `message ${this.#messages.length}` };
    this.#messages.push(message);
    await this.db.prepared('insert into onceward.turns values ($1, onceward.now())', [message.request]);
    return message;
  }

  /** Stores what the rules allow, and at times what they refuse, as other settings or an older release may have. */
  async store(call: PlacedCall, admission: Admission<Known>): Promise<void> {
    const { chance, pick } = this.dice;
    const { turn, targets, actionKey, callerKey } = call;
    if (admission.kind === 'held') {
      const { id, intent } = admission.operation;
      await hold(this.db, turn!.request, turn!.untargeted ? intent : targets[0]!, id);
    }
    if (admission.kind !== 'new' && !chance(0.3)) return;

    const { follows, generation = 0 } = admission.kind === 'new' ? admission : {};
    const [key] = actionKey ?? callerKey ?? [];
    const row = {
      ...call,
      action: call.actions[0],
      intent: key ?? `turn ${this.#made}`,
      generation,
      namedBy: actionKey ? 'action' : key ? 'caller' : 'turn',
      targetHash: targets[0],
      conversation: turn?.conversation,
      request: turn?.request,
      turn: undefined,
    };
    const [of01, of02] = [
      { namedBy: null, request: key ? null : row.request },
      { about: null, actorHash: null },
    ];
    const old = chance(0.15) && pick([{ ...of01, ...of02 }, of02]);
    await this.#insert({ ...row, ...old }, this.version.kind !== 'action', follows);
    if (!chance(0.1)) return;
    // The same arguments, where they must not count.
    const other = pick([{ tenant: 'other' }, { action: 'other' }]);
    const apart = { intent: `other ${this.#made}`, targetHash: 'other', conversation: 'other', request: 'other' };
    await this.#insert({ ...row, ...other, ...apart, actorHash: null }, false);
  }

  retry(failed: OperationRow, follows?: Known): Promise<void> {
    return this.#insert({ ...failed, generation: failed.generation + 1 }, false, follows);
  }

  /** Operations end or change their ends, conversations are told of them, and some are erased. */
  async moveOn(): Promise<void> {
    const { chance, pick, some } = this.dice;
    const rows = await this.allRows();
    for (const row of rows) {
      const { id, summary } = row;
      if (!chance(isClosed(summary) ? 0.01 : summary.status === 'pending' ? 0.75 : 0.2)) continue;
      const hasObject = isClosed(summary) || summary.status === 'processing';
      const ending = pick(hasObject ? LATE_ENDINGS : summary.callerOnly ? TOOL_ENDINGS : ENDINGS);
      const { status } = ending;
      const processingSince = status === 'processing' ? this.#now : undefined;
      const withdrawnIn = status === 'cancelled' && chance(0.6) ? this.#messages.at(-1)?.request : undefined;
      row.summary = {
        attempts: 1,
        needsOperator: false,
        callerOnly: summary.callerOnly,
        processingSince,
        withdrawnIn,
        ...ending,
      };
      await this.db.prepared(END, [id, status, JSON.stringify(row.summary), isClosed(ending)]);
    }
    if (this.#messages.length > 0 && chance(0.4)) {
      const { conversation } = pick(this.#messages.slice(-3));
      const told = some(rows, 0.8).filter((row) => row.conversation === conversation || chance(0.2));
      await report(this.db, { conversation, told: new Map(told.map(({ id, summary }) => [id, summary.status])) });
    }
    const closed = rows.filter(({ summary }) => isClosed(summary));
    if (closed.length > 0 && chance(0.05))
      await this.db.prepared('update onceward.operations set erased_at = onceward.now() where id = $1', [
        pick(closed).id,
      ]);
  }

  async #insert(row: object, callerOnly: boolean, follows?: Known): Promise<void> {
    const status = follows || this.dice.chance(0.05) ? 'awaiting_approval' : 'pending';
    const summary = { status, attempts: 0, needsOperator: false, ...(callerOnly && { callerOnly }) };
    const made = { ...row, id: `op ${this.#made++}`, follows: follows?.id, status, summary };
    await this.db.prepared(INSERT, [JSON.stringify(made)]);
  }
}
