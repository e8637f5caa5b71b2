// Plays a user who talks to an agent, and goes on asking until told that each wish has been granted.
import { isUnderWay } from '../../src/domain/operation/outcome';
import { losesReply, wishesOf, type Intent } from './intents';
import type { Reply, Run } from './model';
import { dice } from './plan';
import type { Stage } from './stage';

type Asking = Pick<Run, 'conversationId' | 'requestId' | 'note'>;

/** A user who has been told this often that it was not done gives up. No wish meets a quarter as many faults. */
const PATIENCE = 20;

/** Every wish begins with the same words, so a wanted second one cannot be told from the first by its arguments. */
const wording = (number: number) => `wording ${number}`;
export const isWording = (note = '') => /^wording \d+$/.test(note);

export async function converse(stage: Stage, intent: Intent) {
  const granted = new Set<string>();
  for (let wish = 1; wish <= wishesOf(intent); wish++) {
    if (wish === 2) stage.providers.wantedAgain.add(intent.target);
    const operationId = await pursue(stage, intent, wish, granted);
    if (!operationId) return;
    granted.add(operationId);
  }
}

/** Returns the operation that the user was told had granted the wish, if any. */
async function pursue(stage: Stage, intent: Intent, wish: number, granted: Set<string>) {
  const { queue, providers, plan } = stage;
  const { roll, pick } = dice(plan.seed);
  const { target, habit, way, lane } = intent;
  let [messages, wordings, denials] = [0, 0, 0];
  let asking: Asking = { conversationId: target, requestId: `${target}/${wish}/0`, note: wording(0) };
  const reword = () => (asking = { ...asking, note: wording(++wordings) });
  const sendMessage = () => (asking = { ...reword(), requestId: `${target}/${wish}/${++messages}` });

  /** Any of these calls may have made the operation that is open. */
  const made: Asking[] = [];
  let repeat: Asking | undefined;
  let isLost = losesReply(intent);

  for (let tries = 0; denials < PATIENCE; tries++) {
    const choice = `${wish}/${tries}`;
    const now = repeat ?? asking;
    const rewording = habit === 'reworded' && !repeat ? wording(++wordings) : undefined;
    const isFirst = wish === 1 && tries === 0;
    const run: Run = { kind: 'run', intent, ...now, rewording, isLost, isFirst, granted: [...granted] };
    const reply = await queue.hand<Reply>(run, choice);
    if (!repeat) made.push(now, ...(rewording ? [{ ...now, note: rewording }] : []));
    repeat = undefined;

    // A host loses a reply by cancelling its call. One that came first has been read, as the proxy then assumes.
    if (way === 'proxy' && reply) isLost = false;
    if (isLost && (reply || way === 'proxy')) {
      isLost = false;
      const { note } = asking;
      if (habit === 'regenerated') reword();
      else sendMessage();
      if (lane === 'everyday' && roll(`same words/${target}`) < 0.3) asking = { ...asking, note };
      if (habit === 'reload') asking = { ...asking, conversationId: `${target}/reloaded` };
      continue;
    }

    const shown = reply?.shown ?? [];
    const done = shown.find(({ effect, operationId }) => effect === 'happened' && !granted.has(operationId));
    if (reply?.returned) providers.truth.returned.add(reply.returned);
    if (done) return done.operationId;

    const isOpen = shown.some(isUnderWay);
    // Told that it failed, or that the last wish stands in its way.
    if (shown.length > 0 && !isOpen) {
      denials++;
      sendMessage();
    }
    // Only the very same call can move a wrapped tool's operation. A run that is resumed makes it.
    else if (way === 'tool' && isOpen) repeat = nextOf(made);
    // The run is made again, or the user loses patience.
    else if (roll(`moves on/${target}/${choice}`) < 0.5) pick(`move/${target}/${choice}`, [reword, sendMessage])();
    await queue.backOff(tries);
  }
  return undefined;
}

/** Takes them in turn. */
function nextOf<Item>(items: Item[]) {
  items.push(items.shift()!);
  return items.at(-1);
}
