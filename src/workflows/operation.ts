import {
  condition,
  continueAsNew,
  defineSignal,
  proxyActivities,
  proxyLocalActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { ATTEMPT_SIGNAL, laterMark, RECONCILE_SIGNAL, type Activities, type Progress, type Bookmark } from './protocol';

// An activity throws only when the ledger does not answer, and the fence makes running it again safe.
// Actions keep their own deadlines, so this timeout only has to outlast the longest that they may set.
const options = { startToCloseTimeout: '4h', retry: { initialInterval: '500ms', maximumInterval: '10s' } } as const;
const regular = proxyActivities<Activities>({ ...options, heartbeatTimeout: '15s' });
const local = proxyLocalActivities<Activities>({ ...options, localRetryThreshold: '2s' });

const reconcile = defineSignal<[unknown?]>(RECONCILE_SIGNAL);
const attempted = defineSignal<[Pick<Bookmark, 'seen'>]>(ATTEMPT_SIGNAL);

/** Takes the step that the last activity returned, until the operation is closed. It holds no rules. */
export async function operation({ operationId, seen }: Bookmark): Promise<void> {
  const decisions: unknown[] = [];
  let woken = false;
  setHandler(reconcile, (decision) => {
    if (decision !== undefined && decision !== null) decisions.push(decision);
    woken = true;
  });
  let attemptMark: Bookmark['seen'];
  setHandler(attempted, (mark) => {
    attemptMark = mark.seen;
  });
  const bookmarkAt = (last: Bookmark['seen']): Bookmark => ({ operationId, seen: laterMark(last, attemptMark) });
  const advance = (bookmark: Bookmark): Promise<Progress> => {
    woken = false;
    return local.advance(bookmark, decisions.splice(0));
  };

  let progress = seen ? await advance(bookmarkAt(seen)) : await local.execute(bookmarkAt(undefined), 1);
  for (;;) {
    const { step } = progress;
    const bookmark = bookmarkAt(progress.seen);
    if (decisions.length > 0) progress = await advance(bookmark);
    else if (step.kind === 'finish') return;
    else if (workflowInfo().continueAsNewSuggested) return continueAsNew<typeof operation>(bookmark);
    else if (step.kind === 'execute') progress = await regular.execute(bookmark, step.attempt);
    else if (step.kind === 'lookup') progress = await regular.lookup(bookmark);
    else {
      await (step.kind === 'sleep' ? condition(() => woken, step.ms) : condition(() => woken));
      progress = await advance(bookmarkAt(progress.seen));
    }
  }
}
