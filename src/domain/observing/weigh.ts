// What the guard would have done with an observed call. This only puts the question: `admit` answers it.
import { admit } from '../admission/admit';
import { isStoppedBy, wentWell, type Queued } from '../admission/apart';
import { noteCall, type Shown } from '../admission/memory';
import { asAnothers, isFromOtherChat, isRedelivery } from '../admission/requests';
import { ofRequest } from '../admission/shown';
import type { Admission, Call, Known, RequestFacts, TurnCall } from '../admission/situation';
import { mayHaveHappened } from '../operation/outcome';
import { answerTo, operationsAt, statusAt, type Finding, type Observation } from './observation';
import { memoryAt } from './replay';

/** What only the process that made a call knows of it. */
export interface Asked {
  call: Call;
  turn: Omit<TurnCall, 'conversation' | 'request' | 'queuedBehindFailure' | 'seen' | 'answeredCalls'>;
  answeredCalls: Set<string>;
}

const WOULD_RUN: Finding = {
  stopped: null,
  inWay: null,
  inWayStatus: null,
  unfinished: false,
  passable: false,
  named: [],
};

/** `earlier` are oldest first, and may include any that no rule would pick. */
export function weigh(own: Observation, asked: Asked, earlier: readonly Observation[], firstSeenAt: number): Finding {
  const { at: now, conversation, request } = own;
  const ofRun = earlier.filter(({ run }) => run === own.run);
  const memory = memoryAt(ofRun, asked.answeredCalls, now);
  noteCall(memory, own.beginsResponse);
  const failed = failedAhead(own, asked, ofRun);
  const { ends: seen, answeredCalls, shown } = memory;
  const known = { seen, answeredCalls, shown, own: memory.own, queuedBehindFailure: failed !== undefined };
  const turn: TurnCall = { ...asked.turn, ...known, conversation, request };

  const operations = operationsAt(earlier, now);
  const made = operations.filter((one) => one.request === request).map(ofRequest);
  const facts: RequestFacts = { now, firstSeenAt, made, holds: holdsOf(request, earlier) };
  const admission = admit({ operations, request: facts }, { ...asked.call, turn });

  if (admission.kind === 'skipped' && failed) {
    return { ...WOULD_RUN, stopped: 'skipped', inWay: failed.id, inWayStatus: statusAt(failed, now), passable: true };
  }
  if (!('operation' in admission) || !isFromOtherChat(admission.operation, turn)) return findingOf(admission, own);
  const first = earlier.find(({ id }) => id === admission.operation.id);
  const isOwn = isRedelivery({ actorHash: first?.person }, { actorHash: own.person });
  return findingOf(isOwn ? admission : asAnothers(admission), own);
}

/** The call ahead of this one in its line that did not go well, and would have stopped it. */
function failedAhead(own: Observation, { turn }: Asked, ofRun: readonly Observation[]): Observation | undefined {
  const queued = ({ action, about }: Observation): Queued => ({
    tool: action,
    about: turn.untargeted ? about : undefined,
  });
  const ahead = own.behind === null ? [] : ofRun.filter(({ id, behind }) => (behind ?? id) === own.behind);
  return ahead.find((one) => !wentWell(answerTo(one)?.status ?? 'refused') && isStoppedBy(queued(one), queued(own)));
}

function holdsOf(request: string, earlier: readonly Observation[]): RequestFacts['holds'] {
  const held = earlier.filter((one) => one.request === request && one.stopped === 'held');
  return held.flatMap(({ targetHash, inWay }) => {
    const holder = earlier.find(({ id }) => id === inWay);
    return holder && targetHash ? [{ targetHash, intent: holder.intent ?? holder.id }] : [];
  });
}

function findingOf(admission: Admission<Known>, own: Observation): Finding {
  const shown = ({ id, summary }: Known): Shown => ({ operationId: id, status: summary.status });
  const beside = (operation: Known, others: Known[] = []): Finding => ({
    ...WOULD_RUN,
    inWay: operation.id,
    inWayStatus: operation.summary.status,
    named: [operation, ...others].map(shown),
  });

  if (admission.kind === 'new' && admission.follows) {
    return { ...beside(admission.follows), stopped: 'approval', passable: true };
  }
  if (!('operation' in admission)) return WOULD_RUN;
  const { kind, operation } = admission;
  if (kind === 'offer') return { ...beside(operation), stopped: kind, passable: admission.again !== undefined };

  const isEarlierHere = operation.conversation === own.conversation && operation.request !== own.request;
  const unfinished =
    kind === 'held' && isEarlierHere && mayHaveHappened(operation.summary) && !operation.reports?.length;
  return { ...beside(operation, admission.others), stopped: kind, unfinished, passable: admission.untilShown === true };
}
