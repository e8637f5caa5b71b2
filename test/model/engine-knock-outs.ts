// The rules around `decide`: what one write does, how a restore is noticed, and who takes a step.
import { knockOutIn } from './knock-out';
import type { Bounds } from './scenario';
import type { ScenarioName } from './scenarios';
import type { Property } from './world';

const TWO = 'never two objects';
const NONE = 'none means none for ever';
const ORDER = 'the order of reports makes no difference';
const PAGED = 'nobody is paged for nothing';
const DROPPED = 'a success is never dropped';
const SAME = 'every request is the same';
const STUCK = 'nothing is stuck';

const knockOut = knockOutIn<ScenarioName, Property, Bounds>('operation');

// prettier-ignore
export const engineKnockOuts = [
  knockOut('A ledger that lacks what the workflow saw was restored',
    ['restore', 'if (!seen || ', 'if (true || '], 'restore', NONE),
  knockOut('Another event with the same number is not the one that it saw',
    ['restore', 'history[seen.seq - 1]?.at === seen.at', 'history[seen.seq - 1]'], 'restore', NONE),
  knockOut('A restore is noticed once',
    ['restore', 'noticedSince ? [] :', 'false ? [] :'], 'restore of a request', NONE),
  knockOut('A second restore is noticed too',
    ['restore', ' && event.at > seen.at', ''], 'two restores', NONE),
  knockOut('A mark says when the operation was claimed',
    ['restore', ', claimedAt: seen.claimedAt }', ' }'], 'restore lost the claim', TWO),
  knockOut('That is the first claim, however many were lost',
    ['restore', 'state.firstClaimedAt ?? ', ''], 'two restores lost the claim', TWO),
  knockOut('An open operation whose workflow has completed with no mark was restored',
    ['restore', 'return workflow.completed && ', 'return false && '], 'restore, no mark', NONE),
  knockOut('One whose workflow was terminated need not have been',
    ['restore', 'return workflow.completed && ', 'return '], 'restore, no mark', PAGED),
  knockOut('Nor was one that is closed',
    ['restore', '!workflow.seen && !state.closed', '!workflow.seen'], 'restore, no mark', NONE),
  knockOut('A workflow that cannot be read may have seen it sent',
    ['restore', "workflow === 'exists' ? []", 'true ? []'], 'restore', TWO, { interventions: 0 }),
  knockOut('A request does not leave once a restore is noticed',
    ['restore', '!state.restored && ', ''], 'restore', TWO, { interventions: 0 }),
  knockOut('Nor if its object was reported meanwhile',
    ['restore', '!state.restored && ', '!state.restored || false && '], 'restore of a request', TWO),
  knockOut('A job waits until Temporal answers',
    ['restore', "workflow !== 'no_answer';", 'true;'], 'restore', NONE),
  knockOut('A reader closes nothing until Temporal answers',
    ['restore', "workflow !== 'no_answer' || !after.closed", 'true'], 'restore of a request', NONE),
  knockOut("An operator's command is compared with the workflow",
    ['restore', 'return !isClosed(operation) && ', 'return false && '], 'restore', NONE),
  knockOut('A recheck, which is not, writes nothing that could close it',
    ['restore', "status === 'unknown' || status === 'processing'", 'true'], 'restore', NONE),
  knockOut('A call that closes with no attempt is compared too',
    ['restore', 'state.closed !== undefined && ', 'false && '], 'restore', NONE),
  knockOut('A workflow is not ended while a worker may be sending',
    ['restore', ' && attempts.every(({ answered }) => answered)', ''], 'restore', DROPPED, { ticks: 2, attempts: 1 }),
  knockOut('Nor by a caller who knows of no attempt',
    ['restore', 'attempts.length > 0 && ', ''], 'Temporal silent', 'doubt is never forgotten'),
  knockOut('No request leaves beside an object that turned up after the restore',
    ['restore', ' && state.objects.length === 0', ''], 'restore, answers later', 'nothing is sent without leave'),
  knockOut('Clearing a flag asks the workflow too',
    ['restore', "'report_object']", "'report_object', 'clear_flag']"], 'restore, stale flag', NONE),
  knockOut('Every write looks for a restore',
    ['apply', '...detectRestore(history, seen),', ''], 'restore', NONE),
  knockOut('It does so before its commands',
    ['apply', '...detectRestore(history, seen),', '...(commands.length > 0 ? commands : []), ...detectRestore(history, seen),'], 'restore', TWO, { interventions: 0 }),
  knockOut('Every write looks for a step of the clock',
    ['apply', '...detectClockStep(history, before, now),', ''], 'clock steps back', TWO),
  knockOut("A decision's write reads the workers' contracts",
    ['apply', "type === 'reconcile'", 'false'], 'settle time raised', NONE),
  knockOut('And adopts them',
    ['apply', 'todaysPolicies(workers)', '[]'], 'settle time raised', NONE),
  knockOut('A report that was kept is applied by the write that names its object',
    ['apply', 'if (newObjectId !== undefined)', 'if (false)'], 'kept report', ORDER),
  knockOut('Even if the object was known before, with no ID',
    ['apply', 'id !== before.objects[index]?.id', '!before.objects[index]'], 'kept report', ORDER),
  knockOut('A recheck that no worker can make goes back to a person',
    ['stalls', ' || state.skipBackoff', ''], 'no worker', STUCK),
  knockOut('So does a decision whose lookup no worker can make',
    ['stalls', 'state.decision?.applied === false || ', ''], 'no worker, lookup', STUCK),
  knockOut("The recheck's resend still goes out later",
    ['next-step', ' && !isAskedFor', ''], 'no worker', 'waiting costs nothing'),
  knockOut('A caller stays to make it',
    ['runners', "return step.kind === 'execute';", 'return false;'], 'no worker', STUCK),
  knockOut('A caller comes to a step for which no worker was found',
    ['runners', " || cause === 'stalled'", ''], 'no worker', STUCK),
  knockOut('A caller makes the lookups of what waits for a person',
    ['runners', ' || state.operatorNeeded !== undefined', ''], 'no worker, lookup', STUCK),
  knockOut("A wrapped tool's call takes its own steps",
    ['runners', 'policy.callerOnly === true || (inline', '(inline'], 'no worker, wrapped tool', STUCK),
  knockOut('It begins its attempt however short its wait',
    ['runners', 'return state.policy.callerOnly === true;', 'return false;'], 'no worker, wrapped tool', STUCK),
  knockOut("An action and a wrapped tool of one name do not run each other's operations",
    ['runners', 'policy.callerOnly === summary.callerOnly', 'true'], 'no worker', SAME),
  knockOut('A held call does not run a wrapped tool for the call that holds it',
    ['runners', ' || holder.summary.callerOnly', ''], 'no worker, wrapped tool', SAME),
  knockOut('Nor send what the user may still withdraw',
    ['runners', 'canWithdraw && waitingOf', 'false && waitingOf'], 'no worker', 'nothing is sent without leave'),
];
