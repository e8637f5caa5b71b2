import type { AttemptAnswer, Clearance, Command, LookupFinding } from '../../src/domain/operation/commands';
import { DECISIONS, type Event } from '../../src/domain/operation/events';
import type { Gates } from '../../src/domain/operation/gates';
import { leftInDoubt, mishandled, misjudgedError, wordIn } from './answers';
import { flagMoves, hear, hearDecision, webhookMoves } from './late';
import { Ledger } from './ledger';
import { operatorMoves } from './operators';
import { pacedMoves } from './paced';
import type { Rules } from './rules';
import { policyOf, type Bounds, type Scenario } from './scenarios';
import { taskMoves } from './tasks';
import type { Move, Request, Word, World } from './world';

const GATES = { paused: false, prerequisites: 0, superseded: false };
const UNCERTAIN = { kind: 'uncertain' } as const;
const REFUSED = { kind: 'no_effect', retryable: true } as const;

/**
 * Everything that can happen to one operation. No worker follows the workflow's plan: any of them may run any activity
 * at any time, which covers re-runs, resets and duplicate workflows. An inline caller is one more such worker.
 */
export class Model {
  readonly ledger: Ledger;
  readonly start: World;
  /** What the activities put before a fence and a lookup. */
  readonly adopt: Command & { type: 'adopt_policy' };

  constructor(
    readonly rules: Rules,
    readonly scenario: Scenario,
    readonly bounds: Bounds,
  ) {
    const { contract, frozen = contract, today = contract, needsApproval = false, opening = [] } = scenario;
    this.ledger = new Ledger(rules);
    this.adopt = { type: 'adopt_policy', policy: policyOf(scenario, today, bounds) };
    const entry = this.ledger.claim(policyOf(scenario, frozen, bounds), needsApproval);
    const claimed: World = {
      ...{
        now: 0,
        behind: 0,
        entry,
        requests: [],
        objects: [],
        keys: {},
        lookups: [],
        lookupsBegun: 0,
        interventions: 0,
      },
      backup: scenario.restores ? entry : undefined,
      forbidden: needsApproval || scenario.workerAsks ? 'unapproved' : undefined,
    };
    this.start = opening.reduce((world, label) => this.moves(world).find((move) => move[0] === label)![1], claimed);
  }

  moves(world: World): Move[] {
    if (this.scenario.twoOperators && world.entry.state.objects.length > 0) return [...operatorMoves(this, world)];
    const moves: Move[] = [['a worker reads the clock', this.write(world, 'advance', () => [{ type: 'advance' }])]];
    if (world.now < this.bounds.ticks) moves.push(['time passes', { ...world, now: world.now + 1 }]);
    this.#fence(world, moves);
    world.requests.forEach((request, index) => this.#travel(world, request, index, moves));
    if (this.scenario.hasLookup) this.#look(world, moves);
    if (world.interventions < this.bounds.interventions) this.#intervene(world, moves);
    if (this.scenario.clockSteps && world.behind === 0 && world.requests.length > 0) moves.push(this.#stepClock(world));
    if (this.scenario.answersLater) moves.push(...webhookMoves(this, world));
    if (this.scenario.tasks) moves.push(...taskMoves(this, world));
    if (this.scenario.paced) moves.push(...pacedMoves(this, world));
    if (this.scenario.flags) moves.push(...flagMoves(this, world));
    if (this.scenario.retriesDisputed && world.disputedAt === undefined) {
      // An approval that is still to come is given in the knowledge of it.
      const disputed: World = { ...world, disputedAt: world.now, forbidden: world.forbidden ?? 'cancelled' };
      if (world.requests.length === 0) moves.push(['its original is reported as done', disputed]);
    }
    return moves;
  }

  #stepClock(world: World): Move {
    const noticed = this.rules.detectClockStep([{ at: world.now } as Event], world.entry.state, world.now - 2);
    const next = this.write({ ...world, behind: 2 }, 'clock', () => [...noticed, { type: 'advance' }]);
    return ["the ledger's clock steps back", next];
  }

  startAttempt(token: string, clearance?: Partial<Clearance>, gates?: Partial<Gates>): Command[] {
    const cleared = { authorized: true, needsApproval: this.scenario.workerAsks, ...clearance };
    return [this.adopt, { type: 'start_attempt', token, worker: '', gates: { ...GATES, ...gates }, ...cleared }];
  }

  write(world: World, name: string, commands: () => Command[]): World {
    const { entry, looksAgain, flagsRaised } = this.ledger.write(world.entry, world.now - world.behind, name, commands);
    if (entry === world.entry && !looksAgain) return world;
    const lookups = looksAgain ? world.lookups.map((lookup) => ({ ...lookup, current: false })) : world.lookups;
    const toldNone = world.toldNone || ['failed', 'cancelled'].includes(entry.outcome.status);
    const flags = this.scenario.flags && { flagsRaised: (world.flagsRaised ?? 0) + flagsRaised };
    return { ...world, entry, lookups, toldNone, ...flags };
  }

  #fence(world: World, moves: Move[]) {
    const attempt = world.entry.state.attempts.length;
    const unsent: Command = { type: 'record_answer', attempt, token: 'lost', writes: 0, answer: REFUSED };
    moves.push(['a worker whose fence failed says that it sent nothing', this.write(world, 'unsent', () => [unsent])]);
    if (world.requests.length >= this.bounds.attempts) return;

    this.#send(world, moves, 'old');
    if (!this.scenario.newDefaults) return;
    // A worker may have read the payload at any earlier time.
    this.#send(world, moves, 'new', { newDefaults: { schema: 'new', payload: 'new' } });
    if (world.entry.state.schema === 'new') this.#send(world, moves, 'new', { schema: 'new' });
  }

  #send(world: World, moves: Move[], payload: string, clearance?: Partial<Clearance>) {
    const token = String(world.requests.length);
    const name = `fence ${token} ${JSON.stringify(clearance)} ${world.disputedAt}`;
    const next = this.write(world, name, () => this.startAttempt(token, clearance, { disputedAt: world.disputedAt }));
    const won = next.entry.state.attempts.find((attempt) => attempt.token === token);
    if (!won) return void moves.push(['a worker is turned back at the fence', next]);

    const { number, key } = won;
    const deadline = won.deadline + world.behind;
    // The worst case: the provider's window opens as the request leaves, even if that request does nothing.
    const keys = this.scenario.contract.keyRetention ? { ...world.keys, [key]: this.#recall(world, key) } : {};
    const sent = { ...next, keys, requests: [...world.requests, { attempt: number, key, deadline, payload }] };
    const differs = world.requests.some((earlier) => earlier.payload !== payload) && 'every request is the same';
    moves.push([
      `request ${token} leaves with key ${key}`,
      sent,
      world.forbidden || world.heard ? 'nothing is sent without leave' : differs,
    ]);
  }

  #recall({ keys, now }: World, key: string): World['keys'][string] {
    const memory = keys[key];
    return memory && now < memory.since + this.scenario.contract.keyRetention ? memory : { since: now };
  }

  #mayLand({ now }: World, { object, refused, deadline }: Request) {
    return object === undefined && !refused && (now <= deadline || this.scenario.brokenContract);
  }

  #travel(world: World, request: Request, index: number, moves: Move[]) {
    const { contract } = this.scenario;
    const memory = this.#recall(world, request.key);
    if (this.#mayLand(world, request) && this.scenario.replays && memory.object === undefined) {
      const requests = world.requests.with(index, { ...request, refused: true, replayed: memory.refused });
      const keys = { ...world.keys, [request.key]: { ...memory, refused: true } };
      moves.push([`request ${index} meets a refusal that is kept under its key`, { ...world, requests, keys }]);
    }
    if (this.#mayLand(world, request) && !memory.refused) {
      const object = memory.object ?? world.objects.length;
      const landed = {
        ...world,
        requests: world.requests.with(index, { ...request, object }),
        objects: memory.object === undefined ? [...world.objects, index] : world.objects,
        keys: contract.keyRetention ? { ...world.keys, [request.key]: { ...memory, object } } : {},
      };
      moves.push([`request ${index} lands`, landed]);
    }

    if (this.scenario.overruns && world.now === request.deadline && !request.report && request.object === undefined) {
      const next = this.write(world, `extend ${index}`, () => [
        { type: 'extend_attempt', token: String(index), lease: 1 },
      ]);
      const requests = next.requests.with(index, { ...request, deadline: world.now + 1 });
      moves.push([`the execute of request ${index} is still running`, { ...next, requests }]);
    }

    const report = (name: string, answer: AttemptAnswer, writes = 1) => {
      if (request.report !== undefined && request.report !== name) return;
      const { attempt } = request;
      const next = this.write(world, `answer ${index} ${attempt} ${name}`, () => [
        { type: 'record_answer', attempt, token: String(index), writes, answer },
      ]);
      const reported = { ...request, report: name, refused: request.refused || answer.kind === 'no_effect' };
      // An `execute` that has ended sends nothing more.
      const planned = world.entry.state.attempts[attempt - 1]?.deadline ?? Infinity;
      if (this.scenario.overruns) reported.deadline = Math.min(request.deadline, Math.max(planned, world.now));
      // Nor does a wrapped tool, whose doubt therefore settles from the moment that it ends.
      if (this.scenario.callerOnly && next !== world) reported.deadline = Math.min(request.deadline, world.now);
      const breaks =
        answer.kind === 'success'
          ? mishandled(this, world, next, answer.objectId!)
          : !request.report && (leftInDoubt(next, answer) || misjudgedError(world, next, answer));
      const after =
        next === world && request.report ? world : { ...next, requests: next.requests.with(index, reported) };
      const word = this.scenario.answersLater && wordIn(answer);
      moves.push([`the sender of request ${index} reports: ${name}`, word ? hear(after, word) : after, breaks]);
    };
    report('no answer', UNCERTAIN);
    if (contract.keyRetention) report('a stored 500', { ...UNCERTAIN, keySpent: true });
    if (this.scenario.callerOnly) report('an ordinary error', { kind: 'errored', why: 'plain_error' });
    if (request.object !== undefined) {
      const success = { kind: 'success', objectId: String(request.object) } as const;
      report(`object ${request.object}`, this.scenario.answersLater ? { ...success, processing: true } : success);
      if (this.scenario.answersLater)
        report('its object has failed', { ...success, kind: 'object_failed', reason: '' });
      // A wrapped tool's answer is judged from all of its requests, so it is never a refusal of the last one alone.
      if (this.scenario.callerOnly) return;
      return report("its SDK's second try was refused", { kind: 'no_effect', retryable: false }, 2);
    }
    if (request.replayed)
      report('a replayed refusal', { ...REFUSED, retryable: false, keySpent: true, replayed: true });
    report('refused for now', REFUSED);
    report('refused for good', { kind: 'no_effect', retryable: false });
    if (contract.keyRetention) report('a stored refusal', { ...REFUSED, keySpent: true });
  }

  #look(world: World, moves: Move[]) {
    const { now, entry, objects, requests, lookups } = world;
    const { contract, carelessOperator } = this.scenario;
    const { step } = this.ledger.write(entry, now, 'adopt', () => [this.adopt]);
    if (step.kind === 'lookup' && world.lookupsBegun < this.bounds.lookups && lookups.length < 2) {
      const lag = contract.absenceProvenAfter ?? Infinity;
      const mayMiss = objects.every((index) => !carelessOperator && now < requests[index]!.deadline + lag);
      const next = this.write(world, 'adopt', () => [this.adopt]);
      const begun = [...next.lookups, { startedAt: now, current: true, mayMiss }];
      moves.push(['a lookup begins', { ...next, lookups: begun, lookupsBegun: world.lookupsBegun + 1 }]);
    }

    lookups.forEach(({ startedAt, current, mayMiss }, index) => {
      const end = (finding: LookupFinding, word?: Word) => {
        const rest = { ...world, lookups: lookups.toSpliced(index, 1) };
        const next = this.write(rest, `lookup ${startedAt} ${current} ${finding.kind} ${word}`, () => [
          { type: 'record_lookup', startedAt, basis: current ? entry.state.version : 0, finding },
        ]);
        const breaks = finding.kind === 'found' && mishandled(this, world, next, '0');
        moves.push([
          `the lookup begun at ${startedAt} ends: ${word ?? finding.kind}`,
          word ? hear(next, word) : next,
          breaks,
        ]);
      };
      if (mayMiss) end({ kind: 'absent' });
      if (!carelessOperator) end({ kind: 'failed' });
      if (objects.length === 0) return;
      if (!this.scenario.answersLater) return end({ kind: 'found', objectId: '0' });
      end({ kind: 'found', objectId: '0', processing: true }, 'processing');
      end({ kind: 'found', objectId: '0' }, 'succeeded');
      end({ kind: 'found_failed', objectId: '0', reason: '' }, 'failed');
    });
  }

  #intervene(world: World, moves: Move[]) {
    const { entry, objects, requests, forbidden } = world;
    const interventions = world.interventions + 1;
    const act = (label: string, commands: Command[], change?: Partial<World>) => {
      const written = this.write(world, label, () => commands);
      const next = this.scenario.answersLater ? hearDecision(world, written) : written;
      const cleared = entry.state.flag && !next.entry.state.flag && 'only a flag that was seen is cleared';
      if (next !== world)
        moves.push([label, { ...next, interventions, ...change }, !this.scenario.restores && cleared]);
    };
    act('the caller cancels', [{ type: 'cancel' }], { forbidden: 'cancelled' });
    act('permission is revoked', this.startAttempt('revoked', { authorized: false, schema: entry.state.schema }));
    act('an operator asks for a recheck', [{ type: 'recheck', by: '' }]);
    if (this.scenario.callerOnly) {
      act('the call ends', [{ type: 'end_call' }]);
      act('a reader takes the caller for dead', [{ type: 'await_caller', silentSince: -Infinity }]);
      act('the same call is made again', [{ type: 'resume_call' }]);
    }
    if (forbidden === 'unapproved') {
      act('a person approves', [{ type: 'approve', by: '' }], { forbidden: undefined });
      act('a person denies', [{ type: 'deny', by: '' }]);
    }
    if (objects.length > 0 && !this.scenario.answersLater) {
      act('a webhook confirms', [{ type: 'confirm', source: '', success: { objectId: '0' } }]);
    }

    const policy = { ...this.adopt.policy, contract: this.scenario.later ?? this.adopt.policy.contract };
    const policies = this.rules.todaysPolicies([{ policy, alive: true }]);
    const today = policies.map((policy): Command => ({ type: 'adopt_policy', policy }));
    const latest = entry.state.attempts.length;
    for (let attempt = Math.max(latest - 1, 0); attempt <= latest; attempt++) {
      // An operator reports what is at the provider now. A decision on an earlier attempt was true, and arrives late.
      const sawNothing =
        attempt === latest
          ? objects.length === 0 || this.scenario.carelessOperator
          : requests.every((it) => it.attempt > attempt || (it.object === undefined && !this.#mayLand(world, it)));
      for (const decision of DECISIONS) {
        if (decision === 'executed' ? objects.length === 0 : decision !== 'abandon' && !sawNothing) continue;
        const command: Command = { type: 'reconcile', attempt, decision, by: '', reason: '' };
        act(`an operator decides on attempt ${attempt}: ${decision}`, [...today, command]);
      }
    }

    if (!world.backup) return;
    if (world.backup.state.version === 1) moves.push(['a backup is taken', { ...world, backup: entry }]);
    // What the ledger was told since the backup is gone, and no rule can honour it.
    const lost = {
      ...world,
      entry: world.backup,
      backup: undefined,
      toldNone: false,
      forbidden: undefined,
      heard: undefined,
    };
    const noticed = this.write(lost, 'restore', () => [{ type: 'detect_restore' }]);
    moves.push(['the ledger is restored', { ...noticed, interventions }]);
  }
}
