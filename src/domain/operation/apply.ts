import { todaysPolicies, type WorkerPolicy } from '../action/policy';
import { detectClockStep } from './clock';
import type { Command, KeptReport } from './commands';
import { decide, type Transition } from './decide';
import type { Event } from './events';
import { fold } from './evolve';
import type { Surroundings } from './gates';
import { detectRestore, type Mark } from './restore';
import type { State } from './state';

/** An operation as the ledger holds it at one moment. The optional parts are read only for commands that need them. */
export interface Stored {
  operationId: string;
  history: Event[];
  /** The ledger's clock. */
  now: number;
  surroundings?: Surroundings;
  /** The workers on its queue that have its action, in the order in which they started. */
  workers?: WorkerPolicy[];
  /** The reports that are kept for the object which this write is the first to name. */
  kept?: KeptReport[];
}

/** Commands that depend on the surroundings or on the stored state are given as a function. */
export type Commands = Command[] | ((surroundings: Surroundings, state: State) => Command[]);

export type Needs = Record<'surroundings' | 'workers', boolean>;

export function needsOf(commands: Commands): Needs {
  if (!Array.isArray(commands)) return { surroundings: true, workers: false };
  return { surroundings: false, workers: commands.some(({ type }) => type === 'reconcile' || type === 'recheck') };
}

export interface Applied extends Transition {
  before: State;
  /** The ID of an object that was not known before. */
  newObjectId?: string;
}

/**
 * One write: what the history itself reveals, then each command in turn, then what was reported of a new object before
 * it was known. So a failure that came first is never shown as a success. A refusal is the last command's.
 */
export function applyCommands(stored: Stored, commands: Commands, seen?: Mark): Applied {
  const { operationId, history, now, surroundings, workers = [], kept = [] } = stored;
  const before = fold(operationId, history);
  const [first = { type: 'advance' }, ...rest] = [
    ...detectRestore(history, seen),
    ...detectClockStep(history, before, now),
    // An operation that waits for an operator meets no worker, and would be decided under the contract of last week.
    ...todaysPolicies(workers).map((policy): Command => ({ type: 'adopt_policy', policy })),
    ...(Array.isArray(commands) ? commands : commands(surroundings as Surroundings, before)),
  ];

  let transition = decide(before, first, now);
  const follow = (command: Command): void => {
    const next = decide(transition.state, command, now);
    transition = { ...next, events: [...transition.events, ...next.events] };
  };
  rest.forEach(follow);

  const newObjectId = transition.state.objects.find(({ id }, index) => id !== before.objects[index]?.id)?.id;
  if (newObjectId !== undefined) for (const report of kept) follow({ type: 'apply_kept', ...report });
  return { before, newObjectId, ...transition };
}
