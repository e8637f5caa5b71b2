// A request on its way: what the provider may do with it, and what its sender may then report.
import type { AttemptAnswer, Command } from '../../src/domain/operation/commands';
import { leftInDoubt, mishandled, misjudgedError, wordIn } from './answers';
import { hear } from './late';
import type { Model } from './model';
import type { Move, Request, World } from './world';

const UNCERTAIN = { kind: 'uncertain' } as const;
export const REFUSED = { kind: 'no_effect', retryable: true } as const;

export function recall({ scenario }: Model, { keys, now }: World, key: string): World['keys'][string] {
  const memory = keys[key];
  return memory && now < memory.since + scenario.contract.keyRetention ? memory : { since: now };
}

export function mayLand({ scenario }: Model, { now }: World, { object, refused, unsent, deadline }: Request) {
  return object === undefined && !refused && !unsent && (now <= deadline || scenario.brokenContract);
}

export function travel(model: Model, world: World, request: Request, index: number, moves: Move[]) {
  const { contract } = model.scenario;
  const memory = recall(model, world, request.key);
  if (mayLand(model, world, request) && model.scenario.replays && memory.object === undefined) {
    const requests = world.requests.with(index, { ...request, refused: true, replayed: memory.refused });
    const keys = { ...world.keys, [request.key]: { ...memory, refused: true } };
    moves.push([`request ${index} meets a refusal that is kept under its key`, { ...world, requests, keys }]);
  }
  if (mayLand(model, world, request) && !memory.refused) {
    const object = memory.object ?? world.objects.length;
    const landed = {
      ...world,
      requests: world.requests.with(index, { ...request, object }),
      objects: memory.object === undefined ? [...world.objects, index] : world.objects,
      keys: contract.keyRetention ? { ...world.keys, [request.key]: { ...memory, object } } : {},
    };
    moves.push([`request ${index} lands`, landed]);
  }

  if (model.scenario.overruns && world.now === request.deadline && !request.report && request.object === undefined) {
    const next = model.write(world, `extend ${index}`, () => [
      { type: 'extend_attempt', token: String(index), lease: 1 },
    ]);
    const requests = next.requests.with(index, { ...request, deadline: world.now + 1 });
    moves.push([`the execute of request ${index} is still running`, { ...next, requests }]);
  }

  const report = (name: string, answer: AttemptAnswer, writes = 1) => {
    if (request.stopped || (request.report !== undefined && request.report !== name)) return;
    const { attempt } = request;
    const command: Command = { type: 'record_answer', attempt, token: String(index), writes, answer };
    const next = model.write(world, `answer ${index} ${attempt} ${name}`, () => [command], { seen: request.fence });
    const reported = { ...request, report: name, refused: request.refused || answer.kind === 'no_effect' };
    // Repeated reports are covered elsewhere, and would multiply the states of a restore.
    if (model.scenario.restore) Object.assign(reported, { report: 'ended', stopped: true });
    // An `execute` that has ended sends nothing more.
    const planned = world.entry.state.attempts[attempt - 1]?.deadline ?? Infinity;
    if (model.scenario.overruns) reported.deadline = Math.min(request.deadline, Math.max(planned, world.now));
    // Nor does a wrapped tool, whose doubt therefore settles from the moment that it ends.
    if (model.scenario.callerOnly && next !== world) reported.deadline = Math.min(request.deadline, world.now);
    const breaks =
      answer.kind === 'success'
        ? mishandled(model, world, next, answer.objectId!)
        : !request.report && (leftInDoubt(next, answer) || misjudgedError(world, next, answer));
    const after = next === world && request.report ? world : { ...next, requests: next.requests.with(index, reported) };
    // The failure of an attempt that a restore has lost is turned away, and leaves the operation in doubt.
    const isLost = answer.kind !== 'success' && !world.entry.state.attempts.some(({ token }) => token === `${index}`);
    const word = model.scenario.answersLater && !isLost && wordIn(answer);
    moves.push([`the sender of request ${index} reports: ${name}`, word ? hear(after, word) : after, breaks]);
  };
  report('no answer', UNCERTAIN);
  const maySpendKey = contract.keyRetention > 0 && !model.scenario.keepsKey;
  if (maySpendKey) report('a stored 500', { ...UNCERTAIN, keySpent: true });
  if (model.scenario.callerOnly) report('an ordinary error', { kind: 'errored', why: 'plain_error' });
  if (request.object !== undefined) {
    const success = { kind: 'success', objectId: String(request.object) } as const;
    report(`object ${request.object}`, model.scenario.answersLater ? { ...success, processing: true } : success);
    if (model.scenario.answersLater) report('its object has failed', { ...success, kind: 'object_failed', reason: '' });
    // A wrapped tool's answer is judged from all of its requests, so it is never a refusal of the last one alone.
    if (model.scenario.callerOnly) return;
    return report("its SDK's second try was refused", { kind: 'no_effect', retryable: false }, 2);
  }
  if (request.replayed) report('a replayed refusal', { ...REFUSED, retryable: false, keySpent: true, replayed: true });
  report('refused for now', REFUSED);
  report('refused for good', { kind: 'no_effect', retryable: false });
  if (maySpendKey) report('a stored refusal', { ...REFUSED, keySpent: true });
}
