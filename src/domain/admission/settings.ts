// What an action's definition means for its calls in a turn.
import type { Action } from '../action/definition';
import { duration } from '../duration';
import type { TurnCall } from './situation';

type Settings = Pick<TurnCall, 'untargeted' | 'sharedTarget' | 'perRequest' | 'cooldown'>;
type Given = Pick<Action, keyof Settings>;

/** A whole tool is a target that everyone shares. */
export function settingsOf({
  untargeted = false,
  sharedTarget = false,
  perRequest = 1,
  cooldown = 0,
}: Given): Settings {
  return { untargeted, sharedTarget: sharedTarget || untargeted, perRequest, cooldown: duration.parse(cooldown) };
}

/** A whole tool's call also holds its person in other conversations, unless its rule says `sharedTarget`. */
export function followsPerson({ untargeted, sharedTarget }: Given): boolean {
  return untargeted === true && !sharedTarget;
}
