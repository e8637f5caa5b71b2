// Takes what a process has noted to the ledger, and asks the rules about it. Each method may be run again if it fails.
import { setImmediate } from 'node:timers/promises';
import pino from 'pino';
import { answeredKey, storedCallId } from '../../domain/admission/answered';
import { settingsOf } from '../../domain/admission/settings';
import type { TurnCall } from '../../domain/admission/situation';
import { FaultyRule, messageOf } from '../../domain/errors';
import type { Observation } from '../../domain/observing/observation';
import { passedOnBy } from '../../domain/observing/replay';
import { weigh } from '../../domain/observing/weigh';
import { addressesIn, spellingsOf, subjectsOfActor } from '../../domain/subject';
import { readEarlier, readUnfinished } from '../../ledger/observations/earlier';
import * as store from '../../ledger/observations/store';
import type { Position } from '../../ledger/turns/request';
import { freeze, type Call } from '../admission/call';
import { parseCall, type ParsedCall } from '../admission/checks';
import { requestOf } from '../admission/request';
import type { Context } from '../context';
import type { NotedCall, NotedFinish, NotedResult, NotedRun } from './noted';

interface Refused {
  stopped: 'invalid_input' | 'misconfigured';
  problem: string;
}

/** Enough to tell two calls apart by eye. */
const KEPT_INPUT = 4000;

/** A reading of the ledger's clock that is this much behind the best one shows that a clock has been set. */
const CLOCK_STEP = 1000;

/** How many milliseconds of work are done at a time. */
const SLICE = 4;

export class Recorder {
  /** What to add to the monotonic clock to get the ledger's. */
  #offset = -Infinity;
  #gaveWayAt = 0;
  /** The checks log that they have refused a call, which is not so here. */
  readonly #silent = pino({ enabled: false }, { write() {} });

  constructor(private readonly context: Context) {}

  /** Call it before the other methods. */
  async connect(): Promise<void> {
    const { ledger } = this.context;
    await ledger.opened();
    for (let readings = this.#offset === -Infinity ? 3 : 1; readings > 0; readings--) {
      const offset = (await store.readExactClock(ledger.database)) - performance.now();
      // A reading errs early, by the time that its answer took. Keeping the best also keeps the calls in their order.
      if (offset > this.#offset || offset < this.#offset - CLOCK_STEP) this.#offset = offset;
    }
  }

  async storeArrivals(runs: readonly NotedRun[]): Promise<void> {
    const { context } = this;
    const arrive = async (run: NotedRun): Promise<void> => {
      const request = requestOf(context, { ...run, actor: JSON.parse(run.envelope).actor }, run.began);
      await request.noted();
      run.position = request.position;
    };
    await Promise.all([...new Set(runs)].filter(({ position }) => !position).map(arrive));
  }

  /** Stores new calls, and what has become of those that are stored. */
  async storeCalls(calls: readonly NotedCall[]): Promise<void> {
    const { database } = this.context.ledger;
    const fresh = calls.filter(({ admissible }) => admissible === undefined);
    const known = calls.filter(({ admissible }) => admissible !== undefined);
    await this.storeArrivals(fresh.map(({ run }) => run));

    const described = [];
    for (const call of fresh) {
      described.push({ call, ...(await this.#describe(call)) });
      await this.#giveWay();
    }
    const rows = described.map(({ call, row }) => ({ ...row, ...this.#endOf(call) }));
    try {
      if (rows.length > 0) await store.insertObservations(database, rows);
    } catch (error) {
      // They may have been stored all the same, and the next insert would then leave them as they are.
      for (const call of fresh) call.mayBeStored = true;
      throw error;
    }
    for (const { call, admissible } of described) Object.assign(call, { admissible, input: undefined, results: [] });

    const changed = [...known, ...fresh.filter(({ mayBeStored }) => mayBeStored)];
    const ends = changed.flatMap((call) => this.#endOf(call) ?? []);
    const lost = changed.filter(({ undelivered }) => undelivered).map(({ id }) => id);
    if (ends.length > 0) await store.endObservations(database, ends);
    if (lost.length > 0) await store.markUndelivered(database, lost);
  }

  async storeFinishes(finishes: readonly NotedFinish[]): Promise<void> {
    const { database } = this.context.ledger;
    await this.storeArrivals(finishes.map(({ run }) => run));
    const requestOf = ({ run }: NotedFinish): string => (run.position as Position).request;
    const unfinished = await readUnfinished(database, finishes.map(requestOf));
    const finished = finishes.flatMap((finish) => {
      const { run, results } = finish;
      const at = finish.at + this.#offset;
      const answeredCalls = this.#answeredBy(run, finish.at, results);
      const ofRequest = unfinished.filter(({ request }) => request === requestOf(finish));
      return passedOnBy({ run: run.id, at, answeredCalls }, ofRequest).map(({ id }) => ({ id, at }));
    });
    if (finished.length > 0) await store.markFinished(database, finished);
  }

  storeDrops(drops: readonly store.Drop[]): Promise<void> {
    const onLedgersClock = drops.map((drop) => ({ ...drop, at: drop.at + this.#offset }));
    return store.storeDrops(this.context.ledger.database, onLedgersClock);
  }

  /** Stores what the guard would have done with these calls, which are stored and oldest first. */
  async weighCalls(stored: readonly NotedCall[]): Promise<void> {
    const { database } = this.context.ledger;
    const calls = stored.flatMap((noted) => (noted.admissible ? { noted, call: noted.admissible } : []));
    const wanted = calls.map(({ noted: { id, action, outdated }, call: { targets } }) => {
      return { id, targets, ...settingsOf(action), proxy: outdated !== undefined };
    });
    const { observations, calls: situations } = await readEarlier(database, wanted);

    const found: Observation[] = [];
    for (const [index, { noted, call }] of calls.entries()) {
      const { id, run, action, at, looks, outdated } = noted;
      const [own, situation] = [observations.get(id), situations[index]];
      if (!own || !situation) continue;
      const turn = { ...settingsOf(action), ask: run.ask, looks, proxy: outdated && { outdated } };
      const earlier = situation.earlier.flatMap((other) => observations.get(other) ?? []);
      const asked = { call, turn, answeredCalls: this.#answeredBy(run, at) };
      // In place, so that the calls behind it meet what was found.
      Object.assign(own, weigh(own, asked, earlier, situation.firstSeenAt));
      found.push(own);
      await this.#giveWay();
    }
    if (found.length > 0) await store.storeFindings(database, found);
  }

  /** Lets the application's own work run. Not after every call, or a busy application would leave no time for this. */
  async #giveWay(): Promise<void> {
    if (performance.now() - this.#gaveWayAt < SLICE) return;
    await setImmediate();
    this.#gaveWayAt = performance.now();
  }

  #endOf({ id, end, at }: NotedCall): store.Ended | undefined {
    // The guard would have begun it only when the calls ahead of it had ended.
    return end && { ...end, id, endedAt: Math.max(end.endedAt, at) + this.#offset };
  }

  /** Adds results to those that the run's history is known to have, and gives all that it had by the time `at`. */
  #answeredBy({ answered }: NotedRun, at: number, results: readonly NotedResult[] = []): Set<string> {
    for (const { toolCallId, isError, call } of results) {
      const argumentsHash = call && this.context.ledger.identity.content(JSON.parse(call.inputText));
      const key = answeredKey({ toolCallId, action: call?.name, argumentsHash }, isError);
      if (!answered.has(key)) answered.set(key, at);
    }
    return new Set([...answered].filter(([, since]) => since <= at).map(([key]) => key));
  }

  async #describe(noted: NotedCall): Promise<{ row: store.Stored; admissible: NotedCall['admissible'] }> {
    const { identity } = this.context.ledger;
    const { id, run, action, beginsResponse, behind, undelivered } = noted;
    const { tenant, envelope } = run;
    const { conversation, request, actorHash: person = null } = run.position as Position;
    const { actor } = JSON.parse(envelope) as Pick<Call, 'actor'>;
    const parsed = await this.#parse(noted, actor);
    const call = 'problem' in parsed ? undefined : parsed;

    const answered = this.#answeredBy(run, noted.at, noted.results);
    const ref = { toolCallId: noted.toolCallId, action: action.name, argumentsHash: call?.argumentsHash };
    const subjects = [...subjectsOf(parsed, run), ...subjectsOfActor(actor)];
    const at = noted.at + this.#offset;
    const row: store.Stored = {
      ...{ id, tenant, action: action.name, at, deadline: at + action.policy.timeout, beginsResponse, undelivered },
      ...{ conversation, request, person, behind, envelope, run: run.id, runBeganAt: run.began + this.#offset },
      ...('problem' in parsed ? parsed : { stopped: null }),
      madeAt: noted.madeAt + this.#offset,
      mcpName: action.mcpName,
      toolCallId: storedCallId(ref, answered) ?? null,
      argumentsHash: call?.argumentsHash ?? null,
      targetHash: call?.targets[0] ?? null,
      intent: call?.actionKey?.[0] ?? null,
      actorHash: call?.actorHash ?? null,
      about: call?.about,
      input: call?.argumentsText.slice(0, KEPT_INPUT),
      inputLength: call?.argumentsText.length,
      subjects: subjects.length > 0 ? [...new Set(subjects)].map((one) => identity.name('subject', tenant, one)) : null,
    };
    if (!call) return { row, admissible: null };
    const { argumentsHash, payloadHash, targets, actionKey, about, actorHash } = call;
    return { row, admissible: { argumentsHash, payloadHash, targets, actionKey, about, actorHash } };
  }

  /** The call as admission would have got it, or else why it would have been refused. */
  async #parse(
    { run, action, input = { problem: '' } }: NotedCall,
    actor: Call['actor'],
  ): Promise<ParsedCall | Refused> {
    if ('problem' in input) return { stopped: 'invalid_input', problem: input.problem };
    const context = { ...this.context, logger: this.#silent };
    try {
      const origin = { tenant: run.tenant, actor, subjects: run.subjects };
      const call = freeze(context, action, input.snapshot, origin, { toolCallId: undefined, wait: 1 });
      return await parseCall(context, { ...call, turn: run.position as Position & TurnCall });
    } catch (error) {
      if (!(error instanceof FaultyRule)) return { stopped: 'invalid_input', problem: messageOf(error) };
      // Not the rule's own words, which may quote an input whose subjects are not known.
      return {
        stopped: 'misconfigured',
        problem: `Its ${error.rule} rule threw, or gave something that cannot be used`,
      };
    }
  }
}

function subjectsOf(parsed: ParsedCall | Refused, { subjects = [] }: NotedRun): string[] {
  if (!('problem' in parsed)) return [...parsed.subjects, ...(parsed.addresses ?? [])];
  // A problem names a field, whose name may be an address.
  return [...subjects.flatMap(spellingsOf), ...parsed.problem.split(': ').flatMap(addressesIn)];
}
