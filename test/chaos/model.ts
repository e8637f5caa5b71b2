// One run of a scripted model, for one message of the user's. It is the same in a process and behind the proxy.
import type { TurnResult } from 'onceward';
import { slipOf, type Intent } from './intents';
import { saidOf } from './journal';
import type { Answer, Said } from './records';

export interface Run {
  kind: 'run';
  intent: Intent;
  conversationId: string;
  requestId: string;
  /** The words of the model's call. */
  note: string;
  /** The words in which it asks again at once, if the call leaves it in doubt. */
  rewording?: string;
  /** Its reply never reaches the user, so the turn is not finished. */
  isLost?: boolean;
  /** Nothing has been asked for this intent before. */
  isFirst?: boolean;
  /** The operations that the user knows to have granted earlier wishes. */
  granted: string[];
}

/** What the model was shown, which its reply passes on. */
export interface Reply {
  shown: Said[];
  /** The operation whose wrapped tool returned its own result. */
  returned?: string;
  /** The ledger did not answer. */
  unheard?: boolean;
}

export interface Asking {
  target: string;
  dollars: number;
  note: string;
  /** Takes an offer. */
  again?: string;
}

export interface Heard extends Pick<Answer, 'outcome' | 'refused' | 'thrown'> {
  others?: Said[];
  returned?: string;
  again?: string;
  isOwnError?: boolean;
}

export function hear(result: TurnResult): Heard {
  if (result.status !== 'refused') return result.operationId ? { outcome: saidOf(result) } : { thrown: 'unavailable' };
  const { reason, earlier, alsoEarlier, again } = result;
  const isBlocked = earlier && (reason === 'conflict' || reason === 'held');
  return isBlocked
    ? { refused: reason, outcome: saidOf(earlier), others: alsoEarlier?.map(saidOf), again }
    : { thrown: reason };
}

export const ownResult = (operationId: string, objectId?: string): Heard => ({
  outcome: { operationId, status: 'succeeded', effect: 'happened', objectId },
  returned: operationId,
});

/** A model that gets the tool's own error takes it that nothing happened, so it is judged as if it had been told that. */
export const ownError = (operationId: string): Heard => ({
  outcome: { operationId, status: 'failed', effect: 'none' },
  isOwnError: true,
});

export async function runModel(run: Run, send: (asking: Asking) => Promise<Heard>, note: (answer: Answer) => void) {
  const { intent, rewording, isFirst, granted } = run;
  const { target, dollars, habit, way } = intent;
  const reply: Reply = { shown: [] };

  async function call(asking: Asking, mustRun?: boolean): Promise<Heard> {
    const askedAt = Date.now();
    const heard = await send(asking);
    const { outcome, refused, thrown, others = [], again } = heard;
    const asked = { target, note: asking.note, refused, askedAt, answeredAt: Date.now() };
    note({ ...asked, outcome, thrown, mustRun, tookOffer: asking.again ? true : undefined });
    for (const other of others) note({ ...asked, outcome: other });
    if (outcome) reply.shown.push(outcome, ...others);
    reply.returned ??= heard.returned;

    // It takes an offer only if the user has yet to get what they want.
    const isWanted = outcome && (outcome.status === 'errored' || granted.includes(outcome.operationId));
    return again && isWanted && !asking.again ? call({ ...asking, again }) : heard;
  }

  const meant = { target, dollars, note: run.note };
  const slip = isFirst ? slipOf(intent) : undefined;
  const first = await call({ ...meant, ...slip }, isFirst);
  if (first.isOwnError && slip) await call(meant, true);
  // The proxy cannot see that the error was a 429 and nothing more, so it makes an offer.
  else if (first.isOwnError && isFirst && habit === 'throttled') await call(meant, way !== 'proxy');
  else if ((first.outcome?.effect ?? 'possible') === 'possible' && rewording) await call({ ...meant, note: rewording });
  return { ...reply, unheard: reply.shown.length === 0 };
}
