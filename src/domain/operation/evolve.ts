import type { Event, Stall, Success } from './events';
import { leadingObject, statusIn, withReport, type ObjectStatus } from './objects';
import { patienceStart } from './patience';
import { attemptLimit, hasDoubt, isPacing, isProcessing, type Attempt, type State } from './state';
import { LONGEST_LOOKUP_DELAY } from './timing';

type EventOf<Type extends Event['type']> = Extract<Event, { type: Type }>;

/** Rebuilds an operation from all of its events. */
export function fold(operationId: string, events: readonly Event[]): State {
  const [claimed, ...rest] = events;
  if (claimed?.type !== 'claimed') throw new Error(`The events of ${operationId} do not begin with a claim`);
  return rest.reduce(evolve, {
    operationId,
    version: 1,
    policy: claimed.policy,
    schema: claimed.schema,
    // 0.1 does not say, and asked only the caller.
    callerHadApprovalRule: claimed.hasApprovalRule ?? true,
    awaitsApproval: claimed.needsApproval,
    awaitsPrerequisites: claimed.after.length > 0,
    clearedAt: claimed.at,
    attempts: [],
    spentKeys: [],
    lookups: { since: 1, count: 0, lastAt: 0 },
    objects: [],
  });
}

export function evolve(state: State, event: Event): State {
  const next: State = { ...state, ...changes(state, event), version: event.seq };
  if (next.closed) next.stalled = undefined;
  if (next.closed || !(hasDoubt(next) || isProcessing(next))) next.operatorNeeded = undefined;
  const patientSince = patienceStart(next, event);
  if (patientSince !== next.patientSince) next.patientSince = patientSince;
  return next;
}

function changes(state: State, event: Event): Partial<State> {
  switch (event.type) {
    case 'claimed':
    case 'decision_refused':
      return {};
    case 'policy_changed':
      return { policy: event.policy };
    case 'defaults_frozen':
      return { schema: event.schema };
    case 'approval_required':
      return { awaitsApproval: true, clearedAt: event.at, stalled: undefined };
    case 'approved':
      return { awaitsApproval: false, approvedAt: event.at, clearedAt: event.at };
    case 'prerequisites_met':
      return { awaitsPrerequisites: false, clearedAt: Math.max(state.clearedAt, event.metAt) };
    case 'barred':
      return {
        barred: event.why,
        withdrawnIn: event.request,
        stalled: undefined,
        detailSeq: hasDoubt(state) ? state.detailSeq : event.seq,
      };
    case 'stalled':
      return stalled(state, event);
    case 'attempt_started': {
      const { attempt: number, key, token, deadline, at: startedAt } = event;
      const attempt: Attempt = { number, key, token, startedAt, deadline, status: 'open', answered: false };
      return { attempts: [...state.attempts, attempt], stalled: undefined, skipBackoff: undefined };
    }
    case 'attempt_succeeded':
      return { ...ended(state, event, { status: 'succeeded', answered: true }), ...succeeded(state, event) };
    case 'attempt_rejected':
    case 'attempt_uncertain':
      return afterSetback(state, event);
    case 'attempt_errored':
      return { ...ended(state, event, { status: 'errored', answered: true, error: event.why }), detailSeq: event.seq };
    case 'attempt_expired':
      return ended(state, event, { status: 'doubtful' });
    case 'attempt_extended': {
      const extend = (attempt: Attempt): Attempt =>
        attempt.number === event.attempt ? { ...attempt, ranUntil: event.until } : attempt;
      return { attempts: state.attempts.map(extend) };
    }
    case 'clock_stepped':
      return { untimedKeys: state.attempts.map(({ key }) => key) };
    case 'lookup_found': {
      const lookups = { ...state.lookups, count: state.lookups.count + 1, lastAt: event.at };
      return { ...(isProcessing(state) && { lookups, stalled: undefined }), ...succeeded(state, event) };
    }
    case 'confirmed':
      return { ...succeeded(state, event), ...(event.by && { reportedBy: [...(state.reportedBy ?? []), event.by] }) };
    case 'failure_reported': {
      const change = applyReport(state, 'failed', event);
      if (event.by) change.reportedBy = state.reportedBy?.filter((reporter) => reporter !== event.by);
      // With nothing left standing at the provider, there is nothing to look at.
      const isAllGone = change.closed?.status === 'failed' && change.closed.why !== 'disputed';
      return isAllGone ? { ...change, flag: undefined } : change;
    }
    case 'lookup_missed': {
      const { since, count } = state.lookups;
      const lastAt = event.at + Math.min(event.retryAfter ?? 0, LONGEST_LOOKUP_DELAY);
      return {
        attempts: ruleOut(state, ({ number }) => event.clears.includes(number)),
        lookups: event.basis >= since ? { since, count: count + 1, lastAt } : state.lookups,
        stalled: state.stalled?.why === 'paused' ? state.stalled : undefined,
      };
    }
    case 'operator_needed':
      return { operatorNeeded: { why: event.why, lookupsBefore: state.lookups.count }, stalled: undefined };
    case 'call_ended':
      return { callOver: true };
    case 'call_resumed':
    case 'recheck_requested':
      return {
        ...(event.type === 'call_resumed' && { callOver: undefined }),
        ...lookAgain(event),
        attemptLimit: Math.max(attemptLimit(state), state.attempts.length + 1),
        skipBackoff: true,
        barred: permissionAskedAgain(state),
      };
    case 'decision_recorded': {
      const { attempt, decision, by } = event;
      return {
        ...lookAgain(event),
        decision: { attempt, decision, by, applied: decision === 'executed' },
        ...(decision === 'executed' && succeeded(state, event)),
      };
    }
    case 'decision_applied':
      return applied(state, event);
    case 'restore_detected':
      return {
        ...lookAgain(event),
        restored: { deadline: event.at + state.policy.timeout },
        firstClaimedAt: state.firstClaimedAt ?? event.claimedAt,
        lostSince: Math.min(state.lostSince ?? state.clearedAt, event.claimedAt ?? Infinity),
        decision: undefined,
        closed: undefined,
      };
    case 'flagged':
      return {
        flag: event.why,
        flagNumber: (state.flagNumber ?? 0) + 1,
        flaggedBy: event.by,
        ...(event.why === 'second_object' && event.by !== undefined && { hasUnnamedObject: true }),
      };
    case 'flag_cleared':
      return { flag: undefined, flaggedBy: undefined };
    case 'closed':
      return { closed: { status: event.status, why: event.why } };
  }
}

/**
 * When one fault follows another, the stall goes on and its back-off keeps growing. A pause or a wait starts a new
 * stall.
 */
function stalled(state: State, { why, at, until }: EventOf<'stalled'>): Partial<State> {
  const isFault = (reason: Stall): boolean =>
    !isPacing(reason) && !['paused', 'prerequisites', 'caller'].includes(reason);
  const earlier = state.stalled && isFault(state.stalled.why) && isFault(why) ? state.stalled : undefined;
  const reasons = [...new Set([...(earlier?.reasons ?? []), why])];
  return { stalled: { why, since: earlier?.since ?? at, notedAt: at, reasons, until } };
}

/** Lookups made so far no longer count, and nobody need be asked until new ones have been made. */
function lookAgain(event: Event): Partial<State> {
  return { lookups: { since: event.seq, count: 0, lastAt: event.at }, operatorNeeded: undefined };
}

/** `authorize` runs before every attempt, so an operator may let it be asked again. */
function permissionAskedAgain({ barred }: State): State['barred'] {
  return barred === 'not_authorized' ? undefined : barred;
}

function ruleOut(state: State, covers: (attempt: Attempt) => boolean): Attempt[] {
  return state.attempts.map((attempt) =>
    attempt.status === 'doubtful' && covers(attempt) ? { ...attempt, status: 'ruled_out' } : attempt,
  );
}

function ended(state: State, event: Event & { attempt: number }, change: Partial<Attempt>): Partial<State> {
  const attempts = state.attempts.map((attempt) =>
    attempt.number === event.attempt ? { endedAt: event.at, ...attempt, ...change } : attempt,
  );
  const before = state.attempts[event.attempt - 1]?.status;
  // Only a task's attempt is answered twice. One that ends badly is no longer an object that the provider is processing.
  if (before === 'succeeded') return { attempts, objects: [], ...lookAgain(event) };
  return { attempts, ...(before === 'open' && lookAgain(event)) };
}

function afterSetback(state: State, event: EventOf<'attempt_rejected' | 'attempt_uncertain'>): Partial<State> {
  const { key, status, ranUntil, deadline } = state.attempts[event.attempt - 1] as Attempt;
  const change: Partial<Attempt> = { answered: true, retryAfter: event.retryAfter };
  // An `execute` that outlived its deadline may have sent its request just now.
  const overran = ranUntil !== undefined;
  if (overran) change.ranUntil = event.at;
  // A tool is given minutes, and a person should not have to wait them out after it has thrown.
  if (state.policy.callerOnly) change.deadline = Math.min(deadline, event.at);
  if (status !== 'ruled_out') {
    change.status = event.type === 'attempt_rejected' ? 'rejected' : 'doubtful';
    change.final = event.type === 'attempt_rejected' && !event.retryable;
  }
  const clears = event.type === 'attempt_rejected' ? event.clears : undefined;
  const attempts = ruleOut(state, ({ number }) => clears?.includes(number) === true);
  return {
    ...ended({ ...state, attempts }, event, change),
    ...(overran && lookAgain(event)),
    spentKeys: event.keySpent ? [...state.spentKeys, key] : state.spentKeys,
    detailSeq: state.closed || event.attempt < state.attempts.length ? state.detailSeq : event.seq,
  };
}

function succeeded(state: State, event: Event & Success): Partial<State> {
  return applyReport(state, statusIn(event), event);
}

/** A report of an object overrides whatever was thought before, and the operation follows that object from then on. */
function applyReport(state: State, status: ObjectStatus, event: Event & Success): Partial<State> {
  const objects = withReport(state.objects, status, event);
  const known = { objects, restored: undefined };
  const [before, after] = [leadingObject(state.objects)?.status, leadingObject(objects)?.status];
  if (after === 'succeeded') return { ...known, closed: { status: 'succeeded' } };
  const why = state.hasUnnamedObject || objects.some(({ disputed }) => disputed) ? 'disputed' : 'failed_at_provider';
  if (after === 'failed') return { ...known, closed: { status: 'failed', why } };
  if (before === 'processing') return known;

  // The report counts as the first lookup. Any question to an operator, or decision, was about a doubt that is now
  // over.
  const lookups = { since: event.seq, count: 1, lastAt: event.at };
  return { ...known, lookups, closed: undefined, stalled: undefined, operatorNeeded: undefined, decision: undefined };
}

function applied(state: State, event: Event): Partial<State> {
  const decision = state.decision && { ...state.decision, applied: true };
  if (decision?.decision === 'abandon') return { decision };
  const cleared: Partial<State> = { decision, attempts: ruleOut(state, () => true), restored: undefined };
  if (decision?.decision !== 'resend') return cleared;
  return {
    ...cleared,
    attemptLimit: state.attempts.length + 1,
    skipBackoff: true,
    clearedAt: event.at,
    barred: permissionAskedAgain(state),
  };
}
