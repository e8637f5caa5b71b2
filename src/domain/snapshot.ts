// A tool's input is checked, written out, hashed, searched and copied. Each time, to list the fields of an object that has
// thousands would take longer than the work itself. So it is read once, into a snapshot: plain JSON in which such an
// object is a `Fields`.

/** An object's fields, in their order. */
export class Fields {
  constructor(
    readonly names: readonly string[],
    readonly values: readonly unknown[],
  ) {}

  toJSON(): object {
    return objectWith(this.names, this.values);
  }
}

/** V8 keeps such an object as a hash table, which it must sort to list them. */
export const isWide = (names: readonly string[]): boolean => names.length > 128;

/** What a snapshot has for an object with these fields. */
export function snapshotWith(names: string[], values: unknown[]): object {
  return isWide(names) ? new Fields(names, values) : objectWith(names, values);
}

/** The fields of an object, which may be part of a snapshot. */
export function fieldsIn(node: object): Fields {
  if (node instanceof Fields) return node;
  const names = Object.keys(node);
  // Not `Object.values`, which would list them again.
  const values = names.map((name) => (node as Record<string, unknown>)[name]);
  return new Fields(names, values);
}

/** `Object.fromEntries` takes three times as long. */
export function objectWith(names: readonly string[], values: readonly unknown[]): Record<string, unknown> {
  const object: Record<string, unknown> = {};
  for (let at = 0; at < names.length; at++) {
    const [name, value] = [names[at] as string, values[at]];
    // To assign this name would set the prototype.
    if (name !== '__proto__') object[name] = value;
    else Object.defineProperty(object, name, { value, enumerable: true, writable: true, configurable: true });
  }
  return object;
}

/** A new copy of the value that a snapshot stands for. */
export function valueOf(snapshot: unknown): unknown {
  if (typeof snapshot !== 'object' || snapshot === null) return snapshot;
  if (Array.isArray(snapshot)) return snapshot.map(valueOf);
  const { names, values } = fieldsIn(snapshot);
  return objectWith(names, values.map(valueOf));
}
