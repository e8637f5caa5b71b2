import type { Action, Requester } from '../../domain/action/definition';
import type { Applied } from '../../domain/operation/apply';
import type { Clearance } from '../../domain/operation/commands';
import type { Attempt } from '../../domain/operation/state';
import type { Envelope, IntactRow } from '../../ledger/operations/requests';
import type { Written } from '../../ledger/operations/write';

/** Whoever takes a step: a workflow's activity, a background job, a caller or a reader. */
export interface Runner {
  /** The action that it has under this name, if any. */
  actionFor(name: string): Action | undefined;
  /** Runs between the fence and the send. Unless it says yes, nothing is sent. */
  maySend?(fenced: Fenced): Promise<boolean>;
  /** Told what an answer will make of the operation, if the ledger is slow to take it. The recording goes on. */
  onUnrecorded?(expected: Applied): void;
}

/** All that an attempt needs, and what the fence must be told of it. */
export interface Ready {
  clearance: Clearance;
  /** The JSON text to send. */
  payload: string;
  prepared?: unknown;
}

/** An attempt that this process has won at the fence, and so may send. */
export interface Fenced {
  action: Action;
  row: IntactRow;
  ready: Ready;
  attempt: Attempt;
  fence: Written;
}

/** Who made the operation. Each callback gets a copy of its own, because it may change what it is given. */
export function callerOf({ tenant, envelope }: Pick<IntactRow, 'tenant' | 'envelope'>): Requester {
  const { actor, metadata } = JSON.parse(envelope) as Envelope;
  return { tenant, actor, metadata };
}
