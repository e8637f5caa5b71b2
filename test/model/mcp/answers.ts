// Every combination of what the proxy may know when it answers in the server's place, or asks the user.
import type { Answer } from '../../../src/domain/mcp/answers';
import { STATUSES } from '../../../src/domain/operation/outcome';
import { DONE, FREE, GUARDED, OWN, SAID, type McpRules, type Property } from './rules';

function* combinations<Choices extends Record<string, readonly unknown[]>>(
  choices: Choices,
): Generator<{ [Key in keyof Choices]: Choices[Key][number] }> {
  const [[key, values] = [], ...rest] = Object.entries(choices);
  if (!values) return yield {} as never;
  for (const others of combinations(Object.fromEntries(rest))) {
    for (const value of values) yield { [key!]: value, ...others } as never;
  }
}

export function* answerCases(rules: McpRules): Generator<[string, Property | false]> {
  const whose = ['this call', 'other arguments', 'another chat', 'another account'] as const;
  for (const truth of combinations({ status: STATUSES, whose, again: [undefined, 'offer'] })) {
    const { status, again } = truth;
    const sent = { 'this call': 'tea', 'other arguments': 'jam', 'another chat': undefined, 'another account': 'tea' };
    const otherEnvironment = truth.whose === 'another account' || undefined;
    const earlier = { operationId: 'op', status, effect: 'possible', result: 'old', sent: sent[truth.whose] } as const;
    const answer: Answer = { status: 'refused', reason: 'held', again, earlier: { ...earlier, otherEnvironment } };
    const label = `a call is held by ${JSON.stringify(truth)}`;

    const isOwn = truth.whose === 'this call' && !again && (status === 'succeeded' || status === 'processing');
    yield [label, rules.reusableResult(answer, 'tea') !== undefined && !isOwn && OWN];
    yield [label, rules.isError(answer) && FREE];
    const kind = rules.questionKindFor(answer);
    const mayKnow = kind === 'happened' ? status === 'unknown' && !otherEnvironment : status !== 'unknown';
    yield [label, kind !== undefined && (truth.whose === 'another chat' || !mayKnow) && SAID];
  }
  yield ['a call has just ended in doubt', rules.questionKindFor({ status: 'unknown', repeat: false }) ? SAID : false];

  const actions = ['accept', 'decline', 'cancel'] as const;
  const kinds = ['again', 'happened'] as const;
  for (const { action, answer, kind } of combinations({ action: actions, answer: ['yes', 'no', ''], kind: kinds })) {
    const meant = action === 'accept' ? answer || undefined : action === 'decline' && kind === 'again' && 'no';
    const said = rules.saidIn({ action, content: { answer } }, kind);
    yield [`the user's reply to "${kind}" is ${action} "${answer}"`, said !== (meant || undefined) && SAID];
  }
  for (const { action, took } of combinations({ action: actions, took: [20, 3000] })) {
    const isHostsOwn = action !== 'accept' && took === 20;
    yield [`a reply of ${action} takes ${took} ms`, rules.wasNotShown({ action }, took) !== isHostsOwn && SAID];
  }
  const flag = [false, true];
  const statuses = ['refused', 'succeeded'] as const;
  for (const seen of combinations({ status: statuses, hidesWords: flag, wasAsked: flag, isOwed: flag })) {
    const wasTurnedDown = seen.wasAsked && seen.status === 'refused';
    const passesForAnother = wasTurnedDown || (seen.hidesWords && !seen.isOwed);
    yield [
      `an earlier result is given with ${JSON.stringify(seen)}`,
      passesForAnother && !rules.needsWords(seen, seen) && DONE,
    ];
  }
  const behindAnother: Answer = { status: 'awaiting_approval', earlier: { operationId: 'b' } as Answer['earlier'] };
  yield ['a yes about one write meets another', rules.isCoveredByYes(behindAnother, 'a') && SAID];

  const here = { action: 'shop-1.order', metadata: { environment: 'a' } };
  for (const there of [
    { ...here, action: 'shop-2.order' },
    { ...here, metadata: { environment: 'b' } },
  ]) {
    yield [`the earlier call went to ${JSON.stringify(there)}`, rules.isSameEnvironment(there, here) && OWN];
  }

  const hint = [undefined, true, false, 'false'];
  const facts = { rule: [undefined, 'read', {}] as const, isInOnly: [undefined, true, false] };
  for (const tool of combinations({ ...facts, readOnlyHint: hint, idempotentHint: hint })) {
    const isNamed = tool.isInOnly || typeof tool.rule === 'object';
    const isExcused = [tool.rule === 'read', tool.isInOnly === false, tool.readOnlyHint, tool.idempotentHint];
    const mayWrite = isNamed || !isExcused.includes(true);
    yield [`a tool has ${JSON.stringify(tool)}`, mayWrite && rules.kindOfTool(tool) !== 'write' && GUARDED];
  }
}
