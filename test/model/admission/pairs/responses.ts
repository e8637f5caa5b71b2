// A call is refused because of a write that succeeded. Only a model that has read the refusal means something else next.
import type { LastStep } from '../../../../src/domain/admission/responses';
import type { Rules } from '../../rules';
import { admitSecond, combinations, first, type Case } from './world';

const CALLERS = combinations({
  next: [
    'a new response',
    "a sub-agent's new response",
    'the same response, run at once',
    'the same response, run as it streams',
    'the same response, run after each result is added',
    "a tool's code",
    "a tool's code, with an ID and a history of its own",
  ],
});

export function* nextCalls(rules: Rules): Generator<Case> {
  for (const { next } of CALLERS) {
    const memory = rules.emptyMemory();
    rules.noteMention(memory, { operationId: 'op', status: 'succeeded' });
    const isNew = next.endsWith('new response');
    const history = ['user'];
    const said = next.endsWith('added') ? 'two calls' : undefined;
    const latest = { history, length: history.length, said };
    if (isNew || said) history.push('result');

    const isInTool = /tool|sub-agent/.test(next);
    const isAhead = next.endsWith('at once') || (!isInTool && rules.isOfResponse(latest, history));
    const [toolCallId, results] = next === "a tool's code" ? [] : (['id', isNew ? ['result'] : []] as const);
    const isFromModel = !isInTool || rules.isFromSubAgent(toolCallId, results && [...results]);
    rules.noteCall(memory, rules.beginsResponse(latest, said, isAhead) && isFromModel);

    // It names its customer in another way, so it is the same wish unless the model knows better.
    const earlier = first('succeeded', { request: '0', about: ['ada:to'] });
    const runs = admitSecond(rules, earlier, memory, { argumentsHash: 'hi', about: ['c1:to'] }, {}).kind === 'new';
    if (isNew) yield [{ next }, !runs && 'a wish that nothing stands against is served'];
    else yield [{ next }, runs && 'never more objects than wishes'];
  }
}

const step = (more: Partial<LastStep>): LastStep => ({ isUnfinished: false, text: '', calls: [], ...more });

const LAST_STEPS: [what: string, step: LastStep, userKnows: boolean][] = [
  ['says that it is done', step({ text: 'Done.' }), true],
  ['replies through a tool that does not run', step({ calls: [{ tool: 'reply' }] }), true],
  ['replies through one that does', step({ calls: [{ tool: 'final_answer', result: 'own' }] }), true],
  ['is empty', step({ text: ' ' }), false],
  ['is cut short', step({ text: 'I have', isUnfinished: true }), false],
  ['is the write itself', step({ text: 'One moment.', calls: [{ tool: 'post', result: 'own' }] }), false],
  ['has its reply refused', step({ calls: [{ tool: 'final_answer', result: 'answer' }] }), false],
];

/** A run writes, and ends. Its user then asks for the same thing: once more if they know, and over again if not. */
export function* lastSteps(rules: Rules): Generator<Case> {
  for (const [what, last, userKnows] of LAST_STEPS) {
    const reports = rules.isReply(last) ? [{ conversation: 'A', status: 'succeeded' as const, at: 2 }] : [];
    const earlier = first('succeeded', { reports });
    const next = admitSecond(rules, earlier, rules.emptyMemory(), { argumentsHash: 'hi' }, { request: '2' });
    if (userKnows) yield [{ what }, next.kind !== 'new' && 'a wish that nothing stands against is served'];
    else yield [{ what }, next.kind === 'new' && 'never more objects than wishes'];
  }
}
