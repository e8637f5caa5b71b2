import type { Explanation, Operation } from '../../client/inspect';
import { count } from '../../commands/answer';
import { describeTenants, type Pause } from '../../commands/pause';
import type { Evidence } from '../../domain/operation/diagnosis';
import { DECISIONS, type Decision, type Event } from '../../domain/operation/events';
import type { Effect, Outcome } from '../../domain/operation/outcome';
import { fields, table, time } from './terminal';

const EFFECTS: Record<Effect, string> = {
  none: 'nothing has happened',
  possible: 'it may have happened',
  happened: 'it happened',
};

const MEANINGS: Record<Decision, string> = {
  executed: 'You found it at the provider. If you are wrong, the action is lost.',
  not_executed: 'It did not happen: close it as failed. If you are wrong, a retry makes a duplicate.',
  resend: 'It did not happen: send it once more. If you are wrong, that may make a duplicate.',
  abandon: 'Close it without finding out. Nothing more is sent.',
};

const asJson = (value: unknown): string | undefined => (value === undefined ? undefined : JSON.stringify(value));

function outcomeFields(outcome: Outcome): Parameters<typeof fields>[0] {
  const { operationId, status, effect, needsOperator, error } = outcome;
  return {
    Operation: operationId,
    Status: `${status}: ${EFFECTS[effect]}${needsOperator ? ', and it needs an operator' : ''}`,
    Why: error?.message,
    Flag: outcome.flag,
    'Retried as': outcome.retriedAs,
    Attempts: outcome.attempts,
    Object: outcome.objectId,
    Result: asJson(outcome.result) ?? (outcome.resultProblem && `not kept: ${outcome.resultProblem}`),
  };
}

export const describeOutcome = (outcome: Outcome): string[] => fields(outcomeFields(outcome));

export function describeOperation(operation: Operation): string[] {
  return fields({
    ...outcomeFields(operation),
    'Tool call': operation.toolCallId,
    Tenant: operation.tenant,
    Action: operation.action,
    Key: operation.key,
    Target: operation.target,
    Conversation: operation.conversationId,
    Payload: operation.erased ? 'erased' : asJson(operation.payload),
    Actor: asJson(operation.actor),
    Metadata: asJson(operation.metadata),
    Retry: operation.generation || undefined,
    After: operation.after?.join(', '),
    Follows: operation.follows,
    Link: operation.link?.url,
  });
}

/** Events and sightings in order of time, with the tool call's and the provider's IDs kept apart. */
export function timeline(events: Event[], evidence: Evidence[]): string[] {
  const entries = [
    ...events.map((event) => ({ at: event.at, what: event.type as string, said: describeEvent(event) })),
    ...evidence.map((seen) => ({ at: seen.firstAt, what: seen.kind as string, said: describeEvidence(seen) })),
  ].sort((a, b) => a.at - b.at);
  return table([['TIME', 'EVENT', 'DETAIL'], ...entries.map(({ at, what, said }) => [time(at), what, said])]);
}

function describeEvent(event: Event): string {
  const { attempt, decision, why, toolCallId, key, requestId, objectId, by, source } = event as Event &
    Record<string, string | number | undefined>;
  const said = event.details?.reason ?? event.details?.message;
  return [
    attempt !== undefined && `attempt ${attempt}`,
    event.type === 'closed' && event.status,
    event.type === 'lookup_missed' && (event.failed ? 'the lookup failed' : 'nothing found'),
    event.type === 'lookup_missed' && event.clears.length > 0 && `rules out attempt ${event.clears.join(' and ')}`,
    decision,
    why,
    event.type === 'claimed' && event.retryOf && `retry of ${event.retryOf}`,
    toolCallId && `tool call ${toolCallId}`,
    key && `provider key ${key}`,
    'deadline' in event && `deadline ${time(event.deadline)}`,
    requestId && `request ${requestId}`,
    objectId && `object ${objectId}`,
    'keySpent' in event && event.keySpent && 'key spent',
    (by ?? source) && `by ${by ?? source}`,
    asJson(said),
  ]
    .filter(Boolean)
    .join(', ');
}

function describeEvidence({ kind, ref, count: times, lastAt }: Evidence): string {
  const source = kind === 'fence_lost' ? `attempt ${ref}` : ref ? `tool call ${ref}` : 'no tool-call ID';
  return times === 1 ? source : `${source}, ${count(times, 'time')}, last at ${time(lastAt)}`;
}

/** What a person can do now, as a command to fill in. */
export function nextMoves(outcome: Outcome, { refusedDecisions }: Explanation): string[] {
  const { operationId, status, attempts, flag } = outcome;
  const reconcile = `onceward reconcile ${operationId} --attempt ${attempts} --decision`;
  if (status === 'awaiting_approval') return ['', `onceward approve ${operationId}`, `onceward deny ${operationId}`];
  if (flag)
    return ['', 'Put things right at the provider, then clear the flag:', `${reconcile} executed --reason TEXT`];
  if (status !== 'unknown') return [];
  const choices = DECISIONS.map((decision) => {
    const refusal = refusedDecisions[decision];
    return [`  ${decision}`, refusal ? `Not now. ${refusal}` : MEANINGS[decision]];
  });
  return ['', `${reconcile} DECISION --reason TEXT`, ...table(choices)];
}

export const describePause = (pause: Pause): string =>
  `${pause.action} is paused for ${describeTenants(pause)}, by ${pause.by} since ${time(pause.since)}.`;
