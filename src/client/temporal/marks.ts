// Finds, in a workflow's history, the last event of the ledger that the workflow knows of.
import type { WorkflowHandle } from '@temporalio/client';
import type { Mark } from '../../domain/operation/restore';
import { ATTEMPT_SIGNAL, laterMark, type Bookmark } from '../../workflows/protocol';

type History = Awaited<ReturnType<WorkflowHandle['fetchHistory']>>;
type HistoryEvent = NonNullable<History['events']>[number];

interface Payload {
  data?: Uint8Array | null;
}

/** Stored in histories, where it tells a dismissal from an operator's termination. So it must not change. */
export const DISMISSED = 'The caller closed the operation, so no worker is needed.';

export function lastMarkIn(history: History): Mark | undefined {
  const events = history.events ?? [];
  return laterMark(lastOf(events.flatMap(seenByWorkflow)), lastOf(events.flatMap(toldByCaller)));
}

function seenByWorkflow(event: HistoryEvent): Payload[] {
  return (
    event.workflowExecutionStartedEventAttributes?.input?.payloads ??
    event.activityTaskCompletedEventAttributes?.result?.payloads ??
    event.markerRecordedEventAttributes?.details?.result?.payloads ??
    []
  );
}

function toldByCaller(event: HistoryEvent): Payload[] {
  const signal = event.workflowExecutionSignaledEventAttributes;
  if (signal?.signalName === ATTEMPT_SIGNAL) return signal.input?.payloads ?? [];
  const termination = event.workflowExecutionTerminatedEventAttributes;
  if (termination?.reason === DISMISSED) return termination.details?.payloads ?? [];
  return [];
}

function lastOf(payloads: Payload[]): Mark | undefined {
  const data = payloads.at(-1)?.data;
  return data ? (JSON.parse(Buffer.from(data).toString()) as Pick<Bookmark, 'seen'>).seen : undefined;
}
