import { knockOutIn, type KnockOutOf } from '../../knock-out';
import type { ScenarioName } from './checks';
import type { Property } from './world';

export type KnockOut = KnockOutOf<ScenarioName, Property, object>;

const TWICE = 'never more objects than wishes';
const FALSE = 'no answer is false';
const UNSERVED = 'a wish that nothing stands against is served';
const LEAVE = 'nothing is sent without leave';
const PRIVATE = "nobody reads another's request";

const PEOPLE = 'two people';
const ASTRAY = 'answers that go astray';
const REPEAT = 'a repeat after a change';
const YES = 'a yes in the chat';
const GIVEN = 'what a yes was given to';
const NO = 'a no in the chat';
const NEXT = 'the call after a refusal';
const LAST = "a run's last step";
const MARKED = 'marked as told';
const PRUNED = 'resumed after a prune';
const HEADLINE = 'an operator reads the headline';

const knockOut = knockOutIn<ScenarioName, Property, object>('admission');

// prettier-ignore
export const knockOuts = [
  knockOut('Two people under one request ID make two requests',
    ['requests', 'first.actorHash !== later.actorHash', 'false'], PEOPLE, UNSERVED),
  knockOut('One person does not',
    ['requests', ' && first.actorHash !== later.actorHash', ''], PEOPLE, UNSERVED),
  knockOut('Nor does a call that names nobody',
    ['requests', ' || !later.actorHash', ''], PEOPLE, TWICE),
  knockOut('A program that calls for many people is nobody',
    ['requests', ' && !isForAnyone', ''], PEOPLE, TWICE),
  knockOut("Another chat's write is no repeat",
    ['requests', "met.kind === 'repeat' || ", ''], PEOPLE, FALSE),
  knockOut('Even if neither call names anyone',
    ['requests', 'Boolean(later.actorHash) && ', ''], PEOPLE, FALSE),
  knockOut('Unless one person asked in both',
    ['requests', 'first.actorHash === later.actorHash', 'false'], PEOPLE, UNSERVED),
  knockOut('A whole tool does not hold other people',
    ['settings', 'sharedTarget || untargeted', 'sharedTarget'], PEOPLE, UNSERVED),
  knockOut('It holds its own person in a new chat',
    ['settings', 'untargeted === true', 'false'], PEOPLE, TWICE),
  knockOut('Unless its rule says sharedTarget',
    ['settings', ' && !sharedTarget', ''], PEOPLE, UNSERVED),
  knockOut("Another conversation's content is not shown",
    ['conversation', 'operation.conversation === null && ', ''], PEOPLE, PRIVATE),
  knockOut("Nor the application's, to other arguments",
    ['conversation', ' && sameArguments', ''], PEOPLE, PRIVATE),

  knockOut('The answer to an aborted call is taken back',
    ['deliveries', 'isAborted || ', ''], ASTRAY, TWICE),
  knockOut("So is one that comes after the loop's own",
    ['deliveries', ' || delivery.isOvertaken', ''], ASTRAY, TWICE),
  knockOut('Or that is replaced',
    ['deliveries', 'delivery && this.#takeBack(delivery)', 'undefined'], ASTRAY, TWICE),
  knockOut('Or made into an error',
    ['deliveries', "found === 'error' && ", 'false && '], ASTRAY, TWICE),
  knockOut('Even if a refusal had named its operation',
    ['memory', 'one === fresh || ', ''], ASTRAY, TWICE),
  knockOut('The ledger notes it, for a resumed run',
    ['deliveries', 'return made;', 'return undefined;'], ASTRAY, TWICE),
  knockOut('An earlier result under the same ID takes nothing back',
    ['deliveries', '!delivery.isAmbiguous && ', ''], ASTRAY, UNSERVED),
  knockOut('Nor does it vouch for the later call',
    ['answered', ' (again)', ''], ASTRAY, TWICE),

  knockOut('A repeat names the write that came after it',
    ['memory', 'lastDone.createdAt > createdAt', 'false'], REPEAT, FALSE),
  knockOut('Unless that came to nothing',
    ['memory', '!isAccepted(summary)', 'false'], REPEAT, FALSE),
  knockOut('Or a key names the repeat',
    ['memory', "namedBy === 'turn'", 'true'], REPEAT, FALSE),

  knockOut("A yes is not for another conversation's operation",
    ['conversation', '!mayDecide(operation, conversation) || ', ''], YES, LEAVE),
  knockOut('Nor for a retry',
    ['conversation', ' || isRetry', ''], YES, LEAVE),
  knockOut("An operator's yes does not run a wrapped tool without the user's",
    ['conversation', "status === 'pending'", 'false'], YES, LEAVE),
  knockOut('Nobody is asked about what has been sent',
    ['conversation', ' && attempts === 0', ''], YES, FALSE),

  knockOut('A yes to our question makes no operation',
    ['consent', 'said.ownRuleAsks && ', ''], GIVEN, LEAVE),
  knockOut("A yes to the tool's own makes none that we would have asked about",
    ['consent', ' && !needsApproval', ''], GIVEN, LEAVE),
  knockOut('A yes to the arguments is no yes to a second write',
    ['consent', 'now && earlier', 'false'], GIVEN, TWICE),
  knockOut('"Always" does not approve what a later call makes',
    ['consent', '!now && ', ''], GIVEN, LEAVE),
  knockOut('Even if the model makes that call twice',
    ['consent', ' && toolCallId === said.toolCallId', ''], GIVEN, LEAVE),
  knockOut('An answer is for the operation that it names',
    ['consent', 'question.operationId === named', 'true'], 'a yes that names its operation', LEAVE),
  knockOut("A no does not stop another conversation's operation",
    ['conversation', '=> operation.conversation === conversation', '=> true'], NO, UNSERVED),
  knockOut('A no that came too late is corrected',
    ['consent', "effect === 'none'", "effect !== 'happened'"], NO, FALSE),

  knockOut('A call that is queued behind another has not read its answer',
    ['responses', '!hasCallAhead && ', ''], NEXT, TWICE),
  knockOut('Nor has one from the same history',
    ['responses', 'latest.history === history', 'false'], NEXT, TWICE),
  knockOut('Unless that has grown',
    ['responses', ' && latest.history.length === latest.length', ''], NEXT, UNSERVED),
  knockOut('By more than results',
    ['responses', 'said !== latest?.said', 'true'], NEXT, TWICE),
  knockOut("A tool's code reads no answers",
    ['responses', 'toolCallId !== undefined && ', ''], NEXT, TWICE),
  knockOut('Even if it makes up an ID',
    ['responses', 'results.length > 0', 'true'], NEXT, TWICE),

  knockOut('A step that is cut short is no reply',
    ['responses', 'if (isUnfinished) return false;', ''], LAST, TWICE),
  knockOut('Nor is an empty one',
    ['responses', "text.trim() !== ''", 'true'], LAST, TWICE),
  knockOut('Nor one whose result the model has not read',
    ['responses', 'ANSWER_TOOL.test(tool) && ', ''], LAST, TWICE),
  knockOut('Nor a reply that was refused',
    ['responses', " && result === 'own'", ''], LAST, TWICE),

  knockOut('Stale news lifts no hold',
    ['lifting', 'told !== status', 'false'], MARKED, TWICE),
  knockOut('Nor does word that it is under way',
    ['lifting', 'isUnderWay({ status })', 'false'], MARKED, TWICE),
  knockOut('A prune keeps recent turns',
    ['lifting', 'Math.max(olderThan, UNREPORTED_WINDOW)', 'olderThan'], PRUNED, TWICE),
  knockOut('And old ones that a recent write still holds',
    ['lifting', 'holdingSince: now - UNREPORTED_WINDOW', 'holdingSince: now'], PRUNED, TWICE),

  knockOut('A request in flight is not called unsent',
    ['./headline', "if (status === 'pending' && (waiting || attempts === 0))", "if (status === 'pending')"], HEADLINE, FALSE),
  knockOut('Two objects are not called a plain success',
    ['./headline', 'if (flag) return FLAG_HEADLINES[flag];', ''], HEADLINE, FALSE),
  knockOut('A disputed failure is not said to have done nothing',
    ['./headline', "error?.code === 'disputed'", 'false'], HEADLINE, FALSE),
  knockOut('Nor one that was retried',
    ['./headline', "status === 'failed' && retriedAs", 'false'], HEADLINE, FALSE),
];
