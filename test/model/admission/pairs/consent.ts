// The user has answered once in the chat. A call then comes with that answer, and may not be what they were shown.
import type { Said } from '../../../../src/domain/admission/consent';
import type { Rules } from '../../rules';
import { combinations, first, type Case, type Property } from './world';

const CASES = combinations({
  askedBy: ['us', "the tool's own rule", 'the application', 'us, and said "always"'],
  call: ['is the one shown', 'was edited since', 'is a later one', 'is a later one, made twice'],
  needsApproval: ['no', 'by its rule', 'beside an earlier write'],
});

type Circumstances = (typeof CASES)[number];

export function* yeses(rules: Rules): Generator<Case> {
  for (const circumstances of CASES) if (canHappen(circumstances)) yield [circumstances, judge(rules, circumstances)];
}

function canHappen({ askedBy, call, needsApproval }: Circumstances): boolean {
  // A framework gives a yes to a later call only after "always".
  if (call.startsWith('is a later')) return askedBy.endsWith('"always"');
  // Where no operation holds what was shown, an edit is noticed only if we would have asked about the result.
  if (call === 'was edited since') return askedBy === 'us' || (askedBy.endsWith('rule') && needsApproval !== 'no');
  if (askedBy === 'the application') return true;
  return askedBy.endsWith('rule') || needsApproval !== 'no';
}

function judge(rules: Rules, { askedBy, call, needsApproval }: Circumstances): Property | false {
  const toolCallId = call.startsWith('is a later') ? 'later' : 'shown';
  const said: Record<typeof askedBy, Said> = {
    us: { about: 'call', ownRuleAsks: false },
    "the tool's own rule": { about: 'call', ownRuleAsks: true },
    'the application': { about: 'arguments' },
    'us, and said "always"': { about: 'every call', toolCallId },
  };
  const { claimIf, answerTo } = rules.consentOf(said[askedBy]);
  const waits = needsApproval !== 'no';
  const earlier = needsApproval === 'beside an earlier write';
  const weAsked = call === 'is the one shown' && askedBy !== 'the application' && waits;
  const isTwice = call.endsWith('twice');
  const made = { now: !weAsked && !isTwice, toolCallId: isTwice ? 'its first try' : toolCallId };

  const exists = !made.now || claimIf?.(waits) !== false;
  const isSent = exists && (!waits || answerTo?.({ operationId: 'op', earlier }, made)?.approved === true);
  if (earlier && !weAsked) return isSent && 'never more objects than wishes';
  const hasLeave = call === 'is the one shown' || (!waits && call !== 'was edited since');
  if (hasLeave) return !isSent && 'a wish that nothing stands against is served';
  return isSent && 'nothing is sent without leave';
}

/** Two operations wait, and the user says yes to one. A graph hands that answer to whichever asks first. */
export function* namedAnswers(rules: Rules): Generator<Case> {
  for (const circumstances of combinations({ approved: ['refund', 'mail'], asksFirst: ['refund', 'mail'] })) {
    const { approved, asksFirst } = circumstances;
    const sent = rules.isAnswerTo({ operationId: asksFirst }, approved) ? asksFirst : undefined;
    yield [circumstances, sent !== undefined && sent !== approved && 'nothing is sent without leave'];
  }
}

/** The user of chat A says no. The framework then tells the model that the call was denied, unless we correct it. */
export function* noes(rules: Rules): Generator<Case> {
  const cases = combinations({ conversation: ['A', 'B'], status: ['awaiting_approval', 'unknown', 'succeeded'] });
  for (const circumstances of cases) {
    const { conversation, status } = circumstances;
    const operation = first(status, { conversation });
    if (!rules.mayDecide(operation, 'A')) continue;
    const hasLeft = status !== 'awaiting_approval';
    const outcome = rules.toOutcome('op', { ...operation.summary, status: hasLeft ? status : 'cancelled' });
    const isLost = conversation === 'B' && !hasLeft && 'a wish that nothing stands against is served';
    yield [circumstances, isLost || (hasLeft && rules.wasDeniedInTime(outcome) && 'no answer is false')];
  }
}
