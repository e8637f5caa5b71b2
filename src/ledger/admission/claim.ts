import { applyCommands, type Applied, type Commands } from '../../domain/operation/apply';
import type { Event } from '../../domain/operation/events';
import { fold } from '../../domain/operation/evolve';
import type { Surroundings } from '../../domain/operation/gates';
import { summarize } from '../../domain/operation/outcome';
import { markOf } from '../../domain/operation/restore';
import { openAttempt } from '../../domain/operation/state';
import { dueAt, GRACE } from '../jobs/due';
import { factOf } from '../operations/history';
import type { Claim, NewRow, Stored } from './insert';
import type { Change, Ledger } from '../ledger';
import type { OperationRow } from '../operations/read';
import type { FrozenText } from '../operations/requests';
import type { Written } from '../operations/write';

/** An inline caller's request for the first attempt, to be stored in the same commit as the claim. */
export interface FirstFence {
  commands: Commands;
  /** Every name that the action has had. */
  actions: string[];
}

export interface Inserted {
  operation: OperationRow & FrozenText;
  /** To be announced once it is committed. */
  change: Change;
  /** There if the first attempt was won. */
  fence?: Written;
}

/** The surroundings that a first attempt assumes. The insert itself checks that there is no pause and no delay. */
const NOTHING_AROUND: Surroundings = { pausedActions: [], earlierGenerations: [], prerequisites: [] };

export interface PlannedClaim {
  row: NewRow;
  /** What the caller has once the row is stored. */
  inserted(stored: Stored): Inserted;
}

/** Works out the operation's row. Only `admit` calls this, and stores it at once. */
export function planClaim(ledger: Ledger, claim: Claim, first: FirstFence | undefined): PlannedClaim {
  const { tenant, action, fact } = claim;
  const id = ledger.identity.operationId(claim.intent, claim.generation);
  const attempt = first && decideFence(id, claim, first, ledger.clock.now());
  const state = attempt?.state ?? fold(id, [{ seq: 1, at: 0, ...fact }]);
  const summary = summarize(state);
  // Nobody may start the workflow before the caller's commit, so the sweeper does as soon as it sees the row.
  const grace = fact.inTransaction ? 0 : GRACE;
  const due = attempt ? dueAt(attempt.step, attempt.at, false) : null;

  const began = performance.now();
  const row: NewRow = {
    id,
    claim,
    ledger: ledger.id,
    summary,
    facts: attempt ? [fact, ...attempt.events.map(factOf)] : [fact],
    dueIn: attempt && due ? due - attempt.at : grace,
    decidedAt: attempt?.at,
    unlessPaused: attempt && first.actions,
  };

  function inserted({ at, now, revision }: Stored): Inserted {
    ledger.clock.note(now);
    const history: Event[] = attempt?.history ?? [{ seq: 1, at, ...fact }];
    // A retry's claim is a copy of the failed operation's row, so these come last.
    const fresh = { id, summary, createdAt: at, closedAt: null, erased: false, details: null, retriedAs: null };
    const snapshot = { operationId: id, tenant, action, history, now, revision, due };
    const seen = markOf(history, state);
    return {
      operation: Object.assign({}, claim, fresh, { toolCallId: fact.toolCallId }),
      change: { tenant, action, events: history, state: attempt?.state ?? fold(id, history), summary },
      fence: attempt && { events: attempt.events, state, step: attempt.step, now, began, seen, snapshot },
    };
  }
  return { row, inserted };
}

type FirstAttempt = Applied & { history: Event[]; at: number };

/**
 * Applies the commands as if straight after the claim. Nothing is returned unless they start an attempt, and do nothing
 * else.
 */
function decideFence(
  operationId: string,
  claim: Claim,
  { commands }: FirstFence,
  at: number,
): FirstAttempt | undefined {
  if (claim.generation > 0 || claim.fact.after.length > 0) return undefined;
  const claimed: Event = { seq: 1, at, ...claim.fact };
  const decided = applyCommands({ operationId, history: [claimed], now: at, surroundings: NOTHING_AROUND }, commands);
  const isAttemptAlone = decided.events.length === 1 && openAttempt(decided.state) !== undefined;
  return isAttemptAlone ? { history: [claimed, ...decided.events], at, ...decided } : undefined;
}
