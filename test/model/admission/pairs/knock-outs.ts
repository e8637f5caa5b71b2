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

  knockOut('A repeat names the write that came after it',
    ['memory', 'lastDone.createdAt > createdAt', 'false'], REPEAT, FALSE),
  knockOut('Unless that came to nothing',
    ['memory', '!isAccepted(summary)', 'false'], REPEAT, FALSE),
  knockOut('Or a key names the repeat',
    ['memory', "namedBy === 'turn'", 'true'], REPEAT, FALSE),

  knockOut("A yes is not for another conversation's operation",
    ['conversation', 'operation.conversation !== conversation || ', ''], YES, LEAVE),
  knockOut('Nor for a retry',
    ['conversation', ' || isRetry', ''], YES, LEAVE),
  knockOut("An operator's yes does not run a wrapped tool without the user's",
    ['conversation', "status === 'pending'", 'false'], YES, LEAVE),
  knockOut('Nobody is asked about what has been sent',
    ['conversation', ' && attempts === 0', ''], YES, FALSE),
];
