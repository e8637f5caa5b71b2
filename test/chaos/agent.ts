// What a process does as an agent: one run of a scripted model, for one message of the user's.
import { currentAttempt, isOncewardAnswer, type Turn, type TurnResult } from 'onceward';
import { protect } from 'onceward/openai';
import type { Arguments } from './actions';
import type { App } from './child';
import type { Intent } from './intents';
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
}

/** What the model was shown, which its reply passes on. */
export interface Reply {
  shown: Said[];
  /** The operation whose wrapped tool returned its own result. */
  returned?: string;
  /** The ledger did not answer. */
  unheard?: boolean;
}

type Heard = Pick<Answer, 'outcome' | 'refused' | 'thrown'> & { others?: Said[]; returned?: string };

function hear(result: TurnResult): Heard {
  if (result.status !== 'refused') return result.operationId ? { outcome: saidOf(result) } : { thrown: 'unavailable' };
  const { reason, earlier, alsoEarlier } = result;
  const isBlocked = earlier && (reason === 'conflict' || reason === 'held');
  return isBlocked
    ? { refused: reason, outcome: saidOf(earlier), others: alsoEarlier?.map(saidOf) }
    : { thrown: reason };
}

async function callTool(app: App, turn: Turn, { contract }: Intent, input: Arguments): Promise<Heard> {
  const { send, rule } = app.ways[contract];
  const name = `${contract}_tool`;
  let operationId: string | undefined;
  const own = (given: Arguments) => {
    const attempt = currentAttempt()!;
    operationId = attempt.operationId;
    return send(given, attempt);
  };
  try {
    const output = await protect(turn, { [name]: own }, { [name]: rule })[name]!(input);
    if (isOncewardAnswer(output)) return hear(output);
    const { objectId } = output;
    return {
      outcome: { operationId: operationId!, status: 'succeeded', effect: 'happened', objectId },
      returned: operationId,
    };
  } catch (error) {
    // A wrapped tool rejects only with an error that had no effect.
    return operationId ? { outcome: { operationId, status: 'failed', effect: 'none' } } : { thrown: String(error) };
  }
}

export async function runModel(app: App, run: Run, deliver: (reply: Reply) => Promise<void>) {
  const { intent, conversationId, requestId, rewording } = run;
  const { tenant, target, dollars, contract, way } = intent;
  const turn = app.client.turn({ tenant, conversationId, requestId });
  const reply: Reply = { shown: [] };

  async function call(note: string) {
    const input = { target, amount: dollars, note };
    const askedAt = Date.now();
    const {
      outcome,
      refused,
      thrown,
      others = [],
      returned,
    } = way === 'tool'
      ? await callTool(app, turn, intent, input)
      : hear(await turn.call(app.ways[contract].action, input, { wait: '2s' }));
    const asked = { target, note, refused, askedAt, answeredAt: Date.now() };
    app.note({ ...asked, outcome, thrown });
    for (const other of others) app.note({ ...asked, outcome: other });
    if (outcome) reply.shown.push(outcome, ...others);
    reply.returned ??= returned;
    return outcome?.effect ?? 'possible';
  }

  if ((await call(run.note)) === 'possible' && rewording) await call(rewording);
  // The reply goes first: a turn that is finished says that the user has it.
  await deliver({ ...reply, unheard: reply.shown.length === 0 });
  if (!run.isLost) await turn.finish();
}
