import { knockOutIn, type KnockOutOf } from '../knock-out';
import type { Bounds } from './host';
import { DONE, FREE, GUARDED, HELD, NOTHING, OWN, PAGED, SAID, TWICE, type Property } from './rules';

const HOST = 'a host';
const NAMED = 'a host that names its request';
const SERVER = 'what a server says';
const PROXY = 'what the proxy says';

type Scenario = typeof HOST | typeof NAMED | typeof SERVER | typeof PROXY;

export type KnockOut = KnockOutOf<Scenario, Property, Bounds>;

const knockOut = knockOutIn<Scenario, Property, Bounds>('mcp');

// prettier-ignore
export const knockOuts = [
  // Which calls are one request, and what the model has had.
  knockOut('A call that comes long after an unanswered one begins a new turn',
    ['requests', ' || isLate) {', ') {'], HOST, TWICE),
  knockOut('So does one after a cancelled call',
    ['requests', 'if (unanswered.has(id))', 'if (false)'], NAMED, TWICE),
  knockOut('Or after a cancellation that crossed its answer',
    ['requests', 'this.close(delivered.delivery.conversationId);', ''], NAMED, TWICE),
  knockOut('Or after an answer that was too large to read',
    ['requests', 'if (isOversized) this.lose(id);', ''], NAMED, TWICE),
  knockOut('Or after every call has been answered',
    ['requests', 'unanswered.size === 0 && !requestId', 'false'], HOST, TWICE),
  knockOut('Unless the host has named the request',
    ['requests', ' && !requestId', ''], NAMED, HELD),
  knockOut('The answer to a cancelled call is not delivered',
    ['requests', 'isCancelled || ', ''], HOST, TWICE),
  knockOut('Nor is the beginning of a task',
    ['requests', 'isTask || ', ''], HOST, TWICE),
  knockOut('Nor one that is too large to read',
    ['requests', ' || isOversized', ''], HOST, TWICE),
  knockOut('A cancellation takes back a delivery',
    ['requests', 'this.delivered.delete(id);', ''], HOST, TWICE),
  knockOut('And retracts its report',
    ['requests', 'delivered.isReported ? ', 'false ? '], HOST, TWICE),
  knockOut('But not once the model has gone on',
    ['requests', ' || delivered.isRead', ''], HOST, HELD),
  knockOut('A call of the same response does not show that it has',
    ['requests', 'open.unanswered.size === 0 && !isLate', '!isLate'], HOST, TWICE),

  // What a response proves.
  knockOut('Only some protocol errors are refusals',
    ['responses', 'REFUSALS.includes(code) && ', ''], SERVER, NOTHING),
  knockOut('But those are',
    ['responses', 'refused || noEffect', 'noEffect'], SERVER, PAGED),
  knockOut('Unless they are about the result',
    ['responses', ' && !ABOUT_THE_RESULT.test(message)', ''], SERVER, NOTHING),
  knockOut("Another tool's refusal does not refuse this one",
    ['responses', 'for tool ${tool}:`', 'for tool`'], SERVER, NOTHING),
  knockOut('And is no plain error',
    ['responses', 'refused === undefined || refused === tool', 'true'], SERVER, FREE),
  knockOut('A request for input is no result',
    ['responses', "result.resultType === 'input_required'", 'false'], SERVER, DONE),
  knockOut('A gateway may answer for a server that has the request',
    ['responses', '431,', '431, 503,'], SERVER, NOTHING),
  knockOut('No code shows that a task was turned away',
    ['responses', 'if (isOfTask)', 'if (false)'], SERVER, NOTHING),
  knockOut('A task at work has not ended',
    ['tasks', '!ENDS.includes(status)', 'false'], SERVER, DONE),
  knockOut('A cancelled task is in doubt',
    ['tasks', "status === 'cancelled'", 'false'], SERVER, DONE),
  knockOut("A failed task's result is an error",
    ['tasks', 'isError: true', 'isError: false'], SERVER, DONE),
  knockOut("An older server's status does not deliver a task's result",
    ['tasks', "status !== 'succeeded'", 'true'], SERVER, TWICE),
  knockOut('A result after a declined question is no success',
    ['responses', "(isDenied || decline === 'declined')", 'isDenied'], SERVER, DONE),
  knockOut('It is a failure only if it says that nothing was done',
    ['responses', "isDenied && decline === 'declined'", "decline === 'declined'"], SERVER, NOTHING),
  knockOut('And the no was to going ahead',
    ['responses', "isDenied && decline === 'declined'", 'isDenied'], SERVER, NOTHING),
  knockOut('And the tool was not cut off',
    ['responses', "complaint?.kind !== 'cut_off' && ", ''], SERVER, NOTHING),

  // Answers and questions.
  knockOut('A held call is no error, which a host would try again',
    ['answers', ' && !earlier)', ')'], PROXY, FREE),
  knockOut("Another account's result is not given",
    ['answers', 'if (earlier?.otherEnvironment)', 'if (false)'], PROXY, OWN),
  knockOut('Nor that of other arguments',
    ['answers', ' && isDeepStrictEqual(earlier.sent, input)', ''], PROXY, OWN),
  knockOut('Nor an old one with an offer',
    ['answers', 'if (again !== undefined)', 'if (false)'], PROXY, OWN),
  knockOut('An earlier result does not stand alone after the user was asked',
    ['answers', "wasAsked && status === 'refused'", 'false'], PROXY, DONE),
  knockOut('Nor in a host that hides the words beside it',
    ['answers', 'hidesWords === true', 'false'], PROXY, DONE),
  knockOut('Another command is another environment',
    ['servers', 'operation.action !== call.action', 'false'], PROXY, OWN),
  knockOut('So are other variables',
    ['servers', 'Boolean(operation.erased)', 'true'], PROXY, OWN),
  knockOut('Fresh doubt is not asked about',
    ['answers', "'unknown' && repeat", "'unknown'"], PROXY, SAID),
  knockOut("Nor is another chat's write",
    ['answers', 'earlier.sent === undefined', 'false'], PROXY, SAID),
  knockOut("Nor another account's doubt",
    ['answers', "'unknown' && !earlier.otherEnvironment", "'unknown'"], PROXY, SAID),
  knockOut('To decline "did it happen?" is not to say no',
    ['answers', "kind === 'happened' ? undefined : 'no'", "'no'"], PROXY, SAID),
  knockOut("A no that comes too soon to be read is the host's, and not the user's",
    ['answers', 'took < READING_TIME', 'false'], PROXY, SAID),
  knockOut('A dismissed form says nothing',
    ['answers', "action === 'accept'", 'true'], PROXY, SAID),
  knockOut('A yes is about one operation',
    ['answers', 'awaiting.earlier?.operationId === askedAbout', 'true'], PROXY, SAID),
  knockOut("A rule outweighs the server's hints",
    ['servers', 'rule !== undefined', "rule === 'read'"], PROXY, GUARDED),
  knockOut('So does --only',
    ['servers', 'if (isInOnly)', 'if (false)'], PROXY, GUARDED),
];
