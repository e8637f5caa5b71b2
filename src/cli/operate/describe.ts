import type { Operation } from '../../queries/inspect';
import type { ListedOperation } from '../../ledger/lists/listed';
import { count } from '../../commands/answer';
import { FLAG_SENTENCES } from '../../domain/headline';
import { describeCalls, describeTenants, type Pause } from '../../commands/pause';
import type { Evidence } from '../../domain/operation/diagnosis';
import type { Event } from '../../domain/operation/events';
import type { Effect, Outcome } from '../../domain/operation/outcome';
import { describeRequest, requestsOf } from '../../domain/operation/requests';
import { fields, table, time } from './terminal';

const EFFECTS: Record<Effect, string> = {
  none: 'nothing has happened',
  possible: 'it may have happened',
  happened: 'it happened',
};

const words = (code?: string | number): string | undefined => code?.toString().replaceAll('_', ' ');

const asJson = (value: unknown): string | undefined => (value === undefined ? undefined : JSON.stringify(value));

function effectOf({ status, effect, waiting, retriedAs, error }: Outcome): string {
  if (status === 'failed' && retriedAs) return 'it was retried, so see the retry for what happened';
  if (status === 'processing') return 'the provider has it, and its result is still to come';
  if (status === 'errored') return 'it is not known to have had any effect';
  if (error?.code === 'disputed') return 'reports of it contradict each other';
  return waiting ? 'it has not been sent yet' : EFFECTS[effect];
}

function outcomeFields(outcome: Outcome): Parameters<typeof fields>[0] {
  const { operationId, status, needsOperator, waiting, error, flag, processingSince } = outcome;
  return {
    Operation: operationId,
    Status: `${status}: ${effectOf(outcome)}${needsOperator ? ', and it needs an operator' : ''}`,
    Why: (waiting ?? error)?.message,
    Since: processingSince && time(processingSince),
    Flag: flag && FLAG_SENTENCES[flag],
    'Retried as': outcome.retriedAs,
    Attempts: outcome.attempts,
    Object: outcome.objectId,
    Caveat: outcome.caveat,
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

/** The events, and the repeats that were stopped, in order of time. */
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
    'processing' in event && event.processing && 'the provider has yet to finish it',
    event.type === 'confirmed' && event.failure && `the failure is ${event.failure}`,
    words(decision),
    !(event.type === 'closed' && why === event.status) && words(why),
    event.type === 'claimed' && event.retryOf && `retry of ${event.retryOf}`,
    toolCallId && `tool call ${toolCallId}`,
    key && `provider key ${key}`,
    'deadline' in event && `deadline ${time(event.deadline)}`,
    requestId && `request ${requestId}`,
    ...requestsOf(event).map((one) => describeRequest(one) + (one.requestId ? ` (request ${one.requestId})` : '')),
    objectId && `object ${objectId}`,
    'keySpent' in event && event.keySpent && 'key spent',
    (by ?? source) && `by ${by ?? source}`,
    asJson(said),
  ]
    .filter(Boolean)
    .join(', ');
}

function describeEvidence({ kind, ref, count: times, lastAt }: Evidence): string {
  let source = ref ? `tool call ${ref}` : 'no tool-call ID';
  if (kind === 'fence_lost') source = `attempt ${ref}`;
  return times === 1 ? source : `${source}, ${count(times, 'time')}, last at ${time(lastAt)}`;
}

function whyOf({ flag, retriedAs, error }: ListedOperation): string | undefined {
  if (flag) return words(flag);
  return retriedAs ? `retried as ${retriedAs}` : words(error?.code);
}

export function listTable(operations: ListedOperation[]): string[] {
  const rows = operations.map((operation) => [
    operation.operationId,
    operation.tenant,
    operation.action,
    operation.status,
    operation.attempts,
    time(operation.createdAt),
    operation.waitingSince === undefined ? undefined : time(operation.waitingSince),
    whyOf(operation),
    operation.erased ? 'erased' : operation.target,
  ]);
  const head = [
    'OPERATION',
    'TENANT',
    'ACTION',
    'STATUS',
    'ATTEMPTS',
    'CREATED',
    'NEEDS PERSON SINCE',
    'WHY',
    'TARGET',
  ];
  return table([head, ...rows]);
}

export const describePause = (pause: Pause): string =>
  `${pause.action} is paused for ${describeTenants(pause)}, by ${pause.by} since ${time(pause.since)}. ${describeCalls(pause)}`;
