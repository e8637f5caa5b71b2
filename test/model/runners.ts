// No worker has the action for a while, so a step that is due waits, goes back to a person, or is taken by a caller.
import type { Command } from '../../src/domain/operation/commands';
import { isDue } from '../../src/domain/operation/next-step';
import type { Entry } from './ledger';
import type { Model } from './model';
import type { Move, World } from './world';

const STUCK = 'nothing is stuck';
const gates = { paused: false, prerequisites: 0, superseded: false };
const STALL: Command = { type: 'stall', why: 'unknown_action', gates, noWorkerHasAction: true };

export function* runnerMoves(model: Model, world: World): Generator<Move> {
  const { rules, ledger, scenario } = model;
  const { policy } = model.adopt;
  const { entry, step } = ledger.write(world.entry, world.now, 'advance', () => []);
  if (!isDue(step)) return;
  const { state } = entry;
  const summary = rules.summarize(state);
  const sends = step.kind === 'execute';

  if (!scenario.callerOnly) {
    const next = model.write(world, 'no worker', () => [STALL]);
    const { status, needsOperator } = next.entry.outcome;
    const wasAskedFor = state.skipBackoff === true || state.decision?.applied === false;
    const stepAt = (at: Entry) => ledger.write(at, world.now, 'advance', () => []).step.kind;
    const breaks = model.violated(
      wasAskedFor && status === 'unknown' && !needsOperator && STUCK,
      stepAt(next.entry) !== step.kind && 'waiting costs nothing',
    );
    yield ['no worker has the action', next, breaks];
  }

  // A stall puts off the time at which it is overdue. A wrapped tool's call must send however short its wait.
  const operation = { summary, overdue: summary.cause !== 'unknown_action' && summary.cause !== 'stalled' };
  const wait = scenario.callerOnly && sends ? 0 : Infinity;
  const transition = { state, step, events: [] };
  const comes = rules.runsInCaller(policy, !scenario.callerOnly, wait) && rules.mayHaveStep(operation);
  const takesIt = comes && (rules.mustBeginStep(transition) || rules.callerStays(transition, world.now, wait));
  yield ['the same call is made inline', world, !takesIt && STUCK];

  const namesake = { ...policy, callerOnly: policy.callerOnly ? undefined : (true as const) };
  const isAnothers = sends && rules.canRun(namesake, summary);
  yield ['a process that has something else of its name comes', world, isAnothers && 'every request is the same'];

  if (!sends || !rules.heldCallMayAdvance(operation, true)) return;
  const mayBeUnwanted = rules.waitingOf(summary) !== undefined && 'nothing is sent without leave';
  yield [
    'a call that it holds takes its step',
    world,
    scenario.callerOnly ? 'every request is the same' : mayBeUnwanted,
  ];
}
