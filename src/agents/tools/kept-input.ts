// A tool may change its input, and so may its caller while the call waits. Every attempt must still send what was recorded.
import { isDeepStrictEqual, types } from 'node:util';
import { NoEffectError } from '../../domain/errors';
import { isPlainObject } from '../../domain/json';
import { namesIfAllItHas } from '../../domain/readable';
import { hasToJson } from '../../domain/size';
import { fieldsIn, objectWith, valueOf } from '../../domain/snapshot';
import { toPlain } from './plain';

export class KeptInput {
  /** Its snapshot, for the ledger. */
  readonly plain: unknown;
  readonly size: number;
  /** A copy, if the snapshot lacks something of the input, such as that a text was a `Date`. */
  readonly #kept?: { value: unknown };
  #isShared = false;

  /** Throws `invalid_input` for what cannot be recorded, so what is then copied is small and has no cycle. */
  constructor(input: unknown) {
    const { snapshot, isExact, size } = toPlain(input);
    this.plain = snapshot;
    this.size = size;
    if (!isExact) this.#kept = { value: this.#copy(input) };
  }

  /** A copy, with the types that the caller gave. */
  get(): unknown {
    return this.#kept ? this.#copy(this.#kept.value) : valueOf(this.plain);
  }

  /** The same, for an attempt. */
  toSend(): unknown {
    if (!this.#isShared) return this.get();
    if (isDeepStrictEqual(valueOf(toPlain(this.#kept?.value).snapshot), valueOf(this.plain))) return this.get();
    throw new NoEffectError('An object in the input has been changed since the call was made, so it was not sent');
  }

  #copy(value: unknown): unknown {
    if (typeof value !== 'object' || value === null) return value;
    if (isPlainObject(value) && !hasToJson(value) && !(Symbol.iterator in value)) return this.#copyFields(value);
    if (Buffer.isBuffer(value)) return Buffer.from(value);
    if (types.isTypedArray(value)) return value.slice();

    const make = value.constructor as (new (from: unknown) => unknown) | undefined;
    if (types.isDate(value) && make?.name === 'Date') return new make(value);
    if (!hasToJson(value)) {
      if (Array.isArray(value)) return value.map((item) => this.#copy(item));
      if (make?.name === 'Map' || make?.name === 'Set') return new make(this.#copy([...(value as Set<unknown>)]));
      if (namesIfAllItHas(value)) return this.#copyFields(value);
    }
    // Such as a URL, which only its own class could copy.
    this.#isShared = true;
    return value;
  }

  #copyFields(value: object): object {
    const { names, values } = fieldsIn(value);
    const copies = values.map((held) => this.#copy(held));
    return Object.setPrototypeOf(objectWith(names, copies), Object.getPrototypeOf(value));
  }
}
