import { stringify } from 'safe-stable-stringify';
import type { Policy } from '../../src/domain/action/policy';
import type { Stored } from '../../src/domain/operation/apply';
import type { Command } from '../../src/domain/operation/commands';
import type { Event } from '../../src/domain/operation/events';
import type { Step } from '../../src/domain/operation/next-step';
import type { Outcome } from '../../src/domain/operation/outcome';
import type { Mark } from '../../src/domain/operation/restore';
import type { State } from '../../src/domain/operation/state';
import type { Rules } from './rules';

/** A state of the operation. States that differ only in their events' numbers share one. */
export interface Entry {
  id: number;
  /** Of the histories that lead to it, the one that ends first, so that no event seems to come from the future. */
  history: Event[];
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

/** What a write has beside its commands. */
export interface Given extends Pick<Stored, 'workers' | 'kept'> {
  seen?: Mark;
}

export const lastTime = (history: Event[]) => history.at(-1)!.at;

/** The write path without a database. Many worlds share a ledger state, so each write is worked out once. */
export class Ledger {
  readonly #entries = new Map<string, Entry>();

  /** Where the rules read the history itself, `tellApart` gives what of it they read. */
  constructor(
    private readonly rules: Rules,
    private readonly tellApart?: (history: Event[]) => unknown,
  ) {}

  claim(policy: Policy, needsApproval: boolean, at = 0) {
    const history: Event[] = [{ type: 'claimed', policy, needsApproval, after: [], seq: 1, at }];
    return this.enter({ history, state: this.rules.fold('op', history) });
  }

  /** `name` must tell the commands from all others. */
  write(before: Entry, now: number, name: string, commands: () => Command[], given: Given = {}): Written {
    const { seen, workers, kept } = given;
    const key = seen || kept ? `${now} ${name} ${markText(seen)} ${kept?.[0]?.keptAt}` : `${now} ${name}`;
    const known = before.writes.get(key);
    if (known) return known;

    const list = commands();
    const needs = this.rules.needsOf(list);
    const stored = { operationId: 'op', history: before.history, now, kept, ...(needs.workers && { workers }) };
    const { events, state, step, refusal } = this.rules.applyCommands(stored, list, seen);
    const looksAgain = state.lookups.since !== before.state.lookups.since;
    const written = {
      entry: events.length === 0 ? before : this.enter({ history: [...before.history, ...events], state }),
      step,
      flagsRaised: events.filter(({ type }) => type === 'flagged').length,
      refused: refusal !== undefined,
      looksAgain,
    };
    before.writes.set(key, written);
    return written;
  }

  enter({ history, state }: Pick<Entry, 'history' | 'state'>): Entry {
    const objects = state.objects.map((object) => ({ ...object, detailSeq: 0 }));
    const unnumbered = { ...state, objects, version: 0, detailSeq: 0, lookups: { ...state.lookups, since: 0 } };
    const key = `${stringify(unnumbered)} ${this.tellApart?.(history)}`;
    let entry = this.#entries.get(key);
    if (!entry) {
      const outcome = this.rules.toOutcome('op', this.rules.summarize(state));
      this.#entries.set(key, (entry = { id: this.#entries.size, history, state, outcome, writes: new Map() }));
    }
    return lastTime(history) < lastTime(entry.history) ? Object.assign(entry, { history, state }) : entry;
  }
}

export const markText = (mark?: Mark) => (mark ? `${mark.seq}@${mark.at}/${mark.claimedAt}` : '');
