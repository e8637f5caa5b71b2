/** Things that wait for the ledger, oldest first, within a budget of memory. */
export class Backlog<Item> {
  readonly #bytesOf = new Map<Item, number>();
  #bytes = 0;

  constructor(private readonly mostBytes: number) {}

  get isEmpty(): boolean {
    return this.#bytesOf.size === 0;
  }

  get items(): Item[] {
    return [...this.#bytesOf.keys()];
  }

  hasRoomFor(bytes: number): boolean {
    return this.#bytes + bytes <= this.mostBytes;
  }

  /** False if there is no room for it. */
  add(item: Item, bytes: number): boolean {
    if (this.#bytesOf.has(item)) return true;
    if (!this.hasRoomFor(bytes)) return false;
    this.#bytesOf.set(item, bytes);
    this.#bytes += bytes;
    return true;
  }

  remove(items: readonly Item[]): void {
    for (const item of items) {
      this.#bytes -= this.#bytesOf.get(item) ?? 0;
      this.#bytesOf.delete(item);
    }
  }
}
