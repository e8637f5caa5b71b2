import type { ToolCounts } from '../../ledger/lists/observed/counts';

export interface ObservedFigures {
  /** Those that were recorded. The next four say how they really ended, and add up to this. */
  calls: number;
  succeeded: number;
  errors: number;
  /** They may have taken effect, or not: a timeout, say, or a process that died. */
  inDoubt: number;
  running: number;
  /** The guard would not have run them. */
  stopped: number;
  /** Of those stopped: they would have been answered as an identical, earlier call was. */
  repeats: number;
  /** Of those stopped: they would have run if the model had made them once more. */
  passable: number;
  /** A person would have been asked whether they happened. */
  paged: number;
  /** Requests that the tool's HTTP client sent again by itself, though the first may have arrived. */
  resends: number;
  /** Calls that ran but were not recorded, because the ledger could not keep up. No other figure has them. */
  dropped: number;
}

export function figuresOf(counts: Partial<ToolCounts> = {}, dropped = 0): ObservedFigures {
  const { calls = 0, succeeded = 0, errors = 0, inDoubt = 0 } = counts;
  const { stopped = 0, repeats = 0, passable = 0, paged = 0, resends = 0 } = counts;
  const running = calls - succeeded - errors - inDoubt;
  return { calls, succeeded, errors, inDoubt, running, stopped, repeats, passable, paged, resends, dropped };
}

export function sumOf(all: ObservedFigures[]): ObservedFigures {
  const total = figuresOf();
  for (const name of Object.keys(total) as (keyof ObservedFigures)[]) {
    for (const figures of all) total[name] += figures[name];
  }
  return total;
}

const HEADINGS = {
  calls: 'Calls',
  succeeded: 'Succeeded',
  errors: 'Errors',
  inDoubt: 'In doubt',
  running: 'Running',
  stopped: 'Would stop',
  paged: 'Would page',
  resends: 'Hidden resends',
  dropped: 'Dropped',
};

/** The columns of the table of tools, in the terminal and in the console. The two that are rare show only if needed. */
export function columnsFor(total: ObservedFigures): { figure: keyof ObservedFigures; heading: string }[] {
  return (Object.keys(HEADINGS) as (keyof typeof HEADINGS)[])
    .filter((figure) => total[figure] > 0 || (figure !== 'running' && figure !== 'dropped'))
    .map((figure) => ({ figure, heading: HEADINGS[figure] }));
}
