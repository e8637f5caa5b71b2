// Two messages ask for the same thing, perhaps in two chats, perhaps from two people, perhaps under one request ID.
import type { Rules } from '../../rules';
import { admitSecond, combinations, first, type Case, type Property } from './world';

const CALLERS = [{}, { actor: 'ada' }, { actor: 'bob' }, { actor: 'a server', isForAnyone: true }] as {
  actor?: string;
  isForAnyone?: boolean;
}[];

const CASES = combinations({
  one: CALLERS,
  other: CALLERS,
  chat: ['A', 'B'],
  requestId: ['1', '2'],
  /** 0.2 did not note whose a request was. */
  isNoted: [true, false],
  sharedTarget: [false, true],
});

export function* twoPeople(rules: Rules): Generator<Case> {
  for (const circumstances of CASES) yield [circumstances, judge(rules, circumstances)];
}

function judge(
  rules: Rules,
  { one, other, chat, requestId, isNoted, sharedTarget }: (typeof CASES)[number],
): Property | false {
  const personOf = (caller: typeof one) => (rules.namesPerson(caller) ? caller.actor : undefined);
  const follows = rules.followsPerson({ untargeted: true, sharedTarget });
  const asker = { conversation: chat, actorHash: personOf(other) };
  const noted = isNoted ? { conversation: 'A', actorHash: personOf(one) } : { conversation: null };
  const request = requestId === '1' && rules.areTwoRequests(noted, asker) ? '1, of another' : requestId;

  const earlier = first('succeeded', { actorHash: follows ? personOf(one) : undefined });
  const place = { conversation: chat, request };
  let met = admitSecond(
    rules,
    earlier,
    rules.emptyMemory(),
    { actorHash: follows ? asker.actorHash : undefined },
    place,
  );
  if (
    'operation' in met &&
    rules.isFromOtherChat(earlier, place) &&
    !rules.isRedelivery({ actorHash: one.actor }, asker)
  ) {
    met = rules.asAnothers(met);
  }
  if (chat === 'B' && rules.showsContent(earlier, chat, true)) return "nobody reads another's request";
  if (rules.showsContent(first('succeeded', { conversation: null }), chat, false))
    return "nobody reads another's request";

  const isNamed = other.actor !== undefined && !other.isForAnyone;
  const isSameWish = chat === 'A' || (isNamed && one === other && (requestId === '1' || !sharedTarget));
  if (isSameWish && met.kind === 'new') return 'never more objects than wishes';
  if (isSameWish) return requestId === '1' && met.kind !== 'repeat' && 'a wish that nothing stands against is served';
  if (met.kind === 'repeat') return 'no answer is false';
  // Under one ID, only a name can show that this is someone else.
  const mayBeRedelivered = requestId === '1' && !(isNamed && isNoted);
  if (mayBeRedelivered) return met.kind === 'new' && 'never more objects than wishes';
  return met.kind !== 'new' && 'a wish that nothing stands against is served';
}
