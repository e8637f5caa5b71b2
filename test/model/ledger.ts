import canonicalize from 'canonicalize';
import type { Command } from '../../src/domain/operation/commands';
import type { Step } from '../../src/domain/operation/next-step';
import type { Outcome } from '../../src/domain/operation/outcome';
import type { Policy } from '../../src/domain/action/policy';
import type { State } from '../../src/domain/operation/state';
import type { Rules } from './rules';

/** A state of the operation. States that differ only in their events' numbers share one. */
export interface Entry {
  id: number;
  state: State;
  outcome: Outcome;
  writes: Map<string, Written>;
}

export interface Written {
  entry: Entry;
  step: Step;
  /** Lookups begun before this write no longer count. */
  looksAgain: boolean;
  flagsRaised: number;
  refused: boolean;
}

/** The write path without a database. Many worlds share a ledger state, so each `decide` is made once. */
export class Ledger {
  readonly #entries = new Map<string, Entry>();

  constructor(private readonly rules: Rules) {}

  claim(policy: Policy, needsApproval: boolean) {
    return this.#enter(this.rules.fold('op', [{ type: 'claimed', policy, needsApproval, after: [], seq: 1, at: 0 }]));
  }

  /** `name` must tell the commands from all others. */
  write(before: Entry, now: number, name: string, commands: () => Command[]): Written {
    const key = `${now} ${name}`;
    const known = before.writes.get(key);
    if (known) return known;

    let { state } = before;
    let step!: Step;
    let [flagsRaised, refused] = [0, false];
    for (const command of commands()) {
      const transition = this.rules.decide(state, command, now);
      ({ state, step } = transition);
      flagsRaised += transition.events.filter(({ type }) => type === 'flagged').length;
      refused = transition.refusal !== undefined;
    }
    const entry = state === before.state ? before : this.#enter(state);
    const written = {
      entry,
      step,
      flagsRaised,
      refused,
      looksAgain: state.lookups.since !== before.state.lookups.since,
    };
    before.writes.set(key, written);
    return written;
  }

  #enter(state: State): Entry {
    const objects = state.objects.map((object) => ({ ...object, detailSeq: 0 }));
    const key = canonicalize({ ...state, objects, version: 0, detailSeq: 0, lookups: { ...state.lookups, since: 0 } })!;
    let entry = this.#entries.get(key);
    if (!entry) {
      const outcome = this.rules.toOutcome('op', this.rules.summarize(state));
      this.#entries.set(key, (entry = { id: this.#entries.size, state, outcome, writes: new Map() }));
    }
    return entry;
  }
}
