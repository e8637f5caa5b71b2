import type { z } from 'zod';
import type { Answer, Answered } from '../commands/answer';
import { approve } from '../commands/approve';
import { batch, type Batched, type BatchRequest } from '../commands/batch';
import { cancel, type CancelRequest } from '../commands/cancel';
import { clearFlag, type ClearFlagRequest } from '../commands/clear-flag';
import type { CommandSpec } from '../commands/command';
import { confirm, type ConfirmObjectRequest, type ConfirmRequest } from '../commands/confirm';
import { deny } from '../commands/deny';
import { erase, type Erased, type EraseRequest } from '../commands/erase';
import type { Kept } from '../commands/late-word';
import { markReported, type Reported, type ReportedRequest } from '../commands/mark-reported';
import { pause, type Paused, type PauseRequest } from '../commands/pause';
import { prune, type PruneRequest } from '../commands/prune';
import { recheck, type Rechecked, type RecheckRequest } from '../commands/recheck';
import { reconcile, type ReconcileRequest } from '../commands/reconcile';
import { reportFailure, type FailObjectRequest, type FailureRequest } from '../commands/report-failure';
import { reportObject, type ReportObjectRequest } from '../commands/report-object';
import type { ReviewRequest } from '../commands/request';
import { resume, type Resumed, type ResumeRequest } from '../commands/resume';
import { retry, type RetryRequest } from '../commands/retry';
import { unsubscribe, type Unsubscribed, type UnsubscribeRequest } from '../commands/unsubscribe';

/** The part of the client that has a typed method for each command. */
export abstract class Commands {
  /** @internal */
  abstract runCommand<Schema extends z.ZodObject, Result extends Answer>(
    command: CommandSpec<Schema, Result>,
    request: unknown,
  ): Promise<Result>;

  /**
   * Lets an operation that awaits approval run. Like every command, it says what it really changed.
   *
   * @example
   * const { change, message } = await client.approve({ tenant: 'acme', operationId, by: 'ada' });
   */
  approve(request: ReviewRequest): Promise<Answered> {
    return this.runCommand(approve, request);
  }

  /** Closes an operation that awaits approval, with nothing sent. */
  deny(request: ReviewRequest): Promise<Answered> {
    return this.runCommand(deny, request);
  }

  /** Stops further attempts, a retry's too. The status becomes `cancelled` only if nothing can have happened. */
  cancel(request: CancelRequest): Promise<Answered> {
    return this.runCommand(cancel, request);
  }

  /** Makes a failed operation's one successor, however often it is called. That awaits approval if it may be a duplicate. */
  retry(request: RetryRequest): Promise<Answered> {
    return this.runCommand(retry, request);
  }

  /** Records an operator's decision. One that the rules refuse throws `conflict`. */
  reconcile(request: ReconcileRequest): Promise<Answered> {
    return this.runCommand(reconcile, request);
  }

  /** Records an object that an operator found, whatever the status. It is flagged if that is a surprise. */
  reportObject(request: ReportObjectRequest): Promise<Answered> {
    return this.runCommand(reportObject, request);
  }

  /** Clears the flag that the operator saw. It undoes nothing at the provider. */
  clearFlag(request: ClearFlagRequest): Promise<Answered> {
    return this.runCommand(clearFlag, request);
  }

  /** Records a provider's word that it happened, such as a webhook. Safe to repeat, in any order. */
  confirm(request: ConfirmRequest): Promise<Answered>;
  confirm(request: ConfirmRequest | ConfirmObjectRequest): Promise<Answered | Kept>;
  confirm(request: ConfirmRequest | ConfirmObjectRequest): Promise<Answered | Kept> {
    return this.runCommand(confirm, request);
  }

  /**
   * Records a provider's word that it failed, even after a success. Safe to repeat, in any order.
   *
   * @example
   * await client.reportFailure({ tenant: 'acme', objectId: 're_1', reason: 'The card has expired.', source: 'webhook' });
   */
  reportFailure(request: FailureRequest): Promise<Answered>;
  reportFailure(request: FailureRequest | FailObjectRequest): Promise<Answered | Kept>;
  reportFailure(request: FailureRequest | FailObjectRequest): Promise<Answered | Kept> {
    return this.runCommand(reportFailure, request);
  }

  /** Says that the user has been told how it ended, so that asking for the same again is a second wish. */
  markReported(request: ReportedRequest): Promise<Reported> {
    return this.runCommand(markReported, request);
  }

  /** Has open operations looked up again, and resent under the same key where that is still safe. */
  recheck(request: RecheckRequest): Promise<Rechecked> {
    return this.runCommand(recheck, request);
  }

  /** Approves, denies or rechecks up to 500 operations. Each has its own result, and one that fails stops no other. */
  batch(request: BatchRequest): Promise<Batched> {
    return this.runCommand(batch, request);
  }

  /** Stops new attempts of an action, and spends none. Lookups and attempts in flight go on. */
  pause(request: PauseRequest): Promise<Paused> {
    return this.runCommand(pause, request);
  }

  /** Lifts the pause of exactly this action and tenant, and wakes what waited on it. */
  resume(request: ResumeRequest): Promise<Resumed> {
    return this.runCommand(resume, request);
  }

  /** Removes personal data from closed operations, and reports those that it had to leave. */
  erase(request: EraseRequest): Promise<Erased> {
    return this.runCommand(erase, request);
  }

  /** `erase` for everything that closed long enough ago. */
  prune(request: PruneRequest): Promise<Erased> {
    return this.runCommand(prune, request);
  }

  /** Stops queueing for a hook that no worker has any more, and drops its undelivered notices. */
  unsubscribe(request: UnsubscribeRequest): Promise<Unsubscribed> {
    return this.runCommand(unsubscribe, request);
  }
}
