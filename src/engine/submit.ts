import type { Span } from '@opentelemetry/api';
import type { ClientBase } from 'pg';
import { z } from 'zod';
import { currentWire } from './wire/outgoing';
import type { Action } from '../domain/action/definition';
import type { Duration } from '../domain/duration';
import { fateOfCall } from '../domain/ending/judge';
import { OncewardError, parse } from '../domain/errors';
import { name, operationId } from '../domain/fields';
import type { Outcome } from '../domain/operation/outcome';
import type { Admitted } from '../ledger/admission/entry';
import { queryable } from '../ledger/connection/database';
import { outcomeOf } from '../ledger/operations/read';
import { attributes, inSpan } from '../telemetry/span';
import { admitCall } from './admission/accept';
import { freeze, originFields, waitField, type Origin } from './admission/call';
import type { Context } from './context';
import { checkResult } from './result';
import { runsInline, runUntilRest } from './run';

export interface SubmitRequest<Input = unknown> extends Origin {
  /**
   * Names the intent: an approval, a return, a job. It comes from application code, never from a model.
   * Leave it out if the action has a `key` of its own.
   */
  key?: string;
  input: Input;
  /** Kept as evidence. It has no part in identity. */
  toolCallId?: string;
  /** A client on the ledger's database. The claim commits or rolls back with its transaction, so nothing is awaited. */
  tx?: ClientBase;
  /** Operations that must succeed first. If one closes otherwise, this one fails. */
  after?: string[];
}

export interface RunRequest<Input = unknown> extends SubmitRequest<Input> {
  /** How long to wait for the outcome. The default is 30 seconds. */
  wait?: Duration;
}

const NOT_A_CONNECTION =
  'expected the pg client that has the transaction open, such as `await pool.connect()`, and not a pool';

/** A pool has `query` too, but runs each statement on any connection, so the claim would outlive a rollback. */
function isOneConnection(value: unknown): boolean {
  return 'query' in Object(value) && 'escapeIdentifier' in Object(value);
}

const requestSchema = z.strictObject({
  ...originFields,
  key: name.optional(),
  input: z.unknown().optional(),
  toolCallId: z.unknown().optional(),
  tx: z.custom<ClientBase>(isOneConnection, NOT_A_CONNECTION).optional(),
  after: z.array(operationId).max(100).optional(),
  wait: waitField,
});

export function submit(context: Context, action: Action, request: RunRequest, waits: boolean): Promise<Outcome> {
  // A call from inside a wrapped tool is one of that tool's writes.
  const endCall = currentWire()?.beginCall();
  const running = inSpan(waits ? 'onceward.run' : 'onceward.submit', (span) =>
    acceptAndWait(context, action, request, waits, span),
  );
  if (endCall) {
    running.then(
      (outcome) => endCall(fateOfCall(outcome)),
      (error) => endCall(error instanceof OncewardError && error.code !== 'unavailable' ? 'refused' : 'unsure'),
    );
  }
  return running;
}

async function acceptAndWait(
  context: Context,
  action: Action,
  request: RunRequest,
  waits: boolean,
  span: Span,
): Promise<Outcome> {
  const fields = parse(requestSchema, request, 'request');
  const { key, input, toolCallId, tx, after, wait } = fields;
  const patience = waits && !tx ? wait : 0;
  const call = freeze(context, action, input, fields, { toolCallId, wait: patience });
  if (key === undefined && !action.key) {
    throw new OncewardError(
      'invalid_input',
      `Invalid request: key: is needed, because ${action.name} has no key of its own`,
    );
  }

  const sendsNow = !tx && runsInline(context, action, patience);
  const admitted = await admitCall(context, call, { key, after, tx: tx && queryable(tx), sendsNow });
  // Only a call in a turn can be held or skipped.
  const { kind, operation } = admitted as Extract<Admitted, { operation: unknown }>;

  if (kind === 'conflict') {
    // With a transaction open, waiting for a second connection could hold the caller's locks for long.
    if (!tx) await context.ledger.evidence.flush();
    const message = `This key already names ${operation.id}, with other arguments. Nothing was sent for this call.`;
    throw new OncewardError('conflict', message, { operationId: operation.id });
  }
  // Until the caller's transaction commits, nobody else can see the operation.
  const settled = tx
    ? await checkResult(operation, action)
    : await runUntilRest(context, operation, {
        wait: patience,
        action,
        isNew: kind === 'new',
        fenced: admitted.fenced,
      });
  const outcome = outcomeOf(settled, kind === 'repeat');
  if (span.isRecording()) {
    const ids = { ...outcome, tenant: call.tenant, action: action.name, toolCallId: call.toolCallId };
    span.setAttributes({ ...attributes(ids), 'onceward.repeat': outcome.repeat });
  }
  return outcome;
}
