// A call succeeds, its answer may go astray, and the model then calls again in other words.
import type { Rules } from '../../rules';
import { admitSecond, combinations, first, type Case, type Property } from './world';

const CASES = combinations({
  fate: ['is read', 'is aborted', 'is replaced', 'comes after the loop has timed out', 'is made into an error'],
  /** The next call comes with a new turn, which has only the history and the ledger to go by. */
  isResumed: [false, true],
  /** An earlier call with the same ID and arguments has its result in the history. */
  isIdUsed: [false, true],
  /** A refusal had named the operation before. */
  wasNamed: [false, true],
});

export function* lostAnswers(rules: Rules): Generator<Case> {
  for (const circumstances of CASES) {
    // Under a used ID the history shows nothing of this call, so a resumed run is held even if it has read the answer.
    const { fate, isResumed, isIdUsed } = circumstances;
    const needsHistory = isResumed ? fate === 'is read' : /loop|error/.test(fate);
    if (!isIdUsed || !needsHistory) yield [circumstances, judge(rules, circumstances)];
  }
}

function judge(rules: Rules, { fate, isResumed, isIdUsed, wasNamed }: (typeof CASES)[number]): Property | false {
  const memory = rules.emptyMemory();
  const deliveries = new rules.Deliveries(memory);
  const answer = { operationId: 'op', status: 'succeeded', effect: 'happened' } as const;
  function readHistory(result?: string) {
    if (result) memory.answeredCalls.add(result);
    deliveries.checkHistory();
  }

  if (wasNamed) memory.shown.set('op', 'pending');
  if (isIdUsed) readHistory('call');
  const toolCallId = rules.storedCallId({ toolCallId: 'call' }, memory.answeredCalls);
  const delivery = deliveries.begin({ toolCallId: 'call' });
  readHistory(fate === 'comes after the loop has timed out' ? 'call' : undefined);
  rules.noteAnswer(memory, answer);
  let lost = deliveries.end(delivery, answer, ['op'], fate === 'is aborted');
  if (fate === 'is replaced') lost = deliveries.replaced('call');
  readHistory(fate === 'is made into an error' ? 'call\nerror' : 'call');

  const earlier = first('succeeded', { undelivered: lost === 'op', toolCallId });
  const known = isResumed ? { ...rules.emptyMemory(), answeredCalls: memory.answeredCalls } : memory;
  const runs = admitSecond(rules, earlier, known, { argumentsHash: 'hi' }, {}).kind === 'new';
  // A model that has read of its success, and calls again, wants something more.
  if (fate === 'is read') return !runs && 'a wish that nothing stands against is served';
  return runs && 'never more objects than wishes';
}

/** A run deploys, perhaps changes a setting, and deploys again. The repeat must not pass for a deploy of that setting. */
export function* repeats(rules: Rules): Generator<Case> {
  for (const circumstances of combinations({ change: ['succeeded', 'failed', 'none'], namedBy: ['turn', 'action'] })) {
    const { change, namedBy } = circumstances;
    const memory = rules.emptyMemory();
    const deploy = first('succeeded', { namedBy });
    rules.noteDone(memory, deploy, false);
    if (change !== 'none') rules.noteDone(memory, first(change, { id: 'change', createdAt: 2 }), false);
    const isToldOfChange = rules.noteDone(memory, deploy, true)?.operationId === 'change';
    yield [circumstances, isToldOfChange !== (change === 'succeeded' && namedBy === 'turn') && 'no answer is false'];
  }
}
