// Doubt that may yet settle itself waits before it goes to a person: not too briefly, and not for too long.
import type { Command } from '../../src/domain/operation/commands';
import type { Entry } from './ledger';
import type { Model } from './model';
import type { Property, World } from './world';

/** In ticks, as is the time that the last lookup gets on top. */
const WAIT = 1;
const LAST_LOOKUP = 5000;

const gates = { paused: false, prerequisites: 0, superseded: false };
const WORKER: Command = { type: 'stall', why: 'unknown_action', gates };
const READER: Command = { type: 'await_caller', silentSince: Infinity };

export function judgePatience(model: Model, world: World): Property | undefined {
  const { state, outcome } = world.entry;
  const last = state.attempts.at(-1);
  if (outcome.status !== 'unknown' || state.decision || last?.endedAt === undefined) return undefined;
  if (outcome.needsOperator) {
    const hasLiveKey = model.scenario.contract.keyRetention > 0 && world.now <= 1 && state.spentKeys.length === 0;
    const mayResend = hasLiveKey && !state.barred && last.number < model.bounds.attempts;
    const isEarly = world.now < last.endedAt + WAIT && (state.policy.hasLookup || mayResend);
    return isEarly ? 'nobody is paged for nothing' : undefined;
  }
  if (state.callOver) return withNoCall(model, world);
  return state.lookups.count > 0 && !provesAbsence(model) ? withLookupsMissing(model, world) : undefined;
}

const provesAbsence = ({ scenario }: Model) => scenario.contract.absenceProvenAfter !== undefined;

function withNoCall({ ledger }: Model, { entry, now }: World): Property | undefined {
  const later = ledger.write(entry, now + WAIT, 'advance', () => []).entry;
  if (!later.outcome.needsOperator) return 'doubt reaches a person in time';
  // Nothing is being recovered, and the answer must not say that it is.
  return entry.outcome.error?.code === 'call_over' ? undefined : 'nothing is stuck';
}

function withLookupsMissing({ ledger }: Model, { entry, now }: World): Property | undefined {
  const [end, bound] = [now + WAIT, now + WAIT + LAST_LOOKUP];
  const write = (at: number, name: string, commands: Command[], from: Entry = entry) =>
    ledger.write(from, at, name, () => commands);

  // A worker that comes late, as from cron, makes one more lookup first.
  if (write(bound, 'advance', []).entry.outcome.needsOperator) return 'nobody is paged for nothing';

  const finding = { kind: 'failed' } as const;
  const stalled = write(bound - 1, 'a worker without the action', [WORKER]);
  const asked = [
    write(end, 'last lookup', [{ type: 'record_lookup', startedAt: end, basis: Infinity, finding }]),
    write(end, 'slow lookup', [{ type: 'stop_waiting' }]),
    write(bound, 'a reader', [READER]),
    write(bound, 'a worker without the action', [WORKER], stalled.entry),
  ].every((written) => written.entry.outcome.needsOperator);
  const wakesInTime =
    stalled.entry.outcome.needsOperator || (stalled.step.kind === 'sleep' && stalled.step.until <= bound);
  return asked && wakesInTime ? undefined : 'doubt reaches a person in time';
}
