import type { Command } from './commands';
import { decide, type Transition } from './decide';
import type { Event } from './events';
import { fold } from './evolve';
import { gatesOf, type Gates, type Surroundings } from './gates';
import { detectRestore, type Mark } from './restore';
import type { State } from './state';

/** An operation as the ledger holds it at one moment. */
export interface Stored {
  operationId: string;
  history: Event[];
  /** The ledger's clock. */
  now: number;
  /** Present if the commands need it: see {@link needsSurroundings}. */
  surroundings?: Surroundings;
}

/** Commands that depend on the gates or on the locked state are given as a function. */
export type Commands = Command[] | ((gates: Gates, state: State) => Command[]);

export function needsSurroundings(commands: Commands): boolean {
  return !Array.isArray(commands);
}

/** One write: what the history itself reveals, then each command in turn. A refusal is the last command's. */
export function applyCommands(stored: Stored, commands: Commands, seen?: Mark): Transition & { before: State } {
  const { operationId, history, now, surroundings } = stored;
  const before = fold(operationId, history);
  const asked = Array.isArray(commands) ? commands : commands(gatesOf(surroundings as Surroundings), before);
  const [first = { type: 'advance' }, ...rest] = [...detectRestore(history, seen), ...asked];

  let transition = decide(before, first, now);
  for (const command of rest) {
    const next = decide(transition.state, command, now);
    transition = { ...next, events: [...transition.events, ...next.events] };
  }
  return { ...transition, before };
}
