import { faults, startFakeProvider, type FakeProvider, type Fault, type ProviderRequest } from 'onceward/testing';
import { CONTRACTS, LATE_COMMIT, providerOptions, TIMEOUT, type ContractName } from './contracts';
import { dice, type Plan } from './plan';

/** The chance of a fault for an intent's first writes and lookups. Later ones go through, so that the run ends. */
const FAULT_CHANCES = { write: [0.3, 0.3, 0.3], lookup: [0.2, 0.2] };

const LOOKUP_FAULTS = [faults.status(503), faults.dropReply(), faults.neverAnswer()];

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

/** One provider for each contract. They live in this process, which nothing disrupts, and their records are the truth. */
export class Providers {
  readonly all = {} as Record<ContractName, FakeProvider>;
  /** Operations whose key the provider has made useless: it stored a failure, or asked for a wait past the key's end. */
  readonly deadKeys = new Set<string>();
  faultsInjected = 0;
  healthy = false;
  private readonly targets = new Map<string, string>();
  private readonly arrivals = new Map<string, number>();
  private trap?: (operationId: string, resend: boolean) => Fault | undefined;

  constructor(private readonly plan: Plan) {}

  async start() {
    for (const name of CONTRACTS) {
      this.all[name] = await startFakeProvider(providerOptions(name, this.plan.freeze));
      this.all[name].misbehave((request) => this.choose(name, request));
    }
  }

  /** Keeps every coming write unanswered, its object made, until `release`. `caught` names their operations. */
  hold({ resendsOnly }: { resendsOnly: boolean }) {
    const caught: string[] = [];
    const held = faults.holdAfterCommit();
    this.trap = (operationId, resend) => (resend || !resendsOnly ? (caught.push(operationId), held) : undefined);
    const release = () => {
      this.trap = undefined;
      held.release();
    };
    return { caught, release };
  }

  stop() {
    return Promise.all(Object.values(this.all).map((provider) => provider.stop()));
  }

  private choose(name: ContractName, request: ProviderRequest): Fault | undefined {
    const { kind, body, operationId = '' } = request;
    if (kind === 'write') this.targets.set(operationId, JSON.parse(body).target);
    const series = `${kind}/${this.targets.get(operationId)}`;
    const earlier = this.arrivals.get(series) ?? 0;
    this.arrivals.set(series, earlier + 1);

    const { roll, pick } = dice(this.plan.seed);
    const faulty = !this.healthy && roll(`faulty/${series}/${earlier}`) < (FAULT_CHANCES[kind][earlier] ?? 0);
    if (!faulty) return kind === 'write' ? this.trap?.(operationId, earlier > 0) : undefined;
    this.faultsInjected++;
    if (kind === 'lookup') return pick(`fault/${series}/${earlier}`, LOOKUP_FAULTS);

    // Whoever waits as asked and then resends makes a second object.
    const { keyRetention, storesFailures } = providerOptions(name, this.plan.freeze);
    const pastTheKey = name === 'short_keys' && faults.status(503, { commit: true, retryAfter: keyRetention + 1000 });
    const fault = pick(`fault/${series}/${earlier}`, [...writeFaults(), ...(pastTheKey ? [pastTheKey] : [])]);
    const stored = storesFailures && (fault.reply === 500 || fault.reply === 400);
    if (fault === pastTheKey || (stored && this.all[name].count({ operationId }) === 0)) this.deadKeys.add(operationId);
    return fault;
  }
}
