/** Keeps a map or a set within `limit` entries, by dropping the one that was added first. */
export function dropOldest<Key>(entries: Map<Key, unknown> | Set<Key>, limit: number): void {
  if (entries.size > limit) entries.delete(entries.keys().next().value as Key);
}
