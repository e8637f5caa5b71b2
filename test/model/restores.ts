// The ledger goes back to a backup. The operation's workflow remembers what it has seen, and each kind of process asks
// it, or fails to, as the real rules say.
import type { Command } from '../../src/domain/operation/commands';
import type { Event } from '../../src/domain/operation/events';
import type { Mark, Remembered } from '../../src/domain/operation/restore';
import type { Model } from './model';
import type { Move, World } from './world';

/** What Temporal has to do with a restore. */
export type Temporal =
  /** The workflow knows of every attempt. Temporal answers callers and operators, but perhaps not jobs and readers. */
  | 'hears'
  /** The same, but the workflow has completed with no mark, and the sweeper is the first to come. */
  | 'has no mark'
  /** The same as `hears`, but a sender outlives the restore and reports on an attempt that the backup has. */
  | 'is not asked'
  /** Callers and operators get no answer either, and go ahead. */
  | 'is silent'
  /** The workflow knows only what its own steps saw, so not of an attempt whose sender died. */
  | 'was not told'
  /** The workflow is past its retention by the time of the restore. */
  | 'has forgotten'
  | 'is off';

const NO_ANSWER: Remembered = { workflow: 'no_answer' };
const NOT_SENT = { kind: 'no_effect', retryable: true } as const;

/** All that `detectRestore` reads of a history. */
export const timesOf = (history: Event[]) =>
  history.map(({ type, at }) => (type === 'restore_detected' ? `r${at}` : at));

export const markIn = ({ rules }: Model, { entry }: World): Mark => rules.markOf(entry.history, entry.state);

/** The workflow learns of an attempt that is about to leave. */
export function tellWorkflow({ scenario }: Model, world: World, fence?: Mark): World {
  const { workflow } = world;
  if (!workflow || scenario.restore === 'was not told') return world;
  return { ...world, workflow: { ...workflow, seen: fence } };
}

/** What an operator's command is compared with. */
export function markFor({ rules, scenario }: Model, { entry, workflow }: World, command: Command): Mark | undefined {
  if (command.type === 'recheck') return undefined;
  return scenario.restore !== 'is silent' && rules.mustAskWorkflow(command, entry.outcome) ? workflow?.seen : undefined;
}

export function* restoreMoves(model: Model, world: World): Generator<Move> {
  yield* backupMoves(model, world);
  if (!world.workflow) return;
  yield* workflowMoves(model, world);
  // Until something is lost, it makes no difference who asks.
  if (!world.restores) return;
  yield* unansweredMoves(model, world);
  yield* callerMoves(model, world);
}

function* backupMoves(model: Model, world: World): Generator<Move> {
  const { backup, entry, forbidden, toldNone, now, workflow } = world;
  const { restore } = model.scenario;
  if (!backup || now >= model.bounds.ticks) return;
  if (backup.entry.state.version === 1 && entry !== backup.entry)
    yield ['a backup is taken', { ...world, backup: { entry, forbidden, toldNone } }];
  if (restore === 'has no mark' && workflow?.ended !== 'completed') return;

  function goBack(to: NonNullable<World['backup']>): World {
    const restores = world.restores! + 1;
    const isKept = (index: number) => to.entry.state.attempts.some(({ token }) => token === String(index));
    const stopsSenders = restore === 'hears' || restore === 'has no mark';
    // Where Temporal hears, only a cancellation that the workflow has seen must stand.
    const isExcused = (stopsSenders || restore === 'is not asked') && workflow?.seen?.seq !== entry.state.version;
    const lost: World = {
      ...world,
      ...to,
      ...(forbidden === 'cancelled' && !to.forbidden && !isExcused && { forbidden: 'lost' }),
      now: now + 1,
      restores,
      backup: restores < (model.scenario.restoresTwice ? 2 : 1) ? backup : undefined,
      workflow: restore === 'has forgotten' ? undefined : workflow,
      requests: world.requests.map((one, index) => (stopsSenders && isKept(index) ? { ...one, stopped: true } : one)),
      lookups: [],
    };
    return restore === 'has no mark' ? sweep(model, lost) : lost;
  }
  yield ['the ledger is restored', goBack(backup)];
  if (backup.entry.state.version > 1) return;
  yield ['the ledger is restored to before the claim, and the call is made again', goBack(model.claim(now + 1))];
}

function* workflowMoves(model: Model, world: World): Generator<Move> {
  const { entry, workflow, requests } = world;
  if (workflow!.ended) return yield ['the sweeper finds that the workflow has ended', sweep(model, world)];

  const next = model.write(world, 'advance', () => []);
  const ended = next.entry.state.closed ? 'completed' : undefined;
  const seen = model.scenario.restore === 'has no mark' ? undefined : markIn(model, next);
  yield ['the workflow takes a step', { ...next, workflow: { seen, ended } }];

  if (model.scenario.restore === 'has no mark' && requests.length === 0)
    yield ['somebody terminates the workflow', { ...world, workflow: { ended: 'terminated' } }];

  if (!entry.state.closed || !model.rules.mayEndWorkflow(entry.state)) return;
  // That also cancels the activity of any worker that is sending.
  const isCutOff = entry.state.attempts.some(
    ({ token }) => !requests[+token]!.report && requests[+token]!.object === 0,
  );
  const isDropped = isCutOff && entry.outcome.effect !== 'happened' && 'a success is never dropped';
  const isForgotten = entry.state.attempts.length === 0 && world.objects.length > 0 && entry.outcome.effect === 'none';
  yield [
    'a caller ends the workflow',
    { ...world, workflow: { seen: markIn(model, world), ended: 'terminated' } },
    isDropped || (isForgotten && 'doubt is never forgotten'),
  ];
}

/** If the operation is open, the sweeper then starts a new run, which knows nothing. */
function sweep(model: Model, world: World): World {
  const { seen, ended } = world.workflow!;
  const completed = ended === 'completed';
  const next = model.write(world, `sweep ${ended}`, () =>
    model.rules.detectLostClose(world.entry.state, { completed, seen }),
  );
  return next.entry.state.closed ? next : { ...next, workflow: {} };
}

function* unansweredMoves(model: Model, world: World): Generator<Move> {
  const { rules, scenario } = model;
  const read = model.write(world, 'advance', () => [], {});
  if (rules.readerMayRecord(NO_ANSWER, read.entry.state)) yield ['a reader gets no answer from Temporal', read];

  const senders = { 'a job': rules.jobMayStep(NO_ANSWER), 'a caller': scenario.restore === 'is silent' };
  for (const [who, goesAhead] of Object.entries(senders)) {
    if (!goesAhead) continue;
    for (const [label, ...rest] of model.fenceMoves(world, {}))
      yield [`${who} gets no answer from Temporal, and ${label}`, ...rest];
  }
}

/** A caller who takes the operation for new goes to the fence first, and meets the workflow afterwards. */
function* callerMoves(model: Model, world: World): Generator<Move> {
  const { rules, scenario, bounds } = model;
  const { entry, requests, workflow, now } = world;

  for (const authorized of entry.state.attempts.length === 0 && requests.length < bounds.attempts
    ? [true, false]
    : []) {
    const token = String(requests.length);
    const fence = () => model.startAttempt(token, { authorized });
    const fenced = model.write(world, `new caller ${token} ${authorized}`, fence, {});
    const request = model.requestOf(fenced, token);
    if (request) {
      yield ['a new caller passes the fence', { ...fenced, requests: [...requests, { ...request, unsent: true }] }];
      continue;
    }
    const asks = rules.closedUnsent(fenced.entry.state) && scenario.restore !== 'is silent';
    // The caller has not been answered yet.
    const checked = asks ? model.write({ ...fenced, toldNone: world.toldNone }, 'advance', () => []) : fenced;
    yield ['a new caller is turned back at the fence', checked.entry === fenced.entry ? fenced : checked];
  }

  const index = requests.findIndex(({ unsent, report, deadline }) => unsent && !report && now < deadline);
  if (index < 0) return;
  for (const remembered of [{ workflow: 'exists', seen: workflow!.seen } as const, NO_ANSWER]) {
    const name = `the new caller finds a workflow: ${remembered.workflow}`;
    const checked = model.write(world, name, () => rules.detectHiddenWorkflow(remembered), { seen: remembered.seen });
    const request = requests[index]!;
    if (rules.mayStillSend(checked.entry.state)) {
      // A cancellation that comes after the fence is too late.
      const { forbidden } = checked;
      const atFence = { ...checked, forbidden: forbidden === 'cancelled' ? undefined : forbidden };
      const [label, sent, breaks] = model.leave(atFence, index, { ...request, unsent: false });
      yield [`${name}, and ${label}`, { ...sent, forbidden }, breaks];
      continue;
    }
    const { attempt, fence } = request;
    const unsent: Command = { type: 'record_answer', attempt, token: String(index), writes: 0, answer: NOT_SENT };
    const next = model.write(checked, `not sent ${index}`, () => [unsent], { seen: fence });
    yield [`${name}, and sends nothing`, { ...next, requests: requests.with(index, { ...request, report: 'unsent' }) }];
  }
}
