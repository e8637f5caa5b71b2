const LAST_DOUBLING = 14;

/**
 * Names for prepared statements. PostgreSQL keeps a plan until the table is next analysed, and one made for a nearly
 * empty ledger scans all of it. So a statement gets a new name, and plan, each time that its use has doubled, until the
 * ledger is too large for that mistake.
 */
export class StatementNames {
  readonly #known = new Map<string, { number: number; uses: number }>();

  next(text: string): string {
    const entry = this.#known.get(text) ?? { number: this.#known.size, uses: 16 };
    this.#known.set(text, entry);
    return `onceward_${entry.number}_${Math.min(Math.floor(Math.log2(entry.uses++)), LAST_DOUBLING)}`;
  }
}
