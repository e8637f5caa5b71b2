/** Work that goes on after the call or activity that began it has returned. */
export class Background {
  readonly #underWay = new Set<Promise<unknown>>();

  get isIdle(): boolean {
    return this.#underWay.size === 0;
  }

  /** Its failure is left to whoever began it. */
  add(work: Promise<unknown>): void {
    const forget = (): void => {
      this.#underWay.delete(work);
    };
    this.#underWay.add(work);
    work.then(forget, forget);
  }

  /** Resolves once nothing is under way, including what is added meanwhile. */
  async ended(): Promise<void> {
    while (!this.isIdle) await Promise.allSettled(this.#underWay);
  }
}
