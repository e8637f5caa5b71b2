/**
 * A value that every copy of this package in the process shares. Next.js loads a copy for each layer of a build and for
 * each reload, while the app keeps one client. The copies may be of two versions, so a value that changes its shape
 * needs a new name.
 */
export function processWide<T>(name: string, make: () => T): T {
  const values = globalThis as Record<symbol, T | undefined>;
  return (values[Symbol.for(`onceward.${name}`)] ??= make());
}
