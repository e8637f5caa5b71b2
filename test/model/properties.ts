import type { Command } from '../../src/domain/operation/commands';
import { judgeLateWord } from './late';
import { Ledger, type Entry } from './ledger';
import type { Model } from './model';
import { judgeRetry } from './operators';
import { judgePatience } from './patience';
import type { Property, World } from './world';

const MAX_STEPS = 200;

/** Returns a test of worlds, which names the property that one breaks. */
export function judge(model: Model) {
  const ending = new Set<string>();
  // Marks play no part in how it ends, so the many histories of one state need not be followed apart.
  const ledger = model.scenario.restore ? new Ledger(model.rules) : model.ledger;
  const alike = new Map<Entry, Entry>();
  function withoutMarks(entry: Entry): Entry {
    if (ledger === model.ledger) return entry;
    if (!alike.has(entry)) alike.set(entry, ledger.enter(entry));
    return alike.get(entry)!;
  }

  /**
   * Follows the steps as the workflow does, in the worst weather: every sender dies and every lookup fails. The
   * operation must close or ask for a person, and that person's decision must then close it.
   */
  function ends(entry: Entry, now: number, steps = 0, decided = false): boolean {
    const key = `${entry.id} ${now} ${decided}`;
    if (ending.has(key)) return true;
    if (steps > MAX_STEPS) return false;
    const write = (from: Entry, at: number, name: string, commands: Command[]) =>
      ledger.write(from, at, name, () => commands);
    const { entry: current, step } = write(entry, now, 'adopt', [model.adopt]);
    const { state, outcome } = current;
    const then = (name: string, commands: Command[], at = now, decides = decided) =>
      ends(write(current, at, name, commands).entry, at, steps + 1, decides);

    let result: boolean;
    if (step.kind === 'finish') result = state.closed !== undefined;
    else if (outcome.status === 'processing' && state.operatorNeeded) {
      const decision = { attempt: outcome.attempts, decision: 'executed', by: 'last', reason: '' } as const;
      result = !decided && then('it has completed', [{ type: 'reconcile', ...decision }], now, true);
    } else if (outcome.status === 'unknown' && outcome.needsOperator && state.decision?.applied !== false) {
      const decision = { attempt: outcome.attempts, decision: 'not_executed', by: 'last', reason: '' } as const;
      const latest = Math.max(now, ...state.attempts.map(({ startedAt }) => startedAt));
      const settled = latest + state.policy.timeout + model.scenario.contract.settleTime;
      result = !decided && then('last word', [{ type: 'reconcile', ...decision }], settled, true);
    } else if (step.kind === 'wait') result = false;
    else if (step.kind === 'sleep') result = step.until > now && ends(current, step.until, steps + 1, decided);
    else if (step.kind === 'execute')
      result = then('doomed attempt', model.startAttempt('doomed', { schema: state.schema }));
    else {
      const finding = { kind: 'failed' } as const;
      result = then('doomed lookup', [{ type: 'record_lookup', startedAt: now, basis: state.version, finding }]);
    }
    if (result) ending.add(key);
    return result;
  }

  return (world: World): Property | undefined => {
    const { entry, now, behind, objects, toldNone, heard } = world;
    const { effect } = entry.outcome;
    if (model.scenario.twoOperators && entry.state.objects.length > 0) return judgeRetry(model, world);
    const standing = heard === 'failed' ? 0 : objects.length;
    const isNoneFalse = (toldNone || effect === 'none') && (standing > 0 || effect !== 'none');
    const unsafe =
      !model.scenario.brokenContract &&
      model.violated(objects.length > 1 && 'never two objects', isNoneFalse && 'none means none for ever');
    if (unsafe) return unsafe;
    if (entry.state.restored && !world.restores) return 'nobody is paged for nothing';
    if (effect === 'happened' && objects.length === 0) return 'happened means one';
    const late = model.scenario.answersLater && model.violated(judgeLateWord(model, world));
    if (late) return late;
    if (!ends(withoutMarks(entry), now - behind)) return 'nothing is stuck';
    return model.scenario.timesPages ? judgePatience(model, world) : undefined;
  };
}
