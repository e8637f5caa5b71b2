import type { WorkerPolicy } from '../../src/domain/action/policy';
import type { Clearance, Command, LookupFinding } from '../../src/domain/operation/commands';
import { DECISIONS } from '../../src/domain/operation/events';
import type { Gates } from '../../src/domain/operation/gates';
import type { Mark } from '../../src/domain/operation/restore';
import { mishandled } from './answers';
import { flagMoves, hear, hearDecision, hearKept, webhookMoves } from './late';
import { lastTime, Ledger } from './ledger';
import { operatorMoves } from './operators';
import { pacedMoves } from './paced';
import { mayLand, recall, REFUSED, travel } from './requests';
import { markFor, markIn, restoreMoves, tellWorkflow, timesOf } from './restores';
import type { Rules } from './rules';
import { runnerMoves } from './runners';
import { policyOf, type Bounds, type Scenario } from './scenario';
import { taskMoves } from './tasks';
import type { Move, Property, Request, Word, World } from './world';

const GATES = { paused: false, prerequisites: 0, superseded: false };

/**
 * Everything that can happen to one operation. No worker follows the workflow's plan: any of them may run any activity
 * at any time, which covers re-runs, resets and duplicate workflows. An inline caller is one more such worker.
 */
export class Model {
  readonly ledger: Ledger;
  readonly start: World;
  /** What the activities put before a fence and a lookup. */
  readonly adopt: Command & { type: 'adopt_policy' };
  /** Those of the scenario's `loses` that something has broken. */
  readonly lost = new Set<Property>();
  readonly #workers: WorkerPolicy[];

  constructor(
    readonly rules: Rules,
    readonly scenario: Scenario,
    readonly bounds: Bounds,
  ) {
    const { contract, today = contract, later = today, restore, clockSteps, opening = [] } = scenario;
    this.ledger = new Ledger(rules, restore ? timesOf : clockSteps ? lastTime : undefined);
    this.adopt = { type: 'adopt_policy', policy: policyOf(scenario, today, bounds) };
    this.#workers = [{ policy: policyOf(scenario, later, bounds), alive: true }];
    const claimed: World = {
      ...{ now: 0, behind: 0, requests: [], objects: [], keys: {}, lookups: [], lookupsBegun: 0, interventions: 0 },
      ...this.claim(0),
      ...(restore && { backup: this.claim(0), restores: 0, workflow: restore === 'is off' ? undefined : {} }),
    };
    this.start = opening.reduce((world, label) => this.moves(world).find((move) => move[0] === label)![1], claimed);
  }

  claim(at: number): Pick<World, 'entry' | 'forbidden' | 'toldNone'> {
    const { contract, frozen = contract, needsApproval = false, workerAsks } = this.scenario;
    const entry = this.ledger.claim(policyOf(this.scenario, frozen, this.bounds), needsApproval, at);
    return { entry, forbidden: needsApproval || workerAsks ? 'unapproved' : undefined, toldNone: false };
  }

  /** The first of these broken properties that the scenario must keep. It notes the others as lost. */
  violated(...broken: (Property | false | undefined)[]): Property | undefined {
    for (const property of broken) {
      if (!property) continue;
      if (!this.scenario.loses?.includes(property)) return property;
      this.lost.add(property);
    }
    return undefined;
  }

  moves(world: World): Move[] {
    if (this.scenario.twoOperators && world.entry.state.objects.length > 0) return [...operatorMoves(this, world)];
    const moves: Move[] = [['a worker reads the clock', this.write(world, 'advance', () => [])]];
    if (world.now < this.bounds.ticks) moves.push(['time passes', { ...world, now: world.now + 1 }]);
    const attempt = world.entry.state.attempts.length;
    const unsent: Command = { type: 'record_answer', attempt, token: 'lost', writes: 0, answer: REFUSED };
    moves.push(['a worker whose fence failed says that it sent nothing', this.write(world, 'unsent', () => [unsent])]);
    moves.push(...this.fenceMoves(world));
    world.requests.forEach((request, index) => request.unsent || travel(this, world, request, index, moves));
    if (this.scenario.hasLookup) this.#look(world, moves);
    if (world.interventions < this.bounds.interventions) this.#intervene(world, moves);
    if (this.scenario.clockSteps && world.behind === 0 && world.requests.length > 0) this.#stepClock(world, moves);
    if (this.scenario.answersLater) moves.push(...webhookMoves(this, world));
    if (this.scenario.tasks) moves.push(...taskMoves(this, world));
    if (this.scenario.paced) moves.push(...pacedMoves(this, world));
    if (this.scenario.flags) moves.push(...flagMoves(this, world));
    if (this.scenario.noWorker) moves.push(...runnerMoves(this, world));
    if (this.scenario.restore) moves.push(...restoreMoves(this, world));
    if (this.scenario.retriesDisputed && world.disputedAt === undefined) {
      // An approval that is still to come is given in the knowledge of it.
      const disputed: World = { ...world, disputedAt: world.now, forbidden: world.forbidden ?? 'cancelled' };
      if (world.requests.length === 0) moves.push(['its original is reported as done', disputed]);
    }
    return moves;
  }

  /** Nothing can show a step that leaves no event in the future, or that is over before the next write. */
  #stepClock(world: World, moves: Move[]) {
    if (lastTime(world.entry.history) <= world.now - 2) return;
    moves.push(["the ledger's clock steps back", this.write({ ...world, behind: 2 }, 'advance', () => [])]);
  }

  startAttempt(token: string, clearance?: Partial<Clearance>, gates?: Partial<Gates>): Command[] {
    const cleared = { authorized: true, needsApproval: this.scenario.workerAsks, ...clearance };
    return [this.adopt, { type: 'start_attempt', token, worker: '', gates: { ...GATES, ...gates }, ...cleared }];
  }

  /** Unless it says what it has seen, the writer is the workflow or has asked it. */
  write(
    world: World,
    name: string,
    commands: () => Command[],
    { seen }: { seen?: Mark } = world.workflow ?? {},
  ): World {
    const given = { seen, workers: this.#workers, kept: world.kept };
    const { entry, looksAgain, flagsRaised } = this.ledger.write(
      world.entry,
      world.now - world.behind,
      name,
      commands,
      given,
    );
    if (entry === world.entry && !looksAgain) return world;
    const lookups = looksAgain ? world.lookups.map((lookup) => ({ ...lookup, current: false })) : world.lookups;
    const toldNone = world.toldNone || ['failed', 'cancelled'].includes(entry.outcome.status);
    const flags = this.scenario.flags && { flagsRaised: (world.flagsRaised ?? 0) + flagsRaised };
    const next = { ...world, entry, lookups, toldNone, ...flags };
    return world.kept ? hearKept(next) : next;
  }

  fenceMoves(world: World, asked?: { seen?: Mark }): Move[] {
    if (world.requests.length >= this.bounds.attempts) return [];
    const send = (payload: string, clearance?: Partial<Clearance>): Move => {
      const token = String(world.requests.length);
      const name = `fence ${token} ${JSON.stringify(clearance)} ${world.disputedAt}`;
      const commands = () => this.startAttempt(token, clearance, { disputedAt: world.disputedAt });
      const next = this.write(world, name, commands, asked);
      const request = this.requestOf(next, token, payload);
      return request
        ? this.leave(next, world.requests.length, request)
        : ['a worker is turned back at the fence', next];
    };
    if (!this.scenario.newDefaults) return [send('old')];
    // A worker may have read the payload at any earlier time.
    const moves = [send('old'), send('new', { newDefaults: { schema: 'new', payload: 'new' } })];
    return world.entry.state.schema === 'new' ? [...moves, send('new', { schema: 'new' })] : moves;
  }

  /** The request that a fence has just allowed, if it has. */
  requestOf(world: World, token: string, payload = 'old'): Request | undefined {
    const won = world.entry.state.attempts.find((attempt) => attempt.token === token);
    const fence = this.scenario.restore && markIn(this, world);
    return won && { attempt: won.number, key: won.key, deadline: won.deadline + world.behind, payload, fence };
  }

  leave(world: World, index: number, request: Request): Move {
    const { key, payload, fence } = request;
    // The worst case: the provider's window opens as the request leaves, even if that request does nothing.
    const keys = this.scenario.contract.keyRetention ? { ...world.keys, [key]: recall(this, world, key) } : {};
    const sent = { ...world, keys, requests: world.requests.toSpliced(index, 1, request) };
    const isForbidden = world.forbidden !== undefined || world.heard !== undefined;
    const breaks = this.violated(
      isForbidden &&
        (world.forbidden === 'lost' ? 'a restore undoes no cancellation' : 'nothing is sent without leave'),
      world.requests.some((earlier) => !earlier.unsent && earlier.payload !== payload) && 'every request is the same',
    );
    return [`request ${index} leaves with key ${key}`, tellWorkflow(this, sent, fence), breaks];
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
      const [command] = commands as [Command];
      const asked = command === this.adopt ? undefined : { seen: markFor(this, world, command) };
      const written = this.write(world, label, () => commands, asked);
      const next = this.scenario.answersLater ? hearDecision(world, written) : written;
      const cleared = entry.state.flag && !next.entry.state.flag && 'only a flag that was seen is cleared';
      if (next !== world) moves.push([label, { ...next, interventions, ...change }, cleared]);
    };
    act('the caller cancels', [{ type: 'cancel' }], { forbidden: 'cancelled' });
    act('permission is revoked', this.startAttempt('revoked', { authorized: false, schema: entry.state.schema }));
    if (!this.scenario.restore || this.rules.mayWriteUnchecked(entry.outcome))
      act('an operator asks for a recheck', [{ type: 'recheck', by: '' }]);
    if (this.scenario.staleFlags && world.restores && !entry.state.flag)
      act('an operator clears a flag that was lost', [{ type: 'clear_flag', flagNumber: 1, by: '', reason: '' }]);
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

    const latest = entry.state.attempts.length;
    for (let attempt = Math.max(latest - 1, 0); attempt <= latest; attempt++) {
      // An operator reports what is at the provider now. A decision on an earlier attempt was true, and arrives late.
      const sawNothing =
        attempt === latest
          ? objects.length === 0 || this.scenario.carelessOperator
          : requests.every((it) => it.attempt > attempt || (it.object === undefined && !mayLand(this, world, it)));
      for (const decision of DECISIONS) {
        if (decision === 'executed' ? objects.length === 0 : decision !== 'abandon' && !sawNothing) continue;
        const command: Command = { type: 'reconcile', attempt, decision, by: '', reason: '' };
        const overrules = decision === 'resend' && forbidden === 'lost';
        act(
          `an operator decides on attempt ${attempt}: ${decision}`,
          [command],
          overrules ? { forbidden: undefined } : {},
        );
      }
    }
  }
}
