import { setTimeout as sleep } from 'node:timers/promises';
import { faults, startFakeProvider, type FakeProvider } from 'onceward/testing';
import type { Fault } from '../../src/testing/faults';
import type { ProviderRequest } from '../../src/testing/fake-store';
import { CONTRACTS, HOST_PATIENCE, LATE_COMMIT, providerOptions, TIMEOUT, type ContractName } from './contracts';
import { losesReply, withoutSlip, type Intent } from './intents';
import { dice, type Plan } from './plan';
import type { Made, Truth, Write } from './records';

/** The chance of a fault for an intent's first writes and lookups. Later ones go through, so that the run ends. */
const FAULT_CHANCES = { write: [0.3, 0.3, 0.3], lookup: [0.2, 0.2] };

const LOOKUP_FAULTS = [faults.status(503), faults.dropReply(), faults.neverAnswer()];

/** The bulk of the run is held back only briefly at a strike, or every strike would leave hundreds in doubt. */
const BRIEF_HOLD = 1000;

const writeFaults = (): Fault[] => [
  faults.loseRequest(),
  faults.dropReply(),
  faults.neverAnswer(),
  faults.lateCommit(LATE_COMMIT),
  faults.holdAfterCommit(TIMEOUT + 500),
  faults.status(500),
  faults.status(500, { commit: true }),
  faults.status(503),
  faults.status(429, { retryAfter: '1s' }),
  faults.status(400),
];

/** The first write's fault, where a habit needs one to show itself. */
function faultFor({ habit, contract, dollars }: Intent) {
  if (habit === 'throttled') return faults.status(429);
  if (habit === 'resent') return dollars % 3 === 0 ? faults.status(500, { commit: true }) : faults.dropReply();
  if (habit === 'reworded') return faults.neverAnswer();
  return habit === 'retry' && contract !== 'later' ? faults.status(400) : undefined;
}

/** What the provider says to a model's slip. */
function refusalOf({ target, amount }: { target: string; amount: number }) {
  if (target !== withoutSlip(target)) return faults.status(404);
  return amount < 0 ? faults.status(422) : undefined;
}

const isRefusal = ({ reply }: Fault) => typeof reply === 'number' && reply < 500;

const nameOf = ({ reply, commit = true, hangUp }: Fault) =>
  `${reply ?? (hangUp ? 'hung up' : 'slow')}, ${commit ? 'carried out' : 'not carried out'}`;

/** One provider for each contract. They live in this process, which nothing disrupts, and their records are the truth. */
export class Providers {
  readonly all = {} as Record<ContractName, FakeProvider>;
  readonly truth: Truth = {
    ...{ deadKeys: new Set(), refusals: new Set(), returned: new Set() },
    ...{ troubled: new Set(), secondWishes: new Set() },
  };
  /** The targets whose user has been told of the first object, and now wants a second. */
  readonly wantedAgain = new Set<string>();
  readonly writes: Write[] = [];
  faultsInjected = 0;
  healthy = false;
  /** Told of each object of the provider that answers later. */
  onProcessing?: (intent: Intent, object: Made, ordinal: number) => void;
  private readonly intentOfOperation = new Map<string, Intent>();
  private readonly arrivals = new Map<string, number>();
  private readonly objectsOfTarget = new Map<string, Made[]>();
  private readonly indexed = new Map<ContractName, number>();
  private trap?: (intent: Intent, operationId: string) => Fault | undefined;

  constructor(
    private readonly plan: Plan,
    private readonly intents: Map<string, Intent>,
  ) {}

  async start() {
    for (const name of CONTRACTS) {
      this.all[name] = await startFakeProvider(providerOptions(name, this.plan.freeze));
      this.all[name].misbehave((request) => this.receive(name, request));
    }
  }

  /** Notes the objects that have been made since it was last called. */
  catchUp() {
    for (const name of CONTRACTS) {
      const { objects } = this.all[name];
      for (const object of objects.slice(this.indexed.get(name) ?? 0)) {
        const made = [...(this.objectsOfTarget.get(object.target) ?? []), object];
        this.objectsOfTarget.set(object.target, made);
        if (name === 'later') this.onProcessing?.(this.intents.get(object.target)!, object, made.length);
      }
      this.indexed.set(name, objects.length);
    }
  }

  madeFor(target: string, operationId: string) {
    this.catchUp();
    return (this.objectsOfTarget.get(target) ?? []).filter((object) => object.operationId === operationId);
  }

  /**
   * Keeps coming writes unanswered, their objects made, until `release`. `caught` names those that Temporal
   * serves. The other lanes' writes are held only for a moment after `widen`.
   */
  hold() {
    const caught: string[] = [];
    const holds = { served: faults.holdAfterCommit(), others: faults.holdAfterCommit(BRIEF_HOLD) };
    let widenedAt = 0;
    this.trap = ({ lane }, operationId) => {
      if (lane !== 'served') return Date.now() < widenedAt + BRIEF_HOLD ? holds.others : undefined;
      caught.push(operationId);
      return holds.served;
    };
    const release = () => {
      this.trap = undefined;
      for (const held of Object.values(holds)) held.release();
    };
    return { caught, release, widen: () => void (widenedAt = Date.now()) };
  }

  stop() {
    return Promise.all(Object.values(this.all).map((provider) => provider.stop()));
  }

  private receive(contract: ContractName, request: ProviderRequest): Fault | undefined {
    const { kind, body, operationId = '' } = request;
    const write: Write | undefined = kind === 'write' ? { ...request, contract } : undefined;
    if (write) this.writes.push(write);
    const sent = write && (JSON.parse(body) as { target: string; amount: number });
    const intent = sent ? this.intents.get(withoutSlip(sent.target)) : this.intentOfOperation.get(operationId);
    // A lookup of what never arrived, or a write that the judge will find wrong.
    if (!intent) return undefined;
    const isNew = !this.intentOfOperation.has(operationId);
    if (isNew && this.wantedAgain.has(intent.target)) this.truth.secondWishes.add(operationId);
    this.intentOfOperation.set(operationId, intent);
    const refusal = sent && refusalOf(sent);
    if (refusal) return refusal;

    const series = `${kind}/${intent.target}`;
    const earlier = this.arrivals.get(series) ?? 0;
    this.arrivals.set(series, earlier + 1);
    const fault = this.choose(intent, request, earlier);
    if (fault) this.faultsInjected++;
    if (fault && !isRefusal(fault)) this.truth.troubled.add(operationId);
    if (fault && write) write.fault = nameOf(fault);
    if (fault || !write) return fault;
    // Slow enough for the host to give up.
    if (intent.way === 'proxy' && losesReply(intent) && earlier === 0) return faults.holdAfterCommit(2 * HOST_PATIENCE);

    const held = this.trap?.(intent, operationId);
    if (contract !== 'limited') return held;
    return { ...held, beforeCommit: () => sleep(this.plan.work).then(() => void (write.busyUntil = Date.now())) };
  }

  private choose(intent: Intent, { kind, operationId = '' }: ProviderRequest, earlier: number): Fault | undefined {
    const { target, contract, lane, habit } = intent;
    const { roll, pick } = dice(this.plan.seed);
    const name = `${kind}/${target}/${earlier}`;
    const isFirstWrite = kind === 'write' && earlier === 0;
    // Workers' decks are small, so their faults come thickly. A resend that gets through must meet nothing else.
    const isBulk = lane === 'inline' || lane === 'everyday' || habit === 'for_workers';
    const usual = habit === 'resent' ? 0 : (FAULT_CHANCES[kind][earlier] ?? 0);
    const isFirstTry = isFirstWrite || (lane === 'everyday' && habit !== 'resent' && earlier < 3);
    const chance = isBulk && isFirstTry ? this.plan.faultRate : usual;
    const needed = isFirstWrite ? faultFor(intent) : undefined;
    if (this.healthy || (!needed && roll(`faulty/${name}`) >= chance)) return undefined;
    if (kind === 'lookup') return pick(`fault/${name}`, LOOKUP_FAULTS);

    // Whoever waits as asked and then resends makes a second object.
    const { keyRetention, storesFailures } = providerOptions(contract, this.plan.freeze);
    const pastTheKey =
      contract === 'short_keys' && faults.status(503, { commit: true, retryAfter: keyRetention + 1000 });
    const fault = needed ?? pick(`fault/${name}`, [...writeFaults(), ...(pastTheKey ? [pastTheKey] : [])]);
    const stored = storesFailures && (fault.reply === 500 || fault.reply === 400);
    const spendsKey = stored && this.madeFor(target, operationId).length === 0;
    if (fault === pastTheKey || spendsKey) this.truth.deadKeys.add(operationId);
    if (fault.reply === 400) this.truth.refusals.add(operationId);
    return fault;
  }
}
