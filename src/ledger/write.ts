import type { Command, Gates } from '../domain/operation/commands';
import { decide, type Transition } from '../domain/operation/decide';
import type { Event } from '../domain/operation/events';
import { fold } from '../domain/operation/evolve';
import { nextStep } from '../domain/operation/next-step';
import { summarize } from '../domain/operation/outcome';
import type { State } from '../domain/operation/state';
import { append } from './append';
import { dueAt } from './due';
import { EVENTS, toEvents, type StoredEvent } from './history';
import type { Ledger } from './ledger';

/** The last event that a workflow has seen. Its time tells it from another with the same number. */
export interface Mark {
  seq: number;
  at: number;
  /** When the operation was first claimed. */
  claimedAt: number;
}

export interface Written extends Transition {
  /** The ledger's clock. */
  now: number;
  /** The monotonic clock, read before the ledger's. */
  began: number;
  seen: Mark;
}

interface Locked {
  tenant: string;
  action: string;
  erased: boolean;
}

const LOCK = `select tenant, action, erased_at is not null as erased, onceward.durable()
  from onceward.operations where id = $1 for update`;

const CLOCK_AND_EVENTS = `onceward.ms(onceward.now()) as now, ${EVENTS} as events`;

const GATES = `json_build_object(
  'paused', exists (select from onceward.pauses where action = o.action and tenant in ('', o.tenant)),
  'superseded', o.generation > 0 and exists (
    select from onceward.operations where intent = o.intent and status = 'succeeded'),
  'prerequisites', (
    select case when bool_or(p.id is null or p.closed_at is not null and p.status <> 'succeeded') then to_json('failed'::text)
      when bool_or(p.closed_at is null) then to_json('open'::text)
      else to_json(coalesce(onceward.ms(max(p.closed_at)), 0)) end
    from unnest(o.after) as needed(id) left join onceward.operations p using (id)))`;

/** Whether the ledger lacks the marked event, and has not noticed a restore since. */
function isLost({ seq, at }: Mark, history: Event[]): boolean {
  return history[seq - 1]?.at !== at && !history.some((event) => event.type === 'restore_detected' && event.at > at);
}

/**
 * The one write path: lock, read, decide, append, project. It returns nothing if there is no such operation.
 * Commands that depend on the gates or the locked state are given as a function.
 */
export async function write(
  ledger: Ledger,
  id: string,
  commands: Command[] | ((gates: Gates, state: State) => Command[]),
  seen?: Mark,
): Promise<Written | undefined> {
  const done = await ledger.database.transaction(async (tx) => {
    const [locked] = await tx.query<Locked>(LOCK, [id]);
    if (!locked) return undefined;

    // A new statement, so that it sees what the lock's last holder wrote.
    const began = performance.now();
    const columns = Array.isArray(commands) ? CLOCK_AND_EVENTS : `${CLOCK_AND_EVENTS}, ${GATES} as gates`;
    const rows = await tx.query(`select ${columns} from onceward.operations o where id = $1`, [id]);
    const { now, gates, events } = rows[0] as { now: number; gates: Gates; events: StoredEvent[] };
    const history = toEvents(events);
    const before = fold(id, history);

    const noticed: Command[] =
      seen && isLost(seen, history) ? [{ type: 'detect_restore', claimedAt: seen.claimedAt }] : [];
    const asked = Array.isArray(commands) ? commands : commands(gates, before);
    const [first = { type: 'advance' }, ...rest] = [...noticed, ...asked];
    let transition = decide(before, first, now);
    for (const command of rest) {
      const next = decide(transition.state, command, now);
      transition = { ...next, events: [...transition.events, ...next.events] };
    }

    const summary = summarize(transition.state);
    const due = dueAt(transition.step, now, nextStep(before, now).kind === 'wait');
    await append(tx, { ...transition, before: summarize(before), summary, due, now, erased: locked.erased });

    const { seq, at } = transition.events.at(-1) ?? (history.at(-1) as Event);
    const claimedAt = transition.state.firstClaimedAt ?? (history[0] as Event).at;
    return { locked, summary, written: { ...transition, now, began, seen: { seq, at, claimedAt } } };
  });
  if (!done) return undefined;

  const { locked, summary, written } = done;
  const { events, state } = written;
  if (events.length > 0)
    ledger.emit('change', { tenant: locked.tenant, action: locked.action, events, state, summary });
  return written;
}
