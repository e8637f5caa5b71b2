import { isPlainObject } from './json';

/**
 * In a class's source: the use of a private field, or `this` as the key of a WeakMap, which is what compilers make of
 * one. They pass `this` with a name in quotes to define a public field.
 */
const HIDES_STATE = /\.#[\p{L}_$]|(?<!assign|call|apply|bind)\(this\s*,(?!\s*["'])|\[native code\]/u;

/** The names of an object's enumerable fields, if those are all that there is to it. When in doubt, they are not. */
export function namesIfAllItHas(value: object): string[] | undefined {
  if (Symbol.iterator in value || Symbol.asyncIterator in value) return undefined;
  if (Object.getOwnPropertySymbols(value).length > 0) return undefined;
  for (let link = value; !isPlainObject(link); link = Object.getPrototypeOf(link) as object) {
    const maker: unknown = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(link), 'constructor')?.value;
    if (typeof maker !== 'function' || hidesState(maker)) return undefined;
  }
  const names = Object.getOwnPropertyNames(value);
  return names.every((name) => Object.prototype.propertyIsEnumerable.call(value, name)) ? names : undefined;
}

const known = new WeakMap<object, boolean>();

function hidesState(maker: object): boolean {
  if (!known.has(maker)) known.set(maker, HIDES_STATE.test(Function.prototype.toString.call(maker)));
  return known.get(maker) as boolean;
}
