import { SpanStatusCode, trace, type Attributes, type Span } from '@opentelemetry/api';
import { OncewardError } from '../domain/errors';

/** All that a log line or a span may say of an operation. */
export interface Identifiers {
  operationId?: string;
  tenant?: string;
  action?: string;
  toolCallId?: string;
  requestId?: string;
  objectId?: string;
  attempt?: number;
  status?: string;
  /** What an attempt or a lookup came to. */
  answer?: string;
}

export function attributes(ids: Identifiers): Attributes {
  return {
    'onceward.operation.id': ids.operationId,
    'onceward.tenant': ids.tenant,
    'onceward.action': ids.action,
    'gen_ai.tool.call.id': ids.toolCallId,
    'onceward.provider.request.id': ids.requestId,
    'onceward.provider.object.id': ids.objectId,
    'onceward.attempt': ids.attempt,
    'onceward.status': ids.status,
    'onceward.answer': ids.answer,
  };
}

/** Runs `work` in a span. Of an error it keeps only the code, because a message may quote a payload. */
export function inSpan<T>(name: string, work: (span: Span) => Promise<T>): Promise<T> {
  return trace.getTracer('onceward').startActiveSpan(name, async (span) => {
    try {
      return await work(span);
    } catch (error) {
      failSpan(span, error instanceof OncewardError ? error.code : '_OTHER');
      throw error;
    } finally {
      span.end();
    }
  });
}

export function failSpan(span: Span, type: string): void {
  span.setAttribute('error.type', type).setStatus({ code: SpanStatusCode.ERROR });
}
