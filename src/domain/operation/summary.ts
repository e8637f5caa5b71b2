import type { Cause } from './causes';
import type { Flag, ResultProblem } from './events';

export type Status =
  | 'awaiting_approval'
  | 'pending'
  | 'processing'
  | 'succeeded'
  | 'failed'
  | 'cancelled'
  | 'unknown'
  | 'abandoned'
  | 'errored';

/** `backoff`: an attempt did nothing, and another follows. `expiring`: that would come too late, so none does. */
export interface Backoff {
  why: 'backoff' | 'expiring';
  until: number;
}

/** The projection: the part of an outcome that follows from events alone, and holds no personal data. */
export interface Summary {
  status: Status;
  attempts: number;
  needsOperator: boolean;
  objectId?: string;
  resultProblem?: ResultProblem;
  flag?: Flag;
  callerOnly?: true;
  processingSince?: number;
  backoff?: Backoff;
  /** It was cancelled by a model, in the request with this keyed hash. */
  withdrawnIn?: string;
  cause?: Cause;
  detailSeq?: number;
}
