import { setTimeout as sleep } from 'node:timers/promises';
import { OncewardError } from '../../domain/errors';
import { applyCommands, needsOf, type Applied, type Commands } from '../../domain/operation/apply';
import type { Command } from '../../domain/operation/commands';
import type { Transition } from '../../domain/operation/decide';
import type { Event } from '../../domain/operation/events';
import { nextStep } from '../../domain/operation/next-step';
import { summarize } from '../../domain/operation/outcome';
import { nextPermit } from '../../domain/operation/permits';
import { markOf, type Mark } from '../../domain/operation/restore';
import { append } from './append';
import { ESTIMATE_SLACK } from '../connection/clock';
import { SERIALIZATION_FAILURE, sqlState } from '../connection/database';
import { dueAt } from '../jobs/due';
import { readKept, spendKept, type Kept } from './kept';
import type { Ledger } from '../ledger';
import { readUsage, type LimitScope, type ScopedPermit } from '../limits/permits';
import { readSnapshot, type Snapshot } from './stored';

export interface Written extends Transition {
  /** The ledger's clock. */
  now: number;
  /** The monotonic clock, read before the ledger's. */
  began: number;
  seen: Mark;
  /** The operation as this write left it. */
  snapshot: Snapshot;
  /** There if it began an attempt under a limit. */
  permit?: ScopedPermit;
}

/** A process that froze for longer than this, between reading and appending, decides again. */
const READ_SLACK = 10_000;
const PATIENCE = 20_000;
const LONGEST_PAUSE = 100;

/**
 * The one way to change an operation: read, decide, and append if nobody else has written meanwhile; otherwise start
 * again. It returns nothing if there is no such operation. `seen` is the last event that the writer knows of, by which
 * a restored ledger is noticed. A fence under a limit gives its `scope`.
 */
export async function write(
  ledger: Ledger,
  id: string,
  commands: Commands,
  seen?: Mark,
  scope?: LimitScope,
): Promise<Written | undefined> {
  const giveUpAt = performance.now() + PATIENCE;
  // Almost no object has a report kept for it, so they are read only after an append has been turned down.
  let kept: Kept | undefined;
  for (let tries = 0; performance.now() < giveUpAt; tries++) {
    const began = performance.now();
    const [snapshot, usage] = await Promise.all([
      readSnapshot(ledger.database, id, needsOf(commands)),
      scope && readUsage(ledger.database, scope, id),
    ]);
    if (!snapshot) return undefined;
    ledger.clock.note(snapshot.now);
    const surroundings = snapshot.surroundings && { ...snapshot.surroundings, usage };
    const decided = applyCommands({ ...snapshot, surroundings, kept: kept?.reports }, commands, seen);
    const attempt = decided.events.find((event) => event.type === 'attempt_started');
    const permit = scope && usage && attempt && { ...scope, ...nextPermit(usage, attempt) };
    const written = await store(ledger, snapshot, decided, READ_SLACK, { kept, permit });
    if (written) {
      if (kept && decided.newObjectId !== undefined) await spendKept(ledger.database, kept);
      return { began, permit, ...written };
    }
    if (decided.newObjectId !== undefined) kept = await readKept(ledger.database, id, decided.newObjectId);
    if (tries > 0) await sleep(Math.random() * Math.min(2 ** tries, LONGEST_PAUSE));
  }
  throw new OncewardError('unavailable', `Another transaction keeps ${id} locked. Try again once it has ended.`);
}

/**
 * Records a success, or a tool's own error, straight after the writer's last write and without reading again. No pause
 * or window is counted from either, so the estimated clock is good enough. If anything has changed meanwhile, it
 * stores nothing and returns nothing.
 */
export async function writeEnding(ledger: Ledger, last: Written, command: Command): Promise<Written | undefined> {
  const snapshot = { ...last.snapshot, now: Math.max(last.seen.at, ledger.clock.now()) };
  const decided = applyCommands(snapshot, [command]);
  if (decided.state.objects.length === 0 && decided.state.closed?.status !== 'errored') return undefined;
  const written = await store(ledger, snapshot, decided, ESTIMATE_SLACK);
  return written && { began: last.began, ...written };
}

async function store(
  ledger: Ledger,
  snapshot: Snapshot,
  { before, events, state, step, refusal, newObjectId }: Applied,
  slack: number,
  { kept, permit }: { kept?: Kept; permit?: ScopedPermit } = {},
): Promise<Omit<Written, 'began'> | undefined> {
  const { tenant, action, now, awaitsErasure } = snapshot;
  const summary = summarize(state);
  const due = dueAt(step, now, nextStep(before, now).kind === 'wait');

  let revision: string | undefined = snapshot.revision;
  if (events.length > 0 || due !== snapshot.due) {
    const newObject =
      newObjectId === undefined ? undefined : { tenant, id: newObjectId, keptVersion: kept?.version ?? 0 };
    const added = { revision, events, state, before: summarize(before), summary, due, now, slack, newObject, permit };
    revision = await append(ledger.database, added).catch(unlessOvertaken);
    if (revision === undefined) return undefined;
  }

  if (events.length > 0) {
    const announced = [...unannounced(snapshot.history), ...events];
    ledger.emit('change', { tenant, action, events: announced, state, summary, awaitsErasure });
  }
  const history = [...snapshot.history, ...events];
  return {
    events,
    state,
    step,
    refusal,
    now,
    seen: markOf(history, state),
    snapshot: { ...snapshot, history, revision, due },
  };
}

/** Where the default isolation level is above read committed, PostgreSQL reports another's write as an error. */
function unlessOvertaken(error: unknown): undefined {
  if (sqlState(error) !== SERIALIZATION_FAILURE) throw error;
  return undefined;
}

/** A claim in a caller's transaction may be rolled back, so it is announced only with the next event. */
function unannounced(history: Event[]): Event[] {
  const last = history.at(-1);
  return last?.type === 'claimed' && last.inTransaction ? [last] : [];
}
