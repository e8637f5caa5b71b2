import { find, type Context, type OperationRef } from '../engine/context';
import { intervene } from '../engine/intervene';
import { latestOf, ofSameWish, decidingGeneration } from '../domain/admission/generations';
import type { Duration } from '../domain/duration';
import type { CommandOf } from '../domain/operation/commands';
import { inWords } from '../domain/operation/in-words';
import { isUnderWay, type Outcome } from '../domain/operation/outcome';
import { outcomeOf, type OperationRow } from '../ledger/operations/read';
import { answered, answeredSchema, whatChanged, type Answered } from './answer';
import { reviewSchema, type BasedOn } from './request';
import { defineCommand } from './command';

export interface CancelRequest extends OperationRef, BasedOn {
  /** Who is doing this, for the timeline. */
  by?: string;
  /** Why, for the timeline. */
  reason?: string;
  /** How long to wait for an attempt in flight to end. The default is not to wait. */
  wait?: Duration;
}

export const cancel = defineCommand({
  name: 'cancel',
  summary: "Stop further attempts, a retry's too",
  role: 'agent',
  schema: reviewSchema.partial({ by: true }),
  arguments: ['operationId'],
  usesTemporal: true,
  answer: answeredSchema,
  run: (context, { by, reason, basedOn, wait, ...ref }) =>
    cancelLatest(context, ref, { type: 'cancel', by, reason, basedOn }, wait),
});

/** Only an intent's latest generation can still send, so that is the one to stop, whichever ID was given. */
export async function cancelLatest(
  context: Context,
  ref: OperationRef,
  command: CommandOf<'cancel'>,
  wait?: number,
): Promise<Answered> {
  const named = await find(context, ref);
  const { intent } = named;
  const generations = async (): Promise<OperationRow[]> =>
    ofSameWish(await context.ledger.read.byIntent(intent), named);
  const latest = latestOf(await generations(), intent) as OperationRow;
  const done = await intervene(context, { ...ref, operationId: latest.id }, command, wait);

  let { outcome } = done;
  if (latest.generation > 0) {
    const deciding = decidingGeneration(await generations(), intent) as OperationRow;
    outcome = outcomeOf(await find(context, { ...ref, operationId: deciding.id }));
  }
  const said = whatChanged(done, 'cancellation', command.by, (one) => one.type === 'barred' && one.why === 'cancelled');
  return answered(outcome, said, outcome.status !== 'cancelled', describeResult(outcome));
}

function describeResult(outcome: Outcome): string {
  if (outcome.status === 'cancelled') return inWords(outcome);
  if (!isUnderWay(outcome)) return `It is too late to cancel. ${inWords(outcome)}`;
  return 'Nothing more will be sent, but it is not cancelled: a request has left, so it may have happened.';
}
