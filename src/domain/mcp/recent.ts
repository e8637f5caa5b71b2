/** A map of the entries that were added last. A host that never comes back for one must not fill the memory. */
export class Recent<Key, Value> extends Map<Key, Value> {
  constructor(private readonly limit = 1000) {
    super();
  }

  override set(key: Key, value: Value): this {
    super.set(key, value);
    if (this.size > this.limit) this.delete(this.keys().next().value as Key);
    return this;
  }
}
