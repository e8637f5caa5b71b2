import { trace } from '@opentelemetry/api';
import type { Logger } from 'pino';
import type { Ledger } from '../ledger/ledger';
import { attributes, type Identifiers } from './span';

/** Events which mean that a promise may have been broken. */
const WARNINGS = new Set(['flagged', 'restore_detected', 'clock_stepped', 'attempt_extended']);
/** These stalls end by themselves or were asked for. Any other needs someone to fix a worker, so it is a warning. */
const ROUTINE_STALLS = new Set<unknown>(['paused', 'prerequisites', 'caller', 'limit', 'retry_after']);

/** Writes each event and stopped repeat to the log and the active span. Fields are picked by name, so no payload can slip in. */
export function logActivity(ledger: Ledger, logger: Logger): void {
  const record = (what: string, fields: Identifiers & { why?: string; decision?: string; by?: string }): void => {
    const warns = WARNINGS.has(what) || (what === 'stalled' && !ROUTINE_STALLS.has(fields.why));
    logger[warns ? 'warn' : 'info'](fields, what);
    trace.getActiveSpan()?.addEvent(`onceward.${what}`, attributes(fields));
  };

  ledger.on('change', ({ tenant, action, events, state: { operationId }, summary: { status } }) => {
    for (const event of events) {
      const { toolCallId, attempt, requestId, objectId, why, decision, by } = event as Parameters<typeof record>[1];
      record(event.type, {
        operationId,
        tenant,
        action,
        status,
        toolCallId,
        attempt,
        requestId,
        objectId,
        why,
        decision,
        by,
      });
    }
  });
  ledger.on('sighting', ({ operationId, action, kind, ref }) => {
    const source = kind === 'fence_lost' ? { attempt: Number(ref) } : { toolCallId: ref || undefined };
    record(kind, { operationId, action, ...source });
  });
}
