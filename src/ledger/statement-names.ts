/**
 * Names for prepared statements. PostgreSQL keeps a plan until the table is next analysed, and one made for a nearly
 * empty ledger scans all of it. So a statement gets a new name, and plan, each time that its use has grown fourfold.
 */
export class StatementNames {
  readonly #known = new Map<string, { number: number; uses: number }>();

  next(text: string): string {
    const entry = this.#known.get(text) ?? { number: this.#known.size, uses: 64 };
    this.#known.set(text, entry);
    return `onceward_${entry.number}_${Math.floor(Math.log2(entry.uses++) / 2)}`;
  }
}
