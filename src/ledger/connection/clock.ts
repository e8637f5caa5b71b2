/** How far behind the ledger's clock an estimate may be. A statement that finds it further off, or ahead, writes nothing. */
export const ESTIMATE_SLACK = 250;

/** This process's estimate of the ledger's clock, which spares a write the round trip that would read it. */
export class ClockEstimate {
  #offset = 0;

  constructor(now: number) {
    this.note(now);
  }

  /** `now` has just come from the ledger. It was read a moment ago, so the estimate errs early. */
  note(now: number): void {
    this.#offset = now - performance.now();
  }

  now(): number {
    return Math.floor(this.at(performance.now()));
  }

  /** The ledger's time at a moment on the monotonic clock. */
  at(moment: number): number {
    return this.#offset + moment;
  }
}
