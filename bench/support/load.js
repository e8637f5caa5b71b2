import { randomUUID } from 'node:crypto';

/** 100 bytes of JSON. */
export const smallInput = (target) => ({ target, note: 'x'.repeat(77 - target.length) });

/** What tells a wrapped tool's calls apart, when it has no rule: an ID and an address, both made from a UUID. */
export const identifiersOf = (key) => ({ orderId: key, email: `${key.slice(-12)}@example.com` });

/** The same, with its identifiers. */
export const toolInput = (key) => ({ ...smallInput(key), ...identifiersOf(key) });

/**
 * Calls a contender from `callers` loops, until `ms` have passed or `count` calls have begun.
 * Every call is a new operation, unless `keys` names some to repeat.
 */
export async function load(
  contender,
  { callers, ms = Infinity, count = Infinity, keys, action = 'keys', effect = 'happened' },
) {
  const began = performance.now();
  const times = [];
  const made = [];
  let begun = 0;
  const caller = async () => {
    while (begun < count && performance.now() - began < ms) {
      const key = keys ? keys[begun % keys.length] : randomUUID();
      begun++;
      const called = performance.now();
      const answer = await contender.run(action, key, smallInput(key));
      if (answer !== effect) throw new Error(`A call ended as ${answer}`);
      times.push(performance.now() - called);
      if (!keys) made.push(key);
    }
  };
  await Promise.all(Array.from({ length: callers }, caller));
  // Onceward answers before its workflow closes. The rate must pay for that work too.
  if (!keys && effect === 'happened') await contender.drain?.();
  return { times, made, seconds: (performance.now() - began) / 1000 };
}
