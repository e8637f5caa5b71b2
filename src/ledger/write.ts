import { applyCommands, needsOf, type Commands } from '../domain/operation/apply';
import type { Transition } from '../domain/operation/decide';
import type { Event } from '../domain/operation/events';
import { nextStep } from '../domain/operation/next-step';
import { summarize } from '../domain/operation/outcome';
import { markOf, type Mark } from '../domain/operation/restore';
import { append } from './append';
import { dueAt } from './due';
import type { Ledger } from './ledger';
import { readStored } from './stored';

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

/**
 * The one way to change an operation: lock, read, decide, append. It returns nothing if there is no such operation.
 * `seen` is the last event that the writer knows of, by which a restored ledger is noticed.
 */
export async function write(ledger: Ledger, id: string, commands: Commands, seen?: Mark): Promise<Written | undefined> {
  const done = await ledger.database.transaction(async (tx) => {
    const [locked] = await tx.query<Locked>(LOCK, [id]);
    if (!locked) return undefined;

    // A new statement, so that it sees what the lock's last holder wrote.
    const began = performance.now();
    const stored = await readStored(tx, id, needsOf(commands));
    const { history, now } = stored;
    const { before, ...transition } = applyCommands(stored, commands, seen);
    const { events, state, step } = transition;

    const summary = summarize(state);
    const due = dueAt(step, now, nextStep(before, now).kind === 'wait');
    await append(tx, { events, state, before: summarize(before), summary, due, now, erased: locked.erased });

    const announced = events.length > 0 ? [...unannounced(history), ...events] : [];
    const change = { tenant: locked.tenant, action: locked.action, events: announced, state, summary };
    return { change, written: { ...transition, now, began, seen: markOf([...history, ...events], state) } };
  });

  if (done && done.change.events.length > 0) ledger.emit('change', done.change);
  return done?.written;
}

/** Whoever claims in their own transaction cannot tell us that it committed, so the next event does. */
function unannounced(history: Event[]): Event[] {
  const last = history.at(-1);
  return last?.type === 'claimed' && last.inTransaction ? [last] : [];
}
