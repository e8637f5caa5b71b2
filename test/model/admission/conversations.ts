// The user and the model. They know what they wished for and what they were told, and nothing of the rules.
import type { Memory } from '../../../src/domain/admission/memory';
import type { Call } from '../../../src/domain/admission/situation';
import { draftOf, type Model, type Step } from './model';
import { write } from './operations';
import type { Operation, Request, Run, World } from './world';

export function* conversationMoves(model: Model, world: World): Generator<Step> {
  if (world.requests.length < model.bounds.requests) yield* messages(model, world);
  for (const run of world.runs) yield* runMoves(model, world, run);
}

const mayHaveHappened = ({ summary }: Operation) => ['succeeded', 'processing', 'abandoned'].includes(summary.status);
const isAnswered = ({ closedAt, summary }: Operation) => closedAt !== null || summary.status === 'processing';
const shown = ({ id, summary }: Operation) => ({ operationId: id, status: summary.status });

const freshRun = ({ rules }: Model, request: number): Run => ({
  request,
  memory: rules.emptyMemory(),
  called: [],
  sawSucceed: [],
});

function* messages(model: Model, world: World): Generator<Step> {
  const { scenario } = model;
  const { now, operations, requests, told } = world;
  const choices: [label: string, wishes: string[], count: number][] = [];
  if (world.wishes < (scenario.wishes ?? 1)) {
    const wishes = Array.from(
      { length: scenario.perRequest ? 2 : 1 },
      (_, finding) => `wish${world.wishes}.${finding}`,
    );
    choices.push(['makes a new wish', wishes, world.wishes + 1]);
  }
  for (const wishes of new Map(requests.map((request) => [String(request.wishes), request.wishes])).values()) {
    // Once the user has been told that it happened, or may have, asking again is a new wish.
    const known = (wish: string) =>
      operations.some((one) => one.wish === wish && told.includes(one.id) && mayHaveHappened(one));
    const wanted = wishes.filter((wish) => !known(wish));
    if (wanted.length > 0) choices.push([`asks again for ${wanted}`, wanted, world.wishes]);
    else if (scenario.cooldown)
      choices.push([`writes on, and the model has forgotten ${wishes}`, wishes, world.wishes]);
  }

  // The first message is in the first conversation, because the others are no different.
  for (const conversation of ['A', 'B'].slice(0, requests.length === 0 ? 1 : (scenario.conversations ?? 1))) {
    const knowsOf = (one: Operation) =>
      isAnswered(one) &&
      (!mayHaveHappened(one) ||
        one.reports.some((report) => [one.conversation, conversation].includes(report.conversation)));
    const informedUpTo = operations.every(knowsOf) ? operations.length : undefined;
    for (const [label, wishes, count] of choices) {
      const request: Request = { conversation, wishes, firstSeenAt: now, holds: [], informedUpTo };
      const runs = [
        ...world.runs,
        ...Array.from({ length: scenario.runs ?? 1 }, () => freshRun(model, requests.length)),
      ];
      const next = { ...world, now: now + 1, wishes: count, requests: [...requests, request], runs };
      yield [`in ${conversation} the user ${label} (message ${requests.length})`, next];
    }
  }
}

function* runMoves(model: Model, world: World, run: Run): Generator<Step> {
  const { rules, scenario } = model;
  const name = `a run of message ${run.request}`;
  if (run.memory.own.size > 0 || run.memory.returned.size > 0 || run.sawSucceed.length > 0) {
    const regenerated = replace(world, run, freshRun(model, run.request));
    yield [`${name} dies or loses its reply, and is regenerated`, regenerated];
    if (run.memory.returned.size > 0) yield [`${name} delivers its reply`, finish(regenerated, run)];
  }

  for (const one of world.operations) {
    const own = run.called.includes(one.id);
    if (!isAnswered(one) || !(own || scenario.perRequest)) continue;
    const next = remember(world, run, (memory) => rules.noteStatus(memory, shown(one)), own ? one : undefined);
    yield [`${name} learns how ${one.id} ended`, next];
  }
  for (const one of world.operations) {
    if (!scenario.withdraws || one.summary.status !== 'pending' || world.interventions >= model.bounds.interventions)
      continue;
    const request = `message${run.request}`;
    const next = write(model, world, one, `withdraw in ${request}`, [{ type: 'cancel', request }]);
    yield [`${name} withdraws ${one.id}`, { ...next, interventions: world.interventions + 1 }];
  }
  if (scenario.perRequest) {
    const resumed = { ...freshRun(model, run.request), sawSucceed: run.sawSucceed };
    for (const operationId of run.sawSucceed) rules.noteHistory(resumed.memory, { operationId, status: 'succeeded' });
    for (const one of world.operations.filter(({ request }) => request === `message${run.request}`)) {
      rules.noteBeforePause(resumed.memory, { ...shown(one), callerOnly: false, toolCallId: null });
    }
    // Its reply cannot pass on what its history does not hold.
    const overstates = [...resumed.memory.returned.keys()].some((id) => !run.sawSucceed.includes(id));
    yield [`${name} is resumed with its history`, replace(world, run, resumed), overstates && 'no answer is false'];
  }

  for (const wish of world.requests[run.request]!.wishes) {
    // A stated limit: with `perRequest`, a model that has seen its own call succeed and asks again is believed.
    if (scenario.perRequest && world.operations.some((one) => one.wish === wish && run.sawSucceed.includes(one.id)))
      continue;
    // Which wording comes first makes no difference.
    const wordings = world.operations.some((one) => one.wish === wish) ? (scenario.wordings ?? 2) : 1;
    for (let wording = 0; wording < wordings; wording++) {
      for (const version of scenario.deploy ? ([1, 2] as const) : ([1] as const)) {
        const label = `${name} calls for ${wish} in wording ${wording}${scenario.deploy ? `, on version ${version}` : ''}`;
        yield* call(model, world, run, label, wish, model.call(wish, wording, version));
      }
    }
  }
}

function* call(model: Model, world: World, run: Run, label: string, wish: string, plain: Call): Generator<Step> {
  const { rules, scenario } = model;
  const { operations, requests, now } = world;
  const request = requests[run.request]!;
  const turn = {
    ...{ conversation: request.conversation, request: `message${run.request}`, seen: run.memory.ends },
    ...{ ask: scenario.ask ?? false, queuedBehindFailure: false, sharedTarget: false },
    ...{ perRequest: scenario.perRequest ?? 1, cooldown: scenario.cooldown ? 1000 : 0 },
  };
  const asked: Call = { ...plain, turn };
  if (scenario.refuses) yield [`${label}: not authorized`, world, model.judgeRefusal(world, asked)];

  const withdrawn = operations.filter(({ summary }) => summary.withdrawnIn === turn.request);
  const admission = rules.admit({ operations, request: { ...request, now } }, asked);
  if (admission.kind === 'new') {
    const created = model.create(world, admission, draftOf(asked, wish));
    if (!created) return;
    const next = remember(
      created,
      run,
      (memory) => {
        rules.noteAnswer(memory, shown(created.operations.at(-1)!));
        if (admission.follows) rules.noteMention(memory, shown(admission.follows));
      },
      created.operations.at(-1),
    );
    // The user was told that this message did nothing, and may have acted on that.
    const holds = request.holds.filter(({ intent }) => !withdrawn.some((one) => one.intent === intent));
    const wasHeld = !admission.follows && holds.some(({ targetHash }) => targetHash === asked.targets[0]);
    const calledOff =
      withdrawn.length === 0 && operations.some((one) => one.request === turn.request && one.summary.withdrawnIn);
    yield [
      `${label}: new${admission.follows ? ', if approved' : ''}`,
      next,
      (calledOff || (wasHeld && !asked.actionKey)) && 'nothing is sent without leave',
    ];
  } else if (admission.kind === 'repeat') {
    const next = remember(
      world,
      run,
      (memory) => rules.noteAnswer(memory, shown(admission.operation)),
      admission.operation,
    );
    yield [
      `${label}: a repeat of ${admission.operation.id}`,
      next,
      model.judgeRepeat(world, admission.operation, wish),
    ];
  } else if ('operation' in admission) {
    const { kind, operation, others = [] } = admission;
    let next = remember(world, run, (memory) =>
      [operation, ...others].forEach((one) => rules.noteMention(memory, shown(one))),
    );
    if (
      kind === 'held' &&
      !request.holds.some((hold) => hold.targetHash === asked.targets[0] && hold.intent === operation.intent)
    ) {
      const hold = { targetHash: asked.targets[0]!, intent: operation.intent };
      const holds = [...request.holds.filter(({ targetHash }) => targetHash !== hold.targetHash), hold];
      next = { ...next, requests: requests.with(run.request, { ...request, holds }) };
    }
    // The very call that a request made and withdrew is not made again.
    const isItsOwn = (one: Operation) => one.request === turn.request && one.argumentsHash === asked.argumentsHash;
    const withdrewAll = withdrawn.length === operations.length && !withdrawn.some(isItsOwn);
    const unfair =
      (withdrewAll || isUnopposed(model, world, run, wish)) && 'a wish that nothing stands against is served';
    const madeByThisCall = operations.some(
      (one) =>
        one.request === turn.request &&
        one.argumentsHash === asked.argumentsHash &&
        // A wrapped tool's call may be made again after a failure, and is then weighed like any other.
        !(scenario.callerOnly && one.summary.status === 'failed') &&
        !one.summary.withdrawnIn,
    );
    yield [`${label}: ${kind}, by ${operation.id}`, next, madeByThisCall ? 'no answer is false' : unfair];

    // Any open operation may be overdue. An action's step sends the stored request, which `operationMoves` covers, but a
    // wrapped tool runs with the arguments of the call that takes the step.
    const overdue = operation.closedAt === null;
    if (scenario.callerOnly && rules.heldCallMayAdvance({ ...operation, overdue }, false)) {
      const isOther = operation.argumentsHash !== asked.argumentsHash;
      yield [`${label}: ${kind}, and takes the step of ${operation.id}`, next, isOther && 'a refused call is not sent'];
    }
  } else throw new Error(`A turn's call was ${admission.kind}`);
}

/** Whether anyone who had followed the conversation would see that this wish is new, and that nothing is in its way. */
function isUnopposed({ scenario }: Model, { operations, requests }: World, run: Run, wish: string) {
  if (
    operations.some(
      (one) => one.wish === wish && (scenario.keyed || scenario.deploy || one.summary.status !== 'failed'),
    )
  ) {
    return false;
  }
  // A key says that it is another intent.
  if (scenario.keyed) return true;
  const { informedUpTo, holds } = requests[run.request]!;
  if (informedUpTo === undefined || holds.length > 0) return false;
  const since = operations.slice(informedUpTo);
  const harmless = (one: Operation) => one.summary.status === 'failed' || run.sawSucceed.includes(one.id);
  return since.every((one) => one.request === `message${run.request}` && harmless(one));
}

/** The run is shown something. `answered` is the operation, if that is the answer to a call of its own. */
function remember(world: World, run: Run, note: (memory: Memory) => void, answered?: Operation): World {
  const { own, ends, returned } = run.memory;
  const memory = { ...run.memory, own: new Set(own), ends: new Map(ends), returned: new Map(returned) };
  note(memory);
  const add = (ids: string[], id?: string | false) => (id && !ids.includes(id) ? [...ids, id] : ids);
  const called = add(run.called, answered?.id);
  const sawSucceed = add(run.sawSucceed, answered?.summary.status === 'succeeded' && answered.id);

  const same = (a: Map<string, string>, b: Map<string, string>) => [...a].every(([id, status]) => b.get(id) === status);
  const unchanged = memory.own.size === own.size && same(memory.ends, ends) && same(memory.returned, returned);
  if (unchanged && called === run.called && sawSucceed === run.sawSucceed) return world;
  return replace(world, run, { ...run, memory, called, sawSucceed });
}

function replace(world: World, run: Run, next: Run): World {
  return { ...world, runs: world.runs.with(world.runs.indexOf(run), next) };
}

/** What `report` in `ledger/turns.ts` stores. */
function finish(world: World, run: Run): World {
  const { conversation } = world.requests[run.request]!;
  const stillTrue = world.operations.filter(({ id, summary: { status } }) => {
    const told = run.memory.returned.get(id);
    return told === status || (told === 'processing' && status === 'succeeded');
  });
  const operations = world.operations.map((one) => {
    const { status } = one.summary;
    const reported = one.reports.some((report) => report.conversation === conversation && report.status === status);
    if (!stillTrue.includes(one) || reported || !mayHaveHappened(one)) return one;
    return { ...one, reports: [...one.reports, { conversation, status, at: world.now }] };
  });
  const told = new Set([...world.told, ...stillTrue.filter(mayHaveHappened).map(({ id }) => id)]);
  return { ...world, now: world.now + 1, operations, told: [...told] };
}
