// Plays a user who talks to an agent, and goes on asking until told that each wish has been granted.
import { isUnderWay } from '../../src/domain/operation/outcome';
import type { Reply, Run } from './agent';
import { wishesOf, type Intent } from './intents';
import { dice } from './plan';
import type { Stage } from './stage';

type Asking = Pick<Run, 'conversationId' | 'requestId' | 'note'>;

/** A message's ID says which wish it is about, for the judge. */
export const wishOf = (requestId: string | null) => Number(requestId?.split('/')[1] ?? 1);

/** Every wish begins with the same words, so a wanted second one cannot be told from the first by its arguments. */
const wording = (number: number) => `wording ${number}`;
export const isWording = (note = '') => /^wording \d+$/.test(note);

export async function converse(stage: Stage, intent: Intent) {
  const granted = new Set<string>();
  for (let wish = 1; wish <= wishesOf(intent); wish++) granted.add(await pursue(stage, intent, wish, granted));
}

/** Returns the operation that the user was told had granted the wish. */
async function pursue(stage: Stage, intent: Intent, wish: number, granted: Set<string>) {
  const { queue, providers, plan } = stage;
  const { roll, pick } = dice(plan.seed);
  const { target, habit, way } = intent;
  let [messages, wordings] = [0, 0];
  let asking: Asking = { conversationId: target, requestId: `${target}/${wish}/0`, note: wording(0) };
  const reword = () => (asking = { ...asking, note: wording(++wordings) });
  const sendMessage = () => (asking = { ...reword(), requestId: `${target}/${wish}/${++messages}` });

  /** Any of these calls may have made the operation that is open. */
  const made: Asking[] = [];
  let repeat: Asking | undefined;
  let isLost = habit === 'regenerated' || habit === 'try_again' || habit === 'reload';

  for (let tries = 0; ; tries++) {
    const choice = `${wish}/${tries}`;
    const now = repeat ?? asking;
    const rewording = habit === 'reworded' && !repeat ? wording(++wordings) : undefined;
    const reply = await queue.hand<Reply>({ kind: 'run', intent, ...now, rewording, isLost }, choice);
    if (!repeat) made.push(now, ...(rewording ? [{ ...now, note: rewording }] : []));
    repeat = undefined;

    if (reply && isLost) {
      isLost = false;
      if (habit === 'regenerated') reword();
      else sendMessage();
      if (habit === 'reload') asking = { ...asking, conversationId: `${target}/reloaded` };
      continue;
    }

    const shown = reply?.shown ?? [];
    const done = shown.find(({ effect, operationId }) => effect === 'happened' && !granted.has(operationId));
    if (reply?.returned) providers.truth.returned.add(reply.returned);
    if (done) return done.operationId;

    const isOpen = shown.some(isUnderWay);
    // Told that it failed, or that the last wish stands in its way.
    if (shown.length > 0 && !isOpen) sendMessage();
    // Only the very same call can move a wrapped tool's operation. A run that is resumed makes it.
    else if (way === 'tool' && isOpen) repeat = nextOf(made);
    // The run is made again, or the user loses patience.
    else if (roll(`moves on/${target}/${choice}`) < 0.5) pick(`move/${target}/${choice}`, [reword, sendMessage])();
    await queue.backOff(tries);
  }
}

/** Takes them in turn. */
function nextOf<Item>(items: Item[]) {
  items.push(items.shift()!);
  return items.at(-1);
}
