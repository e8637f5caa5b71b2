// Workers and operators. Each move goes through `decide`; the finer interleavings of one operation are the other model's.
import type { Policy } from '../../../src/domain/action/policy';
import type { AttemptAnswer, Command } from '../../../src/domain/operation/commands';
import type { Decision, Success } from '../../../src/domain/operation/events';
import { isFalse, type Model, type Step } from './model';
import type { Operation, World } from './world';

export const POLICY: Policy = {
  contract: { keyRetention: 0, settleTime: 0 },
  hasLookup: false,
  timeout: 0.5,
  retry: { maxAttempts: 1, initialDelay: 1, maxDelay: 1 },
  startWithin: 100,
  approveWithin: 100,
};

export function* operationMoves(model: Model, world: World): Generator<Step> {
  for (const operation of world.operations) {
    const { status, cause } = operation.summary;
    if (status === 'pending') yield* attempts(model, world, operation);
    if (status === 'pending' && model.scenario.callerOnly) {
      yield [`the call of ${operation.id} ends`, write(model, world, operation, 'end', [{ type: 'end_call' }])];
    }
    if (status === 'unknown') yield* decisions(model, world, operation);
    if (status === 'awaiting_approval') yield* reviews(model, world, operation);
    if (cause === 'not_executed' && operation.made) {
      const confirm: Command = { type: 'confirm', source: '', success: objectOf(model) };
      yield [`late word comes of ${operation.id}`, write(model, world, operation, 'late', [confirm])];
    }
    if (model.scenario.answersLater) yield* webhooks(model, world, operation);
    if (world.interventions < model.bounds.interventions) {
      yield* retries(model, world, operation);
      yield* cancellations(model, world, operation);
    }
    if (operation.summary.withdrawnIn) yield* staleCancellation(model, world, operation);
  }
}

const objectOf = ({ scenario }: Model): Success => ({
  objectId: 'object',
  ...(scenario.answersLater && { processing: true }),
});

function* webhooks(model: Model, world: World, one: Operation): Generator<Step> {
  const { status } = one.summary;
  if (status === 'processing') {
    yield [
      `a webhook confirms ${one.id}`,
      write(model, world, one, 'confirm', [{ type: 'confirm', source: '', success: {} }]),
    ];
  }
  if (['processing', 'succeeded'].includes(status) && world.interventions < model.bounds.interventions) {
    const failure: Command = { type: 'report_failure', source: '', reason: '' };
    const next = write(model, world, one, 'fail', [failure], { made: false });
    yield [`a webhook fails ${one.id}`, { ...next, interventions: world.interventions + 1 }];
  }
}

/** Each operation has a clock of its own: attempts are made at 0, and people act at 1, after the deadline. */
export function write(model: Model, world: World, one: Operation, name: string, commands: Command[], more = {}): World {
  const at = commands[0]!.type === 'reconcile' ? 1 : 0;
  const { entry } = model.ledger.write(one.entry, at, name, () => commands);
  const summary = model.rules.summarize(entry.state);
  const closedAt = entry.state.closed ? (summary.status === one.summary.status ? one.closedAt : world.now) : null;
  const operations = world.operations.map((other) =>
    other === one ? { ...one, entry, summary, closedAt, ...more } : other,
  );
  return { ...world, now: world.now + 1, operations };
}

function* attempts(model: Model, world: World, one: Operation): Generator<Step> {
  const { fates } = model.scenario;
  const earlier = world.operations.filter(
    ({ intent, generation }) => intent === one.intent && generation < one.generation,
  );
  const earlierGenerations = earlier.map(({ summary }) => summary.status);
  const gates = model.rules.gatesOf({ pausedActions: [], prerequisites: [], earlierGenerations }, []);
  const fence: Command = { type: 'start_attempt', token: 'token', worker: '', authorized: true, gates };

  function attempt(label: string, answer: AttemptAnswer, lands: boolean): Step {
    const report: Command = { type: 'record_answer', attempt: 1, token: 'token', writes: 1, answer };
    const name = `fence ${gates.superseded}`;
    const sent = model.ledger.write(one.entry, 0, name, () => [fence]).entry.state.attempts.length > 0;
    const next = write(
      model,
      world,
      one,
      `${name} ${answer.kind}`,
      sent ? [fence, report, { type: 'end_call' }] : [fence],
      {
        made: sent && lands,
      },
    );
    const knownTwice = sent && earlierGenerations.some((status) => ['succeeded', 'processing'].includes(status));
    return [
      `${one.id} ${sent ? label : 'is stopped at the fence'}`,
      next,
      knownTwice && 'nothing is sent without leave',
    ];
  }
  yield attempt('succeeds', { kind: 'success', ...objectOf(model) }, true);
  if (fates.includes('rejected')) yield attempt('is rejected', { kind: 'no_effect', retryable: false }, false);
  if (fates.includes('lost')) yield attempt('loses its request', { kind: 'uncertain' }, false);
  if (fates.includes('lost') || fates.includes('misjudged'))
    yield attempt('loses its reply', { kind: 'uncertain' }, true);
}

function* decisions(model: Model, world: World, one: Operation): Generator<Step> {
  const rightly: Decision = one.made ? 'executed' : 'not_executed';
  const choices: Decision[] = model.scenario.fates.includes('misjudged') ? ['not_executed'] : [rightly, 'abandon'];
  for (const decision of choices) {
    const command: Command = { type: 'reconcile', attempt: 1, decision, by: '', reason: '' };
    yield [`an operator decides on ${one.id}: ${decision}`, write(model, world, one, decision, [command])];
  }
}

/** A person who is shown the two operations side by side can tell whether they are one wish. */
function* reviews(model: Model, world: World, one: Operation): Generator<Step> {
  const rivals = world.operations.filter((other) => other !== one && other.wish === one.wish);
  if (rivals.every(({ made, closedAt }) => !made && closedAt !== null)) {
    yield [`a person approves ${one.id}`, write(model, world, one, 'approve', [{ type: 'approve', by: '' }])];
  }
  yield [`a person denies ${one.id}`, write(model, world, one, 'deny', [{ type: 'deny', by: '' }])];
}

/** Anyone may retry anything, at any time, without looking. */
function* retries(model: Model, world: World, one: Operation): Generator<Step> {
  for (const [who, agent] of [['an operator'], ['its agent', 'owner'], ['another agent', 'stranger']]) {
    const admission = model.rules.admit({ operations: world.operations }, { retryOf: one.id, agent, owner: 'owner' });
    if (admission.kind !== 'new') continue;
    const created = model.create(world, admission, { ...one, generation: one.generation + 1 });
    const forbidden = agent === 'stranger' || (agent !== undefined && one.summary.cause === 'not_executed');
    const next = created && { ...created, interventions: world.interventions + 1 };
    if (next) yield [`${who} retries ${one.id}`, next, forbidden && 'nothing is sent without leave'];
  }
}

/** What `commands/cancel.ts` does with an intent's first ID. */
function* cancellations(model: Model, world: World, one: Operation): Generator<Step> {
  if (one.generation > 0 || one.summary.withdrawnIn) return;
  const { latestOf, decidingGeneration } = model.rules;
  const written = write(model, world, latestOf(world.operations, one.intent)!, 'cancel', [{ type: 'cancel' }]);
  const answer = decidingGeneration(written.operations, one.intent)!;
  // Cancelling an operation in doubt only bars a resend, which this model never makes.
  if (answer.summary.status === 'unknown') return;

  const saidNone = answer.entry.outcome.effect === 'none';
  const operations = written.operations.map((other) =>
    other.intent === one.intent && other.entry.state.attempts.length === 0 ? { ...other, saidNone } : other,
  );
  const next = { ...written, operations, interventions: world.interventions + 1 };
  const breaks = isFalse(operations, answer) && 'no answer is false';
  const changes = world.operations.some((other) => other.intent === one.intent && other.closedAt === null);
  if (changes || breaks) yield [`the first ID of ${one.id} is cancelled: ${answer.summary.status}`, next, breaks];
}

/** Someone cancels an operation that was withdrawn already, as from an old page. Its key may name another one by now. */
function* staleCancellation({ rules }: Model, world: World, one: Operation): Generator<Step> {
  const generations = world.operations.filter(({ intent }) => intent === one.intent);
  const reached = rules.latestOf(rules.ofSameWish(generations, one), one.intent)!;
  if (reached.closedAt === null)
    yield [`cancelling ${one.id} stops ${reached.id}`, world, 'no wish is dropped in silence'];
}
