import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { Background } from '../engine/background';
import type { Context } from '../engine/context';
import { eraseWhenClosed } from '../engine/erasure';
import { Lines } from '../engine/limits/lines';
import { LEDGER_WAKER } from '../engine/waker';
import { Ledger } from '../ledger/ledger';
import type { Settings } from './settings';
import { temporalWaker } from './temporal/waker';
import { Workflows } from './temporal/workflows';

/** Opens the ledger. This is where it is settled who wakes operations: their workflows, or the ledger's due times. */
export async function openContext(
  settings: Settings,
  actions: Context['actions'] = new Map(),
  workflows = settings.temporal && new Workflows(settings),
): Promise<Context> {
  const ledger = await Ledger.open(settings);
  const { taskQueue = ledger.defaultQueue, logger, inline } = settings;
  const context: Context = {
    ledger,
    waker: workflows ? temporalWaker(workflows) : LEDGER_WAKER,
    taskQueue,
    logger,
    inline,
    actions,
    worker: `${process.pid}@${hostname()}/${randomBytes(3).toString('hex')}`,
    lines: new Lines(ledger.database),
    steps: new Background(),
    lateAnswers: new Background(),
    newInARow: 0,
  };
  eraseWhenClosed(context);
  return context;
}

/** Ends every wait, and resolves once the requests in flight are recorded. */
export async function closeContext({ ledger, waker, steps, lateAnswers }: Context): Promise<void> {
  ledger.waiters.close();
  await steps.ended();
  await waker.close();
  // An `execute` that ignores its deadline must not hold up the stop, but its answer is still recorded.
  const wasIdle = lateAnswers.isIdle;
  const closed = lateAnswers.ended().then(() => ledger.close());
  await (wasIdle ? closed : ledger.evidence.flush());
}
