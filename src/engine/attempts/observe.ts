import type { AttemptAnswer, LookupFinding } from '../../domain/operation/commands';
import type { Envelope, IntactRow } from '../../ledger/operations/requests';
import { attributes, failSpan, inSpan, type Identifiers } from '../../telemetry/span';
import type { Context } from '../context';

const FAILURES = new Set(['no_effect', 'object_failed', 'uncertain', 'failed']);

/** Gives one call to a provider a span and a log line, each with all three identifiers. Without `attempt`, a lookup. */
export function observe<Answer extends AttemptAnswer | LookupFinding>(
  { logger }: Context,
  { row, attempt }: { row: IntactRow; attempt?: number },
  call: () => Promise<Answer>,
): Promise<Answer> {
  const what = attempt === undefined ? 'lookup' : 'attempt';
  return inSpan(`onceward.${what}`, async (span) => {
    const answer = await call();
    if (!span.isRecording() && !logger.isLevelEnabled('info')) return answer;

    const { toolCallId } = JSON.parse(row.envelope) as Envelope;
    const { requestId, objectId } = answer as Identifiers;
    const { id: operationId, tenant, action } = row;
    const kind = 'processing' in answer ? 'processing' : answer.kind;
    const ids = { operationId, tenant, action, toolCallId, attempt, requestId, objectId, answer: kind };
    span.setAttributes(attributes(ids));
    if (FAILURES.has(answer.kind)) failSpan(span, answer.kind);
    logger.info(ids, `${what}_returned`);
    return answer;
  });
}
