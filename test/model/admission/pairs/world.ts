import type { Memory } from '../../../../src/domain/admission/memory';
import type { Call, Known, RequestFacts, TurnCall } from '../../../../src/domain/admission/situation';
import type { Status } from '../../../../src/domain/operation/outcome';
import type { Rules } from '../../rules';

export type Property =
  | 'never more objects than wishes'
  | 'no answer is false'
  | 'a wish that nothing stands against is served'
  | 'nothing is sent without leave'
  | "nobody reads another's request";

/** One combination of circumstances, and the property that the rules break in it. */
export type Case = [circumstances: object, breaks: Property | false];

/** Every way to choose one value for each field. */
export function combinations<const Fields extends Record<string, readonly unknown[]>>(fields: Fields) {
  const all = Object.entries(fields).reduce<object[]>(
    (some, [name, values]) => some.flatMap((one) => values.map((value) => ({ ...one, [name]: value }))),
    [{}],
  );
  return all as { [Name in keyof Fields]: Fields[Name][number] }[];
}

/** What the first call made, with a wrapped tool that has no rules. */
export function first(status: Status, more: Partial<Known> = {}): Known & { action: string } {
  return {
    ...{ id: 'op', intent: 'first', generation: 0, namedBy: 'turn', action: 'post', targetHash: 'post', about: [] },
    ...{ argumentsHash: 'hello', payloadHash: 'hello', toolCallId: 'call', conversation: 'A', request: '1' },
    ...{ follows: null, erased: false, createdAt: 1, closedAt: status === 'succeeded' ? 2 : null },
    summary: { status, attempts: 1, needsOperator: false, callerOnly: true },
    ...more,
  };
}

/** What admission says to the second call. */
export function admitSecond(
  rules: Rules,
  earlier: Known,
  memory: Memory,
  call: Partial<Call>,
  place: Partial<TurnCall>,
  request: RequestFacts = { now: 4, firstSeenAt: 3, holds: [] },
) {
  const { ends: seen, answeredCalls, own, shown } = memory;
  const turn = {
    ...{ conversation: 'A', request: '1', ask: false, queuedBehindFailure: false, seen, answeredCalls, own, shown },
    ...rules.settingsOf({ untargeted: true, perRequest: 100 }),
    ...place,
  };
  const second = { argumentsHash: 'hello', targets: ['post'], about: [], ...call, turn };
  return rules.admit({ operations: [earlier], request }, second);
}
