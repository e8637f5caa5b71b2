import type { Edit } from '../rules';
import type { Bounds, ScenarioName } from './scenarios';
import type { Property } from './world';

/** A rule of admission, the edit that takes it out of the source, and what the search must then find. */
export interface KnockOut {
  rule: string;
  edit: Edit;
  scenario: ScenarioName;
  breaks: Property;
  /** Where the shortest counter-example needs more room than the scenario's quick bounds give. */
  bounds?: Partial<Bounds>;
}

const TWICE = 'never more objects than wishes';
const DROPPED = 'no wish is dropped in silence';
const UNSERVED = 'a wish that nothing stands against is served';
const FALSE = 'no answer is false';
const LEAVE = 'nothing is sent without leave';

const knockOut = (
  rule: string,
  [file, from, to]: [string, string, string],
  scenario: ScenarioName,
  breaks: Property,
  bounds?: Partial<Bounds>,
): KnockOut => ({
  rule,
  edit: { file: file.includes('/') ? file : `admission/${file}`, from, to },
  scenario,
  breaks,
  bounds,
});

// prettier-ignore
export const knockOuts = [
  knockOut('A reworded call is a conflict',
    ['turn', 'const conflicting = findConflict(own, turn);', 'const conflicting = undefined;'], 'two conversations', TWICE),
  knockOut('A call that corrects a failure is new',
    ['turn', "summary.status !== 'failed'", 'true'], 'two conversations', UNSERVED),
  knockOut('An open operation holds its target',
    ['turn', 'if (underWay)', 'if (false)'], 'two conversations', TWICE),
  knockOut('It holds it in every conversation',
    ['turn', '!turn.sharedTarget || ', ''], 'two conversations', TWICE),
  knockOut('An unreported success holds its target',
    ['turn', 'unreported[0] ?? ', ''], 'two conversations', TWICE),
  knockOut('So it does in a new conversation',
    ['turn', 'conversation === null ||', 'conversation !== turn.conversation ||'], 'two conversations', TWICE),
  knockOut('So does an abandoned operation',
    ['turn', 'mayHaveHappened(summary) &&', "summary.status === 'succeeded' &&"], 'two conversations', TWICE),
  knockOut('A reply counts only if it came before the request',
    ['turn', ' && report.at < firstSeenAt', ''], 'two conversations', TWICE),
  knockOut('Telling its own conversation frees the others',
    ['turn', 'report.conversation === conversation || ', ''], 'two conversations', UNSERVED),
  knockOut('Telling another conversation frees that one',
    ['turn', ' || report.conversation === turn.conversation', ''], 'three messages', UNSERVED),
  knockOut('Only the same request makes identical arguments a repeat',
    ['recognize', 'request === turn.request', 'true'], 'two conversations', DROPPED),
  knockOut('Identical arguments in one request are a repeat, whatever the key makes of them',
    ['recognize', 'inRequest(operations, call) ??', '(call.actionKey ? undefined : inRequest(operations, call)) ??'], 'deploy adds a key', FALSE),
  knockOut('A request that was held stays held',
    ['turn', ' ?? findHold(rivals, request, call)', ''], 'backend and turn', LEAVE),
  knockOut('An extra write awaits a person',
    ['turn', ', follows: earlier', ''], 'asking a person', TWICE),
  knockOut('A run may make further writes, up to perRequest',
    ['turn', 'writes.length >= turn.perRequest', 'writes.length >= 1'], 'several for one request', UNSERVED),
  knockOut('It makes no more than perRequest',
    ['turn', 'writes.length >= turn.perRequest', 'false'], 'two conversations', TWICE),
  knockOut('It must have seen how each earlier one ended',
    ['turn', 'turn.seen.get(id) === status', 'true'], 'several for one request', TWICE),
  knockOut('All of them, and not only the last',
    ['turn', 'writes.findLast(', 'writes.slice(-1).findLast('], 'two runs at once', TWICE),
  knockOut('An abandoned write has no known end',
    ['turn', "status !== 'abandoned' && ", ''], 'several for one request', TWICE),
  knockOut('Being shown one in a refusal does not count',
    ['memory', 'memory.returned.set(operationId, status);', '{ memory.returned.set(operationId, status); memory.ends.set(operationId, status); }'], 'several for one request', TWICE),
  knockOut("Nor does the status of another run's write",
    ['memory', 'if (memory.own.has(shown.operationId)) ', ''], 'several for one request', TWICE),
  knockOut("A request's own unreported writes do not hold it",
    ['turn', 'operation.request !== turn.request', 'true'], 'several for one request', UNSERVED),
  knockOut('A cooldown holds an identical payload',
    ['turn', 'cooling ?? ', ''], 'cooldown', TWICE),
  knockOut('It holds no other payload',
    ['turn', ' && sameContent(operation, call)', ''], 'cooldown', UNSERVED),
  knockOut('A retry awaits approval beside an open operation',
    ['retry', ' ?? onTarget.find(({ summary }) => !isClosed(summary))', ''], 'retry and cancel', TWICE),
  knockOut('A retry awaits approval beside a success since',
    ['retry', 'onTarget.find(endedSince) ?? ', ''], 'retry and cancel', TWICE),
  knockOut('And beside an operation abandoned since',
    ['retry', 'mayHaveHappened(summary) &&', "summary.status === 'succeeded' &&"], 'retry after doubt', TWICE),
  knockOut('Only a failure is retried',
    ['retry', "status !== 'failed'", 'false'], 'retry after doubt', FALSE),
  knockOut('An agent retries only its own operations',
    ['retry', '!isDeepStrictEqual(agent, owner)', 'false'], 'retry and cancel', LEAVE),
  knockOut('An agent retries none that a person closed',
    ['retry', "cause === 'not_executed'", 'false'], 'retry after doubt', LEAVE),
  knockOut('Cancelling the first ID reaches the retry',
    ['generations', 'return newestFirst(operations, intent)[0];', 'return newestFirst(operations, intent).at(-1);'], 'retry and cancel', FALSE),
  knockOut('The latest generation speaks for an intent',
    ['generations', '?? generations[0]', '?? generations.at(-1)'], 'retry after doubt', FALSE),
  knockOut('Unless an earlier one succeeded after all',
    ['generations', "summary.status === 'succeeded'", 'false'], 'wrong decision', FALSE),
  knockOut('Which also stops the retry',
    ['operation/gates', "earlierGenerations.includes('succeeded')", 'false'], 'wrong decision', LEAVE),
  knockOut("An action's key holds for run too",
    ['admit', 'call.callerKey && call.actionKey && !givesActionKey(call)', 'false'], 'keys', TWICE),
  knockOut('Two keys on one target do not hold each other',
    ['turn', "namedBy === 'turn'", 'true'], 'two keys', UNSERVED),
  knockOut('A refusal names what the same arguments made',
    ['recognize', 'successFirst(own.filter(isNamed)) ?? successFirst(own)', 'undefined'], 'keys', FALSE),
  knockOut('Identical arguments share a target, however it is spelt',
    ['recognize', ' || (comparable && operation.argumentsHash === call.argumentsHash)', ''], 'deploy respells the target', TWICE),
  knockOut('A new key does not free a call from what turns did without it',
    ['turn', "namedBy === 'turn'", 'false'], 'deploy adds a key', TWICE),
  knockOut("A payload made under a caller's key is the intent that the action's key names",
    ['recognize', 'if (!call.actionKey || givesActionKey(call))', 'if (true)'], 'deploy adds a key to a backend', TWICE),
  knockOut('So is one made under an earlier key function',
    ['recognize', 'one.payloadHash === call.payloadHash', "one.namedBy !== 'action'"], 'deploy changes the key', TWICE),
  knockOut('A call that ended before its tool started is no repeat',
    ['generations', "(status === 'failed' && cause === 'call_over')", 'false'], 'wrapped tool', DROPPED),
  knockOut('One that ended in doubt still counts',
    ['generations', "(status === 'failed' && cause === 'call_over')", "cause === 'call_over'"], 'wrapped tool', FALSE),
  knockOut('A request that such a call held stays held',
    ['admit', 'standing(operations, holders)', 'standing(operations)'], 'wrapped tool', LEAVE),
];
