import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { messageOf } from '../domain/errors';
import { Background } from '../engine/background';
import type { Context } from '../engine/context';
import { eraseWhenClosed } from '../engine/erasure';
import { Lines } from '../engine/limits/lines';
import { observerOf, startObserving } from '../engine/observing/observer';
import { LEDGER_WAKER } from '../engine/waker';
import { Ledger } from '../ledger/ledger';
import type { Settings } from './settings';
import { temporalWaker } from './temporal/waker';
import { Workflows } from './temporal/workflows';

const NOT_REACHED = 'The ledger cannot be reached. Wrapped tools run all the same, and it will be tried again';

export async function openContext(
  settings: Settings,
  actions?: Context['actions'],
  workflows?: Workflows | false,
): Promise<Context> {
  return contextOf(await Ledger.open(settings), settings, actions, workflows);
}

/** For a client that observes, which must start whether or not the ledger answers. */
export function openContextLater(settings: Settings, actions: Context['actions']): Context {
  const ledger = new Ledger(settings);
  // Now, so that a wrong DATABASE_URL is in the log before the first call.
  ledger.opened().catch((error: unknown) => settings.logger.warn({ error: messageOf(error) }, NOT_REACHED));
  return contextOf(ledger, settings, actions);
}

/** This is where it is settled who wakes operations: their workflows, or the ledger's due times. */
function contextOf(
  ledger: Ledger,
  settings: Settings,
  actions: Context['actions'] = new Map(),
  workflows = settings.temporal && new Workflows(settings),
): Context {
  const { logger, inline } = settings;
  const context: Context = {
    ledger,
    waker: workflows ? temporalWaker(workflows) : LEDGER_WAKER,
    get taskQueue() {
      return settings.taskQueue ?? ledger.defaultQueue;
    },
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
  if (settings.observe) startObserving(context);
  return context;
}

/** Ends every wait, and resolves once the requests in flight are recorded. */
export async function closeContext(context: Context): Promise<void> {
  const { ledger, waker, steps, lateAnswers } = context;
  ledger.waiters.close();
  await steps.ended();
  await waker.close();
  // An `execute` that ignores its deadline must not hold up the stop, but its answer is still recorded.
  const wasIdle = lateAnswers.isIdle;
  const close = async (): Promise<void> => {
    const closed = lateAnswers.ended().then(() => ledger.close());
    await (wasIdle ? closed : ledger.evidence.flush());
  };
  await (observerOf(context)?.close(close) ?? close());
}
